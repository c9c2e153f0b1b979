//! Memories and modalities, to and from Python.

use dormouse::{Memory, MemoryId, Modality, Payload, Place, Time};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::Record;
use crate::errors::OrRaise;

pub type Vector<'py> = Bound<'py, PyArray1<f32>>;
pub type Ids<'py> = Bound<'py, PyArray1<i64>>;

/// The name, width, metric and encoder.
pub type Definition = (String, usize, String, String);

pub fn modality(py: Python<'_>, (name, width, metric, encoder): Definition) -> PyResult<Modality> {
    Ok(Modality::new(name, width, metric.parse().or_raise(py)?).encoder(encoder))
}

#[pyfunction]
pub fn nanoseconds(py: Python<'_>, seconds: f64) -> PyResult<i64> {
    Ok(Time::from_seconds(seconds).or_raise(py)?.0)
}

pub fn place((x, y, z): (f64, f64, Option<f64>)) -> Place {
    Place { x, y, z }
}

pub fn id_array(py: Python<'_>, ids: impl IntoIterator<Item = MemoryId>) -> Ids<'_> {
    PyArray1::from_iter(py, ids.into_iter().map(|id| id.0 as i64))
}

pub fn numbered_sources(sources: &[(String, MemoryId)]) -> Vec<(&str, u64)> {
    sources.iter().map(|(modality, id)| (&modality[..], id.0)).collect()
}

/// `vectors` has each one's modality, values and encoder.
pub fn memory(
    vectors: Vec<(String, Vector<'_>, Option<String>)>,
    fields: &Record<'_>,
) -> PyResult<Memory> {
    let mut memory = Memory::new();
    for (modality, values, encoder) in vectors {
        memory = memory.vector(modality, values.to_vec()?);
        memory = encoder.into_iter().fold(memory, Memory::encoder);
    }
    for (name, value) in fields {
        set_field(&mut memory, name.extract()?, &value)?;
    }
    Ok(memory)
}

/// The fields of so many rows, from a list for each field.
pub fn details(count: usize, columns: &Record<'_>) -> PyResult<Vec<Memory>> {
    let mut memories = vec![Memory::new(); count];
    for (name, column) in columns {
        let name = name.extract()?;
        for (memory, value) in memories.iter_mut().zip(column.try_iter()?) {
            set_field(memory, name, &value?)?;
        }
    }
    Ok(memories)
}

fn set_field(memory: &mut Memory, name: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
    let mut set = || {
        match name {
            _ if value.is_none() => {}
            "key" => memory.key = value.extract()?,
            "time" => memory.time = Some(Time(value.extract()?)),
            "place" => memory.place = Some(place(value.extract()?)),
            "episode" => memory.episode = value.extract()?,
            "tags" => memory.tags = value.extract()?,
            "note" => memory.note = value.extract()?,
            "source" => memory.source = value.extract()?,
            "score" => memory.score = value.extract()?,
            "pinned" => memory.pinned = value.extract()?,
            "payload" => {
                let (media_type, bytes): (_, PyBackedBytes) = value.extract()?;
                memory.payload = Some(Payload { media_type, bytes: bytes.to_vec() });
            }
            _ => return Err(PyTypeError::new_err("a memory has no such field")),
        }
        Ok(())
    };
    set().map_err(|error| naming(value.py(), name, error))
}

/// Puts the argument's name before the message of a `TypeError`.
pub fn naming(py: Python<'_>, name: &str, error: PyErr) -> PyErr {
    match error.is_instance_of::<PyTypeError>(py) {
        true => PyTypeError::new_err(format!("{name}: {}", error.value(py))),
        false => error,
    }
}
