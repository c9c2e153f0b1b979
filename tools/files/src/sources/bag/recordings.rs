//! Which files make one recording, and the times and poses of its memories.

use std::path::{Path, PathBuf};

use dormouse::{Memory, Time};
use dormouse_ros::{Locator, Message, Selection, Ticket, TopicId, Type};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::topics::Topics;

/// A file that begins within so many nanoseconds of the last one's end goes on from it.
const PART_GAP_MAX: u64 = 5_000_000_000;

/// All the recordings of one run.
#[derive(Default)]
pub struct Recordings {
    pub(in crate::sources) topics: Topics,
    /// One for each recording. Files are read in order, so the last is the current one's.
    locators: Vec<Locator>,
    /// What the current locator calls each topic.
    topic_ids: Vec<Option<TopicId>>,
    path: Option<PathBuf>,
    /// How the current file follows the last, until its first message has been read.
    entered: Option<Sequence>,
    last_logged: Time,
}

#[derive(Clone, Copy)]
enum Sequence {
    OtherFolder,
    SameFolder,
    /// It has the next number in the folder of a rosbag2 recording.
    NextPart,
}

/// Stands for the message that a memory was made of.
#[derive(Clone, Copy)]
pub struct Receipt {
    recording: usize,
    topic: usize,
    ticket: Ticket,
    /// A hash of its topic, its log time and its bytes.
    pub(crate) digest: u64,
}

impl Recordings {
    /// Begins a file. Returns whether it follows one of its folder, and so may be the next part of
    /// one recording.
    pub(super) fn enter(&mut self, path: &Path) -> bool {
        let last = self.path.replace(path.into()).filter(|last| last.parent() == path.parent());
        let is_next_part = |last: &Path| {
            let (Some((name, number)), Some(next)) = (part(last), part(path)) else { return false };
            next == (name, number + 1) && path.with_file_name("metadata.yaml").exists()
        };
        let sequence = match &last {
            Some(last) if is_next_part(last) => Sequence::NextPart,
            Some(_) => Sequence::SameFolder,
            None => Sequence::OtherFolder,
        };
        // A file with no message must not join the files on its two sides.
        self.entered = Some(match self.entered {
            Some(Sequence::OtherFolder) => Sequence::OtherFolder,
            Some(Sequence::SameFolder) if last.is_some() => Sequence::SameFolder,
            _ => sequence,
        });
        last.is_some()
    }

    /// To be called first for each message.
    pub(super) fn note_message(&mut self, topic: usize, logged: Time, selection: &Selection) {
        let goes_on = match self.entered.take() {
            Some(Sequence::OtherFolder) => false,
            Some(Sequence::SameFolder) => self.last_logged.0.abs_diff(logged.0) <= PART_GAP_MAX,
            Some(Sequence::NextPart) | None => true,
        };
        if !goes_on {
            self.locators.push(Locator::new(selection));
            self.topic_ids.clear();
        }
        self.last_logged = logged;
        self.topics.all[topic].messages += 1;
    }

    pub(super) fn hear(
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
        locator.hear(id, logged, message)
    }

    pub(super) fn receipt(
        &self,
        topic: usize,
        ticket: Ticket,
        logged: Time,
        bytes: &[u8],
    ) -> Receipt {
        let seed = xxh3_64(self.topics.all[topic].name.as_bytes()) ^ logged.0 as u64;
        let digest = xxh3_64_with_seed(bytes, seed);
        Receipt { recording: self.locators.len() - 1, topic, ticket, digest }
    }

    /// Gives a memory the time and the pose of its message.
    pub(crate) fn locate(&mut self, receipt: Receipt, memory: &mut Memory) {
        let located = self.locators[receipt.recording].locate(receipt.ticket);
        let located = located.expect("an import forgets no message");
        located.apply(memory);
        self.topics.all[receipt.topic].account.add(located);
    }

    /// Says which clocks and poses the memories got.
    pub(crate) fn report(&self) {
        self.topics.report_poses();
    }
}

/// The name and the number of a file such as `drive_3.mcap.zstd`.
fn part(path: &Path) -> Option<(&str, u64)> {
    let (name, rest) = path.file_name()?.to_str()?.rsplit_once('_')?;
    Some((name, rest.split('.').next()?.parse::<u32>().ok()?.into()))
}
