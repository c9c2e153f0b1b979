//! Pushing after a modality was renamed or dropped.
//!
//! Rows and their checksums hold the names of modalities, and a rename raises no revision. So the
//! next push is whole, and all pushes that a pull reads agree on what each name means.
//!
//! The manifest's list of modalities nearly always shows the change. But take `current` and `next`
//! of one shape: drop the first, rename the second to `current`, and define a new `next`. The list
//! is as it was, and only the memories show that their vectors have moved up in it.

use dormouse::{Memory, Modality, Summary};

use crate::checksum::has_checksum;
use crate::row::MemoryEntry;

/// A bit for each position at which the memory has a vector.
pub(crate) fn modality_bits(summary: &Summary<'_>, count: usize) -> u64 {
    (0..count).map(|position| u64::from(summary.has_modality(position)) << position).sum()
}

/// Whether the memory matches `remote`, given that some adjacent ones of the `old` modalities were
/// dropped and the later ones took their names.
pub(crate) fn has_moved_up(memory: &Memory, remote: &MemoryEntry, old: &[Modality]) -> bool {
    let mut runs = (0..old.len()).flat_map(|end| (0..end).map(move |start| start..end));
    runs.any(|dropped| {
        let kept = old[..dropped.start].iter().chain(&old[dropped.end..]);
        let mut before = memory.clone();
        rename(&mut before, &old.iter().zip(kept).collect::<Vec<_>>());
        has_checksum(remote.id, &before, remote.checksum)
    })
}

/// Moves the destination's copy of a damaged memory from the `old` modalities to the `new` ones.
pub(crate) fn update_copy(
    copy: &mut Memory,
    summary: &Summary<'_>,
    old: &[Modality],
    new: &[Modality],
) {
    let had: Vec<_> = old.iter().filter(|old| copy.values(&old.name).is_some()).collect();
    let positions = (0..new.len()).filter(|position| summary.has_modality(*position));
    let has: Vec<_> = positions.map(|position| &new[position]).collect();
    let is_alike = |(a, b): (&&Modality, &&Modality)| {
        (a.width, a.metric, &a.encoder) == (b.width, b.metric, &b.encoder)
    };
    // Modalities keep their order, so a memory that lost no vector has them in the same order.
    let pairs: Vec<_> = if had.len() == has.len() && had.iter().zip(&has).all(is_alike) {
        had.into_iter().zip(has).collect()
    } else {
        has.into_iter().filter(|new| had.contains(new)).map(|same| (same, same)).collect()
    };
    rename(copy, &pairs);
}

/// Each pair leads from one modality to another. What belongs to no pair is removed.
fn rename(memory: &mut Memory, pairs: &[(&Modality, &Modality)]) {
    let follow = |name: &mut String| {
        let pair = pairs.iter().find(|(from, _)| from.name == *name);
        pair.map(|(_, to)| name.clone_from(&to.name)).is_some()
    };
    memory.vectors.retain_mut(|vector| follow(&mut vector.modality));
    if let Some(dream) = &mut memory.dream {
        dream.sources.retain_mut(|(name, _)| follow(name));
    }
}
