//! Segments: immutable files of records, which count only once the log names them.
//!
//! ```text
//! header | sealed schema | record | record | ...
//! ```
//!
//! Each is kept to a small share of the store, since rewriting one is all the scratch space that
//! giving space back ever needs.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use crate::disk::{Folder, Handle, Stream};
use crate::format::{
    Extent, FORMAT_VERSION, FileHeader, FileKind, HEADER_BYTES, SEAL_BYTES, SegmentEntry, names,
    schema, seal, unseal, v1,
};
use crate::model::NumberedSchema;
use crate::{Error, Result};

/// The size and the alignment of each write to a segment.
const WRITE_BYTES: usize = 256 << 10;

/// The disk starts on a segment each time that so many more bytes have been written.
const WRITEBACK_BYTES: u64 = 2 << 20;

type Output = BufWriter<Stream<Arc<Handle>>>;

/// Also says whether the header or the schema is damaged, neither of which the records need.
pub(crate) fn open(
    folder: &Arc<Folder>,
    store_id: u64,
    entry: &SegmentEntry,
) -> Result<(Handle, bool)> {
    let file = folder.open_needed(&names::segment(entry.number), false)?;
    let (header, is_corrected) = FileHeader::read_correcting(&file, FileKind::Segment)?;
    let ([number, ..], bytes) = (header.fields_of(&file, store_id)?, file.bytes()?);
    if number != u64::from(entry.number) {
        return Err(file.damaged(format!("it is segment {number} under another name")));
    }
    if bytes != entry.bytes {
        return Err(file.damaged(format!("it has {bytes} bytes, but should have {}", entry.bytes)));
    }
    let schema_is_sound = match sealed_schema(&file, header) {
        Err(Error::Damaged { .. }) => false,
        part => decode_schema(&part?).is_some(),
    };
    Ok((file, is_corrected || !schema_is_sound))
}

/// The schema as it was when the segment was written, for salvage.
pub(crate) fn schema(file: &Handle) -> Option<NumberedSchema> {
    let (header, _) = FileHeader::read_correcting(file, FileKind::Segment).ok()?;
    decode_schema(&sealed_schema(file, header).ok()?)
}

/// The seal's seed tells the format, with 0 for format 1.
fn decode_schema(part: &[u8]) -> Option<NumberedSchema> {
    unseal(part, FORMAT_VERSION).map_or_else(|| v1::schema(unseal(part, 0)?), schema::decode)
}

fn sealed_schema(
    file: &Handle,
    FileHeader { fields: [_, bytes, _], .. }: FileHeader,
) -> Result<Vec<u8>> {
    let mut part = vec![0; bytes.min(1 << 20) as usize];
    file.read_at(HEADER_BYTES as u64, &mut part).map(|()| part)
}

/// Writes records into as many new segments as they need.
pub(crate) struct SegmentWriter {
    folder: Arc<Folder>,
    store_id: u64,
    schema: Arc<NumberedSchema>,
    last_number: u32,
    record_bytes_max: u64,
    /// A record of this size gets a segment to itself, as one that is over the segment's size does.
    pub lone_record_bytes_min: u64,
    open: Option<(SegmentEntry, Output)>,
    written: Vec<(SegmentEntry, Arc<Handle>)>,
}

impl SegmentWriter {
    pub fn new(
        folder: Arc<Folder>,
        store_id: u64,
        schema: Arc<NumberedSchema>,
        last_number: u32,
        record_bytes_max: u64,
    ) -> Self {
        Self {
            folder,
            store_id,
            schema,
            last_number,
            record_bytes_max,
            lone_record_bytes_min: u64::MAX,
            open: None,
            written: Vec::new(),
        }
    }

    /// A record over the size of a segment gets one to itself, and so is never copied again.
    pub fn add_record(&mut self, parts: &[&[u8]]) -> Result<Extent> {
        let bytes: u64 = parts.iter().map(|part| part.len() as u64).sum();
        let is_lone = bytes >= self.lone_record_bytes_min;
        let held = self.open.as_ref().map_or(0, |(entry, _)| entry.record_bytes);
        if is_lone || held + bytes > self.record_bytes_max {
            self.close()?;
        }
        let open = self.open.take().map_or_else(|| self.start(), Ok)?;
        let (entry, out) = self.open.insert(open);
        let extent = Extent { file: entry.number, bytes: bytes as u32, offset: entry.bytes };
        for part in parts {
            write_aligned(out, part).map_err(|cause| out.get_ref().file.describe(cause))?;
        }
        entry.records += 1;
        entry.record_bytes += bytes;
        entry.bytes += bytes;
        if is_lone {
            self.close()?;
        }
        Ok(extent)
    }

    /// Makes the segments durable, ready to be named by a commit.
    pub fn finish(mut self) -> Result<Vec<(SegmentEntry, Arc<Handle>)>> {
        self.close()?;
        for (_, file) in &self.written {
            // Or a cut could leave a commit that points at nothing.
            file.sync()?;
        }
        if !self.written.is_empty() {
            // Or it could leave the bytes without their name.
            self.folder.sync()?;
        }
        Ok(self.written)
    }

    fn start(&mut self) -> Result<(SegmentEntry, Output)> {
        self.last_number += 1;
        let (number, schema) = (self.last_number, schema::encode(&self.schema));
        let fields = [number.into(), (SEAL_BYTES + schema.len()) as u64, 0];
        let mut opening =
            FileHeader { store_id: self.store_id, fields }.encode(FileKind::Segment).to_vec();
        seal(&mut opening, FORMAT_VERSION, |out| out.extend_from_slice(&schema));
        let file = Arc::new(self.folder.create(&names::segment(number))?);
        let mut out = BufWriter::with_capacity(WRITE_BYTES, Stream::new(file.clone()));
        out.write_all(&opening).map_err(|cause| file.describe(cause))?;
        Ok((SegmentEntry { number, bytes: opening.len() as u64, ..SegmentEntry::default() }, out))
    }

    fn close(&mut self) -> Result<()> {
        let Some((entry, mut out)) = self.open.take() else { return Ok(()) };
        let flushed = out.flush();
        let (stream, _) = out.into_parts();
        flushed.map_err(|cause| stream.file.describe(cause))?;
        // The disk can take this one while the next is written.
        stream.file.start_sync();
        self.written.push((SegmentEntry { checksum: stream.checksum(), ..entry }, stream.file));
        Ok(())
    }
}

/// Fills the buffer to the brim before each write. Linux caches aligned writes in large pages, from
/// which later reads are much faster. The disk takes the first bytes while later ones are written.
fn write_aligned(out: &mut Output, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        let room = WRITE_BYTES - out.buffer().len() % WRITE_BYTES;
        let (piece, rest) = bytes.split_at(room.min(bytes.len()));
        let written = out.get_ref().offset;
        out.write_all(piece)?;
        let stream = out.get_ref();
        if stream.offset / WRITEBACK_BYTES != written / WRITEBACK_BYTES {
            stream.file.start_sync();
        }
        bytes = rest;
    }
    Ok(())
}
