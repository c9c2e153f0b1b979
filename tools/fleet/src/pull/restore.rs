//! Filling a new store with a robot's rows.
//!
//! A memory first comes by rising id, as the engine needs. A later version has a key, and updates
//! it as it did on the robot. Nothing counts until it agrees with the newest manifest.

use std::collections::HashMap;

use dormouse::{End, Memory, MemoryId, Settings, Step, Store, limits};
use xxhash_rust::xxh3::xxh3_64;

use super::Source;
use super::loader::Loader;
use crate::lineage::Lineage;
use crate::manifest::Manifest;
use crate::row::{Entry, Row, step_checksum};
use crate::{Error, Result};

pub(super) fn restore(source: &Source<'_>, store: &Store) -> Result<()> {
    let mut restore = Restore::begin(&source.head.manifest, store)?;
    source.read(|row, _| restore.take(row))?;
    restore.finish(&source.head.robot, source.known.entries.len())
}

struct Restore<'a> {
    manifest: &'a Manifest,
    loader: Loader<'a>,
    last_id: u64,
    /// The commit that marked all before it as having slept, once there has been one.
    slept: Option<u64>,
    /// Memories that came before that mark, but were updated after the last sleep.
    awake: Vec<MemoryId>,
    /// Held back, since it may come again with its episode ended.
    last_step: Option<(u64, Step)>,
    /// The states' versions by checksum, as far as they have come.
    versions: HashMap<u64, Vec<u8>>,
}

impl<'a> Restore<'a> {
    fn begin(manifest: &'a Manifest, store: &'a Store) -> Result<Self> {
        let (life, mut transaction) = (&manifest.life, store.transaction());
        // Scores may have been reached under a higher ceiling, and a budget would forget.
        let mut lenient = Settings::default();
        (lenient.score_max, lenient.steps_max) = (limits::SCORE_MAX, u64::MAX);
        transaction.configure(lenient).restore_first_step(manifest.first_pulled_step());
        life.schema.modalities.iter().fold(&mut transaction, |all, it| all.define(it.clone()));
        transaction.commit()?;
        let versions = life.versions().map(|checksum| (checksum, Vec::new())).collect();
        let loader = Loader::new(store);
        Ok(Self {
            manifest,
            loader,
            last_id: 0,
            slept: None,
            awake: Vec::new(),
            last_step: None,
            versions,
        })
    }

    fn take(&mut self, row: Row) -> Result<()> {
        match row {
            Row::Memory(entry, memory) => self.memory(&entry, memory),
            Row::Step(number, step) if number >= self.manifest.life.steps.start => {
                let due = self.next_step();
                match self.last_step.replace((number, step)) {
                    Some((last, _)) if last == number => Ok(()),
                    last if number == due => {
                        last.map_or(Ok(()), |(last, step)| self.step(last, step))
                    }
                    _ => Err(Error::Damaged(format!("step {due} is missing"))),
                }
            }
            Row::Piece { checksum, offset, bytes } => {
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

    fn memory(&mut self, entry: &Entry, memory: Memory) -> Result<()> {
        let score = entry.standing.score(self.manifest.faded);
        let memory = memory.score(score).pinned(entry.standing.pinned());
        let id = MemoryId(entry.id);
        if entry.revision > self.manifest.slept && self.slept.is_none() {
            match memory.key {
                // It was made after the last sleep, and so were all that follow.
                None => _ = self.mark_slept()?,
                Some(_) => self.awake.push(id),
            }
        }
        let transaction = self.loader.room(memory.bytes())?;
        if entry.id > self.last_id {
            transaction.restore(id, memory);
            if entry.standing.dreamt() > 0 {
                transaction.restore_dreamt(id, entry.standing.dreamt());
            }
            self.last_id = entry.id;
        } else if memory.key.is_some() {
            transaction.remember(memory);
        }
        Ok(())
    }

    fn mark_slept(&mut self) -> Result<u64> {
        self.loader.room(0)?.restore_slept();
        self.loader.commit()?;
        let snapshot = self.loader.store.snapshot();
        // An update that changes nothing makes a memory new again.
        for id in std::mem::take(&mut self.awake) {
            let memory = snapshot.memory(id)?;
            self.loader.room(memory.bytes())?.remember(memory);
        }
        Ok(*self.slept.insert(snapshot.stats().revision))
    }

    /// The number of the step that must come next.
    fn next_step(&self) -> u64 {
        let Manifest { life, left_out, .. } = self.manifest;
        let mut next = self.last_step.as_ref().map_or(life.steps.start, |(last, _)| last + 1);
        while left_out.steps.contains(&next) {
            next += 1;
        }
        next
    }

    fn step(&mut self, number: u64, mut step: Step) -> Result<()> {
        if self.manifest.left_out.steps.contains(&(number + 1)) {
            step.end = step.end.or(Some(End::Truncated));
        }
        self.loader.room(size_of::<Step>() + size_of_val(&step.observation[..]))?.push_step(step);
        Ok(())
    }

    fn finish(mut self, robot: &str, memories: usize) -> Result<()> {
        let (life, store) = (&self.manifest.life, self.loader.store);
        let slept = self.slept.map_or_else(|| self.mark_slept(), Ok)?;
        let (has_all, last_step) = (self.next_step() == life.steps.end, self.last_step.take());
        let checksum = last_step.as_ref().map(|(number, step)| step_checksum(*number, step));
        if !has_all || life.last_step.is_some_and(|sent| Some(sent) != checksum) {
            return Err(Error::damaged("the last steps are missing"));
        }
        last_step.into_iter().try_for_each(|(number, step)| self.step(number, step))?;
        for (name, checksums) in &life.states {
            for checksum in checksums.iter().rev() {
                let bytes = &self.versions[checksum];
                if xxh3_64(bytes) != *checksum {
                    return Err(Error::Damaged(format!("state {name:?} fails its checksum")));
                }
                self.loader.room(bytes.len())?.put_state(name, bytes.clone());
            }
        }
        self.loader
            .room(0)?
            .restore_history(MemoryId(life.last_id), life.sleeps)
            .restore_evicted(life.evicted);
        self.loader.commit()?;
        let count = || store.snapshot().stats().memories + store.snapshot().stats().dreams;
        if count() != memories {
            return Err(Error::damaged("the memories are out of order"));
        }

        let transaction = self.loader.room(0)?.restore_settings(life.schema.settings.clone());
        Lineage::record(store, robot, self.manifest, slept, transaction);
        self.loader.commit()?;
        if count() < memories {
            let lost = memories - count();
            log::warn!("the store's budget has no room for the {lost} faintest memories");
        }
        Ok(())
    }
}
