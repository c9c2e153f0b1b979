//! Experiments on the simulated body. [`dreams`] tries the whole robot. The others try one small
//! learner: given a store, each goes on from what it holds, and saves what it has learned.

mod collide;
mod dreams;
mod teach;

use dormouse::Store;
use dormouse_brain::learners::Learner;

use crate::Result;
pub use collide::{Collisions, collide};
pub use dreams::{Arm, DreamTrials, dreams};
pub use teach::{TRIALS_PER_ROUND, teach};

/// Restores a learner, runs a job with it and saves it, or without a store just runs the job.
///
/// # Errors
/// The job's or the store's.
pub fn resumed<Situation, L: Learner<Situation>, T>(
    learner: &mut L,
    store: Option<&Store>,
    job: impl FnOnce(&mut L) -> Result<T>,
) -> Result<T> {
    let Some(store) = store else { return job(learner) };
    learner.restore(&store.snapshot())?;
    let result = job(learner)?;
    learner.commit(store)?;
    Ok(result)
}
