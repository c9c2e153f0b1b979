//! What a push and a pull need of the place that keeps a fleet.

use crate::manifest::{self, Manifest};
use crate::outgoing::Outgoing;
use crate::row::{EntryChange, MemoryEntry, Row};
use crate::{Error, Result};

/// A robot's newest push.
pub(crate) struct Head {
    pub robot: String,
    pub manifest: Manifest,
    /// The robot's files, by rising number. A database has none.
    pub files: Vec<PushFile>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PushFile {
    pub push: u64,
    pub bytes: u64,
}

impl Head {
    /// The files that a pull reads: the last whole push, and those after it.
    pub fn files_in_use(&self) -> impl Iterator<Item = &PushFile> {
        self.files.iter().filter(|file| file.push >= self.manifest.base)
    }
}

pub(crate) trait Destination {
    /// Its URL without any credential, for messages and as the name of its ledger.
    fn address(&self) -> &str;

    fn robots(&self) -> Result<Vec<String>>;

    /// The name under which a lineage was first pushed.
    fn robot_of(&self, identity: u64) -> Result<Option<String>>;

    /// The robot's newest push. Reads show the robot as it was then, until this or `write` is
    /// called again.
    fn head(&self, robot: &str) -> Result<Option<Head>>;

    /// Gives the changes that, applied in order to an empty list, make the head's entries.
    fn read_changes(
        &self,
        head: &Head,
        take: &mut dyn FnMut(EntryChange) -> Result<()>,
    ) -> Result<()>;

    /// Gives the memories, steps and chunks of states, each kind in order. A later row may replace
    /// an earlier one.
    fn read_rows(&self, head: &Head, take: &mut dyn FnMut(Row) -> Result<()>) -> Result<()>;

    /// Writes a push, whole or not at all, and returns its bytes, or `None` if another came first.
    fn write(&self, robot: &str, push: &mut Outgoing<'_>) -> Result<Option<u64>>;

    /// Removes the pushes before number `base`, which is a whole one.
    fn remove_before(&self, _head: &Head, _base: u64) -> Result<()> {
        Ok(())
    }
}

/// The entries of the head's memories, by rising id.
pub(crate) fn entries(destination: &dyn Destination, head: &Head) -> Result<Vec<MemoryEntry>> {
    let (mut entries, mut forgotten) = (Vec::<MemoryEntry>::new(), Vec::new());
    let wrong = || {
        Error::Damaged(format!("the memories of robot {:?} do not match its manifest", head.robot))
    };
    let find = |all: &[MemoryEntry], id| {
        all.binary_search_by_key(&id, |entry| entry.id).map_err(|_| wrong())
    };
    destination.read_changes(head, &mut |change| {
        match change {
            EntryChange::Memory(entry) if entries.last().is_none_or(|last| last.id < entry.id) => {
                entries.push(entry);
            }
            EntryChange::Memory(entry) => {
                let at = find(&entries, entry.id)?;
                entries[at] = entry;
            }
            EntryChange::Score(id, score_state) => {
                let at = find(&entries, id)?;
                entries[at].score_state = score_state;
            }
            EntryChange::Forgotten(id) => forgotten.push(id),
        }
        Ok(())
    })?;
    forgotten.sort_unstable();
    entries.retain(|entry| forgotten.binary_search(&entry.id).is_err());
    if manifest::digest(&entries) != head.manifest.digest {
        return Err(wrong());
    }
    Ok(entries)
}
