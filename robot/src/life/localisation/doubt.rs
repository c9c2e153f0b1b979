//! Whether the robot has reason to think that it is not where it believes.
//!
//! A place that looks like another is no such reason, or the robot would jump between twin rooms.
//! The reasons are a restart, finding itself on its charger, and a sonar that hears through a wall
//! of its map. Each landmark that appears where it should takes some of the doubt away.

use dormouse_brain::senses::{Cell, Map, Pose};

use super::landmark::NO_ECHO_METRES;
use crate::{Build, Readings};

const LEVEL_MAX: f32 = 6.0;
/// From this level on the robot searches, and only landmarks lower it.
const LEVEL_TO_SEARCH: f32 = 3.0;
/// What each sighting of a landmark takes from the level.
const SIGHTING: f32 = 2.0;
/// What each metre of travel takes from it.
const FADING_PER_METRE: f32 = 0.5;
/// What each sonar adds to it, for each metre during which it contradicts the map.
const CONTRADICTION_PER_METRE: f32 = 15.0;
/// Two sightings this close together, without any doubt, confirm the pose.
const SIGHTINGS_APART_METRES: f32 = 3.0;
/// After so far with nothing known in sight, the robot takes it that the place is new.
const UNCONFIRMED_METRES_MAX: f32 = 100.0;

/// How many landmarks a rival pose must see to win. A map has false walls too, and a twin room can
/// match for several metres, so far more are needed if only the map has raised the doubt.
const PROOF_SIGHTINGS: u64 = 4;
const PROOF_SIGHTINGS_IF_MAP_ALONE: u64 = 12;

/// A wall of the map contradicts a sonar only if it blocks all three of these rays.
const RAYS_RADIANS: [f32; 3] = [-0.2, 0.0, 0.2];
/// It must be within this many cells.
const WALL_CELLS_MAX: u8 = 20;
/// The echo must come from at least this far behind it.
const BEYOND_WALL_METRES: f32 = 0.5;

#[derive(Default)]
pub(super) struct Doubt {
    level: f32,
    /// Whether it began with a restart or at the charger.
    began_full: bool,
    metres_since_sighting: f32,
    metres_unconfirmed: f32,
}

impl Doubt {
    pub fn full() -> Self {
        Self { level: LEVEL_MAX, began_full: true, ..Self::default() }
    }

    pub fn calls_for_search(&self) -> bool {
        self.level >= LEVEL_TO_SEARCH
    }

    /// How many sightings it takes for a rival pose to replace the robot's own.
    pub fn sightings_to_win(&self) -> u64 {
        if self.began_full { PROOF_SIGHTINGS } else { PROOF_SIGHTINGS_IF_MAP_ALONE }
    }

    /// Processes a move of so many metres, given how many sonars contradicted the map and how many
    /// trusted landmarks were seen. Returns whether the pose now counts as confirmed.
    pub fn update(&mut self, metres: f32, contradictions: usize, sightings: usize) -> bool {
        self.metres_since_sighting += metres;
        self.metres_unconfirmed += metres;
        let is_confirmed = sightings > 0
            && self.level == 0.0
            && self.metres_since_sighting < SIGHTINGS_APART_METRES;
        if is_confirmed || self.metres_unconfirmed > UNCONFIRMED_METRES_MAX {
            *self = Self::default();
            return true;
        }
        if sightings > 0 {
            self.metres_since_sighting = 0.0;
        }
        let fading = if self.calls_for_search() { 0.0 } else { FADING_PER_METRE };
        let change = metres * (CONTRADICTION_PER_METRE * contradictions as f32 - fading);
        self.level = (self.level + change - SIGHTING * sightings as f32).clamp(0.0, LEVEL_MAX);
        false
    }
}

/// How many sonars hear an echo from well behind a wall of the map.
pub(super) fn contradictions(map: &Map, pose: Pose, readings: &Readings, build: &Build) -> usize {
    let hears_through_wall = |&(bearing, range): &(f32, f32)| {
        let sonar = pose.turned(bearing).ahead(build.radius);
        let is_blocked = |ray: Pose| {
            let distances = (1..=WALL_CELLS_MAX).map(|cells| f32::from(cells) * Map::CELL_METRES);
            let short = distances.take_while(|metres| metres + BEYOND_WALL_METRES < range);
            short.map(|metres| ray.ahead(metres)).any(|at| map.cell([at.x, at.y]) == Cell::Occupied)
        };
        range < NO_ECHO_METRES
            && RAYS_RADIANS.map(|ray| sonar.turned(ray)).into_iter().all(is_blocked)
    };
    build.sonar_bearings().into_iter().zip(readings.ranges).filter(hears_through_wall).count()
}
