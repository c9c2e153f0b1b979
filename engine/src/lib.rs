//! A memory database for robots.
//!
//! One embedded store keeps what a robot saw, heard, sensed and felt. It recalls similar moments
//! in microseconds, forgets in NREM sleep what went unused, dreams in REM on the rest, and comes
//! back whole after the battery is pulled.
//!
//! ```
//! use dormouse::{Memory, Metric, Query, Store};
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("robot.mem");
//! # let (view, checkpoint) = ([0.6, 0.8, 0.0], [1, 2, 3]);
//!
//! let store = Store::builder().modality("visual", 3, Metric::Cosine).open(path)?;
//!
//! let id = store.remember(Memory::new().vector("visual", view).place(2.0, 1.5).tag("kitchen"))?;
//! let hits = store.recall(Query::new("visual", &view).limit(5).tag("kitchen"))?;
//! assert_eq!(hits[0].id, id);
//!
//! let mut transaction = store.transaction(); // All or nothing.
//! transaction.reinforce(id).put_state("brain", checkpoint);
//! transaction.commit()?;
//!
//! let recorder = store.recorder(); // For a control loop: it never waits for the disk.
//! recorder.remember(Memory::new().vector("visual", [0.0, 0.6, 0.8]))?;
//!
//! let mut night = store.nrem()?; // REM can only be reached through an NREM.
//! night.dream(|scene| scene.vector("visual").map_or(0.0, |view| view[0]))?;
//! # Ok::<(), dormouse::Error>(())
//! ```
//!
//! It is not a server, but any number of processes on one machine may write and read one store.
//! It runs on 64-bit, little-endian Unix.

mod admin;
mod bits;
mod catalog;
mod catch_up;
mod contents;
mod creation;
pub mod disk;
mod error;
mod format;
mod index;
mod indexing;
pub mod limits;
mod lock;
mod log;
mod model;
mod parallel;
mod reader;
mod recall;
mod recovery;
mod replay;
mod scrub;
mod segment;
mod select;
mod set_aside;
mod sleep;
mod space;
mod store;
mod transfer;
mod view;
mod write;

pub use admin::{Damage, Salvage, Verification};
pub use catalog::{Changes, StoredFields};
pub use error::{Error, Result, if_sound};
pub use format::FORMAT_VERSION;
pub use index::Hit;
#[cfg(feature = "serde")]
pub use model::json;
pub use model::{
    AUDIO, Action, Array, ArrayLayout, Attribute, Change, Committed, Condition, Details, Dream,
    Dreams, Dtype, EMOTION, Element, End, Fields, Filter, Header, Item, Kind, Listing, Memory,
    MemoryId, Metric, Modality, Near, Observation, OnDisk, Operation, Orientation, Parameter,
    Payload, Place, Removals, Rows, SENSORY, Schema, Settings, SettingsPatch, Step, StepLayout,
    Target, Time, Transform, VISUAL, Value, Vector,
};
pub use recall::{Explanation, Query, SearchPath};
pub use replay::{Batch, Replay, Sampling, Steps, Window};
pub use sleep::{Eviction, FIRST_SEEN, Forecast, Merge, SEEN_COUNT, Scene};
pub use store::{
    Builder, Claim, Follower, Night, Recorder, Snapshot, Stats, Store, Summary, Transaction,
};
pub use transfer::{Bookmark, Bookmarks, Restore, Restored};

#[cfg(doctest)]
#[doc = include_str!("../guide.md")]
mod guide {}
