//! What becomes of each topic, over all the files of an import.

use std::collections::HashMap;
use std::time::Duration;

use dormouse::Time;
use dormouse_encoders::Catalogue;
use dormouse_ros::{Body, Encoding, Selection, Sense, Type};

use super::provenance::Provenance;
use crate::Result;
use crate::error::require;
use crate::text::count;

const TOPICS_MAX: usize = 1 << 16;

#[derive(Default)]
pub struct Topics {
    pub all: Vec<Topic>,
    /// By name, type and encoding.
    positions: HashMap<[String; 3], usize>,
}

pub struct Topic {
    pub name: String,
    type_name: String,
    pub usage: Usage,
    /// Its encoder, once a message has needed one. The error says why the store cannot answer such
    /// queries.
    sense: Option<Result<Sense, String>>,
    pub messages: u64,
    memories: u64,
    /// How many messages were of no use, and why the first was not.
    unusable: Option<(u64, String)>,
    /// The stamp and the log time of the last message that was taken.
    last_taken: Option<(Option<Time>, Time)>,
    pub provenance: Provenance,
}

pub enum Usage {
    Read(Type, Encoding),
    /// The topic is not read, for this reason.
    LeftOut(String),
}

impl Topics {
    /// Adds a topic unless it is known already, and returns its position.
    pub fn register(
        &mut self,
        topic: &str,
        type_name: &str,
        encoding: &str,
        selection: &Selection,
    ) -> Result<usize> {
        require!(self.all.len() < TOPICS_MAX, "it has more topics than the limit of {TOPICS_MAX}");
        let key = [topic, type_name, encoding].map(String::from);
        Ok(*self.positions.entry(key).or_insert_with(|| {
            let usage = match (Encoding::named(encoding), selection.choose(topic, type_name)) {
                (Some(encoding), Ok(kind)) => Usage::Read(kind, encoding),
                (Some(_), Err(reason)) => Usage::LeftOut(reason.to_string()),
                (None, _) => Usage::LeftOut(format!(
                    "its messages are in {encoding:?}, not in ROS's encodings"
                )),
            };
            self.all.push(Topic {
                name: topic.into(),
                type_name: type_name.into(),
                usage,
                sense: None,
                messages: 0,
                memories: 0,
                unusable: None,
                last_taken: None,
                provenance: Provenance::default(),
            });
            self.all.len() - 1
        }))
    }

    /// Says what became of each, and checks that those that the user named were there.
    pub fn report(&self, selection: &Selection) -> Result<()> {
        for topic in &self.all {
            topic.report();
        }
        let find = |name| self.all.iter().find(|topic| Selection::is_same_topic(&topic.name, name));
        for name in selection.topics.iter().chain(&selection.pose) {
            require!(find(name).is_some(), BadOptions, "no recording has the topic {name}");
        }
        if let Some(Topic { name, type_name, usage, .. }) = selection.pose.as_deref().and_then(find)
        {
            let has_poses = matches!(usage, Usage::Read(kind, _) if !kind.is_sensor());
            require!(
                has_poses,
                BadOptions,
                "the option `pose` names {name}, whose type {type_name} gives no poses"
            );
        }
        Ok(())
    }

    pub fn report_poses(&self) {
        for topic in &self.all {
            topic.provenance.report(&topic.name);
        }
    }
}

impl Topic {
    /// Whether a message is far enough in time from the last one that was taken.
    pub fn is_due(&mut self, stamp: Option<Time>, logged: Time, every: Option<Duration>) -> bool {
        let gap = self.last_taken.map(|(last_stamp, last_logged)| {
            let stamps = last_stamp.zip(stamp).filter(|(last, stamp)| last != stamp);
            let (from, to) = stamps.unwrap_or((last_logged, logged));
            Duration::from_nanos(from.0.abs_diff(to.0))
        });
        let is_due = gap.is_none() || gap >= every;
        if is_due {
            self.last_taken = Some((stamp, logged));
        }
        is_due
    }

    /// The encoder for a message. `None` if the message is unusable, which the report will explain.
    pub fn sense_for(
        &mut self,
        kind: Type,
        body: &Body<'_>,
        catalogue: &mut Catalogue,
    ) -> Result<Option<Sense>> {
        let sense = match (Sense::why_unusable(body), &self.sense) {
            (Some(reason), _) => Err(reason),
            (None, Some(sense)) => sense.clone(),
            (None, None) => {
                let sense = match Sense::new(kind, catalogue) {
                    Err(dormouse_ros::Error::NoModality(reason)) => Err(reason),
                    sense => Ok(sense?),
                };
                self.sense.insert(sense).clone()
            }
        };
        match &sense {
            Ok(_) => self.memories += 1,
            Err(reason) => self.unusable.get_or_insert_with(|| (0, reason.clone())).0 += 1,
        }
        Ok(sense.ok())
    }

    fn report(&self) {
        let Self { name, type_name, .. } = self;
        let left_out = |messages, reason: &str| {
            log::info!("left out {name} ({type_name}, {}): {reason}", count(messages, "message"));
        };
        match (&self.usage, &self.sense) {
            (Usage::LeftOut(reason), _) => left_out(self.messages, reason),
            _ if self.messages == 0 => left_out(0, "it is empty"),
            (Usage::Read(kind, _), _) if !kind.is_sensor() => {
                log::info!("{name} ({type_name}): {} of poses", count(self.messages, "message"));
            }
            (_, Some(Ok(sense))) => {
                let (memories, modality) = (count(self.memories, "memory"), sense.modality());
                log::info!("{name} ({type_name}): {memories} for {modality:?}");
            }
            _ => {}
        }
        if let Some((messages, reason)) = &self.unusable {
            left_out(*messages, reason);
        }
    }
}
