//! What a push and a pull need of the place that keeps a fleet.

use crate::lake::{Bucket, Folder};
use crate::manifest::{self, Manifest};
use crate::push::Outgoing;
use crate::row::{Change, Entry, Row};
use crate::{Error, Result};

/// A robot's newest push.
pub(crate) struct Head {
    pub robot: String,
    pub manifest: Manifest,
    /// The number and the length of each push that is a file, in order.
    pub files: Vec<(u64, u64)>,
}

pub(crate) trait Destination {
    /// Tells it from other destinations, without any credential.
    fn address(&self) -> &str;

    fn robots(&self) -> Result<Vec<String>>;

    /// The name under which a lineage was first pushed.
    fn robot_of(&self, identity: u64) -> Result<Option<String>>;

    /// Until the next call, or a write, reading shows the robot as it was at this push.
    fn head(&self, robot: &str) -> Result<Option<Head>>;

    /// Gives, in order, changes that lead from no memories to those of the head.
    fn read_changes(&self, head: &Head, take: &mut dyn FnMut(Change) -> Result<()>) -> Result<()>;

    /// Gives the memories, steps and pieces, each kind in order. Some may since have been replaced.
    fn read_rows(&self, head: &Head, take: &mut dyn FnMut(Row) -> Result<()>) -> Result<()>;

    /// Writes a push, whole or not at all, and returns its bytes, or `None` if another came first.
    fn write(&self, robot: &str, push: &mut Outgoing<'_>) -> Result<Option<u64>>;

    /// Removes the pushes before one that is whole.
    fn remove_before(&self, _head: &Head, _push: u64) -> Result<()> {
        Ok(())
    }
}

pub(crate) fn connect(url: &str) -> Result<Box<dyn Destination>> {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    match &*scheme.to_ascii_lowercase() {
        "file" => Ok(Box::new(Folder::open(rest)?)),
        "s3" => Ok(Box::new(Bucket::open(rest)?)),
        #[cfg(feature = "postgres")]
        "postgres" | "postgresql" => Ok(Box::new(crate::postgres::Postgres::connect(rest)?)),
        #[cfg(not(feature = "postgres"))]
        "postgres" | "postgresql" => {
            Err(Error::Invalid("PostgreSQL needs the feature `postgres` of dormouse-fleet".into()))
        }
        // It may hold a password, so it is not repeated.
        _ => Err(Error::Invalid("the URL must start with file://, s3:// or postgres://".into())),
    }
}

/// The entries of the head's memories, by rising id.
pub(crate) fn entries(destination: &dyn Destination, head: &Head) -> Result<Vec<Entry>> {
    let (mut entries, mut forgotten) = (Vec::<Entry>::new(), Vec::new());
    let wrong =
        || Error::Damaged(format!("robot {:?} has other memories than it pushed", head.robot));
    let find = |all: &[Entry], id| all.binary_search_by_key(&id, |it| it.id).map_err(|_| wrong());
    destination.read_changes(head, &mut |change| {
        match change {
            Change::Memory(entry) if entries.last().is_none_or(|last| last.id < entry.id) => {
                entries.push(entry);
            }
            Change::Memory(entry) => {
                let at = find(&entries, entry.id)?;
                entries[at] = entry;
            }
            Change::Score(id, standing) => {
                let at = find(&entries, id)?;
                entries[at].standing = standing;
            }
            Change::Forgotten(id) => forgotten.push(id),
        }
        Ok(())
    })?;
    forgotten.sort_unstable();
    entries.retain(|entry| forgotten.binary_search(&entry.id).is_err());
    (manifest::digest(&entries) == head.manifest.digest).then_some(entries).ok_or_else(wrong)
}

/// A variable that is set and not empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The clients are asynchronous, and run on the caller's thread.
pub(crate) fn runtime() -> Result<tokio::runtime::Runtime> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|cause| Error::Destination(format!("starting a client: {cause}")))
}
