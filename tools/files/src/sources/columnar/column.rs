//! A typed column of a file, which is read a batch of rows at a time.

use std::borrow::Cow;

use crate::Result;
use crate::error::require;

/// About how many values a batch has, in all its columns.
const BATCH_VALUES: usize = 64 << 10;
/// A file may unpack to this many times its size, or to `UNPACKED_BYTES_FREE` if that is more.
const EXPANSION_MAX: u64 = 200;
const UNPACKED_BYTES_FREE: u64 = 256 << 20;

/// Given a number of rows, returns the values of exactly that many further rows.
pub type ColumnReader = Box<dyn FnMut(usize) -> Result<Values>>;

pub struct TypedColumn {
    pub name: String,
    /// Whether each row has a list of numbers.
    pub is_vector: bool,
    /// About how many values a row has.
    pub width: usize,
    /// Starts to read it from its first row.
    pub open: Box<dyn Fn() -> Result<ColumnReader>>,
}

/// One column of a batch.
pub enum Values {
    /// NaN is a gap.
    Floats(Vec<f64>),
    Integers(Vec<Option<i64>>),
    /// Also times, booleans and lists of texts, as a table would spell them. Empty is a gap.
    Texts(Vec<String>),
    /// Empty is a gap.
    Vectors(Vec<Vec<f32>>),
    #[cfg(feature = "parquet")]
    Bytes(Vec<Option<Vec<u8>>>),
}

impl Values {
    /// The cell that a table would have.
    pub fn text(&self, row: usize) -> Cow<'_, str> {
        match self {
            Self::Floats(floats) if floats[row].is_finite() => format!("{:?}", floats[row]).into(),
            Self::Integers(integers) => {
                integers[row].map_or("".into(), |integer| integer.to_string().into())
            }
            Self::Texts(texts) => texts[row].as_str().into(),
            _ => "".into(),
        }
    }

    /// `None` for a gap.
    pub fn number(&self, row: usize) -> Option<f64> {
        let number = match self {
            Self::Floats(floats) => floats[row],
            Self::Integers(integers) => integers[row]? as f64,
            _ => self.text(row).trim().parse().ok()?,
        };
        number.is_finite().then_some(number)
    }

    /// `None` for a gap.
    pub fn vector(&self, row: usize) -> Option<&[f32]> {
        let Self::Vectors(vectors) = self else { return None };
        Some(&vectors[row][..]).filter(|vector| !vector.is_empty())
    }
}

/// The same rows of several columns.
pub struct Batch {
    pub rows: usize,
    pub columns: Vec<Values>,
}

/// Reads some columns side by side.
pub struct Batches {
    readers: Vec<ColumnReader>,
    rows_left: u64,
    batch_rows: u64,
    /// About how much RAM a row takes.
    pub row_bytes: usize,
}

impl Batches {
    pub fn new<'a>(columns: impl IntoIterator<Item = &'a TypedColumn>, rows: u64) -> Result<Self> {
        let (mut readers, mut width) = (Vec::new(), 1);
        for column in columns {
            readers.push((column.open)()?);
            width += column.width;
        }
        let batch_rows = BATCH_VALUES.div_ceil(width) as u64;
        Ok(Self { readers, rows_left: rows, batch_rows, row_bytes: width * size_of::<f64>() })
    }

    pub fn read(&mut self) -> Result<Option<Batch>> {
        let rows = self.rows_left.min(self.batch_rows) as usize;
        if rows == 0 {
            return Ok(None);
        }
        self.rows_left -= rows as u64;
        let columns = self.readers.iter_mut().map(|read| read(rows)).collect::<Result<_>>()?;
        Ok(Some(Batch { rows, columns }))
    }
}

impl TypedColumn {
    /// The first thing that `find` finds in one of the column's rows.
    pub fn first<T>(
        &self,
        rows: u64,
        find: impl Fn(&Values, usize) -> Option<T>,
    ) -> Result<Option<T>> {
        let mut batches = Batches::new([self], rows)?;
        while let Some(Batch { rows, columns }) = batches.read()? {
            if let Some(found) = (0..rows).find_map(|row| find(&columns[0], row)) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

/// Refuses a small file that claims a huge content, before any of it is unpacked.
pub fn check_expansion(unpacked_bytes: u64, file_bytes: u64) -> Result<()> {
    require!(
        unpacked_bytes <= UNPACKED_BYTES_FREE.max(file_bytes.saturating_mul(EXPANSION_MAX)),
        "it unpacks to {unpacked_bytes} bytes, which is over the limit of {EXPANSION_MAX} times \
         its size; if that is right, save it without compression"
    );
    Ok(())
}
