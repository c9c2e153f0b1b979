//! The simulator's side of the `embedded-hal` traits.

use std::sync::Arc;
use std::time::{Duration, Instant};

use dormouse::Transaction;
use embedded_hal::delay::DelayNs;
use embedded_hal::digital::{self, InputPin, OutputPin};
use embedded_hal::i2c::{self, I2c, NoAcknowledgeSource, Operation};
use embedded_hal::pwm::{self, SetDutyCycle};
use parking_lot::{Mutex, MutexGuard};

use super::circuit::Circuit;
use super::signals::SAMPLE_RATE;
use super::world::BUILD;
use super::{Breakage, STATE, Simulator};
use crate::drivers::{Edge, EdgePin, Fault};
use crate::{Board, Frame, Line, Result, Side, state};

/// At each tick, a door slams somewhere with this chance.
const BANG_CHANCE: f32 = 0.003;

/// A simulated pin.
pub struct Pin(Arc<Mutex<Circuit>>, Line);
/// A simulated PWM channel.
pub struct Pwm(Arc<Mutex<Circuit>>, Side);
/// A simulated I²C bus with an INA219 on it.
pub struct Bus(Arc<Mutex<Circuit>>);

impl Pin {
    fn circuit(&self) -> Result<MutexGuard<'_, Circuit>, digital::ErrorKind> {
        let circuit = self.0.lock();
        let broken = circuit.breakages.contains(&Breakage::Pin(self.1));
        if broken { Err(digital::ErrorKind::Other) } else { Ok(circuit) }
    }
}

impl digital::ErrorType for Pin {
    type Error = digital::ErrorKind;
}

impl OutputPin for Pin {
    fn set_low(&mut self) -> Result<(), Self::Error> {
        self.circuit().map(|mut circuit| circuit.set_output(self.1, false))
    }

    fn set_high(&mut self) -> Result<(), Self::Error> {
        self.circuit().map(|mut circuit| circuit.set_output(self.1, true))
    }
}

impl InputPin for Pin {
    fn is_high(&mut self) -> Result<bool, Self::Error> {
        let circuit = self.circuit()?;
        Ok(circuit.wires.get(&self.1).is_some_and(|wire| wire.level(circuit.now)))
    }

    fn is_low(&mut self) -> Result<bool, Self::Error> {
        Ok(!self.is_high()?)
    }
}

impl EdgePin for Pin {
    fn take_edges(&mut self, edges: &mut Vec<Edge>) -> Result<(), Self::Error> {
        let Circuit { wires, now, .. } = &mut *self.circuit()?;
        wires.entry(self.1).or_default().take(*now, edges);
        Ok(())
    }
}

impl pwm::ErrorType for Pwm {
    type Error = pwm::ErrorKind;
}

impl SetDutyCycle for Pwm {
    fn max_duty_cycle(&self) -> u16 {
        100
    }

    fn set_duty_cycle(&mut self, duty: u16) -> Result<(), Self::Error> {
        self.0.lock().duties[self.1 as usize] = f32::from(duty) / 100.0;
        Ok(())
    }
}

impl i2c::ErrorType for Bus {
    type Error = i2c::ErrorKind;
}

impl I2c for Bus {
    /// The registers are those of the data sheet's section 8.6, as they are after a reset.
    fn transaction(
        &mut self,
        address: u8,
        operations: &mut [Operation<'_>],
    ) -> Result<(), Self::Error> {
        let Circuit { world, rng, breakages, .. } = &mut *self.0.lock();
        if address != BUILD.power_address || breakages.contains(&Breakage::Bus) {
            return Err(i2c::ErrorKind::NoAcknowledge(NoAcknowledgeSource::Address));
        }
        let amps = if breakages.contains(&Breakage::Short) { 3.0 } else { world.motion.amps };
        let shunt = (amps + 0.02 * (rng.f32() - 0.5)) * BUILD.shunt_ohms;
        let registers = [
            0x399F,
            (shunt / 10e-6) as i16 as u16,
            (((world.volts() - shunt) / 4e-3) as u16) << 3 | 2,
        ];
        let mut pointer = 0;
        for operation in operations {
            match operation {
                Operation::Write(bytes) => pointer = bytes.first().map_or(pointer, |&it| it.into()),
                Operation::Read(bytes) => {
                    let value: u16 = registers.get(pointer).copied().unwrap_or(0);
                    bytes.iter_mut().zip(value.to_be_bytes()).for_each(|(byte, it)| *byte = it);
                }
            }
        }
        Ok(())
    }
}

impl DelayNs for Simulator {
    fn delay_ns(&mut self, nanoseconds: u32) {
        self.circuit.lock().now += Duration::from_nanos(nanoseconds.into());
    }
}

impl Board for Simulator {
    type Output = Pin;
    type Input = Pin;
    type Pwm = Pwm;
    type Bus = Bus;

    fn output(&mut self, line: Line) -> Result<Pin> {
        Ok(Pin(self.circuit.clone(), line))
    }

    fn input(&mut self, line: Line) -> Result<Pin> {
        self.output(line)
    }

    fn pwm(&mut self, side: Side) -> Result<Pwm> {
        Ok(Pwm(self.circuit.clone(), side))
    }

    fn bus(&mut self) -> Result<Bus> {
        Ok(Bus(self.circuit.clone()))
    }

    fn attend(&mut self, camera: bool, microphone: bool) {
        let mut circuit = self.circuit.lock();
        if !circuit.microphone_on {
            circuit.bang = 0.0;
        }
        (circuit.camera_on, circuit.microphone_on) = (camera, microphone);
    }

    fn look(&mut self, frame: &mut Frame) -> Result<(), Fault> {
        let Circuit { world, rng, breakages, .. } = &mut *self.circuit.lock();
        world.render(frame, self.is_whitewashed, rng);
        if breakages.contains(&Breakage::Camera) { Err(Fault::Silent) } else { Ok(()) }
    }

    fn listen(&mut self, samples: &mut Vec<f32>) -> Result<(), Fault> {
        let Circuit { world, rng, breakages, bang, .. } = &mut *self.circuit.lock();
        if self.bangs && rng.f32() < BANG_CHANCE {
            *bang = bang.max(0.1 + 0.8 * rng.f32());
        }
        world.record(std::mem::take(bang), samples, rng);
        if breakages.contains(&Breakage::Microphone) { Err(Fault::Silent) } else { Ok(()) }
    }

    fn sample_rate(&self) -> u32 {
        SAMPLE_RATE
    }

    fn now(&self) -> Duration {
        let simulated = self.circuit.lock().now;
        self.started.as_ref().map_or(simulated, Instant::elapsed).max(simulated)
    }

    fn wait_until(&mut self, time: Duration) {
        if let Some(started) = self.started {
            std::thread::sleep(time.saturating_sub(started.elapsed()));
        }
        let time = time.max(self.now());
        self.circuit.lock().run_until(time);
    }

    fn is_realtime(&self) -> bool {
        self.started.is_some()
    }

    fn home(&self) -> u64 {
        let world = &self.circuit.lock().world;
        xxhash_rust::xxh3::xxh3_64_with_seed(&world.plan.cells, world.seed)
    }

    fn save(&self, transaction: &mut Transaction) {
        let Circuit { world, rng, .. } = &mut *self.circuit.lock();
        world.random = rng.get_seed();
        state::put(transaction, STATE, world);
    }
}
