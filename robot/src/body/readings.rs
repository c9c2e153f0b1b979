//! What the body felt in one tick.

use super::Frame;
use crate::drivers::{Power, Press};

/// Every sensor's latest value. A part with a fault gives its most cautious one, or none.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Readings {
    /// Metres to the nearest thing, at left, front and right.
    pub ranges: [f32; 3],
    /// Metres that the left and right wheel rolled forwards.
    pub rolled: [f32; 2],
    /// The left, right and rear bumper.
    pub bumpers: [Press; 3],
    /// Whether it ran into something, or went on pushing against it.
    pub collided: bool,
    /// The button that praises.
    pub good: Press,
    /// The button that scolds.
    pub bad: Press,
    /// Voltage and current.
    pub power: Power,
    /// The battery's charge from 0 to 1, judged by its voltage over the last seconds.
    pub battery: f32,
    /// What the camera saw.
    pub frame: Frame,
    /// What the microphone heard.
    pub sound: Vec<f32>,
}

impl Readings {
    /// Whether a front bumper is down.
    pub fn blocked_ahead(&self) -> bool {
        self.bumpers[0].down || self.bumpers[1].down
    }

    /// Whether the rear bumper is down.
    pub fn blocked_behind(&self) -> bool {
        self.bumpers[2].down
    }

    /// Whether current flows into the battery.
    pub fn is_charging(&self) -> bool {
        self.power.amps < -0.05
    }

    /// The sound's peak, as a share of full scale.
    pub fn loudness(&self) -> f32 {
        self.sound.iter().fold(0.0, |peak, sample| sample.abs().max(peak))
    }
}
