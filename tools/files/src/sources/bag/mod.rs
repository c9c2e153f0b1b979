//! ROS recordings: one memory for each scan, IMU reading, range and picture.
//!
//! A file is read once. Its memories leave here without their times and poses, since the poses that
//! they need may lie anywhere in the recording. Each has a [`Receipt`] instead, which
//! [`Recordings::locate`] redeems when all has been read.

mod account;
mod recordings;
mod storage;
mod topics;

use std::collections::{HashMap, VecDeque};
use std::io::Read;

use anyhow::{Context as _, Result, ensure};
use dormouse::Time;
use dormouse_ros::{Encoding, Sense, Type};
pub use recordings::{Receipt, Recordings};
use storage::{Channel, Listener, RECORD_BYTES_MAX, Storage, ZSTD_MAGIC};
use topics::Use;
use zstd::zstd_safe::{DCtx, ResetDirective};

use super::{Context, Input, Purpose, Source, Work};
use crate::text::count;

pub fn open(input: &Input, context: &mut Context<'_>) -> Result<Box<dyn Source>> {
    let is_later_part = context.recordings.enter(&input.path);
    let scratch = context.options.scratch.clone().unwrap_or_else(std::env::temp_dir);
    Ok(Box::new(Bag {
        storage: storage::open(&input.path, &scratch, is_later_part)?,
        path: input.path.display().to_string(),
        name: input.name.clone(),
        contents: Contents::default(),
        is_read: false,
        position: 0,
        receipt: None,
    }))
}

struct Bag {
    storage: Box<dyn Storage>,
    path: String,
    name: String,
    contents: Contents,
    is_read: bool,
    position: u64,
    receipt: Option<Receipt>,
}

#[derive(Default)]
struct Contents {
    /// The positions of their topics.
    channels: HashMap<u32, usize>,
    messages: u64,
    /// The messages that have been read and not handed out yet.
    waiting: VecDeque<Waiting>,
    unpacker: Option<DCtx<'static>>,
}

struct Waiting {
    /// In the file, from 1.
    number: u64,
    topic: usize,
    /// Or why the message cannot be read.
    sensed: Result<Sensed>,
    receipt: Option<Receipt>,
}

struct Sensed {
    sense: Sense,
    kind: Type,
    encoding: Encoding,
    bytes: Vec<u8>,
}

impl Source for Bag {
    fn read(&mut self, context: &mut Context<'_>) -> Result<Option<Work>> {
        while !self.is_read && self.contents.waiting.is_empty() {
            let more = self.storage.read(&mut Intake { contents: &mut self.contents, context });
            self.position = self.contents.messages;
            self.is_read = !more?;
            if self.is_read && self.storage.is_cut() {
                let (path, messages) = (&self.path, count(self.position, "message"));
                context.warn_once(&format!(
                    "{path}: the recording was cut short; read the {messages} before the cut"
                ));
            }
        }
        let Some(Waiting { number, topic, sensed, receipt }) = self.contents.waiting.pop_front()
        else {
            return Ok(None);
        };
        (self.position, self.receipt) = (number, receipt);
        let topic = context.recordings.topics.all[topic].name.clone();
        let source = [&self.name, "#", &topic].concat();
        let bytes = sensed.as_ref().map_or(0, |sensed| sensed.bytes.len());
        Ok(Some(Work::due(bytes, move || {
            let memory = sensed.and_then(|Sensed { sense, kind, encoding, bytes }| {
                sense.remember(&kind.read(&bytes, encoding)?.body)
            });
            Ok(memory.with_context(|| format!("topic {topic}"))?.tag(topic).source(source))
        })))
    }

    fn position(&self) -> u64 {
        self.position
    }

    fn share(&self) -> f32 {
        self.storage.share()
    }

    fn receipt(&self) -> Option<Receipt> {
        self.receipt
    }
}

/// Takes a file's channels and messages in.
struct Intake<'a, 'b> {
    contents: &'a mut Contents,
    context: &'a mut Context<'b>,
}

impl Listener for Intake<'_, '_> {
    fn channel(&mut self, channel: Channel<'_>) -> Result<bool> {
        let topics = &mut self.context.recordings.topics;
        let at = topics.meet(&channel, &self.context.options.selection)?;
        self.contents.channels.insert(channel.id, at);
        Ok(matches!(topics.all[at].usage, Use::Read(..)))
    }

    fn message(&mut self, channel: u32, logged: Time, bytes: &[u8]) -> Result<()> {
        self.contents.messages += 1;
        let topic = *self.contents.channels.get(&channel).context("its channel is not defined")?;
        let recordings = &mut self.context.recordings;
        recordings.note_message(topic, logged, &self.context.options.selection);
        let Use::Read(kind, encoding) = recordings.topics.all[topic].usage else { return Ok(()) };
        let is_packed = encoding == Encoding::Cdr && bytes.starts_with(ZSTD_MAGIC);
        match is_packed.then(|| self.contents.unpack(bytes)).transpose() {
            Ok(unpacked) => {
                self.take(topic, (kind, encoding), logged, unpacked.as_deref().unwrap_or(bytes))
            }
            Err(error) => {
                self.contents.wait(topic, Err(error), None);
                Ok(())
            }
        }
    }
}

impl Intake<'_, '_> {
    fn take(
        &mut self,
        at: usize,
        (kind, encoding): (Type, Encoding),
        logged: Time,
        bytes: &[u8],
    ) -> Result<()> {
        let Context { recordings, catalogue, options, .. } = &mut *self.context;
        let message = match kind.read(bytes, encoding) {
            Ok(message) => message,
            Err(error) => {
                self.contents.wait(at, Err(error), None);
                return Ok(());
            }
        };
        // Even a message that makes no memory shows how its topic's clock runs.
        let is_import = catalogue.purpose() == Purpose::Import;
        let ticket = is_import.then(|| recordings.hear(at, kind, logged, &message)).flatten();
        let topic = &mut recordings.topics.all[at];
        if !kind.is_sensor() || !topic.is_due(message.header.stamp, logged, options.every) {
            return Ok(());
        }
        if let Some(sense) = topic.sense_for(kind, &message.body, catalogue)? {
            let receipt = ticket.map(|ticket| recordings.receipt(at, ticket, logged, bytes));
            let sensed = Sensed { sense, kind, encoding, bytes: bytes.into() };
            self.contents.wait(at, Ok(sensed), receipt);
        }
        Ok(())
    }
}

impl Contents {
    fn wait(&mut self, topic: usize, sensed: Result<Sensed>, receipt: Option<Receipt>) {
        self.waiting.push_back(Waiting { number: self.messages, topic, sensed, receipt });
    }

    /// A message that rosbag2 has compressed by itself.
    fn unpack(&mut self, packed: &[u8]) -> Result<Vec<u8>> {
        let unpacker = self.unpacker.get_or_insert_default();
        // The last message may have been damaged, and resetting a session cannot fail.
        let _ = unpacker.reset(ResetDirective::SessionOnly);
        let stated = zstd::zstd_safe::get_frame_content_size(packed).ok().flatten().unwrap_or(0);
        let mut bytes = Vec::with_capacity(RECORD_BYTES_MAX.min(stated as usize));
        let mut decoder =
            zstd::Decoder::with_context(packed, unpacker).take(RECORD_BYTES_MAX as u64);
        decoder.read_to_end(&mut bytes).context("the compressed message is damaged")?;
        ensure!(
            bytes.len() < RECORD_BYTES_MAX,
            "it unpacks to over the limit of {RECORD_BYTES_MAX} bytes"
        );
        Ok(bytes)
    }
}
