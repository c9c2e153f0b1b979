//! What becomes of each topic, over all the files of a run.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use dormouse::Time;
use dormouse_encoders::Catalogue;
use dormouse_ros::{Body, Encoding, Selection, Sense, Type};

use super::account::Account;
use super::storage::Channel;
use crate::text::count;

const TOPICS_MAX: usize = 1 << 16;

#[derive(Default)]
pub struct Topics {
    pub(super) all: Vec<Topic>,
    /// By name, type and encoding.
    positions: HashMap<[String; 3], usize>,
}

pub(super) struct Topic {
    pub name: String,
    type_name: String,
    pub usage: Use,
    /// Or why its messages cannot be asked as queries.
    sense: Option<Result<Sense, String>>,
    pub messages: u64,
    memories: u64,
    /// How many messages were of no use, and why the first was not.
    flawed: Option<(u64, String)>,
    /// The stamp and the log time of the last message that was taken.
    last_taken: Option<(Option<Time>, Time)>,
    pub account: Account,
}

pub(super) enum Use {
    Read(Type, Encoding),
    /// With the reason.
    LeftOut(String),
}

impl Topics {
    /// Returns the topic's position.
    pub(super) fn meet(&mut self, channel: &Channel<'_>, selection: &Selection) -> Result<usize> {
        ensure!(self.all.len() < TOPICS_MAX, "it is over the limit of {TOPICS_MAX} topics");
        let &Channel { topic, type_name, encoding, .. } = channel;
        let key = [topic, type_name, encoding].map(String::from);
        Ok(*self.positions.entry(key).or_insert_with(|| {
            let usage = match (Encoding::named(encoding), selection.choose(topic, type_name)) {
                (Some(encoding), Ok(kind)) => Use::Read(kind, encoding),
                (Some(_), Err(reason)) => Use::LeftOut(reason.into()),
                (None, _) => Use::LeftOut(format!(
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
                flawed: None,
                last_taken: None,
                account: Account::default(),
            });
            self.all.len() - 1
        }))
    }

    /// Says what became of each, and checks that those that the user named were there.
    pub fn report(&self, selection: &Selection) -> Result<()> {
        self.all.iter().for_each(Topic::report);
        let find = |name| self.all.iter().find(|topic| Selection::is_same_topic(&topic.name, name));
        for name in selection.topics.iter().chain(&selection.pose) {
            ensure!(find(name).is_some(), "no recording has the topic {name}");
        }
        if let Some(Topic { name, type_name, usage, .. }) = selection.pose.as_deref().and_then(find)
        {
            let has_poses = matches!(usage, Use::Read(kind, _) if !kind.is_sensor());
            ensure!(has_poses, "--pose names {name}, whose type {type_name} gives no poses");
        }
        Ok(())
    }

    pub(super) fn report_poses(&self) {
        self.all.iter().for_each(|topic| topic.account.report(&topic.name));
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

    /// What makes a memory of a message. `None` if it is of no use, and the report will say why.
    pub fn sense_for(
        &mut self,
        kind: Type,
        body: &Body<'_>,
        catalogue: &mut Catalogue,
    ) -> Result<Option<Sense>> {
        let sense = match (Sense::flaw(body), &self.sense) {
            (Some(flaw), _) => Err(flaw),
            (None, Some(sense)) => sense.clone(),
            (None, None) => self.sense.insert(Sense::new(kind, catalogue)?).clone(),
        };
        match &sense {
            Ok(_) => self.memories += 1,
            Err(reason) => self.flawed.get_or_insert_with(|| (0, reason.clone())).0 += 1,
        }
        Ok(sense.ok())
    }

    fn report(&self) {
        let Self { name, type_name, .. } = self;
        let left_out = |messages, reason: &str| {
            log::info!("left out {name} ({type_name}, {}): {reason}", count(messages, "message"));
        };
        match (&self.usage, &self.sense) {
            (Use::LeftOut(reason), _) => left_out(self.messages, reason),
            _ if self.messages == 0 => left_out(0, "it is empty"),
            (Use::Read(kind, _), _) if !kind.is_sensor() => {
                log::info!("{name} ({type_name}): {} of poses", count(self.messages, "message"));
            }
            (_, Some(Ok(sense))) => {
                let (memories, modality) = (count(self.memories, "memory"), sense.modality());
                log::info!("{name} ({type_name}): {memories} for {modality:?}");
            }
            _ => {}
        }
        self.flawed.iter().for_each(|(messages, reason)| left_out(*messages, reason));
    }
}
