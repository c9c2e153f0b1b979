//! MCAP files. They are read record by record, which needs no summary and so works after a cut.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;

use dormouse::Time;
use mcap::records::{Record, op};
use mcap::sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions};
use mcap::{MAGIC, McapError};

use super::file::{BUFFER_BYTES, FILL_BYTES_MIN, WrittenPart};
use super::record::{Channel, Listener, RECORD_BYTES_MAX, Storage, record_too_large};
use crate::Result;
use crate::error::bail;

pub struct Mcap {
    file: WrittenPart,
    reader: LinearReader,
    /// The names of the types, by the ids of their schemas.
    type_names: HashMap<u16, String>,
    is_cut: bool,
}

impl Mcap {
    pub fn new(file: File) -> Result<Self> {
        let file = WrittenPart::of(file)?;
        let options = LinearReaderOptions::default()
            .with_validate_chunk_crcs(true)
            .with_record_length_limit(RECORD_BYTES_MAX);
        Ok(Self {
            is_cut: !file.ends_with(MAGIC)?,
            file,
            reader: LinearReader::new_with_options(options),
            type_names: HashMap::new(),
        })
    }
}

impl Storage for Mcap {
    fn read(&mut self, listener: &mut dyn Listener) -> Result<bool> {
        loop {
            match self.reader.next_event() {
                Some(Ok(LinearReadEvent::ReadRequest(bytes))) => {
                    let read = self.file.read(self.reader.insert(bytes.min(BUFFER_BYTES)))?;
                    self.reader.notify_read(read);
                }
                Some(Ok(LinearReadEvent::Record { opcode, data })) => match opcode {
                    op::SCHEMA | op::CHANNEL | op::MESSAGE => {
                        let record = mcap::parse_record(opcode, data)?;
                        return hand_over(record, &mut self.type_names, listener).map(|()| true);
                    }
                    0 if self.is_cut && self.file.unread() < FILL_BYTES_MIN => return Ok(false),
                    0 => bail!("the file is damaged: it has zeros where a record should be"),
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
                    return Err(record_too_large(len));
                }
                Some(Err(error)) => bail!("the file is damaged: {error}"),
            }
        }
    }

    fn progress(&self) -> f32 {
        self.file.progress()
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
