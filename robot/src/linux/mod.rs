//! The back end for Linux boards, such as the Raspberry Pi.
//!
//! ```no_run
//! use dormouse_robot::linux::{Config, Linux};
//!
//! let mut body = Linux::open(Config::read("robot.toml".as_ref())?)?.body()?;
//! body.brake().pull_on_signal_or_panic()?;
//! println!("{:?}", body.check());
//! # Ok::<(), dormouse_robot::Error>(())
//! ```

mod config;
mod failsafe;
mod gpio;
mod media;
mod pipe;
mod pwm;
mod watchdog;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use embedded_hal::delay::DelayNs;
use linux_embedded_hal::{Delay, I2cdev};
use rustix::time::{ClockId, clock_gettime};

pub use config::Config;
use failsafe::{Failsafe, MotorLines};
use gpio::Chip;
pub use gpio::{Input, InputError, Output};
use media::{Camera, Microphone};
pub use pwm::{Pwm, PwmError};

use crate::drivers::Fault;
use crate::{Board, Body, Error, Frame, Line, Result, Side};

/// A [`Board`] on Linux's GPIO, PWM and I²C interfaces, with programs for camera and microphone.
///
/// Its [`Body`] forks a small process, which stops the motors if this one is killed or suspended.
pub struct Linux {
    config: Config,
    chip: Chip,
    camera: Option<Camera>,
    microphone: Option<Microphone>,
    /// Gathered as they are claimed, until the failsafe takes them.
    motor_lines: MotorLines,
    failsafe: Option<Failsafe>,
    unguarded: Arc<AtomicBool>,
}

impl Linux {
    /// Finds the GPIO chip, and claims nothing yet.
    ///
    /// # Errors
    /// [`Error::Wiring`] lists the chips that there are.
    pub fn open(config: Config) -> Result<Self> {
        Ok(Self {
            chip: Chip::find(&config.chip)?,
            camera: config.camera.as_ref().map(Camera::new),
            microphone: config.microphone.as_ref().map(Microphone::new),
            motor_lines: MotorLines::default(),
            failsafe: None,
            unguarded: Arc::default(),
            config,
        })
    }

    /// The drivers, on this board's pins.
    ///
    /// # Errors
    /// As for [`Body::new`].
    pub fn body(self) -> Result<Body<Self>> {
        let build = self.config.build;
        Body::new(self, build)
    }

    /// Stops the motors of a robot that was killed together with its watchdog process. It reads
    /// only `chip` and `[motors]` from the configuration, so neither a dead sensor nor a mistake
    /// elsewhere holds it up.
    ///
    /// # Errors
    /// The first pin or channel that could not be set. All the others are.
    pub fn stop_motors(config: &std::path::Path) -> Result<()> {
        let config::MotorsOnly { chip, motors } = config::read_as(config, config::parse)?;
        // Claiming a pin or a channel sets it low.
        let mut results = Vec::new();
        match Chip::find(&chip) {
            Ok(chip) => {
                results.push(chip.output(Line::Standby, motors.standby).map(drop));
                for side in Side::BOTH {
                    results.push(chip.output(Line::In1(side), motors.of(side).in1).map(drop));
                    results.push(chip.output(Line::In2(side), motors.of(side).in2).map(drop));
                }
            }
            Err(error) => results.push(Err(error)),
        }
        for side in Side::BOTH {
            results.push(open_pwm(&motors, side, Arc::default()).map(drop));
        }
        results.into_iter().collect()
    }
}

fn open_pwm(motors: &config::Motors, side: Side, unguarded: Arc<AtomicBool>) -> Result<Pwm> {
    let chip = pwm::find_chip(pwm::CHIPS_FOLDER.as_ref(), &motors.pwm_chip)
        .map_err(|cause| Error::wiring("motors.pwm_chip", cause))?;
    let channel = motors.of(side).pwm;
    Pwm::open(&chip, channel, unguarded).map_err(|cause| {
        let key = format!("motors.{side:?}.pwm").to_lowercase();
        Error::wiring(key, format!("channel {channel} of {}: {cause}", chip.display()))
    })
}

impl DelayNs for Linux {
    fn delay_ns(&mut self, nanoseconds: u32) {
        Delay.delay_ns(nanoseconds);
    }
}

impl Board for Linux {
    type Output = Output;
    type Input = Input;
    type Pwm = Pwm;
    type Bus = I2cdev;

    fn output(&mut self, line: Line) -> Result<Output> {
        let pin = self.chip.output(line, self.config.pins()[&line])?;
        if line == Line::Standby {
            self.motor_lines.standby = Some(pin.clone());
        }
        Ok(pin)
    }

    fn input(&mut self, line: Line) -> Result<Input> {
        self.chip.input(line, self.config.pins()[&line])
    }

    fn pwm(&mut self, side: Side) -> Result<Pwm> {
        let pwm = open_pwm(&self.config.motors, side, Arc::clone(&self.unguarded))?;
        self.motor_lines.duty_cycles.push(Arc::clone(&pwm.duty_cycle));
        Ok(pwm)
    }

    fn start_failsafe(&mut self) -> Result<()> {
        let lines = std::mem::take(&mut self.motor_lines);
        let failsafe = Failsafe::start(lines, Arc::clone(&self.unguarded));
        self.failsafe = Some(failsafe.map_err(Error::System)?);
        Ok(())
    }

    fn bus(&mut self) -> Result<I2cdev> {
        let path = &self.config.i2c;
        I2cdev::new(path)
            .map_err(|cause| Error::wiring("i2c", format!("{}: {cause}", path.display())))
    }

    fn attend(&mut self, looking: bool, listening: bool) {
        if let Some(camera) = &mut self.camera {
            camera.pipe.switch(looking);
        }
        if let Some(microphone) = &mut self.microphone {
            microphone.pipe.switch(listening);
        }
    }

    fn look(&mut self, frame: &mut Frame) -> Result<(), Fault> {
        self.camera.as_mut().map_or(Ok(()), |camera| camera.look(frame))
    }

    fn listen(&mut self, samples: &mut Vec<f32>) -> Result<(), Fault> {
        self.microphone.as_mut().map_or(Ok(()), |microphone| microphone.listen(samples))
    }

    fn sample_rate(&self) -> u32 {
        self.config.microphone.as_ref().map_or(8000, |microphone| microphone.rate)
    }

    fn now(&self) -> Duration {
        let now = clock_gettime(ClockId::Monotonic);
        Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
    }

    fn wait_until(&mut self, time: Duration) {
        std::thread::sleep(time.saturating_sub(self.now()));
    }

    fn is_realtime(&self) -> bool {
        true
    }
}
