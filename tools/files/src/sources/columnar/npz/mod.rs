//! NumPy's `.npz` files: a zip archive with a `.npy` file for each named array.
//!
//! The largest array decides how many rows there are. Each array of that length is a column, and
//! the others are left out. An array that is alone is read as its `.npy` file would be.

mod array;
mod member;
mod scalars;

use array::{Array, arrays, scalar_column, vector_column};

use super::table::{self, chosen_role};
use crate::Result;
use crate::error::Context;
use crate::npy::Matrix;
use crate::sources::context::ReadContext;
use crate::sources::input::Input;
use crate::sources::source::Source;
use crate::table::Role;

pub fn open(input: &Input, context: &mut ReadContext<'_>) -> Result<Box<dyn Source>> {
    let (mut arrays, mut unused) = (arrays(&input.path)?, Vec::new());
    let role = |array: &Array| chosen_role(&array.name, context);
    let ignored = arrays.extract_if(.., |array| role(array) == Some(Role::Ignore));
    unused.extend(ignored.map(|array| array.name));
    // Of equals the first wins. Labels and times never outrank the vectors that they belong to.
    let rank = |array: &&Array| {
        (role(array) == Some(Role::Vector), array.header.shape.len() > 1, array.member.bytes)
    };
    let main = arrays.iter().rev().max_by_key(rank).context("it holds no arrays")?;
    let (main_name, length) = (main.name.clone(), main.length);

    let mut left_out = Vec::new();
    for array in arrays.extract_if(.., |array| array.length != length) {
        left_out.push(format!(
            "{:?}, whose number of rows differs from that of {main_name:?}",
            array.name
        ));
        unused.push(array.name);
    }
    let (is_alone, mut rows, mut columns) = (arrays.len() == 1, length.unwrap_or(0), Vec::new());
    for array in arrays {
        let name = array.name.clone();
        let column = if is_alone || array.header.shape.iter().skip(1).any(|size| *size != 1) {
            Matrix::of(&array.header).and_then(|matrix| {
                rows = matrix.rows;
                vector_column(array, matrix)
            })
        } else {
            scalar_column(array)
        };
        match column {
            Ok(column) => columns.push(column),
            Err(error) if name == main_name => return Err(error.context(format!("array {name:?}"))),
            Err(error) => {
                left_out.push(format!("{name:?}, because {error}"));
                unused.push(name);
            }
        }
    }
    for array in left_out {
        context.warn_once(&format!("left out the array {array}"));
    }
    table::open(input, columns, &unused, rows, context)
}
