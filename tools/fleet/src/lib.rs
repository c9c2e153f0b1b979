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

mod checksum;
mod destination;
mod error;
mod fields;
mod lake;
mod ledger;
mod lineage;
mod manifest;
mod names;
#[cfg(feature = "postgres")]
mod postgres;
mod pull;
mod push;
mod row;
mod step_cells;
mod table;

pub use error::{Error, Result};
pub use pull::{Merged, Pulled};
pub use push::{Push, Pushed};
pub use table::{export, export_filtered};

type Progress = dyn Fn(&str, f32) + Sync;

/// The robots at one URL. Each call makes a connection of its own.
pub struct Fleet {
    url: String,
    progress: Box<Progress>,
}

impl Fleet {
    /// Takes `file://FOLDER`, `s3://BUCKET/PREFIX` or `postgres://USER@HOST/DATABASE`. Credentials
    /// come from the `AWS_*` and `PG*` variables.
    pub fn at(url: impl Into<String>) -> Self {
        Self { url: url.into(), progress: Box::new(|_, _| {}) }
    }

    /// Hears the name of long work, and the share done.
    #[must_use]
    pub fn progress(self, progress: impl Fn(&str, f32) + Sync + 'static) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// The names of the robots, in order.
    ///
    /// # Errors
    /// If the destination cannot be read.
    pub fn robots(&self) -> Result<Vec<String>> {
        let mut robots = destination::connect(&self.url)?.robots()?;
        robots.sort_unstable();
        Ok(robots)
    }
}
