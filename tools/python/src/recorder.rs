//! One caller's end of the store's queue of writes.

use pyo3::prelude::*;

use crate::errors::OrRaise;
use crate::fork::ProcessLocal;
use crate::logging;
use crate::push::StepParts;
use crate::transaction::Transaction;
use crate::waiting::run_without_gil;

#[pyclass(module = "dormouse._native", frozen)]
pub struct Recorder(pub ProcessLocal<dormouse::Recorder>);

#[pymethods]
impl Recorder {
    /// Keeps the GIL: it never waits, and taking the GIL back could.
    fn submit(&self, py: Python<'_>, transaction: &Transaction) -> PyResult<()> {
        self.0.get(py)?.submit(transaction.take(py)?).or_raise(py)
    }

    fn push_step(&self, py: Python<'_>, parts: StepParts<'_>) -> PyResult<()> {
        logging::deliver(py)?;
        self.0.get(py)?.push_step(parts.into_step()?).or_raise(py)
    }

    fn flush(&self, py: Python<'_>) -> PyResult<()> {
        let recorder = self.0.get(py)?;
        run_without_gil(py, || recorder.flush()).written(py, "the backlog")
    }

    fn refused(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(self.0.get(py)?.refused())
    }

    fn backlog_bytes(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(self.0.get(py)?.backlog_bytes())
    }
}
