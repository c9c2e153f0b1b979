//! The data model: what a memory is made of, and what can be asked of a store or done to it.
//!
//! All of it is plain data, with one definition and, under the `serde` feature, one JSON form.
//! None of it is laid out for the disk: [`crate::format`] converts to and from its own structs.

mod array;
mod attribute;
mod change;
pub(crate) mod condition;
mod fields;
mod filter;
mod item;
#[cfg(feature = "serde")]
pub mod json;
mod memory;
mod modality;
mod operation;
mod outcome;
mod pose;
mod rows;
mod schema;
mod score;
mod settings;
mod step;
mod time;

use std::fmt;

pub use array::{Array, ArrayLayout, Dtype, Element};
pub use attribute::Attribute;
pub use change::{Change, Target};
pub use condition::{Condition, Parameter};
pub(crate) use fields::Scalar;
pub use fields::{Fields, Kind, Value};
pub use filter::{Dreams, Filter, Listing, Near};
pub use item::{Header, Item};
pub use memory::{Details, Dream, Memory, OnDisk, Payload, Vector};
pub use modality::{AUDIO, EMOTION, Metric, Modality, SENSORY, VISUAL};
pub use operation::Operation;
pub use outcome::{Committed, Removals};
pub use pose::{Orientation, Place, Transform};
pub use rows::Rows;
pub(crate) use schema::NumberedSchema;
pub use schema::Schema;
pub(crate) use score::{Score, Standing};
pub use settings::{Settings, SettingsPatch};
pub use step::{Action, End, Observation, Step, StepLayout};
pub use time::Time;

/// Names a memory. Ids start at 1, rise, and are never reused.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[repr(transparent)]
pub struct MemoryId(pub u64);

impl fmt::Display for MemoryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
