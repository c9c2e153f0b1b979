//! Where the robot believes that it is, and what is around it.

use dormouse_brain::senses::{Map, Pose};

use super::localisation::Localiser;
use crate::{Build, Readings};

/// The robot's pose, and the map that the sonars draw by it. The origin is where the robot first woke.
#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[non_exhaustive]
pub struct Whereabouts {
    /// By dead reckoning, corrected by the landmarks that it recognises and by the charger.
    pub pose: Pose,
    /// What is free and what is not.
    pub map: Map,
    /// Where it charges, once it has.
    pub charger: Option<[f32; 2]>,
}

impl Whereabouts {
    pub(super) const WIDTH: usize = Map::WIDTH + 2;

    pub(super) fn update(&mut self, localiser: &mut Localiser, readings: &Readings, build: &Build) {
        self.pose = localiser.follow(readings, build, &self.map, &mut self.charger);
        // A sonar with a fault reads zero.
        let sonars = build.sonar_bearings().into_iter().zip(readings.ranges);
        for (bearing, range) in sonars.filter(|&(_, range)| range > 0.0) {
            self.map.observe(
                self.pose.turned(bearing).ahead(build.radius),
                Build::SONAR_SPREAD,
                range,
            );
        }
    }

    /// The map's surroundings, then how far ahead and to the left the charger is, within ±1.
    pub(super) fn vector(&self) -> [f32; Self::WIDTH] {
        let mut vector = [0.0; Self::WIDTH];
        vector[..Map::WIDTH].copy_from_slice(&self.map.surroundings(self.pose));
        if let Some((metres, bearing)) = self.charger.map(|charger| self.pose.towards(charger)) {
            let length = metres / (metres + 2.0);
            vector[Map::WIDTH..].copy_from_slice(&[length * bearing.cos(), length * bearing.sin()]);
        }
        vector
    }
}
