//! Parquet's values and levels, as the values of rows.
//!
//! A column stores only the values that are present. Beside them it has two levels for each value
//! or gap. The definition level is at its maximum where the value is present, and the repetition
//! level is 0 where a row begins. For a list that may be null, of values that may be null:
//!
//! ```text
//! rows         [1, null]   null   [2]
//! values        1                  2
//! definition    3  2       0       3
//! repetition    0  1       0       0
//! ```

use dormouse::Time;
use half::f16;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::schema::types::ColumnDescriptor;

use crate::Result;
use crate::error::{Context, require};
use crate::sources::columnar::column::Values;
use crate::time::SECOND;

const DAY: i64 = 86_400 * SECOND;

/// What a column's values mean.
#[derive(Clone, Copy, PartialEq)]
pub enum Cells {
    Floats,
    Integers,
    Unsigned,
    /// Integers, to be divided by 10 to this power.
    Decimals(i32),
    /// Counts since 1970, of units of this many nanoseconds.
    Times(i64),
    /// Also booleans.
    Texts,
    Bytes,
}

impl Cells {
    /// `None` for a type that is not read, such as a time of day or a UUID.
    pub fn of(leaf: &ColumnDescriptor) -> Option<Self> {
        use ConvertedType as Old;
        // The older annotation is filled in from the newer one, wherever it can say the same.
        Some(match (leaf.physical_type(), leaf.logical_type_ref(), leaf.converted_type()) {
            (Type::INT64, Some(LogicalType::Timestamp(stamp)), _) => {
                Self::Times(match stamp.unit {
                    TimeUnit::MILLIS => 1_000_000,
                    TimeUnit::MICROS => 1000,
                    TimeUnit::NANOS => 1,
                })
            }
            (_, Some(LogicalType::Time(_)), _) | (_, _, Old::TIME_MILLIS | Old::TIME_MICROS) => {
                return None;
            }
            (_, _, Old::TIMESTAMP_MILLIS) => Self::Times(1_000_000),
            (_, _, Old::TIMESTAMP_MICROS) => Self::Times(1000),
            (_, _, Old::DATE) => Self::Times(DAY),
            (Type::INT96, ..) => Self::Times(1),
            (_, _, Old::DECIMAL) => Self::Decimals(leaf.type_scale()),
            (_, _, Old::UINT_32 | Old::UINT_64) => Self::Unsigned,
            (Type::INT32 | Type::INT64, ..) => Self::Integers,
            (Type::FLOAT | Type::DOUBLE, ..) | (_, Some(LogicalType::Float16), _) => Self::Floats,
            (Type::BOOLEAN, ..) | (_, _, Old::UTF8 | Old::ENUM | Old::JSON) => Self::Texts,
            (Type::BYTE_ARRAY, ..) => Self::Bytes,
            (Type::FIXED_LEN_BYTE_ARRAY, ..) => return None,
        })
    }

    pub fn are_numbers(self) -> bool {
        matches!(self, Self::Floats | Self::Integers | Self::Unsigned | Self::Decimals(_))
    }
}

/// The values and levels of some rows of a column.
pub struct Leaves<'a> {
    leaf: &'a ColumnDescriptor,
    cells: Cells,
    levels: Levels,
    present: Present,
}

/// The values that are present. Only the list that suits the column's [`Cells`] is used.
#[derive(Default)]
struct Present {
    floats: Vec<f64>,
    integers: Vec<i64>,
    texts: Vec<String>,
    bytes: Vec<Vec<u8>>,
}

impl<'a> Leaves<'a> {
    pub fn new(leaf: &'a ColumnDescriptor, cells: Cells) -> Self {
        Self { leaf, cells, levels: Levels::default(), present: Present::default() }
    }

    /// Reads up to this many rows, and returns how many there were.
    pub fn read(&mut self, reader: &mut ColumnReader, rows: usize) -> Result<usize> {
        use ColumnReader::*;
        let Self { cells, levels, present, .. } = self;
        let cells = *cells;
        let widen = |value: i32| {
            if cells == Cells::Unsigned { value.cast_unsigned().into() } else { value.into() }
        };
        match reader {
            BoolColumnReader(reader) => {
                levels.read(reader, rows, |value| present.texts.push(value.to_string()))
            }
            Int32ColumnReader(reader) => {
                levels.read(reader, rows, |value| present.add_integer(cells, widen(value)))
            }
            Int64ColumnReader(reader) => {
                levels.read(reader, rows, |value| present.add_integer(cells, value))
            }
            Int96ColumnReader(reader) => {
                levels.read(reader, rows, |value| present.add_integer(cells, value.to_nanos()))
            }
            FloatColumnReader(reader) => {
                levels.read(reader, rows, |value| present.floats.push(value.into()))
            }
            DoubleColumnReader(reader) => {
                levels.read(reader, rows, |value| present.floats.push(value))
            }
            ByteArrayColumnReader(reader) => {
                levels.read(reader, rows, |value| present.add_bytes(cells, value.data()))
            }
            FixedLenByteArrayColumnReader(reader) => {
                levels.read(reader, rows, |value| present.add_bytes(cells, value.data()))
            }
        }
    }

    pub fn into_rows(self, rows: usize) -> Result<Values> {
        let Self { leaf, cells, mut levels, present } = self;
        let Present { floats, integers, texts, bytes } = present;
        if leaf.max_def_level() == 0 {
            // A column that cannot be null stores no levels.
            levels.definitions.resize(floats.len() + integers.len() + texts.len() + bytes.len(), 0);
        }
        let is_list = leaf.max_rep_level() > 0;
        let row_count = if is_list { levels.rows().count() } else { levels.definitions.len() };
        require!(row_count == rows, "a column has too few rows");
        Ok(match cells {
            Cells::Floats | Cells::Decimals(_) if is_list => Values::Vectors(levels.lists(
                leaf,
                floats.iter().map(|value| *value as f32),
                f32::NAN,
            )?),
            Cells::Integers | Cells::Unsigned if is_list => Values::Vectors(levels.lists(
                leaf,
                integers.iter().map(|value| *value as f32),
                f32::NAN,
            )?),
            Cells::Texts | Cells::Times(_) if is_list => Values::Texts(
                levels.lists(leaf, texts, String::new())?.into_iter().map(list_cell).collect(),
            ),
            Cells::Floats | Cells::Decimals(_) => {
                Values::Floats(levels.scalars(leaf, floats, f64::NAN))
            }
            Cells::Integers => {
                Values::Integers(levels.scalars(leaf, integers.into_iter().map(Some), None))
            }
            Cells::Unsigned => {
                let texts = integers.iter().map(|value| value.cast_unsigned().to_string());
                Values::Texts(levels.scalars(leaf, texts, String::new()))
            }
            Cells::Texts | Cells::Times(_) => {
                Values::Texts(levels.scalars(leaf, texts, String::new()))
            }
            Cells::Bytes => Values::Bytes(levels.scalars(leaf, bytes.into_iter().map(Some), None)),
        })
    }
}

/// A list of texts as a table would write it.
fn list_cell(texts: Vec<String>) -> String {
    if texts.is_empty() { String::new() } else { serde_json::Value::from(texts).to_string() }
}

impl Present {
    fn add_integer(&mut self, cells: Cells, integer: i64) {
        match cells {
            Cells::Decimals(scale) => self.floats.push(integer as f64 / 10f64.powi(scale)),
            Cells::Times(unit) => {
                let time = integer.checked_mul(unit).map(|time| Time(time).to_string());
                self.texts.push(time.unwrap_or_default());
            }
            _ => self.integers.push(integer),
        }
    }

    fn add_bytes(&mut self, cells: Cells, bytes: &[u8]) {
        match (cells, bytes) {
            (Cells::Floats, &[low, high]) => {
                self.floats.push(f16::from_le_bytes([low, high]).into())
            }
            // In two's complement, with the highest byte first.
            (Cells::Decimals(scale), [first, rest @ ..]) => {
                let append = |sum: f64, byte: &u8| 256.0 * sum + f64::from(*byte);
                let whole = rest.iter().fold(first.cast_signed().into(), append);
                self.floats.push(whole / 10f64.powi(scale));
            }
            (Cells::Texts, _) => self.texts.push(String::from_utf8_lossy(bytes).into()),
            _ => self.bytes.push(bytes.into()),
        }
    }
}

#[derive(Default)]
struct Levels {
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

impl Levels {
    /// Keeps the levels of up to this many rows, and gives each value that is present to `add`.
    fn read<T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        rows: usize,
        add: impl FnMut(T::T),
    ) -> Result<usize> {
        let (definitions, repetitions) = (Some(&mut self.definitions), Some(&mut self.repetitions));
        let mut values = Vec::new();
        let (rows, ..) = reader.read_records(rows, definitions, repetitions, &mut values)?;
        values.into_iter().for_each(add);
        Ok(rows)
    }

    /// The repetition levels of each row of a list.
    fn rows(&self) -> impl Iterator<Item = &[i16]> {
        self.repetitions.chunk_by(|_, next| *next > 0)
    }

    /// Puts the values that are present into their rows, with `gap` in the others.
    fn scalars<T: Clone>(
        &self,
        leaf: &ColumnDescriptor,
        values: impl IntoIterator<Item = T>,
        gap: T,
    ) -> Vec<T> {
        let mut values = values.into_iter();
        let cell = |level: &i16| {
            let value = if *level == leaf.max_def_level() { values.next() } else { None };
            value.unwrap_or_else(|| gap.clone())
        };
        self.definitions.iter().map(cell).collect()
    }

    /// As [`scalars`](Self::scalars), with a list in each row. A list that is null counts as empty.
    fn lists<T: Clone>(
        &self,
        leaf: &ColumnDescriptor,
        values: impl IntoIterator<Item = T>,
        gap: T,
    ) -> Result<Vec<Vec<T>>> {
        let (present, in_list) = (leaf.max_def_level(), leaf.repeated_ancestor_def_level());
        let mut values = values.into_iter();
        let mut definitions = &self.definitions[..];
        let mut lists = Vec::new();
        for row in self.rows() {
            let levels =
                definitions.split_off(..row.len()).context("a column has too few levels")?;
            let mut list = Vec::with_capacity(row.len());
            for level in levels.iter().filter(|level| **level >= in_list) {
                let value = if *level == present { values.next() } else { None };
                list.push(value.unwrap_or_else(|| gap.clone()));
            }
            lists.push(list);
        }
        Ok(lists)
    }
}
