//! The robot's measurements.

use crate::Result;
use crate::error::require;

/// Sizes and limits of a robot. The defaults are the reference build's, and the simulator's.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Build {
    /// From the middle to the bumpers and sonars, in metres. Default: 0.12.
    pub radius: f32,
    /// Between the wheels, in metres. Default: 0.16.
    pub wheel_base: f32,
    /// Edges of both encoder channels for each metre rolled. Default: 2,000.
    pub counts_per_metre: f32,
    /// Metres a second at full power. Default: 0.35.
    pub speed: f32,
    /// How far the side sonars are turned outwards. Default: 35.
    pub sonar_degrees: f32,
    /// How wide the camera's view is, from its left edge to its right. Default: 90.
    pub camera_degrees: f32,
    /// The INA219's address. Default: 0x40.
    pub power_address: u8,
    /// Its shunt. Default: 0.1.
    pub shunt_ohms: f32,
    /// More current than this is an emergency. Default: 2.4.
    pub amps_max: f32,
    /// The voltage of a flat battery. Default: 6.4, for two lithium cells.
    pub volts_flat: f32,
    /// The voltage of a full one. Default: 8.4.
    pub volts_full: f32,
}

impl Default for Build {
    fn default() -> Self {
        Self::REFERENCE
    }
}

impl Build {
    pub(crate) const REFERENCE: Self = Self {
        radius: 0.12,
        wheel_base: 0.16,
        counts_per_metre: 2000.0,
        speed: 0.35,
        sonar_degrees: 35.0,
        camera_degrees: 90.0,
        power_address: 0x40,
        shunt_ohms: 0.1,
        amps_max: 2.4,
        volts_flat: 6.4,
        volts_full: 8.4,
    };
    /// Half of the HC-SR04's cone.
    pub(crate) const SONAR_SPREAD: f32 = 15f32.to_radians();

    /// The directions of the left, front and right sonar, in radians to the left of straight ahead.
    pub fn sonar_bearings(&self) -> [f32; 3] {
        [1.0, 0.0, -1.0].map(|side| side * self.sonar_degrees.to_radians())
    }

    pub(crate) fn check(&self) -> Result<()> {
        for (key, value, least, most) in [
            ("radius", self.radius, 0.02, 1.0),
            ("wheel_base", self.wheel_base, 0.02, 2.0),
            ("speed", self.speed, 0.01, 3.0),
            // The kernel queues 1,024 edges for each of two channels, and a tick may come late.
            ("counts_per_metre", self.counts_per_metre, 50.0, (15_000.0 / self.speed).floor()),
            ("sonar_degrees", self.sonar_degrees, 0.0, 90.0),
            ("camera_degrees", self.camera_degrees, 20.0, 180.0),
            ("shunt_ohms", self.shunt_ohms, 0.001, 1.0),
            // The INA219 reads at most 320 mV, so a higher limit could never trip.
            ("amps_max", self.amps_max, 0.05, 0.31 / self.shunt_ohms),
            ("volts_flat", self.volts_flat, 1.0, 25.0),
            ("volts_full", self.volts_full, self.volts_flat + 0.1, 26.0),
        ] {
            let fits = (least..=most).contains(&value);
            require!(fits, "build.{key} is {value}, but must be from {least} to {most}");
        }
        Ok(())
    }
}
