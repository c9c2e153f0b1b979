//! Queries and their answers.

use std::time::Instant;

use dormouse::{Query, Snapshot};
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray2, PyReadwriteArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyIterator, PyType};

use crate::Record;
use crate::memory::Vector;
use crate::options::Options;
use crate::waiting::{SIGNAL_CHECK_PERIOD, run_without_gil};

/// The engine hands a thread so many queries at a time.
const QUERIES_PER_THREAD_MIN: usize = 16;
/// One quick batch may be luck, so the next is at most so many times as large.
const BATCH_GROWTH_MAX: f64 = 8.0;

/// A memory that a query found. It unpacks as `id, distance`, and serves wherever an id does.
#[pyclass(module = "dormouse", frozen, eq, get_all)]
#[derive(PartialEq)]
pub struct Hit {
    /// The memory's id.
    id: u64,
    /// How far it is from the query, in the modality's metric. Under "dot" it is minus the product.
    distance: f32,
}

#[pymethods]
impl Hit {
    #[new]
    pub fn new(id: u64, distance: f32) -> Self {
        Self { id, distance }
    }

    fn __index__(&self) -> u64 {
        self.id
    }

    fn __hash__(&self) -> u64 {
        self.id
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        (self.id, self.distance).into_pyobject(py)?.try_iter()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (u64, f32)) {
        (py.get_type::<Self>(), (self.id, self.distance))
    }

    fn __repr__(&self) -> String {
        format!("Hit(id={}, distance={:?})", self.id, self.distance)
    }
}

/// Answers a query whose vector and limit need no conversion, or else gives `None`. This skips the
/// package's checks in Python, which on a control loop's cold caches take half as long as the
/// search.
pub fn if_plain(
    snapshot: &Snapshot,
    [modality, vector, limit]: [&Bound<'_, PyAny>; 3],
    options: &Record<'_>,
) -> PyResult<Option<Vec<Hit>>> {
    let plain = || {
        let vector = vector.cast_exact::<PyArray1<f32>>().ok()?.to_vec().ok()?;
        let limit = limit.extract::<u32>().ok()? as usize;
        Some((modality.extract::<&str>().ok()?, vector, limit))
    };
    let py = options.py();
    let Some((modality, vector, limit)) = plain() else { return Ok(None) };
    let options = Options::of_recall(options)?;
    one(py, snapshot, options.query([(modality, &vector[..], 1.0)].into_iter(), limit)).map(Some)
}

/// Each cue of one query: a modality, a vector and a weight.
pub type Cues<'py> = Vec<(PyBackedStr, Vector<'py>, f32)>;

/// Calls `answer` with the query that the arguments spell.
pub fn with_query<T>(
    cues: &Cues<'_>,
    limit: usize,
    options: &Record<'_>,
    answer: impl FnOnce(Query<'_>) -> PyResult<T>,
) -> PyResult<T> {
    let options = Options::of_recall(options)?;
    // Copies, which no other thread can change once the GIL is released.
    let cues = cues.iter().map(|(name, vector, weight)| Ok((name, vector.to_vec()?, *weight)));
    let cues = cues.collect::<PyResult<Vec<_>>>()?;
    let cues = cues.iter().map(|(name, vector, weight)| (&name[..], &vector[..], *weight));
    answer(options.query(cues, limit))
}

pub fn one(py: Python<'_>, snapshot: &Snapshot, query: Query<'_>) -> PyResult<Vec<Hit>> {
    let hits = run_without_gil(py, || snapshot.recall(query)).value(py)?;
    Ok(hits.iter().map(|hit| Hit::new(hit.id.0, hit.distance)).collect())
}

/// Answers a query for each row of the cues' matrices, into the same row of `ids` and `distances`.
/// It takes the rows in batches that last about as long as Ctrl-C may wait.
pub fn many(
    snapshot: &Snapshot,
    cues: &[(String, PyReadonlyArray2<'_, f32>, f32)],
    options: &Options,
    threads: usize,
    (mut ids, mut distances): (PyReadwriteArray2<'_, i64>, PyReadwriteArray2<'_, f32>),
) -> PyResult<()> {
    let (py, count, limit) = (ids.py(), ids.shape()[0], ids.shape()[1]);
    let (ids, distances) = (ids.as_slice_mut()?, distances.as_slice_mut()?);
    let matrices = cues.iter().map(|(modality, matrix, weight)| {
        Ok((&modality[..], matrix.as_slice()?, matrix.shape()[1], *weight))
    });
    let matrices = matrices.collect::<PyResult<Vec<_>>>()?;
    let query = |row: usize| {
        let cues = matrices.iter().map(|&(modality, matrix, width, weight)| {
            (modality, &matrix[row * width..][..width], weight)
        });
        options.query(cues, limit)
    };
    let batch_min = threads.saturating_mul(QUERIES_PER_THREAD_MIN);
    let (mut rows, mut batch) = (0..0_usize, batch_min);
    while rows.end < count {
        rows = rows.end..count.min(rows.end.saturating_add(batch));
        let answer = || {
            let (start, queries) = (Instant::now(), rows.clone().map(query).collect::<Vec<_>>());
            for (row, hits) in rows.clone().zip(snapshot.recall_many(&queries, threads)?) {
                for (at, hit) in (row * limit..).zip(hits) {
                    (ids[at], distances[at]) = (hit.id.0 as i64, hit.distance);
                }
            }
            Ok(start.elapsed())
        };
        let growth = SIGNAL_CHECK_PERIOD
            .div_duration_f64(run_without_gil(py, answer).value(py)?)
            .min(BATCH_GROWTH_MAX);
        batch = batch_min.max((rows.len() as f64 * growth) as usize);
    }
    Ok(())
}
