//! Turning a robot's rows into the stream that a new store is built from.
//!
//! The rows are those of several pushes, so a memory, the last step and a state may each come more
//! than once. Nothing counts until it agrees with the newest manifest.

use std::collections::HashMap;

use dormouse::{Header, Item, Memory, MemoryId, Replay, Restore, Step, Store, limits};
use xxhash_rust::xxh3::xxh3_64;

use super::source::Source;
use crate::checksum::step_checksum;
use crate::lineage::Lineage;
use crate::manifest::Manifest;
use crate::row::{MemoryEntry, Row};
use crate::{Error, Result};

pub(super) fn restore(source: &Source<'_>, store: &Store) -> Result<()> {
    let (manifest, info) = (&source.head.manifest, &source.head.manifest.info);
    let mut restore = Restore::copy(store);
    restore.add(Item::Header(Header {
        schema: info.schema.clone(),
        last_id: info.last_id,
        sleeps: info.sleeps,
        evicted: info.evicted,
        first_step: manifest.first_pulled_step(),
    }))?;
    let versions = info.versions().map(|checksum| (checksum, Vec::new())).collect();
    let mut restorer =
        Restorer { manifest, entries: &source.remote.entries, restore, last_step: None, versions };
    source.read(|row, is_newest| restorer.take(row, is_newest))?;
    let (mut restore, dropped_states) = restorer.finish()?;

    let count = || store.snapshot().stats().memories + store.snapshot().stats().dreams;
    let memories = source.remote.entries.len();
    if count() != memories {
        return Err(Error::damaged("the memories are out of order"));
    }
    Lineage::record(store, &source.head.robot, manifest, dropped_states, restore.transaction())?;
    restore.finish()?;
    if count() < memories {
        let lost = memories - count();
        log::warn!("the store's budget has no room for the {lost} faintest memories");
    }
    Ok(())
}

struct Restorer<'a> {
    manifest: &'a Manifest,
    entries: &'a [MemoryEntry],
    restore: Restore<'a>,
    /// Held back, since it may come again with its episode ended.
    last_step: Option<(u64, Step)>,
    /// The states' versions by checksum, as far as they have come.
    versions: HashMap<u64, Vec<u8>>,
}

impl<'a> Restorer<'a> {
    fn take(&mut self, row: Row, is_newest: bool) -> Result<()> {
        match row {
            Row::Memory(entry, mut memory) => {
                if !is_newest {
                    // The store must meet new ids in rising order, so this row cannot be skipped.
                    // But it may hold a key that another memory has now, so an empty memory takes
                    // its place until the newest version comes.
                    memory = Memory::new();
                } else if self.has_lost_key(&entry) {
                    log::warn!("memory {} comes without its key, which another has now", entry.id);
                    memory.key = None;
                }
                let score_state = entry.score_state;
                let memory = memory.score(score_state.score(self.manifest.faded));
                Ok(self.restore.add(Item::Memory {
                    id: MemoryId(entry.id),
                    memory: memory.pinned(score_state.pinned()),
                    dreamt: score_state.dreamt(),
                    has_slept: entry.revision <= self.manifest.slept,
                })?)
            }
            Row::Step(number, step) if number >= self.manifest.info.steps.start => {
                let due = self.next_step();
                match self.last_step.replace((number, step)) {
                    Some((last, _)) if last == number => Ok(()),
                    last if number == due => {
                        last.map_or(Ok(()), |(last, step)| self.add_step(last, step))
                    }
                    _ => Err(Error::Damaged(format!("step {due} is missing"))),
                }
            }
            Row::StateChunk { checksum, offset, bytes } => {
                if let Some(version) = self.versions.get_mut(&checksum) {
                    // A version may have been sent twice.
                    version.truncate(offset as usize);
                    version.extend(bytes.into_iter().take(limits::STATE_BYTES_MAX - version.len()));
                }
                Ok(())
            }
            Row::Step(..) | Row::Score(..) | Row::Forgotten(_) => Ok(()),
        }
    }

    /// Whether a later memory has taken this one's key. That can happen if the update that freed
    /// the key was damaged in the store, so that the destination kept the older version.
    fn has_lost_key(&self, entry: &MemoryEntry) -> bool {
        let has_key =
            |other: &MemoryEntry| other.key == entry.key && other.revision > entry.revision;
        entry.key != 0
            && self.manifest.left_out.memories.contains(&entry.id)
            && self.entries.iter().any(has_key)
    }

    /// The number of the step that must come next.
    fn next_step(&self) -> u64 {
        let Manifest { info, left_out, .. } = self.manifest;
        let mut next = self.last_step.as_ref().map_or(info.steps.start, |(last, _)| last + 1);
        while left_out.steps.contains(&next) {
            next += 1;
        }
        next
    }

    fn add_step(&mut self, number: u64, step: Step) -> Result<()> {
        self.restore.add(Item::Step(step))?;
        // A gap ends the episodes of all streams, since the missing step's stream is not known.
        if self.manifest.left_out.steps.contains(&(number + 1)) {
            self.restore.transaction().end_episode();
        }
        Ok(())
    }

    /// Adds the last step and the states, and commits all. Also returns the names of the states
    /// that it dropped.
    fn finish(mut self) -> Result<(Restore<'a>, Vec<String>)> {
        let info = &self.manifest.info;
        let (has_all, last_step) = (self.next_step() == info.steps.end, self.last_step.take());
        let checksum = last_step.as_ref().map(|(number, step)| step_checksum(*number, step));
        if !has_all || info.last_step.is_some_and(|sent| Some(sent) != checksum) {
            return Err(Error::damaged("the last steps are missing"));
        }
        if let Some((number, step)) = last_step {
            self.add_step(number, step)?;
        }
        let is_renumbered = self.manifest.first_pulled_step() != info.steps.start;
        let mut dropped = Vec::new();
        for (name, checksums) in &info.states {
            let mut versions = Vec::new();
            for checksum in checksums.iter().rev() {
                let bytes = &self.versions[checksum];
                if xxh3_64(bytes) != *checksum {
                    return Err(Error::Damaged(format!("state {name:?} fails its checksum")));
                }
                versions.push(bytes.clone());
            }
            if is_renumbered && versions.iter().any(|bytes| Replay::is_saved_state(bytes)) {
                log::warn!(
                    "the priorities {name:?} are left out, since their steps have new numbers"
                );
                dropped.push(name.clone());
            } else {
                self.restore.add(Item::State { name: name.clone(), versions })?;
            }
        }
        self.restore.end_source()?;
        Ok((self.restore, dropped))
    }
}
