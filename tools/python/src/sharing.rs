//! What programs that share a store need: following its commits, and claims.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use pyo3::prelude::*;

use crate::fork::ProcessLocal;
use crate::lock::lock;
use crate::snapshot::{ChangedIds, Snapshot, changed_ids};
use crate::waiting::{SIGNAL_CHECK_PERIOD, run_without_gil};

/// Python has checked that it is not negative, so only one that is too long fails.
pub fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}

#[pyclass(module = "dormouse._native", frozen)]
pub struct Follower(pub ProcessLocal<Mutex<dormouse::Follower>>);

#[pymethods]
impl Follower {
    fn snapshot(&self, py: Python<'_>) -> PyResult<Snapshot> {
        let follower = self.0.get(py)?;
        Ok(Snapshot(ProcessLocal::new(py.detach(|| lock(follower).snapshot().clone()))))
    }

    /// Waits in short slices, so that Python can handle Ctrl-C between them.
    fn wait<'py>(&self, py: Python<'py>, seconds: f64) -> PyResult<Option<ChangedIds<'py>>> {
        let (follower, start) = (self.0.get(py)?, Instant::now());
        loop {
            let left = duration(seconds).saturating_sub(start.elapsed());
            let changes =
                run_without_gil(py, || lock(follower).wait(left.min(SIGNAL_CHECK_PERIOD)))
                    .value(py)?;
            if changes.is_some() || left <= SIGNAL_CHECK_PERIOD {
                return Ok(changes.map(|changes| changed_ids(py, changes)));
            }
        }
    }
}

#[pyclass(module = "dormouse._native", frozen)]
pub struct Claim(pub ProcessLocal<Mutex<Option<dormouse::Claim>>>);

#[pymethods]
impl Claim {
    fn release(&self) {
        drop(self.0.here().and_then(|claim| lock(claim).take()));
    }
}
