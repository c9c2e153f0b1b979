//! Reading a file, a row group at a time.

use std::fmt::Display;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::Bytes;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use xxhash_rust::xxh3::xxh3_64;

use super::decode;
use super::levels::Decoder;
use super::schema::{CHECKSUMS_KEY, MANIFEST_KEY};
use crate::fixed_columns::ENTRY_COLUMNS;
use crate::manifest::Manifest;
use crate::row::{EntryChange, Row};
use crate::{Error, Result};

const CHECKSUM_BYTES: usize = 8;
/// The footer's length, and `PAR1`.
const END_BYTES: usize = 8;
/// The first request reads this much from the end, which covers most footers and all of a small
/// push.
const TAIL_BYTES: u64 = 128 << 10;
/// No footer or row group that is written comes near this.
const READ_BYTES_MAX: u64 = 512 << 20;

type Fetch<'a> = Box<dyn Fn(Range<u64>) -> Result<Bytes> + 'a>;

pub(crate) struct Reader<'a> {
    pub manifest: Manifest,
    file: RemoteFile<'a>,
    metadata: ParquetMetaData,
    checksums: Vec<[u64; 2]>,
}

struct RemoteFile<'a> {
    name: String,
    bytes: u64,
    tail: Bytes,
    fetch: Fetch<'a>,
}

/// The length of the footer and of the `end` that follows it.
fn footer_bytes(&[a, b, c, d, ..]: &[u8; END_BYTES]) -> usize {
    u32::from_le_bytes([a, b, c, d]) as usize + END_BYTES
}

impl<'a> Reader<'a> {
    /// Reads and checks the footer. `bytes` is the length of the file.
    pub fn open(name: String, bytes: u64, fetch: Fetch<'a>) -> Result<Self> {
        let mut file = RemoteFile { name, bytes, tail: Bytes::new(), fetch };
        file.tail = file.read(bytes.saturating_sub(TAIL_BYTES)..bytes)?;
        let bad_footer = || file.damaged("its footer fails its checksum");
        let length = CHECKSUM_BYTES + footer_bytes(file.tail.last_chunk().ok_or_else(bad_footer)?);
        let end = file.read(bytes.checked_sub(length as u64).ok_or_else(bad_footer)?..bytes)?;
        let (checksum, footer) = end.split_at(CHECKSUM_BYTES);
        if checksum != xxh3_64(footer).to_le_bytes() {
            return Err(bad_footer());
        }
        let footer = &footer[..footer.len() - END_BYTES];
        let metadata = file.parse(|| ParquetMetaDataReader::decode_metadata(footer))?;
        let value = |key: &str| {
            let mut pairs = metadata.file_metadata().key_value_metadata().into_iter().flatten();
            let value = pairs.find(|pair| pair.key == key).and_then(|pair| pair.value.as_deref());
            value.ok_or_else(|| file.damaged("it is not a push"))
        };
        let manifest = Manifest::from_json(value(MANIFEST_KEY)?)?;
        let checksums =
            serde_json::from_str(value(CHECKSUMS_KEY)?).map_err(|cause| file.damaged(cause))?;
        Ok(Self { manifest, file, metadata, checksums })
    }

    pub fn changes(&self, take: &mut dyn FnMut(EntryChange) -> Result<()>) -> Result<()> {
        self.read_groups(true, decode::changes, take)
    }

    pub fn rows(&self, take: &mut dyn FnMut(Row) -> Result<()>) -> Result<()> {
        self.read_groups(false, decode::rows, take)
    }

    fn read_groups<T>(
        &self,
        entries_only: bool,
        decode: fn(&Decoder<'_>, &Manifest) -> parquet::errors::Result<Vec<T>>,
        take: &mut dyn FnMut(T) -> Result<()>,
    ) -> Result<()> {
        for (number, group) in self.metadata.row_groups().iter().enumerate() {
            let range = self.file.parse(|| {
                let last = if entries_only { ENTRY_COLUMNS } else { group.num_columns() } - 1;
                let (start, bytes) = group.column(last).byte_range();
                Ok(group.column(0).byte_range().0..start + bytes)
            })?;
            let decoder = Decoder { group, offset: range.start, bytes: self.file.read(range)? };
            let checksum = self.checksums.get(number).map(|both| both[usize::from(!entries_only)]);
            if checksum != Some(xxh3_64(&decoder.bytes)) {
                return Err(self.file.damaged(format!("row group {number} fails its checksum")));
            }
            let decoded = self.file.parse(|| decode(&decoder, &self.manifest))?;
            decoded.into_iter().try_for_each(&mut *take)?;
        }
        Ok(())
    }
}

impl RemoteFile<'_> {
    fn damaged(&self, what: impl Display) -> Error {
        Error::Damaged(format!("{}: {what}", self.name))
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let (length, tail) = (range.end.saturating_sub(range.start), self.tail.len() as u64);
        if !(1..=READ_BYTES_MAX).contains(&length) || range.end > self.bytes {
            return Err(self.damaged("it is cut short"));
        }
        let bytes = match range.start.checked_sub(self.bytes - tail) {
            Some(start) => self.tail.slice(start as usize..(start + length) as usize),
            None => (self.fetch)(range)?,
        };
        if bytes.len() as u64 != length {
            return Err(self.damaged("it is cut short"));
        }
        Ok(bytes)
    }

    /// The Parquet crate panics on some malformed input, and a file can be malformed although its
    /// checksums are right.
    fn parse<T>(&self, parse: impl FnOnce() -> parquet::errors::Result<T>) -> Result<T> {
        let parsed = catch_unwind(AssertUnwindSafe(parse));
        parsed.map_err(|_| self.damaged("it is not Parquet"))?.map_err(|cause| self.damaged(cause))
    }
}
