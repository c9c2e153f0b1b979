//! Copying all that is sound out of a damaged store.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::choice::{newest_copies, newest_versions};
use super::remains::Remains;
use super::unfinished::UnfinishedDisk;
use super::{Damage, noting};
use crate::creation::Creation;
use crate::disk::Folder;
use crate::format::{Extent, names};
use crate::model::{Schema, Score};
use crate::replay::Replay;
use crate::write::Command;
use crate::{Builder, Error, Header, Item, MemoryId, Restore, Result, Step, Store};

/// How often progress is reported.
const MEMORIES_PER_REPORT: usize = 1024;

/// The most lost ids that are listed on the word of the receipt alone.
const UNTRACED_IDS_MAX: usize = 1 << 20;

/// What [`Builder::salvage`] saved and lost.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Salvage {
    /// How many memories and dreams were saved, under their ids.
    pub memories: usize,
    /// How many steps were saved. Where one is lost, its episode ends and the later steps move up.
    pub steps: usize,
    /// How many states were saved, in at least one version.
    pub states: usize,
    /// The memories that are known to be lost, by rising id.
    pub lost_memories: Vec<MemoryId>,
    /// How many steps are lost.
    pub lost_steps: u64,
    /// The states whose newest version is lost. The one before takes its place if it is sound.
    pub lost_states: Vec<String>,
    /// The damage that was met.
    pub damage: Vec<Damage>,
}

impl Builder {
    /// Copies all that is sound in the store at `path`, which need not open, into a new store at
    /// `new`. The original is left alone. A cut leaves the whole copy or no store, and it can be
    /// run again.
    ///
    /// # Errors
    /// If there is no store at `path`, or `new` holds anything or cannot be written.
    pub fn salvage(&self, path: impl AsRef<Path>, new: impl AsRef<Path>) -> Result<Salvage> {
        let folder = self.folder(path.as_ref())?;
        let remains = Remains::gather(&folder, |share| self.report("searching files", share))?;
        let target = self.folder(new.as_ref())?;
        let (_, lock) = Creation::claim(&target)?;
        let writer = self.clone().read_only(false).indexes(false).background(false);
        let unfinished = writer.clone().disk(UnfinishedDisk(self.disk.clone()));
        let report = unfinished.refill(remains, &target).inspect_err(|_| {
            // An unfinished copy is no store, but its files would fill the disk.
            target.count_files(target.list().into_iter().flatten());
            let _ = target.remove_all(|name| names::is_ours(name) && name != names::FIRST_LOG);
        })?;
        target.rename(&mut target.open_needed(names::FIRST_LOG, false)?, names::LOG)?;
        drop(lock);
        // Opening makes the log's name durable.
        writer.open(target.path())?.close().map(|()| report)
    }

    fn refill(&self, mut remains: Remains, target: &Folder) -> Result<Salvage> {
        Creation::start(&self.folder(target.path())?, target.list()?)?
            .finish_empty(Schema::default())?;
        let store = self.open(target.path())?;
        let report = Salvage { damage: std::mem::take(&mut remains.damage), ..Salvage::default() };
        let counters = remains.counters;
        let last_id = remains.records.keys().last().map_or(0, |id| id.0).max(counters.last_id);
        let mut restore = Restore::copy(&store);
        restore.add(Item::Header(Header {
            schema: remains.schema.live.clone(),
            last_id: last_id.max(remains.acknowledged_id),
            sleeps: counters.sleeps,
            evicted: counters.evicted,
            first_step: counters.first_step,
        }))?;
        // A score may have been reached under a higher `score_max`, so a high one is no sign of
        // damage.
        remains.schema.live.settings.score_max = Score::MAX.value();
        let mut rescue = Rescue { remains: &remains, restore, report };
        rescue.memories(|share| self.report("saving memories", share))?;
        rescue.steps()?;
        rescue.states()?;
        let Rescue { restore, mut report, .. } = rescue;
        // Ids above all that is left were given out by commits of which there is no trace.
        report.lost_memories.extend(
            (last_id..remains.acknowledged_id).take(UNTRACED_IDS_MAX).map(|id| MemoryId(id + 1)),
        );
        report.finish(restore, &store)?;
        store.compact()?;
        store.close().map(|()| report)
    }
}

impl Salvage {
    /// Finishes the restore, which applies the budget. Forgotten memories may have come back, so
    /// not everything may fit. Whatever the budget then removes is reported as lost.
    fn finish(&mut self, mut restore: Restore<'_>, store: &Store) -> Result<()> {
        restore.end_source()?;
        let before = store.view();
        match restore.finish() {
            Err(Error::BudgetFull { bytes_max }) => {
                let what =
                    format!("it has no budget, since what was saved needs over {bytes_max} bytes");
                self.damage.push(Damage { path: store.path().into(), what });
            }
            result => _ = result?,
        }
        let after = store.view();
        let before = &before.contents.catalog;
        let after = &after.contents.catalog;
        self.lost_memories
            .extend(before.memories().map(|(id, _)| id).filter(|id| !after.contains(*id)));
        self.lost_memories.sort_unstable();
        self.lost_steps += (before.steps.len() - after.steps.len()) as u64;
        self.memories = after.rows.len();
        self.steps = after.steps.len();
        Ok(())
    }
}

struct Rescue<'a> {
    remains: &'a Remains,
    restore: Restore<'a>,
    report: Salvage,
}

impl Rescue<'_> {
    fn memories(&mut self, report: impl Fn(f32) -> Result<()>) -> Result<()> {
        let remains = self.remains;
        let ids: BTreeSet<_> = remains.known.keys().chain(remains.records.keys()).collect();
        let mut keys = HashMap::new();
        for (done, &&id) in ids.iter().enumerate() {
            if done % MEMORIES_PER_REPORT == 0 {
                report(done as f32 / ids.len() as f32)?;
            }
            let Some(mut copies) = newest_copies(remains, id) else { continue };
            // Try first the copy that the log names. Others may lie in the log's unused end, which
            // a live writer is writing over.
            copies.sort_by_key(|copy| remains.extents.get(&id) != Some(copy));
            let Some(item) = self.first_sound(id, &copies)? else {
                self.report.lost_memories.push(id);
                continue;
            };
            // A key comes twice if the commit that forgot its first memory is lost.
            if let Item::Memory { memory, .. } = &item
                && let Some(earlier) = memory.key.clone().and_then(|key| keys.insert(key, id))
            {
                self.restore.transaction().command(Command::Displace(earlier));
            }
            self.restore.add(item)?;
        }
        Ok(())
    }

    fn first_sound(&mut self, id: MemoryId, copies: &[Extent]) -> Result<Option<Item>> {
        let remains = self.remains;
        for &extent in copies {
            let Some(mut memory) = remains.memory(id, extent, &mut self.report.damage)? else {
                continue;
            };
            let mut dreamt = 0;
            if let Some((_, standing)) = remains.known.get(&id) {
                let score = standing.score(remains.counters.decay);
                // The score has wrapped below zero if the night that removed the memory is lost.
                memory.score = Some(if score > Score::MAX { 0.0 } else { score.value() });
                memory.pinned = Some(standing.pinned);
                dreamt = standing.dreamt;
            }
            if memory.check(&remains.schema.live).is_ok() {
                let mut records = remains.records.get(&id).into_iter().flatten();
                let has_slept = records.any(|&(revision, place)| {
                    place == extent
                        && revision.max(remains.updated(id)) <= remains.counters.slept_at
                });
                return Ok(Some(Item::Memory { id, memory, dreamt, has_slept }));
            }
        }
        Ok(None)
    }

    fn steps(&mut self) -> Result<()> {
        let (remains, mut last) = (self.remains, None);
        for (&number, entry) in &remains.steps {
            // Steps that are missing from the catalog could have been in any stream.
            if last.replace(number).is_some_and(|last| last + 1 != number) {
                self.restore.transaction().end_episode();
            }
            let mut step = [Step::default()];
            let read = remains.reader().steps(number, &[*entry], &mut step);
            let [step] = step;
            if noting(&mut self.report.damage, read)?.is_some() && step.check().is_ok() {
                self.restore.add(Item::Step(step))?;
                self.report.steps += 1;
            } else {
                self.restore.transaction().end_episode_in(entry.stream);
            }
        }
        let kept = remains.counters.next_step.saturating_sub(remains.counters.first_step);
        self.report.lost_steps = kept.saturating_sub(self.report.steps as u64);
        if last.is_some_and(|last| last.saturating_add(1) != remains.counters.next_step) {
            self.restore.transaction().end_episode();
        }
        Ok(())
    }

    fn states(&mut self) -> Result<()> {
        let remains = self.remains;
        for name in
            remains.states.keys().chain(remains.state_records.keys()).collect::<BTreeSet<_>>()
        {
            let mut versions = Vec::new();
            for (age, copies) in newest_versions(remains, name).iter().enumerate().rev() {
                let mut sound = None;
                for extent in copies {
                    if sound.is_none() {
                        let read = remains.reader().state(name, *extent);
                        sound = noting(&mut self.report.damage, read)?;
                    }
                }
                // Priorities would go to other steps.
                let may_lack_steps = self.report.lost_steps > 0 || remains.has_gaps;
                sound.take_if(|bytes| may_lack_steps && Replay::is_saved_state(bytes));
                match sound {
                    Some(bytes) => versions.push(bytes),
                    None if age == 0 => self.report.lost_states.push(name.clone()),
                    None => {}
                }
            }
            if !versions.is_empty() {
                self.restore.add(Item::State { name: name.clone(), versions })?;
                self.report.states += 1;
            }
        }
        Ok(())
    }
}
