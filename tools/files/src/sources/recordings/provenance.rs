//! Which clocks and poses the memories of one topic got.

use std::collections::BTreeMap;

use dormouse_ros::{Clock, Located, Placed, Unplaced};

use crate::text::count;

/// This many kinds of pose are named, and the rest are counted.
const NAMED_POSES_MAX: usize = 8;

#[derive(Default)]
pub struct Provenance {
    /// The first memory that took its time from each clock, and how many did.
    clocks: BTreeMap<Clock, (Located, u64)>,
    /// The first pose of each kind, and how many there were.
    placed: Vec<(Placed, u64)>,
    placed_otherwise: u64,
    unplaced: BTreeMap<Unplaced, u64>,
}

impl Provenance {
    pub fn add(&mut self, located: Located) {
        self.clocks.entry(located.clock).or_insert_with(|| (located.clone(), 0)).1 += 1;
        match located.pose {
            Ok(pose) => self.add_pose(pose),
            Err(reason) => *self.unplaced.entry(reason).or_default() += 1,
        }
    }

    fn add_pose(&mut self, pose: Placed) {
        if let Some((_, memories)) =
            self.placed.iter_mut().find(|(first, _)| first.has_same_origin(&pose))
        {
            *memories += 1;
        } else if self.placed.len() < NAMED_POSES_MAX {
            self.placed.push((pose, 1));
        } else {
            self.placed_otherwise += 1;
        }
    }

    pub fn report(&self, topic: &str) {
        for (first, memories) in self.clocks.values() {
            log::info!(
                "{topic}: the time of {} is {}",
                count(*memories, "memory"),
                first.explain_time()
            );
        }
        for (first, memories) in &self.placed {
            log::info!(
                "{topic}: the pose of {} is {}",
                count(*memories, "memory"),
                first.explain()
            );
        }
        if self.placed_otherwise > 0 {
            log::info!("{topic}: {} got other poses", count(self.placed_otherwise, "memory"));
        }
        for (reason, memories) in &self.unplaced {
            let level =
                if *reason == Unplaced::NoPoses { log::Level::Info } else { log::Level::Warn };
            log::log!(level, "{topic}: no pose for {}: {reason}", count(*memories, "memory"));
        }
    }
}
