//! Drawing batches of steps, and their priorities.

use std::sync::{Arc, Mutex};

use dormouse::{Batch, Error, Result, Sampling};
use numpy::PyReadonlyArrayDyn;
use pyo3::prelude::*;

use crate::Record;
use crate::errors::OrRaise;
use crate::lock::lock;
use crate::snapshot::Snapshot;
use crate::steps::{Converter, Spares};
use crate::transaction::Transaction;
use crate::waiting::run_without_gil;

/// The options of `Replay.sample`, in their order.
#[derive(FromPyObject)]
struct Options(usize, usize, usize, f32, bool, bool, usize, f32);

/// A learner's priorities. Each call first brings them up to date with the snapshot that it is
/// given.
#[pyclass(module = "dormouse._native", frozen)]
pub struct Replay {
    /// Whoever holds this lock does not wait for the GIL.
    replay: Mutex<dormouse::Replay>,
    /// The last batch, whose buffers the next can reuse.
    batch: Mutex<Batch>,
    spares: Arc<Spares>,
}

impl Replay {
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        snapshot: &Snapshot,
        job: impl FnOnce(&mut dormouse::Replay, &dormouse::Snapshot) -> Result<T> + Send,
    ) -> PyResult<T> {
        let snapshot = snapshot.0.get(py)?;
        let followed = || {
            let mut replay = lock(&self.replay);
            replay.follow(snapshot);
            job(&mut replay, snapshot)
        };
        run_without_gil(py, followed).value(py)
    }
}

#[pymethods]
impl Replay {
    #[new]
    fn new(
        py: Python<'_>,
        snapshot: &Snapshot,
        name: &str,
        cache_bytes: Option<usize>,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        let snapshot = snapshot.0.get(py)?;
        let mut replay =
            run_without_gil(py, || dormouse::Replay::load(snapshot, name)).value(py)?;
        if let Some(bytes) = cache_bytes {
            replay = replay.with_cache_bytes(bytes);
        }
        if let Some(threads) = threads {
            replay = replay.with_threads(threads);
        }
        Ok(Self { replay: replay.into(), batch: Mutex::default(), spares: Arc::default() })
    }

    fn sample<'py>(
        &self,
        py: Python<'py>,
        snapshot: &Snapshot,
        options: Options,
        seed: u64,
    ) -> PyResult<Record<'py>> {
        let Options(windows, length, context, correction, bootstrap, uniform, steps, discount) =
            options;
        let mut sampling = Sampling::new(windows, length)
            .context(context)
            .correction(correction)
            .returns(steps, discount);
        if bootstrap {
            sampling = sampling.bootstrap();
        }
        if uniform {
            sampling = sampling.uniform();
        }
        let mut batch = std::mem::take(&mut *lock(&self.batch));
        self.spares.refill(&mut batch);
        self.with(py, snapshot, |replay, snapshot| {
            replay.batch(snapshot, &sampling, seed, &mut batch)
        })?;
        let shape = &[batch.weights.len() / (context + length), context + length];
        let fields = Converter { py, shape }.batch(&mut batch, &self.spares);
        *lock(&self.batch) = batch;
        fields
    }

    fn update(
        &self,
        snapshot: &Snapshot,
        numbers: PyReadonlyArrayDyn<'_, i64>,
        priorities: PyReadonlyArrayDyn<'_, f32>,
    ) -> PyResult<()> {
        let (py, numbers) = (numbers.py(), numbers.as_slice()?);
        if let Some(number) = numbers.iter().find(|number| **number < -1) {
            return Err(Error::Invalid(format!("no step has number {number}"))).or_raise(py);
        }
        // The -1 that stands for padding becomes the engine's number for it.
        let numbers: Vec<_> = numbers.iter().map(|number| *number as u64).collect();
        let priorities = priorities.as_slice()?.to_vec();
        self.with(py, snapshot, |replay, _| replay.update_each(&numbers, &priorities))
    }

    fn priority(&self, py: Python<'_>, snapshot: &Snapshot, step: u64) -> PyResult<Option<f32>> {
        self.with(py, snapshot, |replay, _| Ok(replay.priority(step)))
    }

    fn save(&self, py: Python<'_>, transaction: &Transaction, name: &str) -> PyResult<()> {
        transaction.with(py, |transaction| lock(&self.replay).save(transaction, name))
    }
}
