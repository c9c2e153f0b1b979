//! One array of a `.npz` file, as a column.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use zip::ZipArchive;

use super::member::Member;
use super::scalars;
use crate::Result;
use crate::error::{Context, require};
use crate::npy::{Dtype, Header, Matrix};
use crate::sources::columnar::column::{ColumnReader, TypedColumn, Values, check_expansion};

/// Each array is read through a file handle of its own.
const ARRAYS_MAX: usize = 512;
/// An array in Fortran order has to be in RAM as a whole.
const FORTRAN_BYTES_MAX: u64 = 1 << 30;
const TEXT_BYTES_MAX: usize = 4 << 20;

pub struct Array {
    pub name: String,
    pub member: Member,
    pub header: Header,
    /// The size of its first dimension, if it has one.
    pub length: Option<u64>,
}

/// Reads the header of each array in an archive.
pub fn arrays(path: &Path) -> Result<Vec<Array>> {
    let file = File::open(path)?;
    let file_bytes = file.metadata()?.len();
    let archive = ZipArchive::new(BufReader::new(file));
    let mut archive = archive.context("it is not a .npz file, or is cut short")?;
    require!(archive.len() <= ARRAYS_MAX, "it has more arrays than the limit of {ARRAYS_MAX}");
    let (mut arrays, mut unpacked_bytes) = (Vec::new(), 0u64);
    for at in 0..archive.len() {
        let entry = archive.by_index_raw(at)?;
        let Some(name) = entry.name().strip_suffix(".npy") else { continue };
        let array = || -> Result<Array> {
            let member = Member::of(path, &entry)?;
            let header = Header::read(&mut member.open()?)?;
            let length = header.shape.first().copied();
            Ok(Array { name: name.into(), member, header, length })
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
        rows: u64,
        row_bytes: usize,
        is_vector: bool,
        reader: impl Fn(Box<dyn Read>) -> Result<ColumnReader> + 'static,
    ) -> Result<TypedColumn> {
        let Self { name, member, header, .. } = self;
        let needed = u128::from(rows) * row_bytes as u128 + u128::from(header.data_offset);
        require!(needed == u128::from(member.bytes), "its size does not match its shape");
        let open = move || {
            let mut bytes = member.open()?;
            Header::read(&mut bytes)?;
            reader(Box::new(bytes))
        };
        Ok(TypedColumn { name, is_vector, width: row_bytes.div_ceil(4), open: Box::new(open) })
    }
}

fn read_bytes(from: &mut dyn Read, count: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    from.read_exact(&mut bytes).context("the archive is damaged")?;
    Ok(bytes)
}

/// A column of an array that has one value in each row.
pub fn scalar_column(array: Array) -> Result<TypedColumn> {
    let descr = &array.header.descr;
    let dtype =
        Dtype::parse(descr).with_context(|| format!("its dtype {descr} is not supported"))?;
    require!(
        (1..=TEXT_BYTES_MAX).contains(&dtype.bytes),
        "its texts take {} bytes each",
        dtype.bytes
    );
    let rows = array.length.context("it holds one value, not rows")?;
    array.into_column(rows, dtype.bytes, false, move |mut from| {
        Ok(Box::new(move |count| {
            Ok(scalars::values(&read_bytes(&mut from, count * dtype.bytes)?, dtype))
        }))
    })
}

/// A column of an array that has a vector in each row.
pub fn vector_column(array: Array, matrix: Matrix) -> Result<TypedColumn> {
    let Matrix { rows, width, value_bytes, decode, is_fortran_order, .. } = matrix;
    let row_bytes = width * value_bytes;
    require!(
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
    array.into_column(rows, row_bytes, true, move |mut from| {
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
