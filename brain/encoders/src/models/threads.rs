//! The threads that models run on.

use std::process;

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

/// A pool with a thread for each core, or as many as `RAYON_NUM_THREADS` says.
///
/// A forked process has none of its parent's threads, and would wait forever on Rayon's global pool.
/// Python programs often fork, so each process makes a pool of its own.
pub fn pool() -> Result<&'static ThreadPool> {
    static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    let mut slot = POOL.lock();
    if let Some((owner, pool)) = *slot
        && owner == process::id()
    {
        return Ok(pool);
    }
    let builder = ThreadPoolBuilder::new().thread_name(|_| "dormouse-encode".into());
    let failed = |cause| Error::Model(format!("starting the encoder's threads: {cause}"));
    let pool = Box::leak(Box::new(builder.build().map_err(failed)?));
    *slot = Some((process::id(), pool));
    Ok(pool)
}
