//! An occupancy grid (Moravec and Elfes 1985) that grows wherever the robot goes.
//!
//! Evidence saturates early, so when furniture moves or odometry drifts, a few new readings
//! overwrite the old ones.

use std::collections::BTreeMap;
use std::f32::consts::TAU;

use super::{Pose, closeness};

const TILE: i32 = 16;
/// A hectare, in a megabyte. Beyond that the farthest tile is dropped.
const TILES_MAX: usize = 4096;
const EVIDENCE_MAX: i8 = 12;
/// Farther off, a sonar's cone is too wide to tell where the echo came from.
const TRUSTED_METRES: f32 = 1.5;

/// What the map knows of a spot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell {
    /// No reading has reached it, or they disagree.
    Unknown,
    /// Readings have passed through it.
    Free,
    /// Readings have ended in it.
    Occupied,
}

/// Which spots are free and which are not, from range readings.
#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Map {
    tiles: BTreeMap<[i32; 2], [i8; (TILE * TILE) as usize]>,
}

impl Map {
    /// The side of a cell.
    pub const CELL_METRES: f32 = 0.1;
    /// The values in [`surroundings`](Self::surroundings).
    pub const WIDTH: usize = 8;

    /// Takes in a range, measured from `sensor` in a cone that reaches `spread` radians each way.
    pub fn observe(&mut self, sensor: Pose, spread: f32, range: f32) {
        for side in [-spread, 0.0, spread] {
            let free = range.min(TRUSTED_METRES) - Self::CELL_METRES;
            for (_, spot) in ray(sensor.turned(side), free) {
                self.add(spot, -1);
            }
        }
        if range < TRUSTED_METRES {
            let Pose { x, y, .. } = sensor.ahead(range);
            self.add([x, y], 4);
        }
    }

    /// What is known of a spot.
    pub fn cell(&self, spot: [f32; 2]) -> Cell {
        let (tile, at) = locate(spot);
        match self.tiles.get(&tile).map_or(0, |cells| cells[at]) {
            ..0 => Cell::Free,
            0 => Cell::Unknown,
            1.. => Cell::Occupied,
        }
    }

    /// The [`closeness`] of the nearest known obstacle in eight directions, leftwards from ahead.
    pub fn surroundings(&self, pose: Pose) -> [f32; Self::WIDTH] {
        std::array::from_fn(|eighth| {
            let mut ray = ray(pose.turned(eighth as f32 * TAU / 8.0), TRUSTED_METRES).skip(1);
            let hit = ray.find(|&(_, spot)| self.cell(spot) == Cell::Occupied);
            hit.map_or(0.0, |(metres, _)| closeness(metres))
        })
    }

    /// The square metres that are known.
    pub fn area(&self) -> f32 {
        let known = self.tiles.values().flatten().filter(|&&evidence| evidence != 0).count();
        known as f32 * Self::CELL_METRES.powi(2)
    }

    fn add(&mut self, spot: [f32; 2], evidence: i8) {
        let (tile, at) = locate(spot);
        let cell = &mut self.tiles.entry(tile).or_insert([0; _])[at];
        *cell = cell.saturating_add(evidence).clamp(-EVIDENCE_MAX, EVIDENCE_MAX);
        if self.tiles.len() > TILES_MAX {
            let away =
                |other: &[i32; 2]| other[0].abs_diff(tile[0]).max(other[1].abs_diff(tile[1]));
            let farthest = self.tiles.keys().copied().max_by_key(away);
            self.tiles.remove(&farthest.unwrap_or(tile));
        }
    }
}

fn locate(spot: [f32; 2]) -> ([i32; 2], usize) {
    let [column, row] = spot.map(|metres| (metres / Map::CELL_METRES).floor() as i32);
    let at = row.rem_euclid(TILE) * TILE + column.rem_euclid(TILE);
    ([column.div_euclid(TILE), row.div_euclid(TILE)], at as usize)
}

/// Spots a cell apart, each with its distance.
fn ray(from: Pose, metres: f32) -> impl Iterator<Item = (f32, [f32; 2])> {
    let (sin, cos) = from.heading.sin_cos();
    let distances = (0..).map(|step| step as f32 * Map::CELL_METRES);
    distances
        .take_while(move |&distance| distance <= metres)
        .map(move |distance| (distance, [from.x + distance * cos, from.y + distance * sin]))
}
