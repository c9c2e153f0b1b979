//! NumPy's `.npz` files: a zip archive with a `.npy` file for each named array.
//!
//! The largest array decides how many rows there are. Each array of that length is a column, and
//! the others are left out. An array that is alone is read as its `.npy` file would be.

mod member;
mod scalars;

use std::fs::File;
use std::io::{BufReader, Read};

use anyhow::{Context as _, Result, ensure};
use member::Member;
use zip::ZipArchive;

use super::column::{Column, ColumnReader, Values, check_expansion};
use super::{chosen_role, table};
use crate::sheet::Role;
use crate::sources::npy::{Description, Header};
use crate::sources::{Context, Input, Source};

/// Each is read through a file handle of its own.
const ARRAYS_MAX: usize = 512;
/// An array in Fortran order has to be in RAM as a whole.
const FORTRAN_BYTES_MAX: u64 = 1 << 30;

struct Array {
    name: String,
    member: Member,
    description: Description,
    /// Along its first dimension, if it has one.
    length: Option<u64>,
}

pub fn open(input: &Input, context: &mut Context<'_>) -> Result<Box<dyn Source>> {
    let (mut arrays, mut unused) = (arrays(input)?, Vec::new());
    let role = |array: &Array| chosen_role(&array.name, context);
    let ignored = arrays.extract_if(.., |array| role(array) == Some(Role::Ignore));
    unused.extend(ignored.map(|array| array.name));
    // Of equals the first wins. Labels and times never outrank the vectors that they belong to.
    let rank = |array: &&Array| {
        (role(array) == Some(Role::Vector), array.description.shape.len() > 1, array.member.bytes)
    };
    let main = arrays.iter().rev().max_by_key(rank).context("it holds no arrays")?;
    let (main_name, length) = (main.name.clone(), main.length);

    let mut left_out = Vec::new();
    for array in arrays.extract_if(.., |array| array.length != length) {
        left_out.push(format!("{:?}, which has not as many rows as {main_name:?}", array.name));
        unused.push(array.name);
    }
    let (is_alone, mut rows, mut columns) = (arrays.len() == 1, length.unwrap_or(0), Vec::new());
    for array in arrays {
        let name = array.name.clone();
        let column = if is_alone || array.description.shape.iter().skip(1).any(|size| *size != 1) {
            Header::of(&array.description).and_then(|header| {
                rows = header.rows;
                matrix(array, header)
            })
        } else {
            scalars::column(array)
        };
        match column {
            Ok(column) => columns.push(column),
            Err(error) if name == main_name => return Err(error.context(format!("array {name:?}"))),
            Err(error) => {
                left_out.push(format!("{name:?}, as {error:#}"));
                unused.push(name);
            }
        }
    }
    for array in left_out {
        context.warn_once(&format!("left out the array {array}"));
    }
    table(input, columns, &unused, rows, context)
}

fn arrays(input: &Input) -> Result<Vec<Array>> {
    let file = File::open(&input.path)?;
    let file_bytes = file.metadata()?.len();
    let archive = ZipArchive::new(BufReader::new(file));
    let mut archive = archive.context("it is not a .npz file, or is cut short")?;
    ensure!(archive.len() <= ARRAYS_MAX, "it has over the limit of {ARRAYS_MAX} arrays");
    let (mut arrays, mut unpacked_bytes) = (Vec::new(), 0u64);
    for at in 0..archive.len() {
        let entry = archive.by_index_raw(at)?;
        let Some(name) = entry.name().strip_suffix(".npy") else { continue };
        let array = || {
            let member = Member::of(&input.path, &entry)?;
            let description = Description::read(&mut member.open()?)?;
            let length = description.shape.first().copied();
            anyhow::Ok(Array { name: name.into(), member, description, length })
        };
        arrays.push(array().with_context(|| format!("array {name:?}"))?);
        unpacked_bytes = unpacked_bytes.saturating_add(entry.size());
    }
    check_expansion(unpacked_bytes, file_bytes)?;
    Ok(arrays)
}

impl Array {
    /// A column whose rows take `row_bytes` each. `reader` is given the array's first value.
    fn into_column(
        self,
        (rows, row_bytes): (u64, usize),
        is_vector: bool,
        reader: impl Fn(Box<dyn Read>) -> Result<ColumnReader> + 'static,
    ) -> Result<Column> {
        let Self { name, member, description, .. } = self;
        let needed = u128::from(rows) * row_bytes as u128 + u128::from(description.data_offset);
        ensure!(needed == u128::from(member.bytes), "its size does not match its shape");
        let open = move || {
            let mut bytes = member.open()?;
            Description::read(&mut bytes)?;
            reader(Box::new(bytes))
        };
        Ok(Column { name, is_vector, width: row_bytes.div_ceil(4), open: Box::new(open) })
    }
}

fn read_bytes(from: &mut dyn Read, count: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    from.read_exact(&mut bytes).context("the archive is damaged")?;
    Ok(bytes)
}

fn matrix(array: Array, header: Header) -> Result<Column> {
    let Header { rows, width, value_bytes, decode, is_fortran_order, .. } = header;
    let row_bytes = width * value_bytes;
    ensure!(
        !is_fortran_order || array.member.bytes <= FORTRAN_BYTES_MAX,
        "it is in Fortran order and over the limit of {FORTRAN_BYTES_MAX} bytes for that; save \
         `numpy.ascontiguousarray(array)`"
    );
    let vectors = move |bytes: Vec<u8>| {
        let vectors = bytes.chunks(row_bytes).map(|row| {
            let mut vector = Vec::with_capacity(width);
            decode(row, &mut vector);
            vector
        });
        Values::Vectors(vectors.collect())
    };
    array.into_column((rows, row_bytes), true, move |mut from| {
        if !is_fortran_order {
            return Ok(Box::new(move |count| {
                read_bytes(&mut from, count * row_bytes).map(vectors)
            }));
        }
        let (all, mut next_row) = (read_bytes(&mut from, rows as usize * row_bytes)?, 0);
        Ok(Box::new(move |count| {
            let mut bytes = Vec::with_capacity(count * row_bytes);
            for row in next_row..next_row + count {
                for column in all.chunks(rows as usize * value_bytes) {
                    bytes.extend_from_slice(&column[row * value_bytes..][..value_bytes]);
                }
            }
            next_row += count;
            Ok(vectors(bytes))
        }))
    })
}
