//! Writing a file, a row group at a time.

use parquet::file::metadata::{
    FileMetaData, KeyValue, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::file::properties::DEFAULT_CREATED_BY;
use xxhash_rust::xxh3::xxh3_64;

use super::group::{RowGroup, RowGroupEncoder};
use super::levels::shifted;
use super::schema::{CHECKSUMS_KEY, MANIFEST_KEY};
use crate::Result;
use crate::fields::Column;
use crate::outgoing::Outgoing;

type Sink<'a> = dyn FnMut(&[u8]) -> Result<()> + 'a;

const MAGIC: &[u8] = b"PAR1";

/// Hands a push's bytes to `sink`, in order.
pub(crate) fn write(push: &mut Outgoing<'_>, fields: &[Column], sink: &mut Sink<'_>) -> Result<()> {
    let groups = RowGroupEncoder::new(push.plan.manifest.clone(), fields)?;
    let mut file = FileWriter::with_rows(&groups, push, sink)?;
    // A night may change nothing but `faded`, and queries need a row to read that from.
    if file.row_groups.is_empty() {
        file.append(groups.of_push()?)?;
    }
    let checksums = serde_json::to_string(&file.checksums).expect("they are plain data");
    let pairs = [(MANIFEST_KEY, push.plan.manifest.to_json()), (CHECKSUMS_KEY, checksums)];
    file.finish(Some(pairs.map(|(key, value)| KeyValue::new(key.into(), value)).into()))
}

/// Writes the rows without a manifest, so that no pull mistakes the file for a push.
pub(crate) fn write_rows(
    rows: &mut Outgoing<'_>,
    fields: &[Column],
    sink: &mut Sink<'_>,
) -> Result<()> {
    FileWriter::with_rows(&RowGroupEncoder::new(rows.plan.manifest.clone(), fields)?, rows, sink)?
        .finish(None)
}

struct FileWriter<'a, 'b> {
    groups: &'a RowGroupEncoder,
    sink: &'a mut Sink<'b>,
    bytes: i64,
    row_groups: Vec<RowGroupMetaData>,
    checksums: Vec<[u64; 2]>,
}

impl<'a, 'b> FileWriter<'a, 'b> {
    fn with_rows(
        groups: &'a RowGroupEncoder,
        rows: &mut Outgoing<'_>,
        sink: &'a mut Sink<'b>,
    ) -> Result<Self> {
        let mut file =
            Self { groups, sink, bytes: 0, row_groups: Vec::new(), checksums: Vec::new() };
        file.add(MAGIC)?;
        rows.stream(|batch| groups.of_rows(batch), |group| file.append(group))?;
        Ok(file)
    }

    fn add(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes += bytes.len() as i64;
        (self.sink)(bytes)
    }

    fn append(&mut self, RowGroup { rows, chunks, columns, checksums }: RowGroup) -> Result<()> {
        let (start, mut group) =
            (self.bytes, RowGroupMetaData::builder(self.groups.schema.clone()));
        for (chunk, column) in chunks.iter().zip(columns) {
            group = group.add_column_metadata(shifted(column, self.bytes)?);
            self.add(chunk)?;
        }
        let group = group.set_num_rows(rows as i64).set_total_byte_size(self.bytes - start);
        self.row_groups.push(group.set_file_offset(start).build()?);
        self.checksums.push(checksums);
        self.groups.reuse(chunks);
        Ok(())
    }

    fn finish(self, pairs: Option<Vec<KeyValue>>) -> Result<()> {
        let rows = self.row_groups.iter().map(RowGroupMetaData::num_rows).sum();
        let (maker, schema) = (Some(DEFAULT_CREATED_BY.into()), self.groups.schema.clone());
        let file = FileMetaData::new(1, rows, maker, pairs, schema, None);
        let (metadata, mut footer) = (ParquetMetaData::new(file, self.row_groups), Vec::new());
        ParquetMetaDataWriter::new(&mut footer, &metadata).finish()?;
        use_type_defined_order(&mut footer, self.groups.schema.num_columns());
        (self.sink)(&xxh3_64(&footer).to_le_bytes())?;
        (self.sink)(&footer)
    }
}

/// `parquet` always declares that floats sort by IEEE 754's total order, and readers from before
/// that was defined, such as Polars 1.41, then refuse the file. The only floats with statistics are
/// places, which are never NaN, so the older order is just as true of them.
fn use_type_defined_order(footer: &mut [u8], columns: usize) {
    // In Thrift's compact protocol: field 1 or 2 of a union, an empty struct, and the union's end.
    const TYPE_DEFINED: [u8; 3] = [0x1c, 0, 0];
    const IEEE_754_TOTAL: [u8; 3] = [0x2c, 0, 0];
    // The list of orders comes last, before the metadata's end, its length and the magic.
    let end = footer.len() - (1 + size_of::<u32>() + MAGIC.len());
    for order in footer[end - columns * TYPE_DEFINED.len()..end].as_chunks_mut().0 {
        assert!([TYPE_DEFINED, IEEE_754_TOTAL].contains(order), "the footer ends with its orders");
        *order = TYPE_DEFINED;
    }
}
