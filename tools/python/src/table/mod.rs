//! Memories as columns, handed over through Arrow's PyCapsule interface.
//!
//! The columns are built in one pass without the GIL. Their buffers are then shared with PyArrow,
//! Polars or DuckDB, and no Python object is made for any row.

mod built_in;
mod field;

use std::collections::BTreeMap;

use arrow_array::ffi::FFI_ArrowSchema;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchIterator};
use dormouse::{Attribute, Dreams, Error, Filter, Listing, OnDisk, Result, Snapshot, if_sound};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use self::built_in::{BuiltIn, Row};
use self::field::FieldColumn;
use crate::errors::OrRaise;

/// Memories as columns, from `Store.table`. Pass it to `pyarrow.table`, `polars.DataFrame` or
/// `pandas.DataFrame.from_arrow`, any number of times.
#[pyclass(module = "dormouse", frozen)]
pub struct Table(RecordBatch);

#[pymethods]
impl Table {
    /// The interface lets a producer ignore the requested schema.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let batches = RecordBatchIterator::new([Ok(self.0.clone())], self.0.schema());
        let stream = FFI_ArrowArrayStream::new(Box::new(batches));
        PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let schema = FFI_ArrowSchema::try_from(&*self.0.schema()).map_err(invalid).or_raise(py)?;
        PyCapsule::new_with_value(py, schema, c"arrow_schema")
    }

    /// The names of the columns, in order.
    #[getter]
    fn column_names(&self) -> Vec<&str> {
        self.0.schema_ref().fields().iter().map(|field| field.name().as_str()).collect()
    }

    fn __len__(&self) -> usize {
        self.0.num_rows()
    }

    fn __repr__(&self) -> String {
        format!("<dormouse.Table of {} rows: {}>", self.__len__(), self.column_names().join(", "))
    }
}

impl Table {
    /// Reads the named columns, or else all. A memory that is found damaged is left out.
    pub fn read(snapshot: &Snapshot, listing: &Listing, names: Option<&[String]>) -> Result<Self> {
        let ids = snapshot.ids(listing)?;
        let mut built_in = built_in::columns(snapshot);
        let reserved: Vec<&str> = built_in.iter().map(|column| column.name).collect();
        let mut fields = BTreeMap::<&str, FieldColumn>::new();
        if let Some(names) = names {
            check_distinct(names)?;
            built_in.retain(|column| names.iter().any(|name| name == column.name));
            for name in names.iter().filter(|name| !reserved.contains(&name.as_str())) {
                fields.insert(field_name(snapshot, name, &reserved)?, FieldColumn::default());
            }
        } else if listing.filter.dreams == Dreams::Without {
            built_in.retain(|column| !column.name.starts_with("dream_"));
        }

        let needs_disk = built_in.iter().any(|column| column.is_on_disk);
        let mut details = needs_disk.then(|| snapshot.on_disk(&ids));
        let mut rows = 0;
        for id in &ids {
            let read = details.as_mut().and_then(Iterator::next);
            let Some(on_disk) = if_sound(read.unwrap_or(Ok(OnDisk::default())))? else { continue };
            let row = Row { summary: snapshot.summary(*id)?, on_disk };
            for column in &mut built_in {
                column.push(&row);
            }
            if names.is_some() {
                for (name, column) in &mut fields {
                    if let Some(value) = row.summary.fields.get(name) {
                        column.set(rows, value);
                    }
                }
            } else {
                for (name, value) in row.summary.fields.iter() {
                    fields.entry(name).or_default().set(rows, value);
                }
            }
            rows += 1;
        }

        let mut columns: Vec<_> = built_in.into_iter().map(BuiltIn::finish).collect();
        for (name, column) in fields {
            let prefix = if reserved.contains(&name) { Attribute::FIELD_PREFIX } else { "" };
            columns.push((format!("{prefix}{name}"), column.finish(rows)));
        }
        if let Some(names) = names {
            columns = names.iter().map(|name| choose(&columns, name)).collect();
        }
        // Every column may hold nulls, so that tables of different rows can be joined end to end.
        let nullable = columns.into_iter().map(|(name, array)| (name, array, true));
        RecordBatch::try_from_iter_with_nullable(nullable).map(Self).map_err(invalid)
    }
}

fn invalid(error: impl ToString) -> Error {
    Error::Invalid(error.to_string())
}

fn check_distinct(names: &[String]) -> Result<()> {
    if names.is_empty() {
        return Err(invalid("columns is empty; name at least one, or leave it out for all"));
    }
    let repeated = names.iter().enumerate().find(|(at, name)| names[..*at].contains(name));
    repeated.map_or(Ok(()), |(_, name)| Err(invalid(format!("columns names {name:?} twice"))))
}

/// The field that a column's name stands for. As in a condition, one that is written as
/// `fields.NAME` need not be in the store yet.
fn field_name<'a>(snapshot: &Snapshot, column: &'a str, reserved: &[&str]) -> Result<&'a str> {
    if let Some(name) = column.strip_prefix(Attribute::FIELD_PREFIX) {
        return Ok(name);
    }
    if !matches!(Attribute::new(column), Attribute::Field(_)) {
        let known = reserved.join(", ");
        return Err(invalid(format!("a table has no column {column:?}, only fields and {known}")));
    }
    // Counting no memories only checks the name, and suggests the nearest known ones.
    snapshot.count_by(&Filter::new().condition("false".parse()?), column)?;
    Ok(column)
}

/// The column that was asked for, under the name that it was asked by.
fn choose(columns: &[(String, ArrayRef)], name: &str) -> (String, ArrayRef) {
    let find = |name: &str| columns.iter().find(|(known, _)| known == name);
    let found = find(name).or_else(|| find(name.strip_prefix(Attribute::FIELD_PREFIX)?));
    (name.into(), found.expect("every name was given a column").1.clone())
}
