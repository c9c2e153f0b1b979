//! The records of an MCAP file from its start, which needs no summary and so survives a cut.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read, Take};
use std::os::unix::fs::FileExt;

use anyhow::{Result, bail};
use dormouse::Time;
use mcap::records::{Record, op};
use mcap::sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions};
use mcap::{MAGIC, McapError};

use super::{
    BLOCK_BYTES, Channel, FILL_BYTES_MIN, Listener, RECORD_BYTES_MAX, Storage, written_length,
};

pub struct Mcap {
    file: BufReader<Take<File>>,
    length: u64,
    reader: LinearReader,
    /// The names of the types, by the ids of their schemas.
    type_names: HashMap<u16, String>,
    is_cut: bool,
}

impl Mcap {
    pub fn new(file: File) -> Result<Self> {
        let (length, mut end) = (written_length(&file)?, [0; 8]);
        if length > 8 {
            file.read_exact_at(&mut end, length - 8)?;
        }
        let options = LinearReaderOptions::default()
            .with_validate_chunk_crcs(true)
            .with_record_length_limit(RECORD_BYTES_MAX);
        Ok(Self {
            file: BufReader::with_capacity(BLOCK_BYTES, file.take(length)),
            length,
            reader: LinearReader::new_with_options(options),
            type_names: HashMap::new(),
            is_cut: end != MAGIC,
        })
    }

    fn unread(&self) -> u64 {
        self.file.get_ref().limit() + self.file.buffer().len() as u64
    }
}

impl Storage for Mcap {
    fn read(&mut self, listener: &mut dyn Listener) -> Result<bool> {
        loop {
            match self.reader.next_event() {
                Some(Ok(LinearReadEvent::ReadRequest(bytes))) => {
                    let read = self.file.read(self.reader.insert(bytes.min(BLOCK_BYTES)))?;
                    self.reader.notify_read(read);
                }
                Some(Ok(LinearReadEvent::Record { opcode, data })) => match opcode {
                    op::SCHEMA | op::CHANNEL | op::MESSAGE => {
                        let record = mcap::parse_record(opcode, data)?;
                        return hand_over(record, &mut self.type_names, listener).map(|()| true);
                    }
                    0 if self.is_cut && self.unread() < FILL_BYTES_MIN => return Ok(false),
                    0 => bail!("the file is damaged: zeros stand where a record should"),
                    _ => {}
                },
                None => return Ok(false),
                // A chunk that was still being written may have no length yet.
                Some(Err(McapError::UnexpectedEof | McapError::UnexpectedEoc)) if self.is_cut => {
                    return Ok(false);
                }
                Some(Err(
                    McapError::RecordTooLarge { len, .. } | McapError::ChunkTooLarge(len),
                )) => {
                    bail!("a record of {len} bytes is over the limit of {RECORD_BYTES_MAX}")
                }
                Some(Err(error)) => bail!("the file is damaged: {error}"),
            }
        }
    }

    fn share(&self) -> f32 {
        1.0 - self.unread() as f32 / self.length.max(1) as f32
    }

    fn is_cut(&self) -> bool {
        self.is_cut
    }
}

fn hand_over(
    record: Record<'_>,
    type_names: &mut HashMap<u16, String>,
    listener: &mut dyn Listener,
) -> Result<()> {
    match record {
        Record::Schema { header, .. } => {
            type_names.insert(header.id, header.name);
        }
        Record::Channel(channel) => {
            listener.channel(Channel {
                id: channel.id.into(),
                topic: &channel.topic,
                type_name: type_names.get(&channel.schema_id).map_or("no schema", String::as_str),
                encoding: &channel.message_encoding,
            })?;
        }
        Record::Message { header, data } => {
            let logged = Time(header.log_time.try_into().unwrap_or(i64::MAX));
            listener.message(header.channel_id.into(), logged, &data)?;
        }
        _ => {}
    }
    Ok(())
}
