//! ROS 1's bags, of version 2.0.
//!
//! A bag is a row of records, each a header of `name=value` fields and then data. Connections and
//! messages lie in chunks, which may be compressed. The index at the end is not needed, so a bag
//! that was cut short or is still being written is read as far as it goes. The `rosbag` crate needs
//! that index, and maps the file into RAM.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read, Take};

use anyhow::{Context, Result, bail, ensure};
use dormouse::Time;

use super::{BLOCK_BYTES, Channel, Listener, RECORD_BYTES_MAX, Storage, written_length};

pub const MAGIC: &[u8] = b"#ROSBAG V2.0\n";
const MESSAGE: u8 = 2;
const BAG_HEADER: u8 = 3;
const CHUNK: u8 = 5;
const CONNECTION: u8 = 7;

pub struct Ros1 {
    file: BufReader<Take<File>>,
    length: u64,
    /// What is left of a chunk that was compressed.
    chunk: Cursor<Vec<u8>>,
    header: Vec<u8>,
    data: Vec<u8>,
    is_cut: bool,
}

impl Ros1 {
    pub fn new(file: File) -> Result<Self> {
        let length = written_length(&file)?;
        let mut file = BufReader::with_capacity(BLOCK_BYTES, file.take(length));
        file.read_exact(&mut [0; MAGIC.len()])?;
        let (chunk, header, data) = Default::default();
        Ok(Self { file, length, chunk, header, data, is_cut: true })
    }

    fn next_record(&mut self) -> Result<u8> {
        let is_in_chunk = !self.chunk.fill_buf()?.is_empty();
        let input: &mut dyn Read = if is_in_chunk { &mut self.chunk } else { &mut self.file };
        let header_bytes = read_length(input)?;
        read_bytes(input, header_bytes, &mut self.header)?;
        let (data_bytes, [op]) = (read_length(input)?, array(&self.header, "op")?);
        if op != CHUNK {
            return read_bytes(input, data_bytes, &mut self.data).map(|()| op);
        }
        ensure!(!is_in_chunk, "a chunk lies in a chunk");
        let compression = field(&self.header, "compression")?;
        // The records of a plain chunk are simply the next in the file.
        if compression != b"none" {
            let size = u32::from_le_bytes(array(&self.header, "size")?) as usize;
            read_bytes(input, data_bytes, &mut self.data)?;
            let (packed, chunk) = (&self.data[..], self.chunk.get_mut());
            match compression {
                b"bz2" => read_bytes(&mut bzip2::bufread::BzDecoder::new(packed), size, chunk)?,
                b"lz4" => read_bytes(&mut lz4::Decoder::new(packed)?, size, chunk)?,
                other => bail!("the compression \"{}\" is unknown", other.escape_ascii()),
            }
            self.chunk.set_position(0);
        }
        Ok(op)
    }

    fn unread(&self) -> u64 {
        self.file.get_ref().limit() + self.file.buffer().len() as u64
    }
}

impl Storage for Ros1 {
    fn read(&mut self, listener: &mut dyn Listener) -> Result<bool> {
        if self.unread() == 0 && self.chunk.fill_buf()?.is_empty() {
            return Ok(false);
        }
        let op = match self.next_record() {
            Ok(op) => op,
            Err(_) if self.is_cut => return Ok(false),
            Err(error) => return Err(error.context("the file is damaged")),
        };
        let connection = || array(&self.header, "conn").map(u32::from_le_bytes);
        match op {
            BAG_HEADER => {
                // The recorder writes the index, and then its position here, when it finishes.
                let index = u64::from_le_bytes(array(&self.header, "index_pos")?);
                self.is_cut = index == 0 || index > self.length;
            }
            CONNECTION => {
                let topic = str::from_utf8(field(&self.header, "topic")?)?;
                let type_name = str::from_utf8(field(&self.data, "type")?)?;
                listener.channel(Channel {
                    id: connection()?,
                    topic,
                    type_name,
                    encoding: "ros1",
                })?;
            }
            MESSAGE => {
                let time = u64::from_le_bytes(array(&self.header, "time")?);
                let (seconds, nanoseconds) = (time as u32, (time >> 32) as u32);
                let logged = Time(i64::from(seconds) * 1_000_000_000 + i64::from(nanoseconds));
                listener.message(connection()?, logged, &self.data)?;
            }
            _ => {}
        }
        Ok(true)
    }

    fn share(&self) -> f32 {
        1.0 - self.unread() as f32 / self.length as f32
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
    ensure!(
        length <= RECORD_BYTES_MAX,
        "a record of {length} bytes is over the limit of {RECORD_BYTES_MAX}"
    );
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
    value.with_context(|| format!("a record's field {name:?} is not of {N} bytes"))
}
