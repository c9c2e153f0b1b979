//! A transaction, which collects writes until a store or a recorder takes it.

use std::sync::Mutex;

use dormouse::{Error, MemoryId, Operation};
use pyo3::prelude::*;

use crate::columns::Columns;
use crate::errors::OrRaise;
use crate::fork::ProcessLocal;
use crate::lock::lock;
use crate::memory::{Definition, DreamParts, Vector, memory, modality};
use crate::push::StepParts;
use crate::update::{self, Edits};
use crate::{Record, settings};

/// Empty once it has been committed or abandoned.
#[pyclass(module = "dormouse._native", frozen)]
pub struct Transaction(ProcessLocal<Mutex<Option<dormouse::Transaction>>>);

fn ended() -> Error {
    Error::Invalid("the transaction has ended; start another".into())
}

impl Transaction {
    pub fn new(transaction: dormouse::Transaction) -> Self {
        Self(ProcessLocal::new(Mutex::new(Some(transaction))))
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

    fn push(
        &self,
        py: Python<'_>,
        operations: impl IntoIterator<Item = Operation>,
    ) -> PyResult<()> {
        self.with(py, |transaction| {
            for operation in operations {
                transaction.push(operation);
            }
        })
    }
}

#[pymethods]
impl Transaction {
    fn remember(
        &self,
        vectors: Vec<(String, Vector<'_>, Option<String>)>,
        parts: &Record<'_>,
        fields: &Record<'_>,
        dream: Option<DreamParts>,
        unless_known: bool,
    ) -> PyResult<()> {
        let operation =
            if unless_known { Operation::RememberUnlessKnown } else { Operation::Remember };
        self.push(parts.py(), [operation(memory(vectors, parts, fields, dream)?.into())])
    }

    fn update(
        &self,
        target: &Bound<'_, PyAny>,
        columns: Columns<'_>,
        edits: Edits,
    ) -> PyResult<()> {
        self.push(target.py(), update::operations(target, &columns, edits)?)
    }

    fn forget(&self, py: Python<'_>, ids: Vec<u64>) -> PyResult<()> {
        self.push(py, ids.into_iter().map(MemoryId).map(Operation::Forget))
    }

    fn reinforce(&self, py: Python<'_>, ids: Vec<u64>) -> PyResult<()> {
        self.push(py, ids.into_iter().map(MemoryId).map(Operation::Reinforce))
    }

    fn pin(&self, py: Python<'_>, ids: Vec<u64>) -> PyResult<()> {
        self.push(py, ids.into_iter().map(MemoryId).map(Operation::Pin))
    }

    fn unpin(&self, py: Python<'_>, ids: Vec<u64>) -> PyResult<()> {
        self.push(py, ids.into_iter().map(MemoryId).map(Operation::Unpin))
    }

    fn skip_missing(&self, py: Python<'_>) -> PyResult<()> {
        self.with(py, |transaction| _ = transaction.skip_missing())
    }

    fn put_state(&self, py: Python<'_>, name: String, data: &[u8]) -> PyResult<()> {
        self.with(py, |transaction| {
            transaction.put_state_copy(name, data);
        })
    }

    fn remove_state(&self, py: Python<'_>, name: String) -> PyResult<()> {
        self.push(py, [Operation::RemoveState(name)])
    }

    fn push_step(&self, py: Python<'_>, parts: StepParts<'_>, checks_now: bool) -> PyResult<()> {
        let step = parts.into_step()?;
        if checks_now {
            self.with(py, |transaction| transaction.try_push_step(step).map(drop))?.or_raise(py)
        } else {
            self.push(py, [Operation::PushStep(step.into())])
        }
    }

    fn end_episode(&self, py: Python<'_>, stream: Option<u32>) -> PyResult<()> {
        self.push(py, [stream.map_or(Operation::EndEpisode, Operation::EndEpisodeIn)])
    }

    fn clear_steps(&self, py: Python<'_>) -> PyResult<()> {
        self.push(py, [Operation::ClearSteps])
    }

    fn define(&self, py: Python<'_>, definition: Definition) -> PyResult<()> {
        self.push(py, [Operation::Define(modality(py, definition)?)])
    }

    fn rename_modality(&self, py: Python<'_>, old: String, new: String) -> PyResult<()> {
        self.push(py, [Operation::RenameModality { old, new }])
    }

    fn drop_modality(&self, py: Python<'_>, name: String) -> PyResult<()> {
        self.push(py, [Operation::DropModality(name)])
    }

    fn configure(&self, changes: &Record<'_>, force: bool) -> PyResult<()> {
        let patch = settings::patch(changes)?.into();
        self.push(changes.py(), [Operation::Configure { patch, force }])
    }

    fn check(&self, py: Python<'_>) -> PyResult<()> {
        self.with(py, |transaction| transaction.check())?.or_raise(py)
    }

    fn abandon(&self) {
        drop(self.0.here().and_then(|transaction| lock(transaction).take()));
    }
}
