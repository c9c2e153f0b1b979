//! Carrying a learner over from one run of an experiment to the next.

use dormouse::Store;
use dormouse_brain::learners::Learner;

use crate::Result;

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
