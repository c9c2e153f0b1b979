//! What follows an NREM's commit: freeing space, erasing, and building indexes.
//!
//! None of it changes what a reader sees. It goes in small steps that other writers can come
//! between, and a power cut among them loses nothing.

use super::Shared;
use crate::Result;
use crate::indexing::BuildTrigger;
use crate::space::Effort;

impl Shared {
    pub(super) fn consolidate(&self, effort: Effort, trigger: BuildTrigger) -> Result<()> {
        let start = self.latest.get().contents.catalog.counters;
        // A live writer keeps making waste, so this stops after the steps that were due.
        let steps = 2 * self.latest.get().contents.catalog.segments.len() + 4;
        for step in 0..steps {
            if !self.write(|writer| {
                Ok(writer.maintain_once(effort)?
                    || writer.erase_from_segment(&start)?
                    || effort == Effort::All && writer.refresh_segment(&start)?)
            })? {
                break;
            }
            self.options.report("freeing space", step as f32 / steps as f32)?;
        }
        while self.write(|writer| writer.erase_from_segment(&start))? {}
        if effort == Effort::All {
            self.write(|writer| writer.renew_reserve())?;
        }

        let mut done = self.reindex(trigger);
        if start.erasure.is_pending() {
            // Even if a table was not built, all else that was forgotten can go.
            self.write(|writer| writer.erase_from_log())?;
            done = done.and_then(|()| self.write(|writer| writer.end_erasure(&start)));
        }
        self.write(|writer| writer.restore_headroom()).and(done)
    }
}
