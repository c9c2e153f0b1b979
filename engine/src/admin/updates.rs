//! What a damaged store's log still says of updates, which the heads in the records may not show.

use std::collections::BTreeMap;

use super::remains::Remains;
use super::{Damage, noting};
use crate::catalog::StoredFields;
use crate::format::{Delta, Extent, Head, Wanted, stored_place};
use crate::reader::Reader;
use crate::{Memory, MemoryId, Orientation, Place, Result};

/// The parts of one memory that updates have set. `Some(None)` is a part that was removed.
#[derive(Default)]
pub(super) struct Update {
    /// The last commit that the log says has updated it.
    revision: u64,
    /// The time, tags, frame, episode and fields.
    row: Option<Box<Memory>>,
    place: Option<Option<Place>>,
    orientation: Option<Option<Orientation>>,
    amendment: Option<Extent>,
}

/// Takes in one delta. A checkpoint gives all parts of an updated memory, and a commit only those
/// that changed.
pub(super) fn follow(updates: &mut BTreeMap<MemoryId, Update>, delta: &Delta, is_checkpoint: bool) {
    for id in delta.touched().filter(|_| !is_checkpoint) {
        updates.remove(&id);
    }
    for edit in &delta.edits {
        let update = updates.entry(edit.id).or_default();
        update.revision = edit.revision;
        if is_checkpoint {
            update.place = Some(None);
            update.orientation = Some(None);
        }
    }
    let mut rest = &delta.values[..];
    for row in &delta.rows {
        let values = rest.split_off(..row.value_bytes as usize).unwrap_or_default();
        if let Some((update, labels)) =
            updates.get_mut(&row.id).zip(delta.labels.get(row.labels as usize))
        {
            StoredFields { labels, values }
                .copy_to(update.row.insert(Memory::new().time(row.time).into()));
        }
    }
    for (id, coordinates) in &delta.places {
        if let Some(update) = updates.get_mut(id) {
            update.place = Some(stored_place(*coordinates));
        }
    }
    for (id, quaternion) in &delta.orientations {
        if let Some(update) = updates.get_mut(id) {
            update.orientation = Some(Orientation::new(*quaternion).ok());
        }
    }
    for (id, extent) in &delta.amendments {
        if let Some(update) = updates.get_mut(id) {
            update.amendment = Some(*extent).filter(|extent| *extent != Extent::default());
        }
    }
}

impl Remains {
    pub fn reader(&self) -> Reader<'_> {
        Reader { files: &self.files, schema: &self.schema, ahead: None }
    }

    /// The last commit that is known to have updated a memory, or 0.
    pub fn updated(&self, id: MemoryId) -> u64 {
        self.updates.get(&id).map_or(0, |update| update.revision)
    }

    /// The memory whose record lies at `extent`, with all its updates that can still be found.
    pub fn memory(
        &self,
        id: MemoryId,
        extent: Extent,
        damage: &mut Vec<Damage>,
    ) -> Result<Option<Memory>> {
        let update = self.updates.get(&id);
        let named = update.and_then(|update| update.amendment);
        // An amendment that the log does not name counts only if a part of the log is lost.
        let found = self.amendments.get(&id).filter(|_| self.has_gaps).into_iter().flatten();
        let found = found.filter(|(updated, _)| self.may_be_committed(*updated));
        let own = self.reader().head(id, extent, None, Wanted::All);
        let mut newest: Option<Head> = own.as_ref().ok().cloned();
        for amendment in named.into_iter().chain(found.map(|(_, extent)| *extent)) {
            let head =
                noting(damage, self.reader().head(id, extent, Some(amendment), Wanted::All))?;
            // The amendment is damaged. The head that it replaced is known to be out of date, and
            // another memory may have that head's key by now.
            if head.is_none() && !self.has_gaps {
                return Ok(None);
            }
            let is_newer = |head: &Head| {
                newest.as_ref().is_none_or(|old| {
                    (old.stamp.revision, old.stamp.modalities)
                        == (head.stamp.revision, head.stamp.modalities)
                        && old.stamp.updated < head.stamp.updated
                })
            };
            newest = head.filter(is_newer).or(newest);
        }
        noting(damage, own)?;
        let Some(head) = newest else { return Ok(None) };
        let update = update.filter(|update| update.revision > head.stamp.updated);
        let Some(mut memory) = noting(damage, self.reader().memory(head, extent))? else {
            return Ok(None);
        };
        if let Some(Update { row, place, orientation, .. }) = update {
            if let Some(Memory { time, tags, frame, episode, fields, .. }) = row.as_deref().cloned()
            {
                memory = Memory { time, tags, frame, episode, fields, ..memory };
            }
            memory.place = place.unwrap_or(memory.place);
            memory.orientation = orientation.unwrap_or(memory.orientation);
        }
        Ok(Some(memory))
    }

    fn may_be_committed(&self, revision: u64) -> bool {
        revision <= self.counters.revision
            || self.unknown_revisions.iter().any(|revisions| revisions.contains(&revision))
    }
}
