//! Encoding a row group, on any thread.

use std::sync::Arc;

use parking_lot::Mutex;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::properties::WriterPropertiesPtr;
use parquet::file::writer::TrackedWrite;
use parquet::schema::types::SchemaDescPtr;
use xxhash_rust::xxh3::Xxh3;

use super::columns::Encoder;
use super::encode::{Cells, encode};
use super::schema::{NARROW, properties, schema};
use crate::Result;
use crate::fields::Column;
use crate::manifest::Manifest;
use crate::push::Batch;

/// Rows are encoded in runs that stay in the cache.
const RUN_BYTES: usize = 256 << 10;

pub(super) struct Group {
    pub rows: usize,
    /// The bytes of each column.
    pub chunks: Vec<Vec<u8>>,
    pub columns: Vec<ColumnChunkMetaData>,
    /// Of the narrow columns, and of all.
    pub checksums: [u64; 2],
}

pub(super) struct Groups {
    pub schema: SchemaDescPtr,
    push: Manifest,
    fields: Vec<Column>,
    properties: WriterPropertiesPtr,
    /// The chunks of groups that have been written. Fresh RAM costs more than filling it does.
    spare: Mutex<Vec<Vec<Vec<u8>>>>,
}

impl Groups {
    pub fn new(push: Manifest, fields: &[Column]) -> Result<Self> {
        let schema = Arc::new(schema(&push.life.schema.modalities, fields)?);
        let properties = Arc::new(properties(fields));
        Ok(Self { schema, push, fields: fields.into(), properties, spare: Mutex::default() })
    }

    pub fn of_rows(&self, batch: &mut Batch<'_>) -> Result<Group> {
        self.group(|encoder| {
            let (mut run, mut rows) = (Vec::new(), 0);
            while batch.refill(&mut run, RUN_BYTES)? {
                encode(
                    &Vec::from_iter(run.iter().map(Cells::of)),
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
    pub fn of_push(&self) -> Result<Group> {
        self.group(|encoder| {
            encode(&[Cells::of_push()], &self.push, &self.fields, encoder)?;
            Ok(1)
        })
    }

    pub fn reuse(&self, mut chunks: Vec<Vec<u8>>) {
        chunks.iter_mut().for_each(Vec::clear);
        self.spare.lock().push(chunks);
    }

    /// `fill` returns the number of rows.
    fn group(&self, fill: impl FnOnce(&mut Encoder<'_>) -> Result<usize>) -> Result<Group> {
        let spare = self.spare.lock().pop();
        let chunks = spare.unwrap_or_else(|| vec![Vec::new(); self.schema.num_columns()]);
        let mut chunks = Vec::from_iter(chunks.into_iter().map(TrackedWrite::new));
        let mut encoder = Encoder::new(&self.schema, &self.properties, &mut chunks);
        let (rows, columns) = (fill(&mut encoder)?, encoder.close()?);
        let chunks: Vec<_> =
            chunks.into_iter().map(TrackedWrite::into_inner).collect::<Result<_, _>>()?;
        let mut checksum = Xxh3::new();
        let checksums = [&chunks[..NARROW], &chunks[NARROW..]].map(|chunks| {
            chunks.iter().for_each(|chunk| checksum.update(chunk));
            checksum.digest()
        });
        Ok(Group { rows, chunks, columns, checksums })
    }
}
