//! Listening to one topic.

use std::collections::HashMap;
use std::time::Instant;

use dormouse::Time;
use dormouse_ros::Type;
use rustdds::{GUID, Timestamp};

use super::node::{Delivery, Node};
use super::raw::{self, CopyIf};
use crate::Result;
use crate::recording::{Recording, TopicId};
use crate::topics::{PublishedTopic, TopicRole};

/// How many messages the library keeps between two rounds of reading. It keeps them even after they
/// are read, so for pictures this is RAM that is always in use.
const RAW_PICTURES_KEPT: i32 = 4;
const COMPRESSED_PICTURES_KEPT: i32 = 32;
const OTHERS_KEPT: i32 = 256;

pub struct Message {
    pub topic: TopicId,
    /// By the system's clock.
    pub arrival: Time,
    pub bytes: Vec<u8>,
}

pub struct Subscription {
    pub topic: TopicId,
    pub type_name: String,
    pub since: Instant,
    pub has_delivered: bool,
    readers: Vec<raw::Reader>,
    deliveries: &'static [Delivery],
    /// The library's cache outlives a reader, so a new one is shown its predecessor's messages.
    fresh_from: Timestamp,
    /// The number of each publisher's last message, by which lost ones are counted.
    last_numbers: HashMap<GUID, i64>,
}

impl Subscription {
    pub fn new(
        node: &Node,
        published: &PublishedTopic,
        role: TopicRole,
        topic: TopicId,
    ) -> Result<Self> {
        let deliveries: &[_] = match role {
            // The first reader gets what was published earlier. The second matches a publisher that
            // offers no history.
            TopicRole::StaticTransforms => &[Delivery::Latched, Delivery::BestEffort],
            // A tick that is sent again is out of date, and holds up the later ones.
            TopicRole::Clock => &[Delivery::BestEffort],
            _ if published.is_reliable => &[Delivery::Reliable],
            _ => &[Delivery::BestEffort],
        };
        let depth = match role {
            TopicRole::Pictures(Type::Image) => RAW_PICTURES_KEPT,
            TopicRole::Pictures(_) => COMPRESSED_PICTURES_KEPT,
            _ => OTHERS_KEPT,
        };
        let (dds_name, fresh_from) = (format!("rt{}", published.name), Timestamp::now());
        let reader =
            |delivery: &Delivery| node.reader(&dds_name, &published.type_name, *delivery, depth);
        Ok(Self {
            topic,
            type_name: published.type_name.clone(),
            since: Instant::now(),
            has_delivered: false,
            readers: deliveries.iter().map(reader).collect::<Result<_>>()?,
            deliveries,
            fresh_from,
            last_numbers: HashMap::new(),
        })
    }

    /// Whether it hears all of the topic's publishers. A reliable reader does not match one that
    /// offers only its best effort.
    pub fn matches(&self, published: &PublishedTopic) -> bool {
        self.type_name == published.type_name
            && (published.is_reliable || self.deliveries.contains(&Delivery::BestEffort))
    }

    pub fn forget_publishers_except(&mut self, publishers: &[[u8; 16]]) {
        self.last_numbers.retain(|guid, _| publishers.contains(&guid.to_bytes()));
    }

    pub fn readers(&self) -> impl Iterator<Item = GUID> {
        self.readers.iter().map(raw::Reader::guid)
    }

    /// Takes what has arrived, and adds to `messages` those that the recording wants.
    pub fn take(&mut self, recording: &mut Recording, messages: &mut Vec<Message>) {
        let topic = self.topic;
        for reader in &self.readers {
            // The bound keeps one fast publisher from holding up the other topics.
            for _ in 0..2 * OTHERS_KEPT {
                let sample = match reader.try_take_one_with(CopyIf(recording.wants(topic))) {
                    Ok(Some(sample)) if sample.receive_instant < self.fresh_from => continue,
                    Ok(Some(sample)) => sample,
                    Ok(None) => break,
                    // It is not in plain CDR, so it is reported as any message that cannot be read.
                    Err(_) => {
                        messages.push(Message { topic, arrival: Time::now(), bytes: Vec::new() });
                        continue;
                    }
                };
                self.has_delivered = true;
                let number = i64::from(sample.sequence_number);
                if let Some(last) = self.last_numbers.insert(sample.writer_guid, number) {
                    recording.count_lost(topic, number.saturating_sub(last + 1).max(0) as u64);
                }
                let arrival = unix_time(sample.receive_instant);
                match sample.sample {
                    Some(bytes) => messages.push(Message { topic, arrival, bytes }),
                    None => recording.count_skipped(topic),
                }
            }
        }
    }
}

/// A timestamp's ticks are 2⁻³² seconds since 1970.
fn unix_time(timestamp: Timestamp) -> Time {
    Time(((u128::from(timestamp.to_ticks()) * 1_000_000_000) >> 32) as i64)
}
