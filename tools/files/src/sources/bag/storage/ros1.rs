//! ROS 1's bags, of version 2.0.
//!
//! A bag is a sequence of records, each a header of `name=value` fields and then data. Connections
//! and messages lie in chunks, which may be compressed. The index at the end is not needed, so a
//! bag that was cut short or is still being written is read as far as it goes. The `rosbag` crate
//! needs that index, and maps the file into RAM.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead, Cursor, Read};

use dormouse::Time;
use rayon::prelude::*;

use super::file::WrittenPart;
use super::record::{Channel, Listener, Storage, check_record_length};
use crate::Result;
use crate::error::{Context, bail};

pub const MAGIC: &[u8] = b"#ROSBAG V2.0\n";
const MESSAGE: u8 = 2;
const BAG_HEADER: u8 = 3;
const CHUNK_INDEX: u8 = 4;
const CHUNK: u8 = 5;
const CONNECTION: u8 = 7;
/// Unpacking bz2 takes longer than all else, so each thread gets this many chunks at a time.
const CHUNKS_PER_THREAD: usize = 4;
const CHUNKS_BYTES_MAX: usize = 32 << 20;

pub struct Ros1 {
    file: WrittenPart,
    /// What is left of a chunk that was compressed.
    chunk: Cursor<Vec<u8>>,
    /// The chunks after that one, which have been decompressed ahead.
    decompressed: VecDeque<Result<Vec<u8>>>,
    /// The record that was read from the file after those chunks.
    held: Option<Result<Record>>,
    /// The current record.
    record: Record,
    is_cut: bool,
}

#[derive(Default)]
struct Record {
    op: u8,
    header: Vec<u8>,
    data: Vec<u8>,
}

impl Record {
    /// Reads one record. The data of an uncompressed chunk is left in the input, because it
    /// consists of the records that are to be read next.
    fn read(&mut self, input: &mut dyn Read) -> Result<()> {
        let header_bytes = read_length(input)?;
        read_bytes(input, header_bytes, &mut self.header)?;
        let data_bytes = read_length(input)?;
        [self.op] = array(&self.header, "op")?;
        let is_plain_chunk = self.op == CHUNK && !self.is_compressed_chunk();
        read_bytes(input, if is_plain_chunk { 0 } else { data_bytes }, &mut self.data)
    }

    fn is_compressed_chunk(&self) -> bool {
        self.op == CHUNK && field(&self.header, "compression").is_ok_and(|name| name != b"none")
    }

    fn decompressed_bytes(&self) -> Result<usize> {
        Ok(u32::from_le_bytes(array(&self.header, "size")?) as usize)
    }

    fn decompress(self) -> Result<Vec<u8>> {
        let (compressed, size, mut chunk) =
            (&self.data[..], self.decompressed_bytes()?, Vec::new());
        match field(&self.header, "compression")? {
            b"bz2" => {
                read_bytes(&mut bzip2::bufread::BzDecoder::new(compressed), size, &mut chunk)?
            }
            b"lz4" => read_bytes(&mut lz4::Decoder::new(compressed)?, size, &mut chunk)?,
            other => bail!("the compression \"{}\" is unknown", other.escape_ascii()),
        }
        Ok(chunk)
    }
}

impl Ros1 {
    pub fn new(file: File) -> Result<Self> {
        let mut file = WrittenPart::of(file)?;
        file.read_exact(&mut [0; MAGIC.len()])?;
        Ok(Self {
            file,
            chunk: Cursor::default(),
            decompressed: VecDeque::new(),
            held: None,
            record: Record::default(),
            is_cut: true,
        })
    }

    /// Reads the next record that is not a compressed chunk. Returns whether there was one.
    fn next_record(&mut self) -> Result<bool> {
        loop {
            if !self.chunk.fill_buf()?.is_empty() {
                return self.record.read(&mut self.chunk).map(|()| true);
            }
            if let Some(chunk) = self.decompressed.pop_front() {
                self.chunk = Cursor::new(chunk?);
                continue;
            }
            match self.held.take() {
                Some(record) => self.record = record?,
                None if self.file.unread() == 0 => return Ok(false),
                None => self.record.read(&mut self.file)?,
            }
            if !self.record.is_compressed_chunk() {
                return Ok(true);
            }
            self.decompress_ahead()?;
        }
    }

    /// Unpacks the current record, and the compressed chunks that follow it, on all cores.
    fn decompress_ahead(&mut self) -> Result<()> {
        let mut bytes = self.record.decompressed_bytes()?;
        let mut chunks = vec![std::mem::take(&mut self.record)];
        while chunks.len() < CHUNKS_PER_THREAD * rayon::current_num_threads()
            && bytes < CHUNKS_BYTES_MAX
            && self.held.is_none()
            && self.file.unread() > 0
        {
            let mut record = Record::default();
            match record.read(&mut self.file) {
                Ok(()) if record.op == CHUNK_INDEX => {}
                Ok(()) if record.is_compressed_chunk() => {
                    bytes += record.data.len().max(record.decompressed_bytes().unwrap_or(0));
                    chunks.push(record);
                }
                read => self.held = Some(read.map(|()| record)),
            }
        }
        self.decompressed = chunks.into_par_iter().map(Record::decompress).collect();
        Ok(())
    }
}

impl Storage for Ros1 {
    fn read(&mut self, listener: &mut dyn Listener) -> Result<bool> {
        match self.next_record() {
            Ok(true) => {}
            Ok(false) => return Ok(false),
            Err(_) if self.is_cut => return Ok(false),
            Err(error) => return Err(error.context("the file is damaged")),
        }
        let Record { op, header, data } = &self.record;
        let connection = || array(header, "conn").map(u32::from_le_bytes);
        match *op {
            BAG_HEADER => {
                // The recorder writes the index, and then its position here, when it finishes.
                let index = u64::from_le_bytes(array(header, "index_pos")?);
                self.is_cut = index == 0 || index > self.file.length;
            }
            CONNECTION => {
                let topic = str::from_utf8(field(header, "topic")?)?;
                let type_name = str::from_utf8(field(data, "type")?)?;
                listener.channel(Channel {
                    id: connection()?,
                    topic,
                    type_name,
                    encoding: "ros1",
                })?;
            }
            MESSAGE => {
                let time = u64::from_le_bytes(array(header, "time")?);
                let (seconds, nanoseconds) = (time as u32, (time >> 32) as u32);
                let logged = Time(i64::from(seconds) * 1_000_000_000 + i64::from(nanoseconds));
                listener.message(connection()?, logged, data)?;
            }
            _ => {}
        }
        Ok(true)
    }

    fn progress(&self) -> f32 {
        self.file.progress()
    }

    fn is_cut(&self) -> bool {
        self.is_cut
    }
}

fn read_length(input: &mut dyn Read) -> Result<usize> {
    let mut length = [0; 4];
    input.read_exact(&mut length)?;
    Ok(u32::from_le_bytes(length) as usize)
}

fn read_bytes(input: &mut dyn Read, length: usize, bytes: &mut Vec<u8>) -> Result<()> {
    check_record_length(length)?;
    bytes.resize(length, 0);
    Ok(input.read_exact(bytes)?)
}

/// The value of a field. Each is its length, and then `name=value`.
fn field<'a>(mut fields: &'a [u8], name: &str) -> Result<&'a [u8]> {
    while let Some((length, rest)) = fields.split_first_chunk() {
        let Some((field, rest)) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)
        else {
            break;
        };
        if let Some([b'=', value @ ..]) = field.strip_prefix(name.as_bytes()) {
            return Ok(value);
        }
        fields = rest;
    }
    bail!("a record lacks its field {name:?}")
}

fn array<const N: usize>(fields: &[u8], name: &str) -> Result<[u8; N]> {
    let value = field(fields, name)?.try_into().ok();
    value.with_context(|| format!("a record's field {name:?} does not have {N} bytes"))
}
