//! An NREM's commit, and what follows it: freeing space, erasing, and building indexes.
//!
//! None of what follows changes what a reader sees. It goes in small steps that other writers can come
//! between, and a power cut among them loses nothing.

use super::Shared;
use crate::indexing::BuildTrigger;
use crate::sleep::merge::MergePlan;
use crate::space::Effort;
use crate::write::erasing::Eraser;
use crate::write::night;
use crate::{Forecast, Result};

impl Shared {
    /// Plans the merges while other threads go on writing, and then commits them with the decay.
    pub(super) fn commit_nrem(&self, decay: Option<f64>) -> Result<Forecast> {
        let decay = self.write(|writer| night::decay(writer, decay))?;
        let view = self.latest.get();
        let progress = |share| self.options.report("merging", share);
        let merges = MergePlan::new(&view.contents, &view.indexes, decay, &progress)?;
        // Or it would keep the space of the files that the night removes.
        drop(view);
        let awaited = self.awaited_memories()?;
        self.write(|writer| night::commit(writer, decay, merges, &awaited))
    }

    pub(super) fn consolidate(&self, effort: Effort, trigger: BuildTrigger) -> Result<()> {
        // After a turn, so that what other writers have forgotten is erased too.
        self.write(|_| Ok(()))?;
        let view = self.latest.get();
        let start = view.contents.catalog.counters;
        let eraser = Eraser::new(start);
        // A live writer keeps making waste, so this stops after the steps that were due.
        let steps = 2 * view.contents.catalog.segments.len() + 4;
        drop(view);
        for step in 0..steps {
            if !self.write(|writer| {
                Ok(writer.maintain_once(effort)?
                    || eraser.compact_segment(writer)?
                    || effort == Effort::All && writer.compact_stale_heads(&start)?)
            })? {
                break;
            }
            self.options.report("freeing space", step as f32 / steps as f32)?;
        }
        while self.write(|writer| eraser.compact_segment(writer))? {}
        if effort == Effort::All {
            self.write(|writer| writer.renew_reserve())?;
        }

        let done = self.reindex(trigger);
        if eraser.has_work() {
            // Even if a table was not built, all else that was forgotten can go.
            self.write(|writer| match done {
                Ok(()) => eraser.finish(writer),
                Err(_) => Eraser::replace_log(writer),
            })?;
        }
        self.write(|writer| writer.restore_headroom()).and(done)
    }
}
