//! Everything that reads a store goes through one of its snapshots.

use dormouse::{MemoryId, Result, if_sound};
use numpy::{IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray2, PyReadwriteArray2};
use pyo3::prelude::*;

use crate::fork::ProcessLocal;
use crate::memory::{Definition, Ids, Vector, definition, details_record, id_array};
use crate::options::{self, Options};
use crate::recall::{self, Cues, Hit};
use crate::table::Table;
use crate::waiting::run_without_gil;
use crate::{Record, night, record, settings, steps, value};

#[pyclass(module = "dormouse._native", frozen)]
pub struct Snapshot(pub ProcessLocal<dormouse::Snapshot>);

impl Snapshot {
    /// For what may read the disk, or all of the catalog.
    fn read<T: Send>(
        &self,
        py: Python<'_>,
        read: impl FnOnce(&dormouse::Snapshot) -> Result<T> + Send,
    ) -> PyResult<T> {
        let snapshot = self.0.get(py)?;
        run_without_gil(py, || read(snapshot)).value(py)
    }
}

#[pymethods]
impl Snapshot {
    fn changes_since<'py>(&self, py: Python<'py>, older: &Self) -> PyResult<ChangedIds<'py>> {
        let (snapshot, older) = (self.0.get(py)?, older.0.get(py)?);
        Ok(changed_ids(py, py.detach(|| snapshot.changes_since(older))))
    }

    fn recall(&self, cues: Cues<'_>, limit: usize, options: &Record<'_>) -> PyResult<Vec<Hit>> {
        let py = options.py();
        recall::with_query(&cues, limit, options, |query| recall::one(py, self.0.get(py)?, query))
    }

    fn explain<'py>(
        &self,
        cues: Cues<'_>,
        limit: usize,
        options: &Record<'py>,
    ) -> PyResult<(Vec<Hit>, Record<'py>)> {
        let py = options.py();
        let (hits, cost) = recall::with_query(&cues, limit, options, |query| {
            self.read(py, |snapshot| snapshot.explain(query))
        })?;
        let explanation = record!(py, {
            "path": cost.path.to_string(), "vectors": cost.vectors, "cells": cost.cells,
            "scanned": cost.scanned, "measured": cost.measured, "reads": cost.reads,
        })?;
        Ok((hits.iter().map(|hit| Hit::new(hit.id.0, hit.distance)).collect(), explanation))
    }

    fn recall_if_plain(
        &self,
        modality: &Bound<'_, PyAny>,
        vector: &Bound<'_, PyAny>,
        limit: &Bound<'_, PyAny>,
        options: &Record<'_>,
    ) -> PyResult<Option<Vec<Hit>>> {
        recall::if_plain(self.0.get(options.py())?, [modality, vector, limit], options)
    }

    fn recall_many(
        &self,
        cues: Vec<(String, PyReadonlyArray2<'_, f32>, f32)>,
        options: &Record<'_>,
        threads: usize,
        answers: (PyReadwriteArray2<'_, i64>, PyReadwriteArray2<'_, f32>),
    ) -> PyResult<()> {
        let (snapshot, options) = (self.0.get(options.py())?, Options::of_recall(options)?);
        recall::many(snapshot, &cues, &options, threads, answers)
    }

    fn ids<'py>(&self, options: &Record<'py>) -> PyResult<Ids<'py>> {
        let (py, listing) = (options.py(), options::listing(options)?);
        Ok(id_array(py, self.read(py, |snapshot| snapshot.ids(&listing))?))
    }

    fn table(&self, columns: Option<Vec<String>>, options: &Record<'_>) -> PyResult<Table> {
        let listing = options::listing(options)?;
        self.read(options.py(), |snapshot| Table::read(snapshot, &listing, columns.as_deref()))
    }

    fn count(&self, options: &Record<'_>) -> PyResult<usize> {
        let filter = options::filter(options)?;
        self.read(options.py(), |snapshot| snapshot.count(&filter))
    }

    fn count_by<'py>(
        &self,
        name: &str,
        options: &Record<'py>,
    ) -> PyResult<Vec<(Option<Bound<'py, PyAny>>, usize)>> {
        let (py, filter) = (options.py(), options::filter(options)?);
        let mut counts = Vec::new();
        for (found, count) in self.read(py, |snapshot| snapshot.count_by(&filter, name))? {
            counts.push((found.map(|found| value::to_python(py, found)).transpose()?, count));
        }
        Ok(counts)
    }

    fn frames(&self, py: Python<'_>) -> PyResult<Vec<&str>> {
        Ok(self.0.get(py)?.frames().collect())
    }

    fn contains(&self, py: Python<'_>, id: u64) -> PyResult<bool> {
        Ok(self.0.get(py)?.contains(MemoryId(id)))
    }

    fn find(&self, py: Python<'_>, key: &str) -> PyResult<Option<u64>> {
        Ok(self.read(py, |snapshot| snapshot.find(key))?.map(|id| id.0))
    }

    fn details<'py>(&self, py: Python<'py>, id: u64) -> PyResult<Record<'py>> {
        let details = self.read(py, |snapshot| snapshot.details(MemoryId(id)))?;
        details_record(py, self.0.get(py)?, details)
    }

    /// Leaves out the memories that are damaged.
    fn sound_details<'py>(&self, py: Python<'py>, ids: Vec<u64>) -> PyResult<Vec<Record<'py>>> {
        let ids: Vec<_> = ids.into_iter().map(MemoryId).collect();
        let read = |snapshot: &dormouse::Snapshot| {
            snapshot.details_many(&ids).filter_map(|read| if_sound(read).transpose()).collect()
        };
        let (all, snapshot): (Vec<_>, _) = (self.read(py, read)?, self.0.get(py)?);
        all.into_iter().map(|details| details_record(py, snapshot, details)).collect()
    }

    /// Reads every record, and returns the numbers of the steps that are damaged.
    fn find_damaged_steps(&self, py: Python<'_>) -> PyResult<Vec<u64>> {
        self.read(py, |snapshot| Ok(snapshot.without_damaged_memories()?.damaged_steps().collect()))
    }

    fn vector<'py>(
        &self,
        py: Python<'py>,
        id: u64,
        modality: &str,
    ) -> PyResult<Option<Vector<'py>>> {
        let values = self.read(py, |snapshot| snapshot.vector(MemoryId(id), modality))?;
        Ok(values.map(|values| values.into_pyarray(py)))
    }

    fn payload(&self, py: Python<'_>, id: u64) -> PyResult<Option<(String, Vec<u8>)>> {
        let payload = self.read(py, |snapshot| snapshot.payload(MemoryId(id)))?;
        Ok(payload.map(|payload| (payload.media_type, payload.bytes)))
    }

    fn state(&self, py: Python<'_>, name: &str, previous: bool) -> PyResult<Option<Vec<u8>>> {
        self.read(
            py,
            |snapshot| if previous { snapshot.previous_state(name) } else { snapshot.state(name) },
        )
    }

    fn state_names(&self, py: Python<'_>) -> PyResult<Vec<&str>> {
        Ok(self.0.get(py)?.state_names().collect())
    }

    fn step_range(&self, py: Python<'_>) -> PyResult<(u64, u64)> {
        let range = self.0.get(py)?.step_range();
        Ok((range.start, range.end))
    }

    fn steps<'py>(
        &self,
        numbers: Bound<'py, PyArray1<i64>>,
        shape: Vec<usize>,
    ) -> PyResult<Record<'py>> {
        let py = numbers.py();
        let numbers: Vec<_> = numbers.to_vec()?.into_iter().map(|number| number as u64).collect();
        let mut read = self.read(py, |snapshot| snapshot.steps(&numbers))?;
        steps::Converter { py, shape: &shape }.steps(&mut read, &std::sync::Weak::new())
    }

    fn modalities(&self, py: Python<'_>) -> PyResult<Vec<Definition>> {
        Ok(self.0.get(py)?.modalities().iter().cloned().map(definition).collect())
    }

    fn settings<'py>(&self, py: Python<'py>) -> PyResult<Record<'py>> {
        settings::record(py, self.0.get(py)?.settings())
    }

    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Record<'py>> {
        let stats = self.0.get(py)?.stats();
        record!(py, {
            "memories": stats.memories,
            "dreams": stats.dreams,
            "steps": stats.steps,
            "sleeps": stats.sleeps,
            "last_id": stats.last_id.0,
            "revision": stats.revision,
            "evicted": stats.evicted,
            "damaged": stats.damaged,
        })
    }

    fn forecast<'py>(&self, py: Python<'py>, decay: Option<f64>) -> PyResult<Record<'py>> {
        night::forecast_record(py, &self.read(py, |snapshot| snapshot.forecast(decay))?)
    }

    fn forecast_merges<'py>(&self, changes: &Record<'py>) -> PyResult<Record<'py>> {
        let (py, patch) = (changes.py(), settings::patch(changes)?);
        night::merges_record(py, &self.read(py, |snapshot| snapshot.forecast_merges(patch))?)
    }

    fn merge_distances_to_try(&self, py: Python<'_>, modality: &str) -> PyResult<Vec<f64>> {
        self.read(py, |snapshot| snapshot.merge_distances_to_try(modality))
    }

    fn forecast_evictions(&self, py: Python<'_>, count: usize) -> PyResult<Vec<night::Eviction>> {
        let evictions = self.read(py, |snapshot| snapshot.forecast_evictions(count))?.into_iter();
        Ok(evictions
            .map(|next| (next.id.0, next.score, next.stand_in.map(|id| id.0), next.novelty))
            .collect())
    }
}

/// Those that were added, changed and removed.
pub type ChangedIds<'py> = [Ids<'py>; 3];

pub fn changed_ids(py: Python<'_>, changes: dormouse::Changes) -> ChangedIds<'_> {
    [changes.added, changes.changed, changes.removed].map(|ids| id_array(py, ids))
}
