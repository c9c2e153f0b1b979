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
use crate::once::Once;
use crate::recording::Recording;
use crate::topics::{self, Offer, Role};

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
    told: Once,
}

impl Subscriptions {
    pub fn update(&mut self, node: &Node, recording: &mut Recording) {
        let mut offers = node.offers();
        let selection = recording.options().selection.clone();
        let role = |offer: &Offer| Role::of(&offer.name, &offer.type_name, &selection);
        offers.retain(|offer| role(offer).is_some());
        // A name has one type here, even if its publishers disagree.
        offers.dedup_by(|a, b| a.name == b.name);
        if !offers.iter().any(|offer| offer.name == "/clock") {
            recording.stop_simulated_time();
        }
        for offer in &offers {
            match role(offer) {
                Some(Role::Pictures(_)) if !self.wants_pictures(offer, &offers, recording) => {
                    self.by_name.remove(&offer.name);
                }
                Some(role) => self.subscribe(node, offer, role, recording),
                None => {}
            }
        }
    }

    fn wants_pictures(&mut self, offer: &Offer, all: &[Offer], recording: &Recording) -> bool {
        let name = &offer.name;
        let is_named = !recording.options().selection.topics.is_empty();
        let compressed = format!("{name}/compressed");
        let has_fallback = !is_named && all.iter().any(|other| other.name == compressed);
        if let Some(&Subscription { topic, .. }) = self.by_name.get(name)
            && has_fallback
            && (recording.is_useless(topic) || recording.is_lossy(topic))
        {
            self.told.note(format!(
                "{compressed} takes the place of {name}, whose frames are lost or cannot be read"
            ));
            self.given_up.insert(name.clone(), offer.publishers.clone());
        }
        if self.given_up.get(name) == Some(&offer.publishers) {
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
            all.iter().any(|offer| offer.name == other)
                && !self.is_silent(other)
                && !self.given_up.contains_key(other)
        };
        let reason = topics::reason_to_leave_out(name, is_delivering);
        if let Some(reason) = &reason {
            self.told.note(format!("leaving out {name}, because {reason}"));
        }
        reason.is_none()
    }

    fn is_silent(&self, name: &str) -> bool {
        let listening = self.by_name.get(name);
        listening.is_some_and(|listening| {
            !listening.has_delivered && listening.since.elapsed() > SILENCE
        })
    }

    fn subscribe(&mut self, node: &Node, offer: &Offer, role: Role, recording: &mut Recording) {
        let Offer { name, type_name, .. } = offer;
        if let Some(listening) = self.by_name.get_mut(name)
            && listening.matches(offer)
        {
            listening.forget_publishers_except(&offer.publishers);
            return;
        }
        self.by_name.remove(name);
        let topic = recording.topic(name, type_name);
        match topic.and_then(|topic| Subscription::new(node, offer, role, topic)) {
            Ok(subscription) => {
                self.by_name.insert(name.clone(), subscription);
                self.told.note(format!("listening to {name} ({type_name})"));
            }
            Err(error) => {
                self.told.warn(format!("cannot listen to {name}: {error:#}"));
            }
        }
        if type_name == "sensor_msgs/msg/Image" && has_small_receive_buffers() {
            let warning = "this system's network buffers are small, so raw pictures may be lost; \
                           `sudo sysctl -w net.core.rmem_max=8388608` raises them for the next start";
            self.told.warn(warning);
        }
    }

    /// Says so if the graph lacks what was asked for, or has no sensor at all.
    pub fn tell_of_missing(&mut self, recording: &Recording, domain: u16) {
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
            self.told.warn(warning);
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
            recording.hear(message.topic, message.arrival, message.bytes);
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
