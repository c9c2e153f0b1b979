//! Choosing, among the records that salvage has found, those that were committed last.

use std::collections::BTreeMap;

use super::remains::Remains;
use crate::MemoryId;
use crate::format::Extent;

/// For each kept version of a state, newest first, the places where a copy of it may lie.
pub(super) fn newest_versions(remains: &Remains, name: &str) -> Vec<Vec<Extent>> {
    let known = remains.states.get(name);
    let is_removed = known.is_some_and(Vec::is_empty);
    let counts = |revision: u64| {
        revision <= remains.counters.revision && !is_removed
            || remains.unknown_revisions.iter().any(|revisions| revisions.contains(&revision))
    };
    // A frame that is lost may have moved the state or written it again, so use what the search has
    // found.
    let records =
        remains.state_records.get(name).filter(|_| remains.has_gaps).into_iter().flatten();
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for (version, extent) in records.filter(|(version, _)| counts(version / 2)) {
        found.entry(version).or_default().push(*extent);
    }
    if found.is_empty() {
        return known.into_iter().flatten().map(|extent| vec![*extent]).collect();
    }
    found.into_values().rev().take(2).collect()
}

/// The places where the newest committed version of a memory may lie. `None` if the memory should
/// not exist.
pub(super) fn newest_copies(remains: &Remains, id: MemoryId) -> Option<Vec<Extent>> {
    let known = remains.known.get(&id).map(|(revision, _)| *revision);
    let is_unlisted = remains.unknown_ids.iter().any(|ids| ids.contains(&id.0));
    let counts = |revision: &u64| {
        known.map_or(is_unlisted, |known| known == *revision || known == 0)
            || remains.unknown_revisions.iter().any(|revisions| revisions.contains(revision))
    };
    let records = remains.records.get(&id).map_or(&[][..], Vec::as_slice);
    let newest = records.iter().map(|(revision, _)| *revision).filter(counts).max().max(known);
    let newest = newest.filter(|_| !remains.forgotten.contains(&id))?;
    let copies =
        records.iter().filter(|(revision, _)| *revision == newest).map(|(_, extent)| *extent);
    let mut copies: Vec<_> = copies.collect();
    // With no sound head, a read at the place that the log gives will name the damage.
    if copies.is_empty() {
        copies.extend(remains.extents.get(&id));
    }
    Some(copies)
}
