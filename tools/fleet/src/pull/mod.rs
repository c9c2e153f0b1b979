//! Pulling: a robot's store is built beside its place, and moved there once it is whole.

mod draft;
mod merge;
mod restore;
mod source;

use std::path::Path;

use dormouse::{Builder, Store};
use draft::{Draft, is_blank, is_vacant};
pub use merge::Merged;
use source::Source;

use crate::destination::Head;
use crate::lineage::Lineage;
use crate::push::Comparison;
use crate::{Error, Fleet, Result};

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

impl Fleet {
    /// Restores a robot as it was at its last push, where there is nothing or an empty store. The
    /// store appears whole or not at all. `robot` may be left out if there is only one.
    ///
    /// # Errors
    /// [`Error::SeveralRobots`], [`Error::Occupied`], or [`Error::Damaged`] if anything fails its
    /// checksum.
    pub fn pull(&self, path: impl AsRef<Path>, robot: Option<&str>) -> Result<Pulled> {
        let (given, source) = (path.as_ref(), Source::choose(self, robot)?);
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
        let draft = Draft::claim(&path)?;
        let store = builder().create(true).open(draft.store())?;
        restore::restore(&source, &store)?;
        if let Err(error) = store.reindex() {
            log::warn!(
                "all is restored, but recall is slower until the store is compacted: {error}"
            );
        }
        let pulled = report(&store, source.head, false);
        store.close()?;
        draft.move_to(&path).map(|()| pulled)
    }
}

fn builder() -> Builder {
    Store::builder().create(false).indexes(false).background(false)
}

fn report(store: &Store, Head { robot, manifest, .. }: Head, unchanged: bool) -> Pulled {
    let dormouse::Stats { memories, dreams, steps, .. } = store.snapshot().stats();
    let (push, states) = (manifest.push, manifest.life.states.len());
    Pulled { robot, push, memories, dreams, steps, states, unchanged }
}

fn holds_same(store: &Store, source: &Source<'_>) -> Result<bool> {
    let (snapshot, head) = (&store.snapshot(), &source.head);
    let lineage = &Lineage::of(store, snapshot)?;
    let comparison = Comparison { destination: &*source.destination, snapshot, lineage, head };
    let compared = comparison.begin().and_then(|mut plan| {
        comparison.finish(&source.known, &mut plan)?;
        let (life, pushed) = (&mut plan.manifest.life, &head.manifest);
        if !pushed.left_out.steps.is_empty() && life.steps.start == pushed.first_pulled_step() {
            (life.steps.start, life.last_step) = (pushed.life.steps.start, pushed.life.last_step);
            life.open_steps.clone_from(&pushed.life.open_steps);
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
