//! Plain types: what a memory is made of.

mod memory;
mod modality;
mod rows;
mod score;
mod settings;
mod step;
mod time;

use std::fmt;

pub use memory::{Details, Dream, Memory, Payload, Place, Vector};
pub use modality::{AUDIO, EMOTION, Metric, Modality, SENSORY, Schema, VISUAL};
pub use rows::Rows;
pub(crate) use score::{Score, Standing};
pub use settings::Settings;
pub use step::{End, Step};
pub use time::Time;

/// Names a memory. Ids start at 1, rise, and are never reused.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
#[repr(transparent)]
pub struct MemoryId(pub u64);

impl fmt::Display for MemoryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
