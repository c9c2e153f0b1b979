//! Parquet's values and levels, as the values of rows.
//!
//! A column stores only the values that are present. Beside them it has two levels for each value or
//! gap. The definition level is at its most where the value is present, and the repetition level is
//! 0 where a row begins.

use anyhow::{Result, bail, ensure};
use dormouse::Time;
use half::f16;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::schema::types::ColumnDescriptor;

use crate::sources::table::columnar::column::Values;

const DAY: i64 = 86_400 * 1_000_000_000;

/// What a column's values mean.
#[derive(Clone, Copy, PartialEq)]
pub enum Cells {
    Floats,
    Integers,
    Unsigned,
    /// Integers, to be divided by 10 to this power.
    Decimals(i32),
    /// Counts since 1970, of units of so many nanoseconds.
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
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    /// Only the one that suits `cells` is used.
    floats: Vec<f64>,
    integers: Vec<i64>,
    texts: Vec<String>,
    bytes: Vec<Vec<u8>>,
}

impl<'a> Leaves<'a> {
    pub fn new(leaf: &'a ColumnDescriptor, cells: Cells) -> Self {
        let (definitions, repetitions, floats, integers, texts, bytes) = Default::default();
        Self { leaf, cells, definitions, repetitions, floats, integers, texts, bytes }
    }

    /// Reads up to so many rows, and returns how many there were.
    pub fn read(&mut self, reader: &mut ColumnReader, rows: usize) -> Result<usize> {
        let is_unsigned = self.cells == Cells::Unsigned;
        match reader {
            ColumnReader::BoolColumnReader(reader) => {
                self.take(reader, rows, |all, value| all.texts.push(value.to_string()))
            }
            ColumnReader::Int32ColumnReader(reader) => self.take(reader, rows, |all, value| {
                all.add_integer(if is_unsigned {
                    value.cast_unsigned().into()
                } else {
                    value.into()
                })
            }),
            ColumnReader::Int64ColumnReader(reader) => self.take(reader, rows, Self::add_integer),
            ColumnReader::Int96ColumnReader(reader) => {
                self.take(reader, rows, |all, value| all.add_integer(value.to_nanos()))
            }
            ColumnReader::FloatColumnReader(reader) => {
                self.take(reader, rows, |all, value| all.floats.push(value.into()))
            }
            ColumnReader::DoubleColumnReader(reader) => {
                self.take(reader, rows, |all, value| all.floats.push(value))
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                self.take(reader, rows, |all, value| all.add_bytes(value.data()))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                self.take(reader, rows, |all, value| all.add_bytes(value.data()))
            }
        }
    }

    fn take<T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        rows: usize,
        add: impl Fn(&mut Self, T::T),
    ) -> Result<usize> {
        let (definitions, repetitions) = (Some(&mut self.definitions), Some(&mut self.repetitions));
        let mut values = Vec::new();
        let (rows, ..) = reader.read_records(rows, definitions, repetitions, &mut values)?;
        for value in values {
            add(self, value);
        }
        Ok(rows)
    }

    fn add_integer(&mut self, integer: i64) {
        match self.cells {
            Cells::Decimals(scale) => self.floats.push(integer as f64 / 10f64.powi(scale)),
            Cells::Times(unit) => {
                let time = integer.checked_mul(unit).map(|time| Time(time).to_string());
                self.texts.push(time.unwrap_or_default());
            }
            _ => self.integers.push(integer),
        }
    }

    fn add_bytes(&mut self, bytes: &[u8]) {
        match (self.cells, bytes) {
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

    pub fn into_rows(mut self, rows: usize) -> Result<Values> {
        let [floats, integers] = [&self.floats.len(), &self.integers.len()];
        let present = floats + integers + self.texts.len() + self.bytes.len();
        if self.leaf.max_def_level() == 0 {
            self.definitions.resize(present, 0);
        }
        let Self { leaf, cells, definitions, repetitions, floats, integers, texts, bytes } = self;
        let levels = Levels { leaf, definitions, repetitions, rows };
        let is_list = leaf.max_rep_level() > 0;
        Ok(match cells {
            Cells::Floats | Cells::Decimals(_) if is_list => {
                Values::Vectors(levels.lists(floats.iter().map(|value| *value as f32), f32::NAN)?)
            }
            Cells::Integers | Cells::Unsigned if is_list => {
                Values::Vectors(levels.lists(integers.iter().map(|value| *value as f32), f32::NAN)?)
            }
            Cells::Texts | Cells::Times(_) if is_list => {
                let lists = levels.lists(texts, String::new())?.into_iter();
                let spelt = |list: Vec<_>| serde_json::Value::from(list).to_string();
                Values::Texts(
                    lists
                        .map(|list| if list.is_empty() { String::new() } else { spelt(list) })
                        .collect(),
                )
            }
            Cells::Floats | Cells::Decimals(_) => Values::Floats(levels.scalars(floats, f64::NAN)?),
            Cells::Integers => {
                Values::Integers(levels.scalars(integers.into_iter().map(Some), None)?)
            }
            Cells::Unsigned => {
                let texts = integers.iter().map(|value| value.cast_unsigned().to_string());
                Values::Texts(levels.scalars(texts, String::new())?)
            }
            Cells::Texts | Cells::Times(_) => Values::Texts(levels.scalars(texts, String::new())?),
            Cells::Bytes => Values::Bytes(levels.scalars(bytes.into_iter().map(Some), None)?),
        })
    }
}

/// Puts the values that are present into their rows, with `gap` for those that are not.
struct Levels<'a> {
    leaf: &'a ColumnDescriptor,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    rows: usize,
}

impl Levels<'_> {
    fn scalars<T: Clone>(&self, values: impl IntoIterator<Item = T>, gap: T) -> Result<Vec<T>> {
        ensure!(self.definitions.len() == self.rows, "a column has too few rows");
        let (mut values, full) = (values.into_iter(), self.leaf.max_def_level());
        let cell = |level: &i16| if *level == full { values.next() } else { None };
        Ok(self
            .definitions
            .iter()
            .map(cell)
            .map(|cell| cell.unwrap_or_else(|| gap.clone()))
            .collect())
    }

    /// A list that is null counts as empty.
    fn lists<T: Clone>(&self, values: impl IntoIterator<Item = T>, gap: T) -> Result<Vec<Vec<T>>> {
        let (mut values, full) = (values.into_iter(), self.leaf.max_def_level());
        let in_list = self.leaf.repeated_ancestor_def_level();
        let (mut lists, mut definitions) = (Vec::with_capacity(self.rows), &self.definitions[..]);
        for row in self.repetitions.chunk_by(|_, next| *next > 0) {
            let Some(levels) = definitions.split_off(..row.len()) else {
                bail!("its levels differ")
            };
            let mut list = Vec::with_capacity(row.len());
            for level in levels.iter().filter(|level| **level >= in_list) {
                let value = if *level == full { values.next() } else { None };
                list.push(value.unwrap_or_else(|| gap.clone()));
            }
            lists.push(list);
        }
        ensure!(lists.len() == self.rows, "a column has too few rows");
        Ok(lists)
    }
}
