//! `.npz` and Parquet files, which are tables of typed columns: one memory a row.
//!
//! Columns of single values get their roles as in a table of text. A column of lists of numbers, or
//! an array of two dimensions, is a vector already. Beside one, other numbers become fields.

mod column;
mod npz;
#[cfg(feature = "parquet")]
mod parquet;
mod rows;
mod table;

use super::context::ReadContext;
use super::input::Input;
use super::source::Source;
use crate::Result;
use crate::text::extension;

pub fn open(input: &Input, context: &mut ReadContext<'_>) -> Result<Box<dyn Source>> {
    match &*extension(&input.path) {
        #[cfg(feature = "parquet")]
        "parquet" => parquet::open(input, context),
        _ => npz::open(input, context),
    }
}
