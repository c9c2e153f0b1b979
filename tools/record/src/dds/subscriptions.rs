//! Keeping the subscriptions in step with what the graph publishes.
//!
//! Fast DDS ignores the form in which RustDDS says that a subscription has ended, and goes on
//! sending. So it is far better not to subscribe than to give a topic up later.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use dormouse_ros::Selection;
use rustdds::GUID;

use super::node::Node;
use super::subscription::Subscription;
use crate::log_once::LogOnce;
use crate::recording::Recording;
use crate::topics::{self, PublishedTopic, TopicRole};

/// A topic that has sent nothing for this long, though it has a publisher, counts as silent.
const SILENCE: Duration = Duration::from_secs(5);
/// How long a compressed topic waits for its camera's raw one to be discovered.
pub const RAW_TOPIC_WAIT: Duration = Duration::from_millis(300);
/// Linux's usual limit of 208 kB holds under a quarter of a 640 × 480 picture.
const RECEIVE_BUFFER_BYTES_MIN: u64 = 2 << 20;

/// A subscription outlasts its publishers, so that nothing is missed when they restart.
#[derive(Default)]
pub struct Subscriptions {
    by_name: BTreeMap<String, Subscription>,
    /// Topics that have been given up, with the publishers that they had then.
    given_up: HashMap<String, Vec<[u8; 16]>>,
    /// When each compressed topic was first seen.
    first_seen: HashMap<String, Instant>,
    log_once: LogOnce,
}

impl Subscriptions {
    pub fn update(&mut self, node: &Node, recording: &mut Recording) {
        let mut all_published = node.all_published();
        let selection = recording.options().selection.clone();
        let role = |published: &PublishedTopic| {
            TopicRole::of(&published.name, &published.type_name, &selection)
        };
        all_published.retain(|published| role(published).is_some());
        // A name has one type here, even if its publishers disagree.
        all_published.dedup_by(|a, b| a.name == b.name);
        if !all_published.iter().any(|published| published.name == "/clock") {
            recording.stop_simulated_time();
        }
        for published in &all_published {
            match role(published) {
                Some(TopicRole::Pictures(_))
                    if !self.wants_pictures(published, &all_published, recording) =>
                {
                    self.by_name.remove(&published.name);
                }
                Some(role) => self.subscribe(node, published, role, recording),
                None => {}
            }
        }
    }

    /// Whether to listen to a topic of pictures. Of a camera's raw and compressed topics one is
    /// enough: the raw one, until its frames prove to be lost or unreadable.
    fn wants_pictures(
        &mut self,
        published: &PublishedTopic,
        all: &[PublishedTopic],
        recording: &Recording,
    ) -> bool {
        let name = &published.name;
        let is_named = !recording.options().selection.topics.is_empty();
        let compressed = format!("{name}/compressed");
        let has_fallback = !is_named && all.iter().any(|other| other.name == compressed);
        if let Some(&Subscription { topic, .. }) = self.by_name.get(name)
            && has_fallback
            && (recording.is_useless(topic) || recording.is_lossy(topic))
        {
            self.log_once.note(format!(
                "switching to {compressed}, because the frames of {name} are lost or cannot be read"
            ));
            self.given_up.insert(name.clone(), published.publishers.clone());
        }
        if self.given_up.get(name) == Some(&published.publishers) {
            return false;
        }
        self.given_up.remove(name);
        if is_named {
            return true;
        }
        if name.ends_with("/compressed") {
            let first_seen = self.first_seen.entry(name.clone()).or_insert_with(Instant::now);
            if first_seen.elapsed() < RAW_TOPIC_WAIT {
                return false;
            }
        }
        let is_delivering = |other: &str| {
            all.iter().any(|published| published.name == other)
                && !self.is_silent(other)
                && !self.given_up.contains_key(other)
        };
        let reason = topics::reason_to_leave_out(name, is_delivering);
        if let Some(reason) = &reason {
            self.log_once.note(format!("leaving out {name}, because {reason}"));
        }
        reason.is_none()
    }

    fn is_silent(&self, name: &str) -> bool {
        let listening = self.by_name.get(name);
        listening.is_some_and(|listening| {
            !listening.has_delivered && listening.since.elapsed() > SILENCE
        })
    }

    fn subscribe(
        &mut self,
        node: &Node,
        published: &PublishedTopic,
        role: TopicRole,
        recording: &mut Recording,
    ) {
        let PublishedTopic { name, type_name, .. } = published;
        if let Some(listening) = self.by_name.get_mut(name)
            && listening.matches(published)
        {
            listening.forget_publishers_except(&published.publishers);
            return;
        }
        self.by_name.remove(name);
        let topic = recording.topic(name, type_name);
        match topic.and_then(|topic| Subscription::new(node, published, role, topic)) {
            Ok(subscription) => {
                self.by_name.insert(name.clone(), subscription);
                self.log_once.note(format!("listening to {name} ({type_name})"));
            }
            Err(error) => {
                self.log_once.warn(format!("cannot listen to {name}: {error}"));
            }
        }
        if type_name == "sensor_msgs/msg/Image" && has_small_receive_buffers() {
            let warning = "this system's network buffers are small, so raw pictures may be lost; \
                           `sudo sysctl -w net.core.rmem_max=8388608` raises them for the next start";
            self.log_once.warn(warning);
        }
    }

    /// Says so if the graph lacks what was asked for, or has no sensor at all.
    pub fn warn_of_missing(&mut self, recording: &Recording, domain: u16) {
        let Selection { topics, pose, .. } = &recording.options().selection;
        let mut missing = Vec::from_iter(topics.iter().chain(pose).cloned());
        missing.retain(|name| {
            let mut found = self.by_name.keys().chain(self.given_up.keys());
            !found.any(|other| Selection::is_same_topic(name, other))
        });
        if missing.is_empty() && !recording.has_sensors() {
            missing.push("a camera, scanner, IMU or range".into());
        }
        for name in missing {
            let warning = format!(
                "waiting for {name}, which nothing in ROS domain {domain} publishes in a type that \
                 can be recorded"
            );
            self.log_once.warn(warning);
        }
    }

    /// Passes what has arrived on to the recording, in the order of arrival.
    pub fn deliver(&mut self, recording: &mut Recording) {
        let mut messages = Vec::new();
        for subscription in self.by_name.values_mut() {
            subscription.take(recording, &mut messages);
        }
        messages.sort_by_key(|message| message.arrival);
        for message in messages {
            recording.receive(message.topic, message.arrival, message.bytes);
        }
    }

    pub fn readers(&self) -> impl Iterator<Item = GUID> {
        self.by_name.values().flat_map(Subscription::readers)
    }
}

fn has_small_receive_buffers() -> bool {
    let limit = std::fs::read_to_string("/proc/sys/net/core/rmem_max").unwrap_or_default();
    limit.trim().parse().is_ok_and(|bytes: u64| bytes < RECEIVE_BUFFER_BYTES_MIN)
}
