//! Many memories from columns, as `remember_many` and `update` take them.

use std::slice;

use dormouse::{Attribute, Error, Fields, Memory, Orientation, Place, Result, Time, Value};
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::Record;
use crate::errors::{OrRaise, naming};
use crate::memory::set_part;
use crate::value::float;

/// A list or an array for each part, from `_columns.py`. Each has one entry for each row, or one
/// for all rows.
#[derive(FromPyObject)]
pub struct Columns<'py> {
    parts: Record<'py>,
    fields: Record<'py>,
    vectors: Vec<(String, Bound<'py, PyArray2<f32>>)>,
}

impl Columns<'_> {
    pub fn is_empty(&self) -> bool {
        self.parts.is_empty() && self.fields.is_empty() && self.vectors.is_empty()
    }

    pub fn field_names(&self) -> PyResult<Vec<String>> {
        self.fields.keys().extract()
    }

    /// Whether every column has one entry, so that all rows are alike.
    pub fn is_uniform(&self) -> bool {
        let mut columns = self.parts.iter().chain(&self.fields);
        columns.all(|(_, column)| column.len().is_ok_and(|entries| entries == 1))
            && self.vectors.iter().all(|(_, matrix)| matrix.shape()[0] == 1)
    }

    pub fn memories(&self, count: usize) -> PyResult<Vec<Memory>> {
        let py = self.parts.py();
        let mut columns = Vec::new();
        for (name, column) in &self.parts {
            columns.push((Attribute::new(name.extract()?), column));
        }
        for (name, column) in &self.fields {
            let name = name.extract()?;
            Fields::check_name(name).or_raise(py)?;
            columns.push((Attribute::Field(name.into()), column));
        }

        let (mut common, mut varying) = (Memory::new(), Vec::new());
        for (attribute, column) in columns {
            if column.len()? == 1 {
                fill(slice::from_mut(&mut common), &attribute, &column)?;
            } else {
                varying.push((attribute, column));
            }
        }
        let mut memories = vec![common; count];
        for (attribute, column) in varying {
            fill(&mut memories, &attribute, &column)?;
        }

        for (modality, matrix) in &self.vectors {
            let matrix = matrix.try_readonly()?;
            let (rows, width, values) = (matrix.shape()[0], matrix.shape()[1], matrix.as_slice()?);
            for (row, memory) in memories.iter_mut().enumerate() {
                let vector = &values[row % rows * width..][..width];
                *memory = std::mem::take(memory).vector(modality, vector);
            }
        }
        Ok(memories)
    }
}

/// Sets one attribute of each memory. An array is read in place, with no Python object for a row.
fn fill(memories: &mut [Memory], attribute: &Attribute, column: &Bound<'_, PyAny>) -> PyResult<()> {
    let py = column.py();
    let set = |memory: &mut Memory, value: Value| match (attribute, value) {
        (Attribute::Time, Value::Integer(nanoseconds)) => {
            memory.time = Some(Time(nanoseconds));
            Ok(())
        }
        (_, value) => memory.set(attribute.clone(), value),
    };
    let outcome = if let Ok(array) = column.cast::<PyArray2<f64>>() {
        let array = array.try_readonly()?;
        let rows = array.as_slice()?.chunks(array.shape()[1]);
        each_row(memories, rows, |memory, numbers| set_pose(memory, attribute, numbers))
    } else if let Ok(array) = column.cast::<PyArray1<f64>>() {
        each_row(memories, array.to_vec()?, |memory, number| {
            float(number).map_or(Ok(()), |value| set(memory, value))
        })
    } else if let Ok(array) = column.cast::<PyArray1<i64>>() {
        each_row(memories, array.to_vec()?, |memory, number| set(memory, number.into()))
    } else if let Ok(array) = column.cast::<PyArray1<bool>>() {
        each_row(memories, array.to_vec()?, |memory, boolean| set(memory, boolean.into()))
    } else {
        for (memory, value) in memories.iter_mut().zip(column.try_iter()?) {
            set_part(memory, attribute, &value?)
                .map_err(|error| naming(py, attribute.name(), error))?;
        }
        Ok(())
    };
    outcome.or_raise(py)
}

fn each_row<T>(
    memories: &mut [Memory],
    entries: impl IntoIterator<Item = T>,
    set: impl Fn(&mut Memory, T) -> Result<()>,
) -> Result<()> {
    for (row, (memory, entry)) in memories.iter_mut().zip(entries).enumerate() {
        set(memory, entry).map_err(|error| Error::Invalid(format!("row {row}: {error}")))?;
    }
    Ok(())
}

/// A row of NaN is a missing place or orientation, and NaN for z alone is a missing height.
fn set_pose(memory: &mut Memory, attribute: &Attribute, numbers: &[f64]) -> Result<()> {
    match (attribute, numbers) {
        _ if numbers.iter().all(|number| number.is_nan()) => {}
        (Attribute::Place, [x, y, z]) if z.is_nan() => {
            memory.place = Some(Place::from_slice(&[*x, *y])?);
        }
        (Attribute::Place, _) => memory.place = Some(Place::from_slice(numbers)?),
        _ => memory.orientation = Some(Orientation::from_slice(numbers)?),
    }
    Ok(())
}
