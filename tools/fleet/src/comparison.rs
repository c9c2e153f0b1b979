//! Comparing a store with what a destination has: what must be sent, and whether it may be.
//!
//! A push is allowed only if the destination holds an earlier state of the same store. That is
//! harder to tell than it sounds, because stores are copied:
//!
//! - A pulled store has an identity of its own. It may follow only the push that it was pulled
//!   from.
//! - A backup or a cloned card keeps the store's identity, and numbers its later commits and
//!   memories as if it were alone.
//!
//! Say that a card is cloned at revision 10, and each copy then adds a memory. Both call it memory
//! 8 of revision 11. So an equal id and revision prove nothing, and a memory is left out of a push
//! only once it has been read and its checksum found the same. Segments never change, so the ledger
//! notes those that have been compared, and none is read twice.
//!
//! The comparison has two steps. [`Comparison::begin`] needs only the manifest, and refuses most
//! wrong stores. [`Comparison::finish`] needs the destination's entries, which may be a large
//! download.

use std::collections::BTreeSet;

use dormouse::{MemoryId, Snapshot, Step, Summary, if_sound};

use crate::checksum::{memory_checksum, step_checksum, was_upgraded};
use crate::destination::{Destination, Head};
use crate::ledger::RemoteEntries;
use crate::lineage::Lineage;
use crate::manifest::Manifest;
use crate::outgoing::{Plan, entry, everything};
use crate::renaming::{has_moved_up, modality_bits};
use crate::row::{MemoryEntry, Row, millionths, read_step};
use crate::{Error, Result};

pub(crate) struct Comparison<'a> {
    pub destination: &'a dyn Destination,
    pub snapshot: &'a Snapshot,
    pub lineage: &'a Lineage,
    pub head: &'a Head,
}

impl Comparison<'_> {
    /// Starts a plan from the manifest alone: counters, steps and states, but no memories yet.
    pub fn begin(&self) -> Result<Plan> {
        let old = &self.head.manifest;
        let mut plan = Plan::blank(self.snapshot, self.lineage, old)?;
        (plan.manifest.base, plan.manifest.faded) = (old.base, old.faded);
        self.check_counters(&plan.manifest)?;
        plan.renames_modalities =
            !self.snapshot.modalities().starts_with(&old.info.schema.modalities);
        plan.first_step = self.first_new_step(&plan)?;
        self.leave_out_steps(&mut plan);
        for checksum in old.info.versions() {
            plan.versions.remove(&checksum);
        }
        Ok(plan)
    }

    /// Completes the plan with the memories, given the destination's entries.
    pub fn finish(&self, remote: &RemoteEntries, plan: &mut Plan) -> Result<()> {
        self.compare_memories(remote, plan)?;
        let old = &self.head.manifest;
        // A copy of the store may push only if it adds to what is there, so its steps must agree
        // too. If it does more than add, the caller refuses it or sends it whole, whatever its
        // steps are.
        if !self.lineage.has_seen(old) && plan.only_adds(old) {
            self.compare_all_steps()?;
        }
        Ok(())
    }

    /// Fails with [`Error::Diverged`] unless the condition holds.
    fn require(&self, holds: bool, why: impl FnOnce() -> String) -> Result<()> {
        if holds {
            Ok(())
        } else {
            Err(Error::Diverged { robot: self.head.robot.clone(), why: why() })
        }
    }

    /// Checks that the store is the same one, and that none of its counters has gone back.
    fn check_counters(&self, new: &Manifest) -> Result<()> {
        let old = &self.head.manifest;
        self.require(new.store == old.store, || "it was pushed from another store".into())?;
        let follows_head = new.writer == old.writer || old.revision <= self.lineage.pulled;
        self.require(follows_head, || {
            "another copy of the store has pushed since they parted".into()
        })?;
        let counters = |Manifest { revision, info, .. }: &Manifest| {
            [*revision, info.last_id, info.sleeps, info.steps.start, info.steps.end]
        };
        let is_later = std::iter::zip(counters(new), counters(old)).all(|(new, old)| new >= old);
        self.require(is_later, || {
            "it has got further, as if this store were an old backup".into()
        })?;
        self.require(self.may_differ(new) || new.info == old.info, || differs("this commit"))
    }

    /// Two pushes of one commit must be the same, unless the first could not read all of it.
    fn may_differ(&self, new: &Manifest) -> bool {
        new.revision > self.head.manifest.revision || !self.head.manifest.left_out.is_empty()
    }

    /// Notes the damaged steps that cannot be sent, and whether the steps call for a whole push.
    /// Steps are sent by rising number, so only a whole push can change one that lies further back.
    fn leave_out_steps(&self, plan: &mut Plan) {
        let (old, kept) = (&self.head.manifest, self.snapshot.step_range());
        // A step that was left out can be read again.
        let mut gaps = old.left_out.steps.iter().filter(|number| kept.contains(number));
        plan.must_be_whole |= gaps.any(|number| !plan.damage.steps.contains(number));
        // The last pushed step is damaged here, and its episode has ended since.
        let last = old.info.steps.end.saturating_sub(1);
        plan.must_be_whole |= old.has_step(last)
            && kept.end > old.info.steps.end
            && plan.damage.steps.contains(&last)
            && self.snapshot.step_end(last).is_some();
        // The episode of a step before the last pushed one has ended since.
        let has_ended = |number: &u64| self.snapshot.step_end(*number).is_some();
        plan.must_be_whole |= old.info.open_steps.iter().any(has_ended);
        let unsent = plan.damage.steps.iter().filter(|number| !old.has_step(**number));
        plan.manifest.left_out.steps = unsent.copied().collect();
    }

    /// The first step to send. That is the last pushed one again, if its episode has ended since.
    fn first_new_step(&self, plan: &Plan) -> Result<u64> {
        let (old, kept) = (&self.head.manifest.info, self.snapshot.step_range());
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
        self.require(was_open, || differs(format_args!("step {last}")))?;
        Ok(last)
    }

    /// This downloads all of the robot's rows, so it is done only for a copy's first push.
    fn compare_all_steps(&self) -> Result<()> {
        let shared = self.snapshot.step_range().start..self.head.manifest.info.steps.end;
        if shared.is_empty() {
            return Ok(());
        }
        self.destination.read_rows(self.head, &mut |row| match row {
            Row::Step(number, sent) if shared.contains(&number) => {
                let Some(step) = if_sound(read_step(self.snapshot, number))? else { return Ok(()) };
                let is_same = sent == Step { end: sent.end.and(step.end), ..step };
                self.require(is_same, || differs(format_args!("step {number}")))
            }
            _ => Ok(()),
        })
    }

    /// Walks the store's memories and the destination's entries side by side, by rising id.
    fn compare_memories(&self, remote: &RemoteEntries, plan: &mut Plan) -> Result<()> {
        plan.manifest.faded += self.faded_since(&remote.entries)?;
        let (old, filter) = (&self.head.manifest, everything());
        let mut pushed = remote.entries.iter().peekable();
        let mut to_verify = Vec::new();
        let mut sampled = BTreeSet::new();
        for summary in self.snapshot.list(&filter)? {
            let id = summary.id.0;
            while let Some(gone) = pushed.next_if(|pushed| pushed.id < id) {
                plan.forgotten.push(gone.id);
            }
            match pushed.next_if(|pushed| pushed.id == id) {
                Some(pushed) if self.has_same_revision(&summary, pushed) => {
                    if self.needs_verifying(&summary, remote, plan, &mut sampled)? {
                        to_verify.push(plan.entries.len());
                    }
                    self.keep_pushed_version(&summary, pushed, plan);
                }
                older if plan.damage.memories.contains(&id) => {
                    plan.manifest.left_out.memories.insert(id);
                    if let Some(older) = older {
                        self.keep_pushed_version(&summary, older, plan);
                    }
                }
                older => self.send_memory(&summary, older.is_some(), plan)?,
            }
        }
        plan.forgotten.extend(pushed.map(|gone| gone.id));
        if !plan.renames_modalities {
            self.verify_memories(&to_verify, plan)?;
        }
        self.require(self.may_differ(&plan.manifest) || plan.changes_nothing(old), || {
            differs("this commit")
        })
    }

    /// Whether a memory with an unchanged revision must be read, to see that it is unchanged.
    /// `sampled` holds the sets of modalities for which a memory has been chosen already.
    fn needs_verifying(
        &self,
        summary: &Summary<'_>,
        remote: &RemoteEntries,
        plan: &Plan,
        sampled: &mut BTreeSet<u64>,
    ) -> Result<bool> {
        let segment = self.snapshot.segment_checksum(summary.id)?;
        let was_compared =
            segment.is_some_and(|segment| remote.segments.binary_search(&segment).is_ok());
        // Even a segment that was compared can read differently now, in two ways. An upgrade to
        // format 2 may have given its memories fields. Or modalities may have been renamed, which
        // one memory for each set of modalities is enough to show.
        let may_be_upgraded =
            self.head.manifest.format == 1 && summary.fields.kinds().next().is_some();
        let is_sample = !plan.damage.memories.contains(&summary.id.0)
            && sampled.insert(modality_bits(summary, self.snapshot.modalities().len()));
        Ok(!was_compared || may_be_upgraded || is_sample)
    }

    /// Lets the destination keep its version of a memory, and sends the score if that has changed.
    fn keep_pushed_version(&self, summary: &Summary<'_>, pushed: &MemoryEntry, plan: &mut Plan) {
        let score_state = entry(summary, self.lineage, plan.manifest.faded).score_state;
        if score_state != pushed.score_state {
            plan.rescored.push(plan.entries.len());
        }
        plan.add(MemoryEntry { score_state, ..*pushed }, summary.has_slept);
    }

    /// Sends a new or updated memory, if it can have come after the destination's last push.
    fn send_memory(
        &self,
        summary: &Summary<'_>,
        is_id_pushed: bool,
        plan: &mut Plan,
    ) -> Result<()> {
        let old = &self.head.manifest;
        let new = entry(summary, self.lineage, plan.manifest.faded);
        let was_left_out = old.left_out.memories.contains(&new.id);
        // If it was created after that push, the pushed memory with this id is another copy's.
        let created = summary.created.map(|created| self.lineage.revision(created));
        let is_update = is_id_pushed && created <= Some(old.revision);
        let is_later = new.revision > old.revision && (is_update || new.id > old.info.last_id);
        self.require(was_left_out || is_later, || differs(format_args!("memory {}", new.id)))?;
        plan.must_be_whole |= was_left_out && !is_id_pushed;
        plan.written.push(plan.entries.len());
        plan.dreams += usize::from(summary.is_dream);
        plan.add(new, summary.has_slept);
        Ok(())
    }

    /// Reads the memories at these positions in the plan's entries, and checks their checksums.
    fn verify_memories(&self, positions: &[usize], plan: &mut Plan) -> Result<()> {
        let (old, entries) = (&self.head.manifest, &plan.entries);
        let memories = self.snapshot.memories(positions.iter().map(|at| MemoryId(entries[*at].id)));
        for (&at, memory) in positions.iter().zip(memories) {
            let (remote, Some(memory)) = (&entries[at], if_sound(memory)?) else { continue };
            if memory_checksum(remote.id, &memory) == remote.checksum {
                continue;
            }
            // A pull drops an old version's key if another memory has taken that key over.
            let has_lost_key = old.left_out.memories.contains(&remote.id) && memory.key.is_none();
            if has_lost_key || was_upgraded(remote.id, &memory, remote.checksum) {
                plan.outdated.push(at);
            } else {
                plan.renames_modalities =
                    has_moved_up(&memory, remote, &old.info.schema.modalities);
                let why = || differs(format_args!("memory {}", remote.id));
                return self.require(plan.renames_modalities, why);
            }
        }
        Ok(())
    }

    /// How much the nights since the last push have taken from each unpinned score. It is estimated
    /// as the greatest fall of any unchanged memory. A wrong estimate only sends more scores.
    fn faded_since(&self, remote: &[MemoryEntry]) -> Result<u64> {
        let (old, filter) = (&self.head.manifest, everything());
        if self.snapshot.stats().sleeps == old.info.sleeps {
            return Ok(0);
        }
        let mut remote = remote.iter().filter(|entry| !entry.score_state.pinned()).peekable();
        let falls = self.snapshot.list(&filter)?.filter_map(|summary| {
            while remote.next_if(|entry| entry.id < summary.id.0).is_some() {}
            let remote = remote.next_if(|entry| {
                entry.id == summary.id.0 && self.has_same_revision(&summary, entry)
            })?;
            millionths(remote.score_state.score(old.faded)).checked_sub(millionths(summary.score))
        });
        Ok(falls.max().unwrap_or(0))
    }

    /// Whether the memory and the entry were written at the same revision. For a memory that came
    /// by a pull, only an upper bound on its revision is known.
    fn has_same_revision(&self, summary: &Summary<'_>, remote: &MemoryEntry) -> bool {
        let revision = self.lineage.revision(summary.revision);
        if self.lineage.is_inherited(summary.revision) {
            (remote.revision..=self.head.manifest.revision).contains(&revision)
        } else {
            revision == remote.revision
        }
    }
}

fn differs(what: impl std::fmt::Display) -> String {
    format!("{what} differs, as if it were pushed from another copy of the store")
}
