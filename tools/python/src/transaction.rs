//! Collecting writes.

use std::sync::Mutex;

use dormouse::{End, Error, MemoryId, Settings, Step};
use numpy::PyArrayMethods;
use pyo3::prelude::*;

use crate::Record;
use crate::errors::OrRaise;
use crate::fork::Local;
use crate::memory::{Definition, Vector, memory, modality};
use crate::waiting::lock;

/// Empty once it has been committed or abandoned.
#[pyclass(module = "dormouse._native", frozen)]
pub struct Transaction(Local<Mutex<Option<dormouse::Transaction>>>);

fn ended() -> Error {
    Error::Invalid("the transaction has ended; start another".into())
}

impl Transaction {
    pub fn new(transaction: dormouse::Transaction) -> Self {
        Self(Local::new(Mutex::new(Some(transaction))))
    }

    pub fn take(&self, py: Python<'_>) -> PyResult<dormouse::Transaction> {
        let taken = lock(self.0.get(py)?).take();
        taken.ok_or_else(ended).or_raise(py)
    }

    pub fn with<T>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&mut dormouse::Transaction) -> T,
    ) -> PyResult<T> {
        let done = lock(self.0.get(py)?).as_mut().map(job);
        done.ok_or_else(ended).or_raise(py)
    }
}

#[pymethods]
impl Transaction {
    fn remember(
        &self,
        vectors: Vec<(String, Vector<'_>, Option<String>)>,
        fields: &Record<'_>,
    ) -> PyResult<()> {
        let memory = memory(vectors, fields)?;
        self.with(fields.py(), |transaction| _ = transaction.remember(memory))
    }

    fn forget(&self, py: Python<'_>, ids: Vec<u64>) -> PyResult<()> {
        self.with(py, |it| ids.into_iter().for_each(|id| _ = it.forget(MemoryId(id))))
    }

    fn reinforce(&self, py: Python<'_>, ids: Vec<u64>) -> PyResult<()> {
        self.with(py, |it| ids.into_iter().for_each(|id| _ = it.reinforce(MemoryId(id))))
    }

    fn pin(&self, py: Python<'_>, ids: Vec<u64>) -> PyResult<()> {
        self.with(py, |it| ids.into_iter().for_each(|id| _ = it.pin(MemoryId(id))))
    }

    fn unpin(&self, py: Python<'_>, ids: Vec<u64>) -> PyResult<()> {
        self.with(py, |it| ids.into_iter().for_each(|id| _ = it.unpin(MemoryId(id))))
    }

    fn put_state(&self, py: Python<'_>, name: &str, data: &[u8]) -> PyResult<()> {
        self.with(py, |it| _ = it.put_state(name, data))
    }

    fn remove_state(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        self.with(py, |it| _ = it.remove_state(name))
    }

    fn push_step(
        &self,
        observation: Vector<'_>,
        action: u32,
        reward: f32,
        terminated: bool,
        truncated: bool,
    ) -> PyResult<()> {
        let end = terminated.then_some(End::Terminal).or(truncated.then_some(End::Truncated));
        let step = Step { observation: observation.to_vec()?, action, reward, end };
        self.with(observation.py(), |it| _ = it.push_step(step))
    }

    fn end_episode(&self, py: Python<'_>) -> PyResult<()> {
        self.with(py, |it| _ = it.end_episode())
    }

    fn define(&self, py: Python<'_>, definition: Definition) -> PyResult<()> {
        let modality = modality(py, definition)?;
        self.with(py, |it| _ = it.define(modality))
    }

    fn configure(&self, given: &Bound<'_, PyAny>, force: bool) -> PyResult<()> {
        let settings = settings(given)?;
        self.with(given.py(), |transaction| {
            if force {
                transaction.force_configure(settings);
            } else {
                transaction.configure(settings);
            }
        })
    }

    fn check(&self, py: Python<'_>) -> PyResult<()> {
        self.with(py, |it| it.check())?.or_raise(py)
    }

    fn abandon(&self) {
        drop(self.0.here().and_then(|transaction| lock(transaction).take()));
    }
}

/// From a `dormouse.Settings`.
pub fn settings(given: &Bound<'_, PyAny>) -> PyResult<Settings> {
    let mut settings = Settings::default();
    settings.score_initial = given.getattr("score_initial")?.extract()?;
    settings.score_max = given.getattr("score_max")?.extract()?;
    settings.reinforcement = given.getattr("reinforcement")?.extract()?;
    settings.decay = given.getattr("decay")?.extract()?;
    settings.dream_boost = given.getattr("dream_boost")?.extract()?;
    settings.dream_share = given.getattr("dream_share")?.extract()?;
    settings.dream_cap_min = given.getattr("dream_cap_min")?.extract()?;
    settings.steps_max = given.getattr("steps_max")?.extract()?;
    settings.bytes_max = given.getattr("bytes_max")?.extract()?;
    Ok(settings)
}
