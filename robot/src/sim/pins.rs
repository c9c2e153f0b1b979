//! The simulator's side of the `embedded-hal` traits.

use std::sync::Arc;

use embedded_hal::digital::{self, InputPin, OutputPin};
use embedded_hal::i2c::{self, I2c, NoAcknowledgeSource, Operation};
use embedded_hal::pwm::{self, SetDutyCycle};
use parking_lot::{Mutex, MutexGuard};

use super::breakage::Breakage;
use super::circuit::Circuit;
use super::world::BUILD;
use crate::drivers::{Edge, EdgePin};
use crate::{Line, Result, Side};

/// A simulated pin.
pub struct Pin(pub(super) Arc<Mutex<Circuit>>, pub(super) Line);
/// A simulated PWM channel.
pub struct Pwm(pub(super) Arc<Mutex<Circuit>>, pub(super) Side);
/// A simulated I²C bus with an INA219 on it.
pub struct Bus(pub(super) Arc<Mutex<Circuit>>);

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
        // The configuration, the shunt in steps of 10 µV, and the bus in steps of 4 mV with its
        // "conversion ready" bit.
        let registers = [
            0x399F,
            (shunt / 10e-6) as i16 as u16,
            (((world.volts() - shunt) / 4e-3) as u16) << 3 | 2,
        ];
        let mut pointer = 0;
        for operation in operations {
            match operation {
                Operation::Write(bytes) => {
                    pointer = bytes.first().map_or(pointer, |&byte| byte.into())
                }
                Operation::Read(bytes) => {
                    let value: u16 = registers.get(pointer).copied().unwrap_or(0);
                    for (target, byte) in bytes.iter_mut().zip(value.to_be_bytes()) {
                        *target = byte;
                    }
                }
            }
        }
        Ok(())
    }
}
