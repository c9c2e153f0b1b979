//! Optional values and optional lists, to and from Parquet's levels.
//!
//! Parquet stores a column's values without gaps, and two small numbers that say where they belong.
//! The definition level says how much of a cell is there: for a plain value 0 or 1, and for a list
//! 0 (null), 1 (empty) or 2 (an element). The repetition level is 0 where a row begins.
//!
//! ```text
//! cells        [a, b]   null   []   [c]
//! values        a  b                 c
//! definition    2  2     0     1     2
//! repetition    0  1     0     0     0
//! ```

use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::Type;
use parquet::column::reader::ColumnReaderImpl;
use parquet::column::writer::{ColumnWriter, get_column_writer, get_typed_column_writer_mut};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::properties::WriterPropertiesPtr;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::SchemaDescriptor;

use super::vectors::VectorWriter;

/// Encodes a row group. Each run of rows gives cells to every column, in the order of the schema.
pub(super) struct Encoder<'a> {
    schema: &'a SchemaDescriptor,
    writers: Vec<Writer<'a>>,
    next: usize,
}

#[allow(clippy::large_enum_variant, reason = "nearly all columns are of the large kind")]
enum Writer<'a> {
    Cells(ColumnWriter<'a>),
    Vectors(VectorWriter<'a>),
}

struct Levels<T> {
    values: Vec<T>,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

impl<T> Levels<T> {
    fn with_capacity(cells: usize) -> Self {
        let (values, definitions) = (Vec::with_capacity(cells), Vec::with_capacity(cells));
        Self { values, definitions, repetitions: Vec::new() }
    }
}

impl<'a> Encoder<'a> {
    /// Each column goes into a chunk of its own.
    pub fn new(
        schema: &'a SchemaDescriptor,
        properties: &WriterPropertiesPtr,
        chunks: &'a mut [TrackedWrite<Vec<u8>>],
    ) -> Self {
        let writers = schema.columns().iter().cloned().zip(chunks).map(|(column, chunk)| {
            let pages = SerializedPageWriter::new(chunk);
            match (column.physical_type(), column.max_rep_level()) {
                (Type::FLOAT, 1) => Writer::Vectors(VectorWriter::new(column, pages)),
                _ => Writer::Cells(get_column_writer(column, properties.clone(), Box::new(pages))),
            }
        });
        Self { schema, writers: writers.collect(), next: 0 }
    }

    /// Describes each chunk as if it began the file.
    pub fn close(self) -> Result<Vec<ColumnChunkMetaData>> {
        let close = |writer| match writer {
            Writer::Cells(writer) => Ok(writer.close()?.metadata),
            Writer::Vectors(writer) => writer.close(),
        };
        self.writers.into_iter().map(close).collect()
    }

    pub fn values<T: DataType>(
        &mut self,
        name: &str,
        cells: impl Iterator<Item = Option<T::T>>,
    ) -> Result<()> {
        self.column::<T, _>(name, cells, |levels, cell| {
            levels.definitions.push(cell.is_some().into());
            levels.values.extend(cell);
        })
    }

    pub fn lists<T: DataType>(
        &mut self,
        name: &str,
        cells: impl Iterator<Item = Option<impl IntoIterator<Item = T::T>>>,
    ) -> Result<()> {
        self.column::<T, _>(name, cells, |Levels { values, definitions, repetitions }, cell| {
            let (before, is_there) = (values.len(), cell.is_some());
            values.extend(cell.into_iter().flatten());
            match values.len() - before {
                0 => definitions.push(is_there.into()),
                length => definitions.resize(definitions.len() + length, 2),
            }
            repetitions.push(0);
            repetitions.resize(definitions.len(), 1);
        })
    }

    pub fn vectors<'v>(
        &mut self,
        name: &str,
        cells: impl Iterator<Item = Option<&'v [f32]>>,
    ) -> Result<()> {
        let Writer::Vectors(writer) = self.writer(name) else { unreachable!("{name} has cells") };
        writer.write(&Vec::from_iter(cells))
    }

    fn column<T: DataType, Cell>(
        &mut self,
        name: &str,
        cells: impl Iterator<Item = Cell>,
        add: impl Fn(&mut Levels<T::T>, Cell),
    ) -> Result<()> {
        let Writer::Cells(writer) = self.writer(name) else { unreachable!("{name} has vectors") };
        let mut levels = Levels::with_capacity(cells.size_hint().0);
        cells.for_each(|cell| add(&mut levels, cell));
        let Levels { values, definitions, repetitions } = &levels;
        let repetitions = Some(&repetitions[..]).filter(|levels| !levels.is_empty());
        let writer = get_typed_column_writer_mut::<T>(writer);
        writer.write_batch(values, Some(definitions), repetitions).map(drop)
    }

    fn writer(&mut self, name: &str) -> &mut Writer<'a> {
        let at = self.next;
        self.next = (at + 1) % self.writers.len();
        let due = &self.schema.columns()[at].path().parts()[0];
        assert_eq!(due, name, "columns come in the order of the schema");
        &mut self.writers[at]
    }
}

/// The same chunk, moved `by` bytes towards the end of the file.
pub(super) fn shifted(column: ColumnChunkMetaData, by: i64) -> Result<ColumnChunkMetaData> {
    let (data, dictionary) = (column.data_page_offset(), column.dictionary_page_offset());
    let column = column.into_builder().set_data_page_offset(data + by);
    column.set_dictionary_page_offset(dictionary.map(|offset| offset + by)).build()
}

/// Decodes the columns of a row group, of which `bytes` start at `offset` in the file.
pub(super) struct Decoder<'a> {
    pub group: &'a RowGroupMetaData,
    pub bytes: Bytes,
    pub offset: u64,
}

impl Decoder<'_> {
    pub fn rows(&self) -> usize {
        self.group.num_rows() as usize
    }

    /// Returns a function that gives the next cell of the column at each call.
    pub fn values<T: DataType>(&self, name: &str) -> Result<impl FnMut() -> Option<T::T> + use<T>> {
        let Levels { values, definitions, .. } = self.levels::<T>(name)?;
        let (mut values, mut definitions) = (values.into_iter(), definitions.into_iter());
        Ok(move || (definitions.next()? == 1).then(|| values.next())?)
    }

    /// As [`values`](Self::values), for a column that files of format 1 lack.
    pub fn newer_values<T: DataType>(
        &self,
        name: &str,
    ) -> Result<impl FnMut() -> Option<T::T> + use<T>> {
        let mut values = self.column(name).map(|_| self.values::<T>(name)).transpose()?;
        Ok(move || values.as_mut()?())
    }

    pub fn lists<T: DataType>(
        &self,
        name: &str,
    ) -> Result<impl FnMut() -> Option<Vec<T::T>> + use<T>> {
        let Levels { values, definitions, repetitions } = self.levels::<T>(name)?;
        let (mut values, mut at) = (values.into_iter(), 0);
        Ok(move || {
            let definition = *definitions.get(at)?;
            let levels =
                1 + repetitions.get(at + 1..)?.iter().take_while(|level| **level == 1).count();
            at += levels;
            let length = if definition == 2 { levels } else { 0 };
            (definition > 0).then(|| values.by_ref().take(length).collect())
        })
    }

    fn column(&self, name: &str) -> Option<&ColumnChunkMetaData> {
        self.group.columns().iter().find(|column| column.column_path().parts()[0] == name)
    }

    fn levels<T: DataType>(&self, name: &str) -> Result<Levels<T::T>> {
        let missing = || ParquetError::General(format!("it has no column {name:?}"));
        let column =
            self.column(name).filter(|column| column.column_type() == T::get_physical_type());
        let column = column.ok_or_else(missing)?;
        let moved = shifted(column.clone(), -(self.offset as i64))?;
        let pages =
            SerializedPageReader::new(Arc::new(self.bytes.clone()), &moved, self.rows(), None)?;
        let mut levels = Levels::with_capacity(0);
        ColumnReaderImpl::<T>::new(column.column_descr_ptr(), Box::new(pages)).read_records(
            self.rows(),
            Some(&mut levels.definitions),
            Some(&mut levels.repetitions),
            &mut levels.values,
        )?;
        Ok(levels)
    }
}
