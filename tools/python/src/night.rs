//! Dreaming. Python runs the reaction between `draw` and `keep`, so no lock is held then.

use std::sync::Mutex;

use dormouse::{Forecast, Merge};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::fork::ProcessLocal;
use crate::lock::lock;
use crate::memory::{Vector, id_array};
use crate::waiting::run_without_gil;
use crate::{Record, errors, record, sample};

/// The id, score, stand-in and novelty.
pub type Eviction = (u64, f64, Option<u64>, f32);

pub fn forecast_record<'py>(py: Python<'py>, forecast: &Forecast) -> PyResult<Record<'py>> {
    record!(py, {
        "consolidated": forecast.consolidated,
        "forgotten": id_array(py, forecast.forgotten.iter().copied()),
        "merges": merges_record(py, &forecast.merges)?,
        "evicted": forecast.evicted,
        "forgotten_dreams": id_array(py, forecast.forgotten_dreams.iter().copied()),
    })
}

/// The attributes of a `dormouse.Merges`.
pub fn merges_record<'py>(py: Python<'py>, merges: &[Merge]) -> PyResult<Record<'py>> {
    let pairs = || {
        merges.iter().flat_map(|merge| merge.absorbed.iter().map(|pair| (merge.survivor, *pair)))
    };
    record!(py, {
        "absorbed": id_array(py, pairs().map(|(_, (id, _))| id)),
        "survivors": id_array(py, pairs().map(|(survivor, _)| survivor)),
        "distances": PyArray1::from_iter(py, pairs().map(|(_, (_, distance))| distance)),
    })
}

#[pyclass(module = "dormouse._native", frozen)]
pub struct Scene(dormouse::Scene);

#[pymethods]
impl Scene {
    /// Each modality, with the memory that lent a vector, and that vector.
    fn parts<'py>(&self, py: Python<'py>) -> Vec<(&str, u64, Vector<'py>)> {
        let vector = |name| PyArray1::from_slice(py, self.0.vector(name).unwrap_or_default());
        self.0.sources().iter().map(|(name, id)| (&name[..], id.0, vector(name))).collect()
    }
}

#[pyclass(module = "dormouse._native", frozen)]
pub struct Night(ProcessLocal<Mutex<dormouse::Night>>);

impl Night {
    /// Also gives what the NREM did.
    pub fn new(py: Python<'_>, night: dormouse::Night) -> PyResult<(Self, Record<'_>)> {
        let report = forecast_record(py, night.nrem())?;
        report
            .set_item("unfinished", night.unfinished().map(|error| errors::convert(py, error)))?;
        Ok((Self(ProcessLocal::new(Mutex::new(night))), report))
    }
}

#[pymethods]
impl Night {
    fn seed(&self, py: Python<'_>, seed: u64) -> PyResult<()> {
        let night = self.0.get(py)?;
        py.detach(|| _ = lock(night).seed(seed));
        Ok(())
    }

    fn draw(&self, py: Python<'_>) -> PyResult<Option<Scene>> {
        let night = self.0.get(py)?;
        Ok(run_without_gil(py, || lock(night).draw()).value(py)?.map(Scene))
    }

    fn sample<'py>(&self, py: Python<'py>, modality: &str, count: usize) -> PyResult<Record<'py>> {
        let night = self.0.get(py)?;
        sample::record(py, &run_without_gil(py, || lock(night).sample(modality, count)).value(py)?)
    }

    fn keep(&self, py: Python<'_>, scene: &Scene, reaction: f32) -> PyResult<u64> {
        let night = self.0.get(py)?;
        Ok(run_without_gil(py, || lock(night).keep(scene.0.clone(), reaction))
            .written(py, "the dream")?
            .0)
    }
}
