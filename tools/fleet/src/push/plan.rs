//! What one push sends.

use std::collections::BTreeMap;
use std::ops::Range;

use dormouse::{Dreams, Filter, MemoryId, Snapshot, Step, Summary};
use xxhash_rust::xxh3::xxh3_64;

use super::damage::{Copies, Damage, versions_to_keep};
use crate::Result;
use crate::checksum::step_checksum;
use crate::error::if_sound;
use crate::lineage::{self, Lineage};
use crate::manifest::{FORMAT, Life, Manifest, digest};
use crate::row::{Entry, Standing};

/// Versions of a store's states by checksum: the name, and 0 for the newest.
type Versions = BTreeMap<u64, (String, usize)>;

pub(crate) struct Plan {
    /// Its digest waits for [`finish`](Self::finish).
    pub manifest: Manifest,
    /// Of all the memories that the destination will have, by rising id.
    pub entries: Vec<Entry>,
    /// Positions in `entries`.
    pub written: Vec<usize>,
    pub rescored: Vec<usize>,
    /// Those that have not changed, but that a pull would not read as their rows have them: mostly
    /// rows of format 1, which lack the fields that an upgrade gives.
    pub outdated: Vec<usize>,
    pub forgotten: Vec<u64>,
    /// How many of those written are dreams.
    pub dreams: usize,
    /// Steps are sent from this one on.
    pub first_step: u64,
    /// Those that are sent from the store.
    pub versions: Versions,
    pub sound_versions: Versions,
    pub damage: Damage,
    pub copies: Copies,
    /// Whether it adds to the destination what cannot follow the earlier pushes.
    pub must_be_whole: bool,
    /// Whether a modality has been renamed or dropped since the last push.
    pub renames_modalities: bool,
}

impl Plan {
    /// For a destination that has nothing of the store.
    pub fn first(snapshot: &Snapshot, lineage: &Lineage) -> Result<Self> {
        let mut plan = Self::blank(snapshot, lineage, &Manifest::default())?;
        plan.make_whole(snapshot, lineage, Copies::default())?;
        Ok(plan)
    }

    /// Follows the `old` push, and has no memory in it yet.
    pub(super) fn blank(snapshot: &Snapshot, lineage: &Lineage, old: &Manifest) -> Result<Self> {
        let (stats, damage) = (snapshot.stats(), Damage::find(snapshot, old)?);
        let (life, sound_versions) = life(snapshot, &damage, &old.life)?;
        let manifest = Manifest {
            format: FORMAT,
            store: lineage.identity,
            writer: lineage.owner,
            folder: lineage.folder,
            push: old.push + 1,
            revision: lineage.revision(stats.revision),
            life,
            ..Manifest::default()
        };
        Ok(Self {
            entries: Vec::with_capacity(stats.memories + stats.dreams),
            written: Vec::new(),
            rescored: Vec::new(),
            outdated: Vec::new(),
            forgotten: Vec::new(),
            dreams: 0,
            first_step: manifest.life.steps.start,
            versions: sound_versions.clone(),
            sound_versions,
            damage,
            copies: Copies::default(),
            must_be_whole: false,
            renames_modalities: false,
            manifest,
        })
    }

    pub(super) fn add(&mut self, entry: Entry, has_slept: bool) {
        if has_slept {
            self.manifest.slept = self.manifest.slept.max(entry.revision);
        }
        self.entries.push(entry);
    }

    pub(super) fn entry(&self, id: u64) -> Option<&Entry> {
        Some(&self.entries[self.entries.binary_search_by_key(&id, |entry| entry.id).ok()?])
    }

    /// Adds the outdated rows to those that are written.
    pub fn resend_outdated(&mut self) {
        self.rescored.retain(|at| self.outdated.binary_search(at).is_err());
        self.written.append(&mut self.outdated);
        self.written.sort_unstable();
    }

    /// Makes it send everything, and so need no earlier push.
    pub fn make_whole(
        &mut self,
        snapshot: &Snapshot,
        lineage: &Lineage,
        copies: Copies,
    ) -> Result<()> {
        if self.entries.is_empty() {
            for summary in snapshot.list(&everything())? {
                self.add(entry(&summary, lineage, self.manifest.faded), summary.has_slept);
            }
        }
        self.use_copies(snapshot, copies);
        self.dreams = snapshot.stats().dreams;
        for &id in self.damage.memories.iter().filter(|id| !self.copies.memories.contains_key(id)) {
            self.dreams -= usize::from(snapshot.summary(MemoryId(id))?.is_dream);
        }
        self.manifest.base = self.manifest.push;
        self.written = (0..self.entries.len()).collect();
        (self.rescored, self.forgotten) = Default::default();
        self.first_step = self.manifest.life.steps.start;
        self.versions = self.sound_versions.clone();
        Ok(())
    }

    /// The numbers of the steps that are sent, and of those left out among them.
    pub fn steps(&self) -> Range<u64> {
        self.first_step..self.manifest.life.steps.end
    }

    /// Completes the manifest, given the checksum and the key's hash of each memory that was sent.
    pub fn finish(&mut self, hashes: Vec<(u64, u32)>) {
        for (at, (checksum, key)) in self.written.iter().zip(hashes) {
            self.entries[*at] = Entry { checksum, key, ..self.entries[*at] };
        }
        self.manifest.digest = digest(&self.entries);
    }

    /// Whether the destination holds the store as it is.
    pub fn changes_nothing(&self, old: &Manifest) -> bool {
        self.written.len() + self.rescored.len() + self.forgotten.len() == 0
            && !self.renames_modalities
            && (&self.manifest.life, self.manifest.faded) == (&old.life, old.faded)
            && self.manifest.left_out.memories.is_subset(&old.left_out.memories)
    }

    /// Whether it only adds memories and steps to what the destination holds.
    pub fn only_adds(&self, Manifest { life: old, faded, .. }: &Manifest) -> bool {
        let Life { schema, sleeps, states, .. } = &self.manifest.life;
        self.rescored.len() + self.forgotten.len() == 0
            && !self.renames_modalities
            && self.written.iter().all(|at| self.entries[*at].id > old.last_id)
            && (self.manifest.faded, *sleeps) == (*faded, old.sleeps)
            && (&schema.settings, states) == (&old.schema.settings, &old.states)
    }
}

pub(super) fn everything() -> Filter {
    Filter::new().dreams(Dreams::With)
}

/// Without the checksum and the key, which need the disk.
pub(super) fn entry(summary: &Summary<'_>, lineage: &Lineage, faded: u64) -> Entry {
    Entry {
        id: summary.id.0,
        revision: lineage.revision(summary.revision),
        standing: Standing::new(summary.score, summary.pinned, summary.dreamt, faded),
        ..Entry::default()
    }
}

/// For a damaged record it describes the copy that the `old` life has, if any.
fn life(snapshot: &Snapshot, damage: &Damage, old: &Life) -> Result<(Life, Versions)> {
    let (stats, steps) = (snapshot.stats(), snapshot.step_range());
    let last_step = match steps.clone().next_back() {
        None => None,
        Some(last) if damage.steps.contains(&last) => {
            old.last_step.filter(|_| old.steps.end == steps.end)
        }
        Some(last) => Some(step_checksum(last, &read_step(snapshot, last)?)),
    };
    let (mut states, mut sound_versions) = (BTreeMap::new(), Versions::new());
    for name in snapshot.state_names().filter(|name| *name != lineage::STATE) {
        let mut stored = Vec::new();
        for age in 0..2 {
            match if_sound(read_version(snapshot, name, age))? {
                Some(Some(bytes)) => {
                    let checksum = xxh3_64(&bytes);
                    sound_versions.insert(checksum, (name.into(), age));
                    stored.push(Some(checksum));
                }
                Some(None) => {}
                None => stored.push(None),
            }
        }
        let checksums = versions_to_keep(&stored, old.states.get(name).map_or(&[], Vec::as_slice));
        if !checksums.is_empty() {
            states.insert(name.into(), checksums);
        }
    }
    let life = Life {
        schema: snapshot.schema().clone(),
        last_id: stats.last_id.0,
        sleeps: stats.sleeps,
        evicted: stats.evicted,
        steps,
        last_step,
        open_steps: open_steps(snapshot),
        states,
    };
    Ok((life, sound_versions))
}

pub(super) fn read_version(snapshot: &Snapshot, name: &str, age: usize) -> Result<Option<Vec<u8>>> {
    Ok(if age == 0 { snapshot.state(name)? } else { snapshot.previous_state(name)? })
}

fn open_steps(snapshot: &Snapshot) -> Vec<u64> {
    let mut streams = std::collections::HashSet::new();
    let newest =
        snapshot.step_range().rev().filter(|number| streams.insert(snapshot.step_stream(*number)));
    newest.skip(1).filter(|number| snapshot.step_end(*number).is_none()).collect()
}

pub(super) fn read_step(snapshot: &Snapshot, number: u64) -> Result<Step> {
    let mut step = Step::default();
    snapshot.read_steps(number, std::slice::from_mut(&mut step))?;
    Ok(step)
}
