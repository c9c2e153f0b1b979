//! A night's sample of memories, as columns.

use std::collections::BTreeMap;

use dormouse::{Memory, MemoryId};
use numpy::{IntoPyArray, PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::memory::id_array;
use crate::{Record, record, value};

/// The attributes of a `dormouse.Sample`. The package turns each field's list into an array.
pub fn record<'py>(py: Python<'py>, drawn: &[(MemoryId, Memory)]) -> PyResult<Record<'py>> {
    let memories = || drawn.iter().map(|(_, memory)| memory);
    let matrix = |width, values: Vec<f64>| values.into_pyarray(py).reshape([drawn.len(), width]);
    let places = memories().flat_map(|memory| {
        memory.place.map_or([f64::NAN; 3], |place| [place.x, place.y, place.z.unwrap_or(f64::NAN)])
    });
    let orientations = memories()
        .flat_map(|memory| memory.orientation.map_or([f64::NAN; 4], |turn| turn.quaternion()));
    let payloads = memories().map(|memory| {
        memory.payload.as_ref().map(|payload| (&payload.media_type, &payload.bytes[..]))
    });
    record!(py, {
        "ids": id_array(py, drawn.iter().map(|(id, _)| *id)),
        "vectors": vectors(py, drawn)?,
        "fields": fields(py, drawn)?,
        "scores": PyArray1::from_iter(py, memories().filter_map(|memory| memory.score)),
        "times_ns": PyArray1::from_iter(py, memories().filter_map(|memory| Some(memory.time?.0))),
        "places": matrix(3, places.collect())?,
        "orientations": matrix(4, orientations.collect())?,
        "tags": memories().map(|memory| memory.tags.as_deref()).collect::<Vec<_>>(),
        "notes": memories().map(|memory| memory.note.as_deref()).collect::<Vec<_>>(),
        "payloads": payloads.collect::<Vec<_>>(),
    })
}

/// A matrix for each modality, with a row of NaN for a memory that lacks it.
fn vectors<'py>(py: Python<'py>, drawn: &[(MemoryId, Memory)]) -> PyResult<Record<'py>> {
    let mut matrices = BTreeMap::new();
    for (row, (_, memory)) in drawn.iter().enumerate() {
        for vector in &memory.vectors {
            let width = vector.values.len();
            let blank = || vec![f32::NAN; drawn.len() * width];
            let matrix = matrices.entry(&vector.modality).or_insert_with(blank);
            matrix[row * width..][..width].copy_from_slice(&vector.values);
        }
    }
    let record = PyDict::new(py);
    for (name, values) in matrices {
        let shape = [drawn.len(), values.len() / drawn.len()];
        record.set_item(name, values.into_pyarray(py).reshape(shape)?)?;
    }
    Ok(record)
}

/// A list for each field, with `None` for a memory that lacks it.
fn fields<'a, 'py>(
    py: Python<'py>,
    drawn: &'a [(MemoryId, Memory)],
) -> PyResult<BTreeMap<&'a str, Vec<Option<Bound<'py, PyAny>>>>> {
    let mut columns = BTreeMap::new();
    for (row, (_, memory)) in drawn.iter().enumerate() {
        for (name, found) in memory.fields.iter() {
            let column = columns.entry(name).or_insert_with(|| vec![None; drawn.len()]);
            column[row] = Some(value::to_python(py, found.clone())?);
        }
    }
    Ok(columns)
}
