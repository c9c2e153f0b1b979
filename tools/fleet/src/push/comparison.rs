//! Comparing a store with what a destination has: what must be sent, and whether it may be.
//!
//! A pulled store has an identity of its own, and may only follow what it was pulled from. But
//! backups and cloned cards share the store's identity, and each numbers its later commits and
//! memories as if it were alone. So the same id and revision prove nothing: a memory is left out
//! of a push only once it has been read and found the same. Segments never change, so the ledger
//! saves reading one twice.

use std::collections::BTreeSet;

use dormouse::{MemoryId, Snapshot, Step, Summary};

use super::plan::{Plan, entry, everything, read_step};
use super::renaming::{has_moved_up, modality_bits};
use crate::checksum::{memory_checksum, step_checksum, was_upgraded};
use crate::destination::{Destination, Head};
use crate::error::if_sound;
use crate::ledger::Known;
use crate::lineage::Lineage;
use crate::manifest::Manifest;
use crate::row::{Entry, Row, millionths};
use crate::{Error, Result};

pub(crate) struct Comparison<'a> {
    pub destination: &'a dyn Destination,
    pub snapshot: &'a Snapshot,
    pub lineage: &'a Lineage,
    pub head: &'a Head,
}

impl Comparison<'_> {
    /// Compares all that the manifest tells, since another store's memories are not worth fetching.
    pub fn begin(&self) -> Result<Plan> {
        let old = &self.head.manifest;
        let mut plan = Plan::blank(self.snapshot, self.lineage, old)?;
        (plan.manifest.base, plan.manifest.faded) = (old.base, old.faded);
        self.counters(&plan.manifest)?;
        plan.renames_modalities =
            !self.snapshot.modalities().starts_with(&old.life.schema.modalities);
        plan.first_step = self.first_new_step(&plan)?;
        self.leave_out_steps(&mut plan);
        old.life.versions().for_each(|checksum| drop(plan.versions.remove(&checksum)));
        Ok(plan)
    }

    /// Adds what differs from the memories of the head, which are `known`.
    pub fn finish(&self, known: &Known, plan: &mut Plan) -> Result<()> {
        self.memories(known, plan)?;
        let old = &self.head.manifest;
        // A copy that does more than add is refused, or sent whole.
        if !self.lineage.has_lived(old) && plan.only_adds(old) { self.steps() } else { Ok(()) }
    }

    fn require(&self, holds: bool, why: impl FnOnce() -> String) -> Result<()> {
        if holds {
            Ok(())
        } else {
            Err(Error::Diverged { robot: self.head.robot.clone(), why: why() })
        }
    }

    fn counters(&self, new: &Manifest) -> Result<()> {
        let old = &self.head.manifest;
        self.require(new.store == old.store, || "it was pushed from another store".into())?;
        let is_heir = new.writer == old.writer || old.revision <= self.lineage.pulled;
        self.require(is_heir, || "another copy of the store has pushed since they parted".into())?;
        let counters = |it: &Manifest| {
            [it.revision, it.life.last_id, it.life.sleeps, it.life.steps.start, it.life.steps.end]
        };
        let is_later = std::iter::zip(counters(new), counters(old)).all(|(new, old)| new >= old);
        self.require(is_later, || {
            "it has got further, as if this store were an old backup".into()
        })?;
        self.require(self.may_differ(new) || new.life == old.life, || copy("this commit"))
    }

    /// Two pushes of one commit must be the same, unless the first could not read all of it.
    fn may_differ(&self, new: &Manifest) -> bool {
        new.revision > self.head.manifest.revision || !self.head.manifest.left_out.is_empty()
    }

    fn leave_out_steps(&self, plan: &mut Plan) {
        let (old, kept) = (&self.head.manifest, self.snapshot.step_range());
        let mut gaps = old.left_out.steps.iter().filter(|number| kept.contains(number));
        plan.must_be_whole |= gaps.any(|number| !plan.damage.steps.contains(number));
        // Only a whole push can send a copy again, with the end that its episode has got since.
        let last = old.life.steps.end.saturating_sub(1);
        plan.must_be_whole |= old.has_step(last)
            && kept.end > old.life.steps.end
            && plan.damage.steps.contains(&last)
            && self.snapshot.step_end(last).is_some();
        // Steps go by rising number, so of those that were sent only the last can be sent again.
        let has_ended = |number: &u64| self.snapshot.step_end(*number).is_some();
        plan.must_be_whole |= old.life.open_steps.iter().any(has_ended);
        let unsent = plan.damage.steps.iter().filter(|number| !old.has_step(**number));
        plan.manifest.left_out.steps = unsent.copied().collect();
    }

    fn first_new_step(&self, plan: &Plan) -> Result<u64> {
        let (old, kept) = (&self.head.manifest.life, self.snapshot.step_range());
        let Some(last) = old.steps.clone().next_back().filter(|last| kept.contains(last)) else {
            return Ok(kept.start.max(old.steps.end));
        };
        if plan.damage.steps.contains(&last) || !self.head.manifest.has_step(last) {
            return Ok(last + 1);
        }
        let step = read_step(self.snapshot, last)?;
        if Some(step_checksum(last, &step)) == old.last_step {
            return Ok(last + 1);
        }
        // The one change that a step can undergo: a restart ends its episode.
        let was_open = Some(step_checksum(last, &Step { end: None, ..step })) == old.last_step;
        self.require(was_open, || copy(format_args!("step {last}"))).map(|()| last)
    }

    /// Fetches all that the head has, so it is only for a copy's first push.
    fn steps(&self) -> Result<()> {
        let shared = self.snapshot.step_range().start..self.head.manifest.life.steps.end;
        if shared.is_empty() {
            return Ok(());
        }
        self.destination.read_rows(self.head, &mut |row| match row {
            Row::Step(number, sent) if shared.contains(&number) => {
                let Some(step) = if_sound(read_step(self.snapshot, number))? else { return Ok(()) };
                let is_same = sent == Step { end: sent.end.and(step.end), ..step };
                self.require(is_same, || copy(format_args!("step {number}")))
            }
            _ => Ok(()),
        })
    }

    fn memories(&self, Known { entries, segments }: &Known, plan: &mut Plan) -> Result<()> {
        plan.manifest.faded += self.faded_since(entries)?;
        let (old, filter) = (&self.head.manifest, everything());
        let (mut known, mut unread) = (entries.iter().peekable(), Vec::new());
        let mut patterns_read = BTreeSet::new();
        for summary in self.snapshot.list(&filter)? {
            let at = plan.entries.len();
            let new = entry(&summary, self.lineage, plan.manifest.faded);
            while let Some(gone) = known.next_if(|it| it.id < new.id) {
                plan.forgotten.push(gone.id);
            }
            match known.next_if(|it| it.id == new.id) {
                Some(known) if self.is_same(&summary, known) => {
                    plan.rescored.extend((known.standing != new.standing).then_some(at));
                    plan.add(Entry { standing: new.standing, ..*known }, summary.has_slept);
                    let segment = self.snapshot.segment_checksum(summary.id)?;
                    let is_compared =
                        segment.is_some_and(|segment| segments.binary_search(&segment).is_ok());
                    // A segment reads differently once format 2 gives its memories fields, and once
                    // modalities change names. One memory for each set of modalities shows the latter.
                    let may_be_upgraded =
                        old.format == 1 && summary.fields.kinds().next().is_some();
                    let is_sample = !plan.damage.memories.contains(&new.id)
                        && patterns_read
                            .insert(modality_bits(&summary, self.snapshot.modalities().len()));
                    if !is_compared || may_be_upgraded || is_sample {
                        unread.push(at);
                    }
                }
                known if plan.damage.memories.contains(&new.id) => {
                    plan.manifest.left_out.memories.insert(new.id);
                    if let Some(older) = known {
                        plan.rescored.extend((older.standing != new.standing).then_some(at));
                        plan.add(Entry { standing: new.standing, ..*older }, summary.has_slept);
                    }
                }
                known => {
                    let was_left_out = old.left_out.memories.contains(&new.id);
                    // One that was made after the push only has the id of the one that was pushed.
                    let created = summary.created.map(|created| self.lineage.revision(created));
                    let is_update = known.is_some() && created <= Some(old.revision);
                    let follows = was_left_out
                        || new.revision > old.revision && (is_update || new.id > old.life.last_id);
                    self.require(follows, || copy(format_args!("memory {}", new.id)))?;
                    plan.must_be_whole |= was_left_out && known.is_none();
                    plan.written.push(at);
                    plan.dreams += usize::from(summary.is_dream);
                    plan.add(new, summary.has_slept);
                }
            }
        }
        plan.forgotten.extend(known.map(|gone| gone.id));
        if !plan.renames_modalities {
            self.unchanged_memories(&unread, plan)?;
        }
        self.require(self.may_differ(&plan.manifest) || plan.changes_nothing(old), || {
            copy("this commit")
        })
    }

    /// Reads the memories at these positions, which their revisions say the destination has.
    fn unchanged_memories(&self, positions: &[usize], plan: &mut Plan) -> Result<()> {
        let (old, entries) = (&self.head.manifest, &plan.entries);
        let memories = self.snapshot.memories(positions.iter().map(|at| MemoryId(entries[*at].id)));
        for (&at, memory) in positions.iter().zip(memories) {
            let (known, Some(memory)) = (&entries[at], if_sound(memory)?) else { continue };
            if memory_checksum(known.id, &memory) == known.checksum {
                continue;
            }
            // A pull takes the key from an older version that another memory has taken over.
            let has_lost_key = old.left_out.memories.contains(&known.id) && memory.key.is_none();
            if has_lost_key || was_upgraded(known.id, &memory, known.checksum) {
                plan.outdated.push(at);
            } else {
                plan.renames_modalities = has_moved_up(&memory, known, &old.life.schema.modalities);
                let why = || copy(format_args!("memory {}", known.id));
                return self.require(plan.renames_modalities, why);
            }
        }
        Ok(())
    }

    /// The most that a score has fallen by itself, which is what the nights took from them all.
    /// Were it any other figure, more scores would be sent, and all would still be right.
    fn faded_since(&self, known: &[Entry]) -> Result<u64> {
        let (old, filter) = (&self.head.manifest, everything());
        if self.snapshot.stats().sleeps == old.life.sleeps {
            return Ok(0);
        }
        let mut known = known.iter().filter(|it| !it.standing.pinned()).peekable();
        let falls = self.snapshot.list(&filter)?.filter_map(|summary| {
            while known.next_if(|it| it.id < summary.id.0).is_some() {}
            let known = known.next_if(|it| it.id == summary.id.0 && self.is_same(&summary, it))?;
            millionths(known.standing.score(old.faded)).checked_sub(millionths(summary.score))
        });
        Ok(falls.max().unwrap_or(0))
    }

    /// Whether commits of one number wrote both. Of a pulled memory only a bound on that is known.
    fn is_same(&self, summary: &Summary<'_>, known: &Entry) -> bool {
        let revision = self.lineage.revision(summary.revision);
        if self.lineage.is_inherited(summary.revision) {
            (known.revision..=self.head.manifest.revision).contains(&revision)
        } else {
            revision == known.revision
        }
    }
}

fn copy(what: impl std::fmt::Display) -> String {
    format!("{what} differs, as if it were pushed from another copy of the store")
}
