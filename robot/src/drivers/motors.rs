//! Two motors on a TB6612FNG.

use embedded_hal::digital::OutputPin;
use embedded_hal::pwm::SetDutyCycle;
use tb6612fng::{DriveCommand, Motor};

use super::Fault;

/// The IN1, IN2 and PWM pins of one motor.
pub type Channel<Pin, Pwm> = (Pin, Pin, Pwm);

/// The left and right motor. They start in standby, and go back to it on any error and on drop.
pub struct Motors<Pin: OutputPin, Pwm: SetDutyCycle> {
    motors: [Motor<Pin, Pin, Pwm>; 2],
    /// Held here because `Tb6612fng::new` would raise it before anything is asked of the motors.
    standby: Pin,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Standby,
    Driving,
    /// A write failed, so no pin's level is known.
    Unknown,
}

impl<Pin: OutputPin, Pwm: SetDutyCycle> Motors<Pin, Pwm> {
    /// Takes the pins, and sets them all low.
    ///
    /// # Errors
    /// If a pin cannot be set.
    pub fn new(
        left: Channel<Pin, Pwm>,
        right: Channel<Pin, Pwm>,
        mut standby: Pin,
    ) -> Result<Self, Fault> {
        standby.set_low().map_err(Fault::io)?;
        let motor = |(in1, in2, pwm)| Motor::new(in1, in2, pwm).map_err(Fault::io);
        Ok(Self { motors: [motor(left)?, motor(right)?], standby, state: State::Standby })
    }

    /// Runs each wheel at a power from -100 to 100 percent. Zero brakes.
    ///
    /// It sets every pin each time, since a failsafe may have lowered them behind its back.
    ///
    /// # Errors
    /// If a pin cannot be set. The motors are then halted.
    pub fn drive(&mut self, wheels: [i8; 2]) -> Result<(), Fault> {
        self.state = State::Unknown;
        let set = self.motors.iter_mut().zip(wheels).try_for_each(|(motor, percent)| {
            let speed = percent.unsigned_abs().min(100);
            let command = match percent {
                ..0 => DriveCommand::Backward(speed),
                0 => DriveCommand::Brake,
                1.. => DriveCommand::Forward(speed),
            };
            motor.drive(command).map_err(Fault::io)
        });
        let result = set.and_then(|()| self.standby.set_high().map_err(Fault::io));
        if result.is_ok() {
            self.state = State::Driving;
        } else {
            _ = self.halt();
        }
        result
    }

    /// Cuts the power to both motors.
    ///
    /// # Errors
    /// The first pin that failed. The rest are still set, and either standby or IN1 and IN2 suffice.
    pub fn halt(&mut self) -> Result<(), Fault> {
        if self.state == State::Standby {
            return Ok(());
        }
        let standby = self.standby.set_low().map_err(Fault::io);
        let [left, right] =
            self.motors.each_mut().map(|motor| motor.drive(DriveCommand::Stop).map_err(Fault::io));
        let halted = standby.and(left).and(right);
        self.state = if halted.is_ok() { State::Standby } else { State::Unknown };
        halted
    }
}

impl<Pin: OutputPin, Pwm: SetDutyCycle> Drop for Motors<Pin, Pwm> {
    fn drop(&mut self) {
        if let Err(fault) = self.halt() {
            log::error!("the motors may still be running: {fault}");
        }
    }
}
