//! What is known of the ROS recordings in one import: their topics, and their times and poses.
//!
//! rosbag2 splits a long recording into files, and a message in one file may need poses from
//! another. So the files of one recording share a [`Locator`]. A file continues the one before it
//! if both are in one folder, and either it has the next number or its first message follows within
//! five seconds.

mod provenance;
mod topics;

use std::path::{Path, PathBuf};

use dormouse::{Memory, Time};
use dormouse_ros::{Locator, Message, Selection, Ticket, TopicId, Type};
use topics::Topics;
pub use topics::Usage;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// A file that begins within this many nanoseconds of the last one's end goes on from it.
const PART_GAP_MAX: u64 = 5_000_000_000;

/// All the recordings of one run.
#[derive(Default)]
pub struct Recordings {
    pub topics: Topics,
    /// One for each recording. Files are read in order, so the last is the current one's.
    locators: Vec<Locator>,
    /// Each topic's id in the current locator.
    topic_ids: Vec<Option<TopicId>>,
    /// The current file.
    path: Option<PathBuf>,
    /// How the current file follows the last, until its first message has been read.
    transition: Option<Transition>,
    last_logged: Time,
}

#[derive(Clone, Copy)]
enum Transition {
    OtherFolder,
    SameFolder,
    /// It has the next number in the folder of a rosbag2 recording.
    NextPart,
}

/// Names the message that a memory was made of, so that its time and pose can be found later.
#[derive(Clone, Copy)]
pub struct MessageRef {
    recording: usize,
    topic: usize,
    ticket: Ticket,
    /// A hash of its topic, its log time and its bytes.
    pub digest: u64,
}

impl Recordings {
    /// Begins a file. Returns whether it follows one of its folder, and so may be the next part of
    /// one recording.
    pub fn begin_file(&mut self, path: &Path) -> bool {
        let last = self.path.replace(path.into()).filter(|last| last.parent() == path.parent());
        let is_next_part = |last: &Path| {
            let (Some((name, number)), Some(next)) = (part(last), part(path)) else { return false };
            next == (name, number + 1) && path.with_file_name("metadata.yaml").exists()
        };
        let transition = match &last {
            Some(last) if is_next_part(last) => Transition::NextPart,
            Some(_) => Transition::SameFolder,
            None => Transition::OtherFolder,
        };
        // A file with no message must not join the files on its two sides.
        self.transition = Some(match self.transition {
            Some(Transition::OtherFolder) => Transition::OtherFolder,
            Some(Transition::SameFolder) if last.is_some() => Transition::SameFolder,
            _ => transition,
        });
        last.is_some()
    }

    /// Counts a message, and starts a new recording if it is the first of one. Call it before
    /// [`observe`](Self::observe).
    pub fn note_message(&mut self, topic: usize, logged: Time, selection: &Selection) {
        let goes_on = match self.transition.take() {
            Some(Transition::OtherFolder) => false,
            Some(Transition::SameFolder) => self.last_logged.0.abs_diff(logged.0) <= PART_GAP_MAX,
            Some(Transition::NextPart) | None => true,
        };
        if !goes_on {
            self.locators.push(Locator::new(selection));
            self.topic_ids.clear();
        }
        self.last_logged = logged;
        self.topics.all[topic].messages += 1;
    }

    /// Shows a message to the locator. A sensor's message gets a ticket.
    pub fn observe(
        &mut self,
        topic: usize,
        kind: Type,
        logged: Time,
        message: &Message<'_>,
    ) -> Option<Ticket> {
        let locator = self.locators.last_mut()?;
        self.topic_ids.resize(self.topics.all.len(), None);
        let name = &self.topics.all[topic].name;
        let id = *self.topic_ids[topic].get_or_insert_with(|| locator.add_topic(name, kind));
        locator.observe(id, logged, message)
    }

    pub fn message_ref(
        &self,
        topic: usize,
        ticket: Ticket,
        logged: Time,
        bytes: &[u8],
    ) -> MessageRef {
        let seed = xxh3_64(self.topics.all[topic].name.as_bytes()) ^ logged.0 as u64;
        let digest = xxh3_64_with_seed(bytes, seed);
        MessageRef { recording: self.locators.len() - 1, topic, ticket, digest }
    }

    /// Gives a memory the time and the pose of its message.
    pub fn locate(&mut self, message_ref: MessageRef, memory: &mut Memory) {
        let located = self.locators[message_ref.recording].locate(message_ref.ticket);
        let located = located.expect("an import forgets no message");
        located.apply(memory);
        self.topics.all[message_ref.topic].provenance.add(located);
    }

    /// Says which clocks and poses the memories got.
    pub fn report(&self) {
        self.topics.report_poses();
    }
}

/// The name and the number of a file such as `drive_3.mcap.zstd`.
fn part(path: &Path) -> Option<(&str, u64)> {
    let (name, rest) = path.file_name()?.to_str()?.rsplit_once('_')?;
    Some((name, rest.split('.').next()?.parse::<u32>().ok()?.into()))
}
