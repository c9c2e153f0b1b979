//! Pulling: building a robot's store again from its pushes.
//!
//! A pull reads the [pushes](crate::push) from the last whole one to the newest, in two passes:
//!
//! 1. [`Source::open`] reads only the entries, which are small. That tells which memories still
//!    exist and which version of each is the newest, and it must match the manifest's digest.
//! 2. [`restore`] reads the full rows, checks each against its checksum, and feeds them to a new
//!    store.
//!
//! Say that push 1 holds memories 1 and 2, and push 2 forgets 1 and updates 2. After the first
//! pass, memory 1 is known to be gone, so the second pass skips it. It keeps only the later row of
//! memory 2.
//!
//! The store is built in a [staging folder](staging) beside its place, and renamed once it is
//! whole. So a pull that is interrupted, or that meets damage, leaves no store. It never replaces
//! data.
//!
//! [`mod@merge`] reads the same rows, but adds them to another robot's store.

mod merge;
mod restore;
mod source;
mod staging;

use std::path::Path;

use dormouse::Store;
pub use merge::Merged;
pub(crate) use merge::merge;
pub(crate) use source::Source;
use staging::{StagingFolder, builder, is_blank, is_vacant};

use crate::comparison::Comparison;
use crate::destination::Head;
use crate::lineage::{self, Lineage};
use crate::{Error, Result};

/// What a pull restored.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Pulled {
    /// The robot's name.
    pub robot: String,
    /// The number of its newest push.
    pub push: u64,
    /// Memories, without dreams.
    pub memories: usize,
    /// Dreams.
    pub dreams: usize,
    /// Steps.
    pub steps: usize,
    /// States, such as the brain.
    pub states: usize,
    /// Whether the store held all this already, and was left alone.
    pub unchanged: bool,
}

pub(crate) fn pull(source: Source<'_>, given: &Path) -> Result<Pulled> {
    let path = given.canonicalize().or_else(|_| std::path::absolute(given));
    let path = path.map_err(Error::at(given))?;
    match builder().read_only(true).open(&path) {
        Ok(store) if holds_same(&store, &source)? => {
            return Ok(report(&store, source.head, true));
        }
        Ok(store) if is_blank(&store)? => {}
        Err(dormouse::Error::NotAStore { .. }) if is_vacant(&path) => {}
        _ => return Err(Error::Occupied { path }),
    }
    let staging = StagingFolder::claim(&path)?;
    let store = builder().create(true).open(staging.store())?;
    restore::restore(&source, &store)?;
    if let Err(error) = store.reindex() {
        log::warn!("all is restored, but recall is slower until the store is compacted: {error}");
    }
    let pulled = report(&store, source.head, false);
    store.close()?;
    staging.move_to(&path)?;
    Ok(pulled)
}

fn report(store: &Store, Head { robot, manifest, .. }: Head, unchanged: bool) -> Pulled {
    let snapshot = store.snapshot();
    let dormouse::Stats { memories, dreams, steps, .. } = snapshot.stats();
    let states = snapshot.state_names().filter(|name| *name != lineage::STATE).count();
    Pulled { robot, push: manifest.push, memories, dreams, steps, states, unchanged }
}

/// Whether the store holds exactly what a pull would bring, so that a push would send nothing.
fn holds_same(store: &Store, source: &Source<'_>) -> Result<bool> {
    let (snapshot, head) = (&store.snapshot(), &source.head);
    let lineage = &Lineage::of(store, snapshot)?;
    let comparison = Comparison { destination: &*source.destination, snapshot, lineage, head };
    let compared = comparison.begin().and_then(|mut plan| {
        comparison.finish(&source.remote, &mut plan)?;
        let (info, pushed) = (&mut plan.manifest.info, &head.manifest);
        // A pull renumbers the steps to close their gaps, and drops their priorities. Neither
        // counts as a difference.
        if !pushed.left_out.steps.is_empty() && info.steps.start == pushed.first_pulled_step() {
            (info.steps.start, info.last_step) = (pushed.info.steps.start, pushed.info.last_step);
            info.open_steps.clone_from(&pushed.info.open_steps);
            for (name, checksums) in &pushed.info.states {
                if lineage.dropped_states.contains(name) {
                    info.states.entry(name.clone()).or_insert_with(|| checksums.clone());
                }
            }
        }
        Ok(plan.changes_nothing(pushed))
    });
    match compared {
        Err(Error::Diverged { .. }) => Ok(false),
        // A damaged store does not hold all that a pull would bring.
        Ok(_) if snapshot.stats().damaged > 0 => Ok(false),
        other => other,
    }
}
