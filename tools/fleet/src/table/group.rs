//! Encoding a row group, on any thread.

use std::sync::Arc;

use parking_lot::Mutex;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::properties::WriterPropertiesPtr;
use parquet::file::writer::TrackedWrite;
use parquet::schema::types::SchemaDescPtr;
use xxhash_rust::xxh3::Xxh3;

use super::encode::{RowParts, encode};
use super::levels::Encoder;
use super::schema::{properties, schema};
use crate::Result;
use crate::fields::Column;
use crate::fixed_columns::ENTRY_COLUMNS;
use crate::manifest::Manifest;
use crate::outgoing::Batch;

/// Rows are encoded in runs of this size, which stay in the CPU's cache.
const RUN_BYTES: usize = 256 << 10;

pub(super) struct RowGroup {
    pub rows: usize,
    /// The bytes of each column.
    pub chunks: Vec<Vec<u8>>,
    pub columns: Vec<ColumnChunkMetaData>,
    /// The checksum of the entry columns, and that of all columns.
    pub checksums: [u64; 2],
}

pub(super) struct RowGroupEncoder {
    pub schema: SchemaDescPtr,
    push: Manifest,
    fields: Vec<Column>,
    properties: WriterPropertiesPtr,
    /// The buffers of groups that have been written. They are used again, because the page faults
    /// of fresh RAM cost more than the encoding does.
    spare: Mutex<Vec<Vec<Vec<u8>>>>,
}

impl RowGroupEncoder {
    pub fn new(push: Manifest, fields: &[Column]) -> Result<Self> {
        let schema = Arc::new(schema(&push.info.schema.modalities, fields)?);
        let properties = Arc::new(properties(fields));
        Ok(Self { schema, push, fields: fields.into(), properties, spare: Mutex::default() })
    }

    pub fn of_rows(&self, batch: &mut Batch<'_>) -> Result<RowGroup> {
        self.group(|encoder| {
            let (mut run, mut rows) = (Vec::new(), 0);
            while batch.refill(&mut run, RUN_BYTES)? {
                encode(
                    &Vec::from_iter(run.iter().map(RowParts::of)),
                    &self.push,
                    &self.fields,
                    encoder,
                )?;
                rows += run.len();
            }
            Ok(rows)
        })
    }

    /// One row that stands for the push itself.
    pub fn of_push(&self) -> Result<RowGroup> {
        self.group(|encoder| {
            encode(&[RowParts::of_push()], &self.push, &self.fields, encoder)?;
            Ok(1)
        })
    }

    pub fn reuse(&self, mut chunks: Vec<Vec<u8>>) {
        chunks.iter_mut().for_each(Vec::clear);
        self.spare.lock().push(chunks);
    }

    /// `fill` returns the number of rows.
    fn group(&self, fill: impl FnOnce(&mut Encoder<'_>) -> Result<usize>) -> Result<RowGroup> {
        let spare = self.spare.lock().pop();
        let chunks = spare.unwrap_or_else(|| vec![Vec::new(); self.schema.num_columns()]);
        let mut chunks = Vec::from_iter(chunks.into_iter().map(TrackedWrite::new));
        let mut encoder = Encoder::new(&self.schema, &self.properties, &mut chunks);
        let (rows, columns) = (fill(&mut encoder)?, encoder.close()?);
        let chunks: Vec<_> =
            chunks.into_iter().map(TrackedWrite::into_inner).collect::<Result<_, _>>()?;
        let mut checksum = Xxh3::new();
        let checksums = [&chunks[..ENTRY_COLUMNS], &chunks[ENTRY_COLUMNS..]].map(|chunks| {
            chunks.iter().for_each(|chunk| checksum.update(chunk));
            checksum.digest()
        });
        Ok(RowGroup { rows, chunks, columns, checksums })
    }
}
