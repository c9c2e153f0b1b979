//! What one push sends.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use dormouse::{Dreams, Filter, MemoryId, Snapshot, Summary, if_sound};
use xxhash_rust::xxh3::xxh3_64;

use super::damage::{Copies, Damage, versions_to_keep};
use crate::Result;
use crate::checksum::step_checksum;
use crate::fields::FieldUsage;
use crate::lineage::{self, Lineage};
use crate::manifest::{FORMAT, Manifest, StoreInfo, digest};
use crate::row::{MemoryEntry, ScoreState, read_step};

/// Versions of a store's states by checksum. Each is the state's name and an age, 0 for the newest.
type Versions = BTreeMap<u64, (String, usize)>;

/// What one push sends. It lists the records, and [`Outgoing`](super::Outgoing) reads them.
pub(crate) struct Plan {
    /// Its digest is not set until [`finish`](Self::finish).
    pub manifest: Manifest,
    /// The entries of all the memories that the destination will have, by rising id.
    pub entries: Vec<MemoryEntry>,
    /// The memories that are sent in full, as positions in `entries`.
    pub written: Vec<usize>,
    /// The memories of which only the score and the pin are sent, as positions in `entries`.
    pub rescored: Vec<usize>,
    /// Memories that have not changed, but whose rows at the destination are incomplete. Most are
    /// rows of format 1, which lack the fields that an upgrade gives. Also positions in `entries`.
    pub outdated: Vec<usize>,
    /// The ids of the memories that the destination has and the store no longer does.
    pub forgotten: Vec<u64>,
    /// How many of those written are dreams.
    pub dreams: usize,
    /// Steps are sent from this one on.
    pub first_step: u64,
    /// The versions of states that are sent from the store.
    pub versions: Versions,
    /// All versions of states that the store can read, sent or not.
    pub sound_versions: Versions,
    pub damage: Damage,
    pub copies: Copies,
    /// Whether it sends a record that belongs before one that the destination has already.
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

    /// A plan for the push after the `old` one, with no memory in it yet.
    pub fn blank(snapshot: &Snapshot, lineage: &Lineage, old: &Manifest) -> Result<Self> {
        let (stats, damage) = (snapshot.stats(), Damage::find(snapshot, old)?);
        let (info, sound_versions) = store_info(snapshot, &damage, &old.info)?;
        let manifest = Manifest {
            format: FORMAT,
            store: lineage.identity,
            writer: lineage.owner,
            folder: lineage.folder,
            push: old.push + 1,
            revision: lineage.revision(stats.revision),
            info,
            ..Manifest::default()
        };
        Ok(Self {
            entries: Vec::with_capacity(stats.memories + stats.dreams),
            written: Vec::new(),
            rescored: Vec::new(),
            outdated: Vec::new(),
            forgotten: Vec::new(),
            dreams: 0,
            first_step: manifest.info.steps.start,
            versions: sound_versions.clone(),
            sound_versions,
            damage,
            copies: Copies::default(),
            must_be_whole: false,
            renames_modalities: false,
            manifest,
        })
    }

    pub fn add(&mut self, entry: MemoryEntry, has_slept: bool) {
        if has_slept {
            self.manifest.slept = self.manifest.slept.max(entry.revision);
        }
        self.entries.push(entry);
    }

    pub fn entry(&self, id: u64) -> Option<&MemoryEntry> {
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
        self.rescored.clear();
        self.forgotten.clear();
        self.first_step = self.manifest.info.steps.start;
        self.versions = self.sound_versions.clone();
        Ok(())
    }

    /// Has a whole push send the copies, and leave out each damaged record that has none.
    fn use_copies(&mut self, snapshot: &Snapshot, mut copies: Copies) {
        let Manifest { info, left_out, .. } = &mut self.manifest;
        let has_no_copy = |id: &u64| !copies.memories.contains_key(id);
        let lost: BTreeSet<u64> =
            self.damage.memories.iter().copied().filter(has_no_copy).collect();
        self.entries.retain(|entry| !lost.contains(&entry.id));
        left_out.memories.extend(lost);

        left_out.steps = self.damage.steps.clone();
        left_out.steps.retain(|number| !copies.steps.contains_key(number));
        for (&number, step) in &mut copies.steps {
            // A restart may have ended its episode since it was sent.
            step.end = snapshot.step_end(number);
        }
        if let Some(last) = info.steps.clone().next_back()
            && self.damage.steps.contains(&last)
        {
            info.last_step = copies.steps.get(&last).map(|step| step_checksum(last, step));
        }

        info.states.retain(|_, checksums| {
            checksums.retain(|checksum| {
                self.sound_versions.contains_key(checksum) || copies.versions.contains_key(checksum)
            });
            !checksums.is_empty()
        });
        self.copies = copies;
    }

    /// How the memories that are sent use their fields, from which their columns are chosen.
    pub fn field_usage<'a>(&'a self, snapshot: &'a Snapshot) -> Result<FieldUsage<'a>> {
        let mut usage = FieldUsage::default();
        for id in self.written.iter().map(|at| self.entries[*at].id) {
            if let Some(copy) = self.copies.memories.get(&id) {
                for (name, value) in copy.fields.iter() {
                    usage.add(name, value);
                }
            } else {
                for (name, value) in snapshot.summary(MemoryId(id))?.fields.iter() {
                    usage.add(name, &value);
                }
            }
        }
        Ok(usage)
    }

    /// The numbers of the steps that are sent, and of those left out among them.
    pub fn steps(&self) -> Range<u64> {
        self.first_step..self.manifest.info.steps.end
    }

    /// Completes the manifest, given the checksum and the key's hash of each memory that was sent.
    pub fn finish(&mut self, hashes: Vec<(u64, u32)>) {
        for (at, (checksum, key)) in self.written.iter().zip(hashes) {
            self.entries[*at] = MemoryEntry { checksum, key, ..self.entries[*at] };
        }
        self.manifest.digest = digest(&self.entries);
    }

    /// Whether the destination holds the store as it is.
    pub fn changes_nothing(&self, old: &Manifest) -> bool {
        self.written.is_empty()
            && self.rescored.is_empty()
            && self.forgotten.is_empty()
            && !self.renames_modalities
            && (&self.manifest.info, self.manifest.faded) == (&old.info, old.faded)
            && self.manifest.left_out.memories.is_subset(&old.left_out.memories)
    }

    /// Whether it only adds memories and steps to what the destination holds.
    pub fn only_adds(&self, Manifest { info: old, faded, .. }: &Manifest) -> bool {
        let StoreInfo { schema, sleeps, states, .. } = &self.manifest.info;
        self.rescored.is_empty()
            && self.forgotten.is_empty()
            && !self.renames_modalities
            && self.written.iter().all(|at| self.entries[*at].id > old.last_id)
            && (self.manifest.faded, *sleeps) == (*faded, old.sleeps)
            && (&schema.settings, states) == (&old.schema.settings, &old.states)
    }
}

pub(crate) fn everything() -> Filter {
    Filter::new().dreams(Dreams::With)
}

/// A memory's entry, without the checksum and the key's hash. Those need a read from the disk.
pub(crate) fn entry(summary: &Summary<'_>, lineage: &Lineage, faded: u64) -> MemoryEntry {
    MemoryEntry {
        id: summary.id.0,
        revision: lineage.revision(summary.revision),
        score_state: ScoreState::new(summary.score, summary.pinned, summary.dreamt, faded),
        ..MemoryEntry::default()
    }
}

/// Describes all of the store but its memories, and lists the sound versions of its states. In
/// place of a damaged record it describes the destination's copy, if the `old` push has one.
fn store_info(
    snapshot: &Snapshot,
    damage: &Damage,
    old: &StoreInfo,
) -> Result<(StoreInfo, Versions)> {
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
    let info = StoreInfo {
        schema: snapshot.schema().clone(),
        last_id: stats.last_id.0,
        sleeps: stats.sleeps,
        evicted: stats.evicted,
        steps,
        last_step,
        open_steps: open_steps(snapshot),
        states,
    };
    Ok((info, sound_versions))
}

pub(super) fn read_version(
    snapshot: &Snapshot,
    name: &str,
    age: usize,
) -> dormouse::Result<Option<Vec<u8>>> {
    if age == 0 { snapshot.state(name) } else { snapshot.previous_state(name) }
}

/// See [`StoreInfo::open_steps`].
fn open_steps(snapshot: &Snapshot) -> Vec<u64> {
    let mut streams = std::collections::HashSet::new();
    let newest =
        snapshot.step_range().rev().filter(|number| streams.insert(snapshot.step_stream(*number)));
    newest.skip(1).filter(|number| snapshot.step_end(*number).is_none()).collect()
}
