//! An NREM's commit, and what follows it: freeing space, erasing, and building indexes.
//!
//! Nothing after the commit changes what a reader sees. That work goes in small steps, each in a
//! turn of its own, so other writers can come between them. A power cut among them loses nothing.

use super::opening::Parts;
use crate::indexing::BuildTrigger;
use crate::sleep::merge::MergePlan;
use crate::space::Effort;
use crate::write::erasing::Eraser;
use crate::write::{Writer, night};
use crate::{Forecast, Result};

/// A live writer keeps making waste, so freeing space stops after a number of steps that covers
/// what was due at the start: this many for each segment, and some for the log.
const STEPS_PER_SEGMENT: usize = 2;
const STEPS_FOR_LOG: usize = 4;

/// Plans the merges while other threads go on writing, and then commits them with the decay.
pub(super) fn commit_nrem(parts: &Parts, decay: Option<f64>) -> Result<Forecast> {
    let Parts { options, connection, sequencer, .. } = parts;
    let decay = connection.write(|writer| night::decay(writer, decay))?;
    let view = connection.view();
    let progress = |share| options.report("merging", share);
    let merges = MergePlan::new(&view.contents, &view.indexes, decay, &progress)?;
    // The view would keep the files open that the night removes, and so keep their disk space.
    drop(view);
    let awaited = sequencer.awaited_memories()?;
    connection.write(|writer| night::commit(writer, decay, merges, &awaited))
}

/// Frees space, erases what was forgotten on request, and builds the tables that are due.
pub(super) fn consolidate(parts: &Parts, effort: Effort, trigger: BuildTrigger) -> Result<()> {
    let Parts { options, connection, index_runner, .. } = parts;
    // What other writers have forgotten must be erased too.
    connection.catch_up()?;
    let view = connection.view();
    let start = view.contents.catalog.counters;
    let steps = STEPS_PER_SEGMENT * view.contents.catalog.segments.len() + STEPS_FOR_LOG;
    drop(view);

    let eraser = Eraser::new(start);
    let free_some_space = |writer: &mut Writer| {
        Ok(writer.maintain_once(effort)?
            || eraser.compact_segment(writer)?
            || (effort == Effort::All && writer.compact_stale_heads(&start)?))
    };
    for step in 0..steps {
        if !connection.write(free_some_space)? {
            break;
        }
        options.report("freeing space", step as f32 / steps as f32)?;
    }
    while connection.write(|writer| eraser.compact_segment(writer))? {}
    if effort == Effort::All {
        connection.write(Writer::renew_reserve)?;
    }

    let indexed = index_runner.reindex(trigger);
    if eraser.has_work() {
        connection.write(|writer| match indexed {
            Ok(()) => eraser.finish(writer),
            // A table may still hold what was forgotten, but the log need not.
            Err(_) => Eraser::replace_log(writer),
        })?;
    }
    connection.write(Writer::restore_headroom).and(indexed)
}
