//! Where the robot believes that it is, and what is around it.

use dormouse::{Memory, Snapshot, Transaction};
use dormouse_brain::senses::{Map, Pose};

use super::localisation::{HomeFrame, Localiser};
use crate::{Build, Readings, Result};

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

/// Keeps the [`Whereabouts`] up to date.
pub(super) struct Navigator {
    localiser: Localiser,
    whereabouts: Whereabouts,
    build: Build,
}

impl Navigator {
    pub fn open(
        snapshot: &Snapshot,
        home: HomeFrame,
        whereabouts: Whereabouts,
        build: Build,
    ) -> Result<Self> {
        let localiser = Localiser::open(snapshot, home, whereabouts.pose)?;
        Ok(Self { localiser, whereabouts, build })
    }

    pub fn whereabouts(&self) -> &Whereabouts {
        &self.whereabouts
    }

    /// See [`Board::home`](crate::Board::home).
    pub fn home_number(&self) -> u64 {
        self.localiser.home().number()
    }

    /// Moves the pose on by one tick, and draws the sonars' ranges into the map.
    pub fn update(&mut self, readings: &Readings) {
        let Whereabouts { pose, map, charger } = &mut self.whereabouts;
        *pose = self.localiser.follow(readings, &self.build, map, charger);
        for (bearing, range) in self.build.sonar_bearings().into_iter().zip(readings.ranges) {
            // A sonar with a fault reads zero.
            if range > 0.0 {
                let sonar = pose.turned(bearing).ahead(self.build.radius);
                map.observe(sonar, Build::SONAR_SPREAD, range);
            }
        }
    }

    /// Gives a memory the robot's place, heading and frame.
    pub fn locate(&self, memory: Memory) -> Memory {
        self.localiser.home().locate(memory, self.whereabouts.pose)
    }

    /// Adds the landmarks to a transaction. The whereabouts go into the robot's record.
    pub fn save(&mut self, snapshot: &Snapshot, transaction: &mut Transaction) {
        self.localiser.save(snapshot, transaction);
    }

    /// Call this once the store has accepted the last save.
    pub fn mark_saved(&mut self) {
        self.localiser.mark_saved();
    }

    /// Reads the landmarks again, which drops those that have faded.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.localiser.restore(snapshot)
    }
}
