//! What a back end provides: pins, a bus, a camera, a microphone and a clock.

use std::fmt;
use std::time::Duration;

use dormouse::Transaction;
use embedded_hal::delay::DelayNs;
use embedded_hal::digital::OutputPin;
use embedded_hal::i2c::I2c;
use embedded_hal::pwm::SetDutyCycle;

use crate::Result;
use crate::drivers::{EdgePin, Fault};

/// A computer with a robot attached: the [`Simulator`](crate::sim::Simulator), Linux, or your own.
///
/// The methods that hand out pins are called once for each, and their errors should name it.
#[allow(clippy::missing_errors_doc, reason = "they are the back end's")]
pub trait Board: DelayNs {
    /// A pin that starts low.
    type Output: OutputPin + Send + 'static;
    /// A pin with timed edges.
    type Input: EdgePin;
    /// A motor's speed.
    type Pwm: SetDutyCycle + Send + 'static;
    /// The power monitor's bus.
    type Bus: I2c;

    /// Hands out an output.
    fn output(&mut self, line: Line) -> Result<Self::Output>;
    /// Hands out an input. Switches and encoders need a pull-up.
    fn input(&mut self, line: Line) -> Result<Self::Input>;
    /// Hands out a motor's PWM channel.
    fn pwm(&mut self, side: Side) -> Result<Self::Pwm>;
    /// Hands out the I²C bus.
    fn bus(&mut self) -> Result<Self::Bus>;
    /// Starts whatever stops the motors if this process dies or is suspended. It is called once,
    /// after the motors' pins are handed out and before they run.
    fn start_failsafe(&mut self) -> Result<()> {
        Ok(())
    }

    /// Turns the camera and the microphone on or off. They start off.
    fn attend(&mut self, camera: bool, microphone: bool);
    /// Replaces `frame` by the latest, if there is one. It must not wait.
    fn look(&mut self, frame: &mut Frame) -> Result<(), Fault>;
    /// Replaces `samples` by what was last heard, with full scale at ±1. It must not wait.
    fn listen(&mut self, samples: &mut Vec<f32>) -> Result<(), Fault>;
    /// The microphone's samples a second.
    fn sample_rate(&self) -> u32;

    /// The time on the clock that edges are stamped by. It never goes back.
    fn now(&self) -> Duration;
    /// Returns once that clock has reached `time`.
    fn wait_until(&mut self, time: Duration);
    /// False if time stands still while the robot thinks.
    fn is_realtime(&self) -> bool;

    /// Names the surroundings. When it changes, the robot starts a new map, in a frame of its own.
    fn home(&self) -> u64 {
        0
    }
    /// Adds what the board needs to go on after a power cut.
    fn save(&self, _transaction: &mut Transaction) {}
}

/// A picture from the camera. It is empty if there is none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// Pixels in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
    /// Three bytes a pixel, from the top left.
    pub rgb: Vec<u8>,
}

/// Which wheel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "as seen by the robot")]
pub enum Side {
    Left,
    Right,
}

/// Where a sonar or a bumper is. Sonars are left, front and right; bumpers left, right and rear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "as seen by the robot")]
pub enum Facing {
    Left,
    Front,
    Right,
    Rear,
}

impl Side {
    /// In the order of every pair of values for the wheels.
    pub const BOTH: [Self; 2] = [Self::Left, Self::Right];
}

impl Facing {
    /// In the order of [`Readings::ranges`](crate::Readings::ranges).
    pub const SONARS: [Self; 3] = [Self::Left, Self::Front, Self::Right];
    /// In the order of [`Readings::bumpers`](crate::Readings::bumpers).
    pub const BUMPERS: [Self; 3] = [Self::Left, Self::Right, Self::Rear];
}

/// One wire, by its job. It prints as its key in the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "named as on the parts")]
pub enum Line {
    Standby,
    In1(Side),
    In2(Side),
    EncoderA(Side),
    EncoderB(Side),
    Trigger(Facing),
    Echo(Facing),
    Bumper(Facing),
    Good,
    Bad,
}

/// Something that can fail. It prints as its key in the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Part {
    Motors,
    Power,
    Encoder(Side),
    Sonar(Facing),
    Bumper(Facing),
    Good,
    Bad,
    Camera,
    Microphone,
}

impl Part {
    /// Whether the robot must stand still without it.
    pub fn is_vital(self) -> bool {
        !matches!(self, Self::Good | Self::Bad | Self::Camera | Self::Microphone)
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = match *self {
            Self::Standby => "motors.standby".into(),
            Self::In1(side) => format!("motors.{side:?}.in1"),
            Self::In2(side) => format!("motors.{side:?}.in2"),
            Self::EncoderA(side) => format!("{}.a", Part::Encoder(side)),
            Self::EncoderB(side) => format!("{}.b", Part::Encoder(side)),
            Self::Trigger(facing) => format!("{}.trigger", Part::Sonar(facing)),
            Self::Echo(facing) => format!("{}.echo", Part::Sonar(facing)),
            Self::Bumper(facing) => Part::Bumper(facing).to_string(),
            Self::Good => Part::Good.to_string(),
            Self::Bad => Part::Bad.to_string(),
        };
        f.pad(&key.to_lowercase())
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = match self {
            Self::Encoder(side) => format!("encoders.{side:?}"),
            Self::Sonar(facing) => format!("sonars.{facing:?}"),
            Self::Bumper(facing) => format!("bumpers.{facing:?}"),
            Self::Good | Self::Bad => format!("buttons.{self:?}"),
            Self::Motors | Self::Power | Self::Camera | Self::Microphone => format!("{self:?}"),
        };
        f.pad(&key.to_lowercase())
    }
}
