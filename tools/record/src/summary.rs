//! What became of a recording's messages.

use std::ops::AddAssign;

use serde::Serialize;

/// What became of a recording's sensor messages.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    /// Of all topics together.
    #[serde(flatten)]
    pub total: Counts,
    /// Of each sensor's topic, by its name.
    pub topics: std::collections::BTreeMap<String, Counts>,
}

/// Each message that was received is counted once more, under one of the next five.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Counts {
    /// Messages that arrived.
    pub received: u64,
    /// Those that became memories.
    pub remembered: u64,
    /// Those that showed nothing new.
    pub known: u64,
    /// Those that came too soon after another to be looked at.
    pub skipped: u64,
    /// Those that the encoder or the store could not take in time.
    pub dropped: u64,
    /// Those that could not be read, or are of a kind that makes no memory.
    pub bad: u64,
    /// Messages that were published but never arrived, as gaps in their numbers show.
    pub lost: u64,
    /// Memories that got no pose.
    pub without_pose: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.received += other.received;
        self.remembered += other.remembered;
        self.known += other.known;
        self.skipped += other.skipped;
        self.dropped += other.dropped;
        self.bad += other.bad;
        self.lost += other.lost;
        self.without_pose += other.without_pose;
    }
}
