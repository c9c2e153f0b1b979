//! What differs between two catalogs of one store.
//!
//! A catalog shares every page that has not changed with those that it was made from, so this costs
//! as much as the change. Only after another process has replaced the log is every row compared.

use super::Catalog;
use crate::MemoryId;

/// What happened to the memories between two snapshots, dreams included. Each list is by rising id.
/// A memory that came and went in between is not listed, and neither is one whose score only
/// decayed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Changes {
    /// Only the later snapshot has these.
    pub added: Vec<MemoryId>,
    /// These were written again, updated, reinforced, pinned or unpinned.
    pub changed: Vec<MemoryId>,
    /// These were forgotten, faded, were merged away or were evicted.
    pub removed: Vec<MemoryId>,
}

impl Catalog {
    /// The memories of either catalog whose rows may differ, by rising id.
    pub fn differing_ids<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = MemoryId> + 'a {
        self.rows.unshared(&old.rows).map(MemoryId)
    }

    /// The memories that were written or forgotten since an older catalog.
    pub fn touched_since(&self, old: &Self) -> Vec<MemoryId> {
        let revision = |catalog: &Self, id: MemoryId| Some(catalog.rows.get(id.0)?.revision);
        self.differing_ids(old).filter(|&id| revision(self, id) != revision(old, id)).collect()
    }

    pub fn changes_since(&self, old: &Self) -> Changes {
        let mut ids: Vec<_> = self.differing_ids(old).collect();
        ids.extend(self.edits.unshared(&old.edits).map(MemoryId));
        ids.sort_unstable();
        ids.dedup();
        let mut changes = Changes::default();
        for id in ids {
            let version = |catalog: &Self| {
                catalog.rows.get(id.0).map(|row| (catalog.updated(id, row), row.standing))
            };
            match (version(old), version(self)) {
                (before, after) if before == after => {}
                (None, _) => changes.added.push(id),
                (_, None) => changes.removed.push(id),
                _ => changes.changed.push(id),
            }
        }
        changes
    }
}
