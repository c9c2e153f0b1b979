//! An open store: its options, its commits, and the jobs that take long.

use std::path::PathBuf;
use std::sync::Mutex;

use dormouse::{Builder, Error, Rows};
use numpy::{PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::columns::Columns;
use crate::errors::OrRaise;
use crate::fork::ProcessLocal;
use crate::lock::lock;
use crate::memory::{Definition, Ids, id_array, modality};
use crate::night::Night;
use crate::options::with;
use crate::recall::{self, Hit};
use crate::recorder::Recorder;
use crate::sharing::{Claim, Follower, duration};
use crate::snapshot::Snapshot;
use crate::transaction::Transaction;
use crate::waiting::{Progress, builder, run_interruptibly, run_without_gil};
use crate::{Record, logging, settings};

/// A batch of fewer values is written sooner than anyone could stop it, so it gets no thread.
const UNINTERRUPTED_VALUES_MAX: usize = 1 << 18;
/// A row with no vector takes about as long to write as so many values.
const VALUES_PER_ROW: usize = 16;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options {
    modalities: Vec<Definition>,
    create: bool,
    read_only: bool,
    exclusive: bool,
    busy_timeout: f64,
    bytes_max: Option<u64>,
    force: bool,
    indexes: bool,
    background: bool,
    threads: Option<usize>,
    backlog_bytes_max: Option<usize>,
}

#[pyclass(module = "dormouse._native", frozen, weakref)]
pub struct Store {
    /// Empty once it is closed.
    open: ProcessLocal<Mutex<Option<dormouse::Store>>>,
    #[pyo3(get)]
    path: PathBuf,
    #[pyo3(get)]
    identity: u64,
}

impl Store {
    fn get(&self, py: Python<'_>) -> PyResult<dormouse::Store> {
        logging::deliver(py)?;
        let store = lock(self.open.get(py)?).clone();
        store.ok_or(Error::Closed).or_raise(py)
    }
}

#[pymethods]
impl Store {
    #[new]
    fn new(py: Python<'_>, path: PathBuf, options: Options) -> PyResult<Self> {
        let mut builder = builder().create(options.create).read_only(options.read_only);
        builder = builder.indexes(options.indexes).background(options.background);
        builder = builder.exclusive(options.exclusive).busy_timeout(duration(options.busy_timeout));
        builder = builder.force_settings(options.force);
        builder = with(builder, options.bytes_max, Builder::bytes_max);
        builder = with(builder, options.threads, Builder::threads);
        builder = with(builder, options.backlog_bytes_max, Builder::backlog_bytes_max);
        for definition in options.modalities {
            builder = builder.define(modality(py, definition)?);
        }
        let store = run_without_gil(py, || builder.open(path)).value(py)?;
        let (path, identity) = (store.path().into(), store.identity());
        Ok(Self { open: ProcessLocal::new(Mutex::new(Some(store))), path, identity })
    }

    fn is_open(&self) -> bool {
        self.open.here().is_some_and(|open| lock(open).is_some())
    }

    fn check(&self, py: Python<'_>) -> PyResult<()> {
        self.get(py).map(drop)
    }

    /// Does nothing in a forked child, which may well leave its parent's `with` block.
    fn close(&self, py: Python<'_>) -> PyResult<()> {
        let Some(open) = self.open.here() else { return Ok(()) };
        let store = lock(open).clone();
        // It stays in its place until it is closed, so that a second closer waits too.
        let close = move || {
            let closed = store.as_ref().map_or(Ok(()), dormouse::Store::close);
            lock(open).take();
            closed
        };
        run_without_gil(py, close).value(py)
    }

    fn snapshot(&self, py: Python<'_>) -> PyResult<Snapshot> {
        Ok(Snapshot(ProcessLocal::new(self.get(py)?.snapshot())))
    }

    fn recall_if_plain(
        &self,
        modality: &Bound<'_, PyAny>,
        vector: &Bound<'_, PyAny>,
        limit: &Bound<'_, PyAny>,
        options: &Record<'_>,
    ) -> PyResult<Option<Vec<Hit>>> {
        recall::if_plain(&self.get(options.py())?.snapshot(), [modality, vector, limit], options)
    }

    fn transaction(&self, py: Python<'_>) -> PyResult<Transaction> {
        Ok(Transaction::new(self.get(py)?.transaction()))
    }

    /// Returns the ids of what was remembered, and how many memories were updated.
    fn commit(&self, py: Python<'_>, transaction: &Transaction) -> PyResult<(Vec<u64>, usize)> {
        let transaction = transaction.take(py)?;
        let committed =
            run_without_gil(py, || transaction.commit_and_count()).written(py, "the write")?;
        Ok((committed.remembered.iter().map(|id| id.0).collect(), committed.updated))
    }

    /// The matrices are borrowed. They have `count` rows, and nothing else writes to them.
    fn remember_rows<'py>(
        &self,
        py: Python<'py>,
        count: usize,
        matrices: Vec<(String, PyReadonlyArray2<'py, f32>)>,
        columns: Columns<'py>,
    ) -> PyResult<Ids<'py>> {
        let details = (!columns.is_empty()).then(|| columns.memories(count)).transpose()?;
        let mut rows = with(Rows::new(count), details.as_deref(), Rows::details);
        for (modality, matrix) in &matrices {
            rows = rows.vectors(modality, matrix.as_slice()?);
        }
        let (store, values) = (self.get(py)?, matrices.iter().map(|(_, matrix)| matrix.len()));
        let outcome =
            if values.sum::<usize>().max(count * VALUES_PER_ROW) <= UNINTERRUPTED_VALUES_MAX {
                run_without_gil(py, || store.remember_rows(rows))
            } else {
                run_interruptibly(py, None, |stop| store.remember_rows(rows.stop_on(stop)))
            };
        Ok(id_array(py, outcome.written(py, "the batch")?))
    }

    fn recorder(&self, py: Python<'_>) -> PyResult<Recorder> {
        Ok(Recorder(ProcessLocal::new(self.get(py)?.recorder())))
    }

    fn flush(&self, py: Python<'_>) -> PyResult<()> {
        let store = self.get(py)?;
        run_without_gil(py, || store.flush()).written(py, "the backlog")
    }

    fn forecast_settings(&self, changes: &Record<'_>) -> PyResult<(usize, usize, usize)> {
        let (py, patch) = (changes.py(), settings::patch(changes)?);
        let store = self.get(py)?;
        let removals = run_without_gil(py, || store.forecast_settings(patch)).value(py)?;
        Ok((removals.memories, removals.dreams, removals.steps))
    }

    fn bytes(&self, py: Python<'_>) -> PyResult<u64> {
        let store = self.get(py)?;
        run_without_gil(py, || store.bytes()).value(py)
    }

    fn refresh(&self, py: Python<'_>) -> PyResult<()> {
        let store = self.get(py)?;
        run_without_gil(py, || store.refresh()).value(py)
    }

    fn follow(&self, py: Python<'_>) -> PyResult<Follower> {
        Ok(Follower(ProcessLocal::new(Mutex::new(self.get(py)?.follow()))))
    }

    fn claim(&self, py: Python<'_>, name: &str) -> PyResult<Claim> {
        let store = self.get(py)?;
        let claim = run_without_gil(py, || store.claim(name)).value(py)?;
        Ok(Claim(ProcessLocal::new(Mutex::new(Some(claim)))))
    }

    fn nrem<'py>(
        &self,
        py: Python<'py>,
        decay: Option<f64>,
        progress: Progress,
    ) -> PyResult<(Night, Record<'py>)> {
        let store = self.get(py)?;
        let sleep =
            |_: &_| decay.map_or_else(|| store.nrem(), |decay| store.nrem_with_decay(decay));
        Night::new(py, run_interruptibly(py, progress, sleep).written(py, "the NREM")?)
    }

    fn compact(&self, py: Python<'_>, progress: Progress) -> PyResult<()> {
        let store = self.get(py)?;
        run_interruptibly(py, progress, |_| store.compact()).value(py)
    }

    fn reindex(&self, py: Python<'_>, progress: Progress) -> PyResult<()> {
        let store = self.get(py)?;
        run_interruptibly(py, progress, |_| store.reindex()).value(py)
    }

    fn backup(&self, py: Python<'_>, path: PathBuf, progress: Progress) -> PyResult<()> {
        let store = self.get(py)?;
        run_interruptibly(py, progress, |_| store.backup(path)).written(py, "the backup")
    }
}
