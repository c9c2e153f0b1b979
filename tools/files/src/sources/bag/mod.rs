//! ROS recordings: one memory for each scan, IMU reading, range and picture.
//!
//! A file is read once. Its memories leave here without their times and poses, since the poses that
//! they need may come later in the recording. Each memory has a [`MessageRef`] instead. Once all
//! files have been read, the import gives that to `Recordings::locate`, which fills them in.

mod storage;

use std::collections::{HashMap, VecDeque};
use std::io::Read;

use dormouse::{Memory, Time};
use dormouse_ros::{Encoding, Sense, Type};
use storage::{Channel, Listener, RECORD_BYTES_MAX, Storage, ZSTD_MAGIC};
use zstd::zstd_safe::{DCtx, ResetDirective};

use super::context::ReadContext;
use super::input::Input;
use super::recordings::{MessageRef, Usage};
use super::source::{Source, Work};
use crate::Result;
use crate::error::{Context, require};
use crate::text::{count, shown};

pub fn open(input: &Input, context: &mut ReadContext<'_>) -> Result<Box<dyn Source>> {
    let is_later_part = context.recordings.begin_file(&input.path);
    let scratch = context.options.scratch.clone().unwrap_or_else(std::env::temp_dir);
    Ok(Box::new(Bag {
        storage: storage::open(&input.path, &scratch, is_later_part)?,
        path: shown(&input.path),
        name: input.name.clone(),
        contents: Contents::default(),
        is_read: false,
        position: 0,
        message_ref: None,
    }))
}

struct Bag {
    storage: Box<dyn Storage>,
    path: String,
    name: String,
    contents: Contents,
    is_read: bool,
    position: u64,
    message_ref: Option<MessageRef>,
}

/// What has been taken from the file so far.
#[derive(Default)]
struct Contents {
    /// For each channel's id, the position of its topic in `Topics`.
    channels: HashMap<u32, usize>,
    messages: u64,
    /// The messages that have been read and not handed out yet.
    queue: VecDeque<QueuedMessage>,
    decompressor: Option<DCtx<'static>>,
}

struct QueuedMessage {
    /// Its number in the file, counting from 1.
    number: u64,
    topic: usize,
    /// The message, or why it cannot be read.
    message: Result<SensorMessage>,
    message_ref: Option<MessageRef>,
}

struct SensorMessage {
    sense: Sense,
    kind: Type,
    encoding: Encoding,
    bytes: Vec<u8>,
}

impl SensorMessage {
    fn encode(self) -> Result<Memory> {
        Ok(self.sense.encode(&self.kind.read(&self.bytes, self.encoding)?.body)?)
    }
}

impl Source for Bag {
    fn read(&mut self, context: &mut ReadContext<'_>) -> Result<Option<Work>> {
        while !self.is_read && self.contents.queue.is_empty() {
            let more =
                self.storage.read(&mut MessageHandler { contents: &mut self.contents, context });
            self.position = self.contents.messages;
            self.is_read = !more?;
            if self.is_read && self.storage.is_cut() {
                let (path, messages) = (&self.path, count(self.position, "message"));
                context.warn_once(&format!(
                    "{path}: the recording was cut short; read the {messages} before the cut"
                ));
            }
        }
        let Some(QueuedMessage { number, topic, message, message_ref }) =
            self.contents.queue.pop_front()
        else {
            return Ok(None);
        };
        self.position = number;
        self.message_ref = message_ref;
        let topic = context.recordings.topics.all[topic].name.clone();
        let source = [&self.name, "#", &topic].concat();
        let bytes = message.as_ref().map_or(0, |message| message.bytes.len());
        Ok(Some(Work::deferred(bytes, move || {
            let memory = message.and_then(SensorMessage::encode);
            Ok(memory.with_context(|| format!("topic {topic}"))?.tag(topic).source(source))
        })))
    }

    fn position(&self) -> u64 {
        self.position
    }

    fn progress(&self) -> f32 {
        self.storage.progress()
    }

    fn message_ref(&self) -> Option<MessageRef> {
        self.message_ref
    }
}

/// Shows each message to the locator, and queues those that will make memories.
struct MessageHandler<'a, 'b> {
    contents: &'a mut Contents,
    context: &'a mut ReadContext<'b>,
}

impl Listener for MessageHandler<'_, '_> {
    fn channel(&mut self, channel: Channel<'_>) -> Result<bool> {
        let topics = &mut self.context.recordings.topics;
        let at = topics.register(
            channel.topic,
            channel.type_name,
            channel.encoding,
            &self.context.options.selection,
        )?;
        self.contents.channels.insert(channel.id, at);
        Ok(matches!(topics.all[at].usage, Usage::Read(..)))
    }

    fn message(&mut self, channel: u32, logged: Time, bytes: &[u8]) -> Result<()> {
        self.contents.messages += 1;
        let topic = *self.contents.channels.get(&channel).context("its channel is not defined")?;
        let recordings = &mut self.context.recordings;
        recordings.note_message(topic, logged, &self.context.options.selection);
        let Usage::Read(kind, encoding) = recordings.topics.all[topic].usage else { return Ok(()) };
        let is_compressed = encoding == Encoding::Cdr && bytes.starts_with(ZSTD_MAGIC);
        match is_compressed.then(|| self.contents.decompress(bytes)).transpose() {
            Ok(decompressed) => {
                self.take(topic, kind, encoding, logged, decompressed.as_deref().unwrap_or(bytes))
            }
            Err(error) => {
                self.contents.enqueue(topic, Err(error), None);
                Ok(())
            }
        }
    }
}

impl MessageHandler<'_, '_> {
    fn take(
        &mut self,
        at: usize,
        kind: Type,
        encoding: Encoding,
        logged: Time,
        bytes: &[u8],
    ) -> Result<()> {
        let is_import = self.context.is_import();
        let ReadContext { recordings, catalogue, options, .. } = &mut *self.context;
        let message = match kind.read(bytes, encoding) {
            Ok(message) => message,
            Err(error) => {
                self.contents.enqueue(at, Err(error.into()), None);
                return Ok(());
            }
        };
        // Even a message that makes no memory shows how its topic's clock runs.
        let ticket = if is_import { recordings.observe(at, kind, logged, &message) } else { None };
        let topic = &mut recordings.topics.all[at];
        if !kind.is_sensor() || !topic.is_due(message.header.stamp, logged, options.every) {
            return Ok(());
        }
        if let Some(sense) = topic.sense_for(kind, &message.body, catalogue)? {
            let message_ref =
                ticket.map(|ticket| recordings.message_ref(at, ticket, logged, bytes));
            let message = SensorMessage { sense, kind, encoding, bytes: bytes.into() };
            self.contents.enqueue(at, Ok(message), message_ref);
        }
        Ok(())
    }
}

impl Contents {
    fn enqueue(
        &mut self,
        topic: usize,
        message: Result<SensorMessage>,
        message_ref: Option<MessageRef>,
    ) {
        self.queue.push_back(QueuedMessage { number: self.messages, topic, message, message_ref });
    }

    /// Decompresses a message of a recording in which rosbag2 compressed each message separately.
    fn decompress(&mut self, compressed: &[u8]) -> Result<Vec<u8>> {
        let decompressor = self.decompressor.get_or_insert_default();
        // A damaged message leaves the decompressor in mid-frame. Resetting it cannot fail.
        let _ = decompressor.reset(ResetDirective::SessionOnly);
        let stated =
            zstd::zstd_safe::get_frame_content_size(compressed).ok().flatten().unwrap_or(0);
        let mut bytes = Vec::with_capacity(RECORD_BYTES_MAX.min(stated as usize));
        let mut decoder =
            zstd::Decoder::with_context(compressed, decompressor).take(RECORD_BYTES_MAX as u64);
        decoder.read_to_end(&mut bytes).context("the compressed message is damaged")?;
        require!(
            bytes.len() < RECORD_BYTES_MAX,
            "the message unpacks to a size over the limit of {RECORD_BYTES_MAX} bytes"
        );
        Ok(bytes)
    }
}
