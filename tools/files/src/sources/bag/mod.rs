//! ROS 2 recordings in MCAP: one memory for each scan, IMU reading, range and picture.
//!
//! Messages wait in a queue of bounded size before they are handed out, so that each can take the
//! pose nearest in time, even if that was recorded after it.

mod poses;
mod records;
mod senses;
mod topics;

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use dormouse::Time;
use mcap::records::{Channel, MessageHeader, Record};
pub(super) use poses::Poses;
use records::Records;
use senses::Sense;
pub(super) use topics::Topics;
use topics::Use;

use super::{Context, Input, Source, Work};
use crate::ros::{self, Message, Pose, Type};
use crate::text::count;

const WAITING_BYTES_MAX: usize = 32 << 20;

#[derive(Default)]
pub struct Recordings {
    poses: Poses,
    pub topics: Topics,
}

pub fn open(file: File, input: &Input, context: &mut Context<'_>) -> Result<Box<dyn Source>> {
    let is_later_part = context.recordings.poses.enter(input.path.parent());
    let records = Records::new(file, is_later_part)?;
    let (path, name) = (input.path.clone(), input.name.clone());
    let contents = Contents::default();
    Ok(Box::new(Bag { records, path, name, contents, is_read: false, position: 0 }))
}

struct Bag {
    records: Records,
    path: PathBuf,
    name: String,
    contents: Contents,
    is_read: bool,
    position: u64,
}

#[derive(Default)]
struct Contents {
    /// The names of the types.
    schemas: HashMap<u16, String>,
    /// The positions of their topics.
    channels: HashMap<u16, usize>,
    messages: u64,
    waiting: VecDeque<Waiting>,
    waiting_bytes: usize,
}

struct Waiting {
    /// In the file, from 1.
    number: u64,
    topic: usize,
    kind: Type,
    /// Or why the message cannot be read.
    sense: Result<Sense>,
    time: Time,
    data: Vec<u8>,
}

impl Source for Bag {
    fn read(&mut self, context: &mut Context<'_>) -> Result<Option<Work>> {
        while !self.is_read && self.contents.waiting_bytes < WAITING_BYTES_MAX {
            let more = self.records.next(|record| self.contents.take(record, context));
            self.position = self.contents.messages;
            self.is_read = !more?;
            if self.is_read && self.records.is_cut {
                let (path, messages) = (self.path.display(), count(self.position, "message"));
                log::warn!(
                    "{path}: the recording was cut short; read the {messages} before the cut"
                );
            }
        }
        let Some(waiting) = self.contents.waiting.pop_front() else { return Ok(None) };
        self.contents.waiting_bytes -= waiting.bytes();
        let Waiting { number, topic, kind, sense, time, data } = waiting;
        self.position = number;
        let pose = context.recordings.poses.nearest(time, &mut context.recordings.topics);
        let topic = &mut context.recordings.topics.all[topic];
        topic.placed += u64::from(pose.is_some());
        let (topic, source) = (topic.name.clone(), format!("{}#{}", self.name, topic.name));
        Ok(Some(Work::due(data.len(), move || {
            let memory = sense.and_then(|sense| sense.remember(kind.read(&data)?));
            let mut memory = memory.with_context(|| format!("topic {topic}"))?;
            if let Some(Pose { place, orientation, frame }) = pose {
                (memory.place, memory.orientation, memory.frame) =
                    (Some(place), orientation, frame);
            }
            Ok(memory.time(time).tag(topic).source(source))
        })))
    }

    fn position(&self) -> u64 {
        self.position
    }

    fn share(&self) -> f32 {
        self.records.share()
    }
}

impl Contents {
    fn take(&mut self, record: Record<'_>, context: &mut Context<'_>) -> Result<()> {
        match record {
            Record::Schema { header, .. } => drop(self.schemas.insert(header.id, header.name)),
            Record::Channel(Channel { id, schema_id, topic, message_encoding, .. }) => {
                let schema = self.schemas.get(&schema_id).map_or("no schema", String::as_str);
                let topics = &mut context.recordings.topics;
                let at = topics.meet(topic, schema, &message_encoding, context.options)?;
                self.channels.insert(id, at);
            }
            Record::Message { header, data } => self.message(header, &data, context)?,
            _ => {}
        }
        Ok(())
    }

    fn message(
        &mut self,
        head: MessageHeader,
        data: &[u8],
        context: &mut Context<'_>,
    ) -> Result<()> {
        self.messages += 1;
        let at = *self.channels.get(&head.channel_id).context("its channel is not defined")?;
        let topic = &mut context.recordings.topics.all[at];
        topic.messages += 1;
        let logged = Time(head.log_time.try_into().unwrap_or(i64::MAX));
        context.recordings.poses.note_message(logged);
        let Use::Read(kind) = topic.usage else { return Ok(()) };
        let time = ros::stamp(data).ok().flatten().unwrap_or(logged);
        if !kind.is_pose() && !topic.is_due(time, context.options.every) {
            return Ok(());
        }
        let sense = match kind.read(data) {
            Ok(Message::Pose(pose)) => {
                context.recordings.poses.add(at, kind, time, pose);
                return Ok(());
            }
            Ok(message) => match Sense::for_message(&message, at, context)? {
                Some(sense) => Ok(sense),
                None => return Ok(()),
            },
            Err(error) => Err(error),
        };
        context.recordings.topics.all[at].memories += u64::from(sense.is_ok());
        let waiting =
            Waiting { number: self.messages, topic: at, kind, sense, time, data: data.into() };
        self.waiting_bytes += waiting.bytes();
        self.waiting.push_back(waiting);
        Ok(())
    }
}

impl Waiting {
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.data.len()
    }
}
