//! Waiting for the engine without the GIL, and answering Ctrl-C meanwhile.

use std::cell::OnceCell;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use dormouse::{Builder, Error, Result};
use pyo3::prelude::*;

use crate::errors::OrRaise;
use crate::fork::ForkSafeDisk;
use crate::lock::lock;
use crate::logging;

/// How long Python may go without hearing of a signal.
pub const SIGNAL_CHECK_PERIOD: Duration = Duration::from_millis(50);

/// A Python function of the work's name and the share done.
pub type Progress = Option<Py<PyAny>>;

/// What a long job and its caller share.
#[derive(Default)]
struct JobStatus {
    stop: AtomicBool,
    report: Mutex<Option<(String, f32)>>,
}

// A store has one progress callback. This tells it which call it works for.
thread_local!(static JOB_STATUS: OnceCell<Arc<JobStatus>> = const { OnceCell::new() });

/// For stores whose work [`run_interruptibly`] can stop.
pub fn builder() -> Builder {
    dormouse::Store::builder().disk(ForkSafeDisk).progress(|work, share| {
        let stops = |status: &Arc<JobStatus>| {
            *lock(&status.report) = Some((work.into(), share));
            status.stop.load(Relaxed)
        };
        if JOB_STATUS.with(|status| status.get().is_some_and(stops)) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    })
}

/// What became of a job, and what Python raised while it ran.
#[must_use]
pub struct Outcome<T> {
    result: Result<T>,
    raised: Option<PyErr>,
}

impl<T> Outcome<T> {
    fn new(py: Python<'_>, result: Result<T>, raised: Option<PyErr>) -> Self {
        let raised = raised.or_else(|| py.check_signals().err());
        Self { result, raised: raised.or(logging::deliver(py).err()) }
    }

    pub fn value(self, py: Python<'_>) -> PyResult<T> {
        self.raised.map_or_else(|| self.result.or_raise(py), Err)
    }

    /// As [`Self::value`], and an exception that Python raised says whether the write happened.
    pub fn written(self, py: Python<'_>, what: &str) -> PyResult<T> {
        let Some(raised) = self.raised else { return self.result.or_raise(py) };
        let (committed, note) = match self.result {
            Ok(_) => (true, format!("{what} was committed: do not repeat it")),
            Err(Error::Interrupted) => (false, format!("{what} was not committed")),
            Err(error) => (false, format!("{what} failed: {error}")),
        };
        raised.value(py).setattr("committed", committed)?;
        // Python 3.10 has no notes.
        let _ = raised.value(py).call_method1("add_note", (note,));
        Err(raised)
    }
}

/// Runs a job that cannot be stopped.
pub fn run_without_gil<T: Send>(
    py: Python<'_>,
    job: impl FnOnce() -> Result<T> + Send,
) -> Outcome<T> {
    Outcome::new(py, py.detach(job), None)
}

/// Runs a job on a thread of its own, while this one runs signal handlers and `progress`. If they
/// raise, the job is asked to stop, through the store's progress callback and the given flag.
pub fn run_interruptibly<T: Send>(
    py: Python<'_>,
    progress: Progress,
    job: impl FnOnce(&AtomicBool) -> Result<T> + Send,
) -> Outcome<T> {
    let status = Arc::new(JobStatus::default());
    let serve_python = |py: Python<'_>| {
        py.check_signals()?;
        let report = lock(&status.report).take();
        progress
            .as_ref()
            .zip(report)
            .map_or(Ok(()), |(callback, report)| callback.call1(py, report).map(drop))
    };
    std::thread::scope(|scope| {
        let (running, mut ended) = channel::<()>();
        let worker = scope.spawn(|| {
            let _running = running;
            JOB_STATUS.with(|own| job(&own.get_or_init(|| status.clone()).stop))
        });
        let mut raised = None;
        while raised.is_none() {
            let ended = &mut ended;
            match py.detach(move || ended.recv_timeout(SIGNAL_CHECK_PERIOD)) {
                Err(RecvTimeoutError::Timeout) => raised = serve_python(py).err(),
                _ => break,
            }
        }
        status.stop.store(true, Relaxed);
        let result = py.detach(|| worker.join());
        Outcome::new(py, result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)), raised)
    })
}
