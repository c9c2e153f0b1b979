//! From one robot to a fleet: pushes [Dormouse](dormouse) stores to Parquet files, S3 or
//! PostgreSQL, and pulls them back.
//!
//! ```
//! use dormouse::{Memory, Metric, Store};
//! use dormouse_fleet::{Fleet, Push};
//! # let folder = tempfile::tempdir().unwrap();
//! # let (path, new_card) = (folder.path().join("robot.mem"), folder.path().join("new.mem"));
//! # let url = format!("file://{}/fleet", folder.path().display());
//!
//! let store = Store::builder().modality("visual", 2, Metric::L2).open(path)?;
//! let id = store.remember(Memory::new().vector("visual", [0.6, 0.8]))?;
//!
//! let fleet = Fleet::at(url);
//! let mut options = Push::default();
//! options.robot = Some("rover".into());
//! # options.ledger = None;
//! assert_eq!(fleet.push(&store, &options)?.memories, 1);
//!
//! fleet.pull(&new_card, Some("rover"))?;
//! assert!(Store::open(new_card)?.snapshot().contains(id));
//! # Ok::<(), dormouse_fleet::Error>(())
//! ```
//!
//! Every call blocks, so none may be made from an asynchronous task.

// Each module uses only those in its own group and in the groups below it. `push` and `pull`
// explain the protocol, and are the place to start reading.

// The public calls.
mod export;
mod fleet;
mod pull;
mod push;

// Where a fleet is kept.
mod comparison;
mod destination;
mod lake;
#[cfg(feature = "postgres")]
mod postgres;
mod table;

// What a push sends.
mod outgoing;

// What all of them share.
mod checksum;
mod client;
mod error;
mod fields;
mod fixed_columns;
mod ledger;
mod lineage;
mod manifest;
mod names;
mod progress;
mod renaming;
mod row;
mod step_cells;

pub use error::{Error, Result};
pub use export::{export, export_filtered};
pub use fleet::Fleet;
pub use pull::{Merged, Pulled};
pub use push::{Push, Pushed};
