//! The public calls, and the choice of a destination by its URL.

use std::path::Path;

use dormouse::Store;

use crate::destination::Destination;
use crate::lake::Lake;
use crate::progress::Progress;
use crate::pull::{self, Source};
use crate::{Error, Merged, Pulled, Push, Pushed, Result, push};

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

    /// Sets a function that is called during long work, with its name and the share that is done.
    #[must_use]
    pub fn progress(self, progress: impl Fn(&str, f32) + Sync + 'static) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// The names of the robots, in order.
    ///
    /// # Errors
    /// If the destination cannot be read.
    pub fn robots(&self) -> Result<Vec<String>> {
        let mut robots = self.connect()?.robots()?;
        robots.sort_unstable();
        Ok(robots)
    }

    /// Sends what has changed since the robot's last push. It only reads the store, so open that
    /// read-only beside a live robot. A push that is interrupted leaves nothing that readers see.
    /// A damaged record is skipped, and counted in [`Pushed::damaged`].
    ///
    /// # Errors
    /// [`Error::Diverged`] if the name belongs to another store, or to a copy of this one with a
    /// different history. [`Error::OtherCopy`] if that cannot be ruled out.
    pub fn push(&self, store: &Store, options: &Push) -> Result<Pushed> {
        let push = || push::push(&*self.connect()?, store, options, &*self.progress);
        match push() {
            // The push met damage that it had not planned for. Find all of it, and plan again.
            Err(Error::Store(dormouse::Error::Damaged { .. })) => {
                store.snapshot().without_damaged_memories()?;
                push()
            }
            pushed => pushed,
        }
    }

    /// Restores a robot as it was at its last push. `path` must not exist, or be an empty folder or
    /// an empty store. The store appears whole or not at all. `robot` may be left out if there is
    /// only one.
    ///
    /// # Errors
    /// [`Error::SeveralRobots`], [`Error::Occupied`], or [`Error::Damaged`] if anything fails its
    /// checksum.
    pub fn pull(&self, path: impl AsRef<Path>, robot: Option<&str>) -> Result<Pulled> {
        pull::pull(self.source(robot)?, path.as_ref())
    }

    /// Adds the memories of a robot's last push under new ids, each tagged `robot:NAME`, and
    /// updates those that were merged before and have changed since.
    ///
    /// It leaves out the robot's dreams, steps and states, the memories that the robot itself
    /// merged from others, and those that this store has merged before and then forgotten.
    ///
    /// # Errors
    /// As for [`pull`](Self::pull), or if the two stores define a modality differently.
    pub fn merge(&self, store: &Store, robot: Option<&str>) -> Result<Merged> {
        pull::merge(&self.source(robot)?, store)
    }

    fn source(&self, robot: Option<&str>) -> Result<Source<'_>> {
        Source::open(self.connect()?, robot, &*self.progress)
    }

    fn connect(&self) -> Result<Box<dyn Destination>> {
        let (scheme, rest) = self.url.split_once("://").unwrap_or_default();
        match &*scheme.to_ascii_lowercase() {
            "file" => Ok(Box::new(Lake::in_folder(rest)?)),
            "s3" => Ok(Box::new(Lake::in_bucket(rest)?)),
            #[cfg(feature = "postgres")]
            "postgres" | "postgresql" => Ok(Box::new(crate::postgres::Postgres::connect(rest)?)),
            #[cfg(not(feature = "postgres"))]
            "postgres" | "postgresql" => Err(Error::Invalid(
                "PostgreSQL needs the feature `postgres` of dormouse-fleet".into(),
            )),
            // The URL may hold a password, so the message does not repeat it.
            _ => {
                Err(Error::Invalid("the URL must start with file://, s3:// or postgres://".into()))
            }
        }
    }
}
