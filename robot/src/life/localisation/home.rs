//! The coordinate frame that the robot's poses are in.
//!
//! Each robot measures from where it first woke, so no two share a frame, and the name of a frame
//! must tell them apart. Then memories that come from another robot's store are never taken for
//! places of this one.

use dormouse::{Memory, Orientation, Store, Transaction};
use dormouse_brain::senses::Pose;

use crate::{Result, state};

const STATE: &str = "robot/frames";

/// How a robot names the frames of all its homes.
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
struct Naming {
    /// The identity of its first store, which an export and import would not keep.
    robot: u64,
    has_frames: bool,
}

pub(in crate::life) struct HomeFrame {
    naming: Naming,
    number: u64,
}

impl HomeFrame {
    /// Takes the number that [`Board::home`](crate::Board::home) gives.
    pub fn open(store: &Store, number: u64) -> Result<Self> {
        let snapshot = store.snapshot();
        let first = Naming { robot: store.identity(), has_frames: false };
        let mut naming = state::get(&snapshot, STATE)?.unwrap_or(first);
        // Release 0.1.0 stored places without a frame. While the store has such places, new ones
        // get no frame either, since two frames would make every search by place ambiguous.
        naming.has_frames |= !snapshot.frames().any(str::is_empty);
        Ok(Self { naming, number })
    }

    pub fn number(&self) -> u64 {
        self.number
    }

    pub(super) fn save(&self, transaction: &mut Transaction) {
        state::put(transaction, STATE, &self.naming);
    }

    pub(super) fn name(&self) -> String {
        format!("home-{:016x}", self.naming.robot ^ self.number)
    }

    pub fn frame(&self) -> Option<String> {
        self.naming.has_frames.then(|| self.name())
    }

    /// Gives a memory this pose.
    pub fn locate(&self, memory: Memory, pose: Pose) -> Memory {
        let orientation = Orientation::from_yaw(pose.heading.into()).ok();
        Memory { orientation, frame: self.frame(), ..memory.place(pose.x.into(), pose.y.into()) }
    }
}
