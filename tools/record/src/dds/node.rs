//! A ROS 2 node, which to DDS is a participant that follows ROS's conventions for names.
//!
//! The topic `/scan` of type `sensor_msgs/msg/LaserScan` is `rt/scan` of type
//! `sensor_msgs::msg::dds_::LaserScan_`. A service is a pair of topics, under `rq` and `rr`.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use rustdds::no_key::DataWriterCdr;
use rustdds::policy::{Durability, History, Reliability, ResourceLimits};
use rustdds::{
    DomainParticipant, DomainParticipantBuilder, GUID, Publisher, QosPolicies, QosPolicyBuilder,
    RTPSEntity, Subscriber, Topic, TopicKind,
};
use serde::Serialize;

use super::{loopback, raw};
use crate::environment::Network;
use crate::topics::PublishedTopic;
use crate::{Error, Result};

/// How messages are delivered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delivery {
    /// What is lost stays lost. A reader of this kind matches every publisher.
    BestEffort,
    /// What is lost is sent again.
    Reliable,
    /// Reliable, and a reader also gets what was published before it came ("transient local").
    Latched,
}

pub struct Node {
    publisher: Publisher,
    subscriber: Subscriber,
    participant: DomainParticipant,
}

impl Node {
    pub fn join(network: Network) -> Result<Self> {
        let mut builder = DomainParticipantBuilder::new(network.domain);
        if network.is_local {
            builder = builder.with_only_networks([Ipv4Addr::LOCALHOST]);
        }
        let participant = builder.build().map_err(|cause| {
            Error::Network(format!("cannot join ROS domain {}: {cause}", network.domain))
        })?;
        loopback::adjust(network, participant.participant_id())?;
        let defaults = QosPolicies::qos_none();
        Ok(Self {
            publisher: participant.create_publisher(&defaults).map_err(Error::network)?,
            subscriber: participant.create_subscriber(&defaults).map_err(Error::network)?,
            participant,
        })
    }

    pub fn participant(&self) -> &DomainParticipant {
        &self.participant
    }

    /// The library keeps the last `depth` messages for the reader, and drops older ones.
    pub fn reader(
        &self,
        dds_name: &str,
        type_name: &str,
        delivery: Delivery,
        depth: i32,
    ) -> Result<raw::Reader> {
        let qos = qos(delivery, depth, depth);
        let topic = self.topic(dds_name, type_name, &qos)?;
        self.subscriber.create_simple_datareader_no_key(&topic, Some(qos)).map_err(Error::network)
    }

    /// A write fails, and does not wait, once a reader has left several messages unacknowledged.
    pub fn writer<M: Serialize>(
        &self,
        dds_name: &str,
        type_name: &str,
        delivery: Delivery,
        depth: i32,
    ) -> Result<DataWriterCdr<M>> {
        const UNACKNOWLEDGED_MAX: i32 = 32;
        let qos = qos(delivery, depth, UNACKNOWLEDGED_MAX);
        let topic = self.topic(dds_name, type_name, &qos)?;
        self.publisher.create_datawriter_no_key_cdr(&topic, Some(qos)).map_err(Error::network)
    }

    fn topic(&self, dds_name: &str, type_name: &str, qos: &QosPolicies) -> Result<Topic> {
        let (package, name) = type_name.rsplit_once('/').unwrap_or_default();
        let dds_type = format!("{}::dds_::{name}_", package.replace('/', "::"));
        self.participant
            .create_topic(dds_name.into(), dds_type, qos, TopicKind::NoKey)
            .map_err(Error::network)
    }

    /// What is being published now, in the order of names.
    pub fn all_published(&self) -> Vec<PublishedTopic> {
        let mut all_published = BTreeMap::new();
        for writer in self.participant.discovered_writers() {
            let data = writer.publication_topic_data;
            let Some(name) = data.topic_name.strip_prefix("rt/") else { continue };
            let type_name = data.type_name.replace("::dds_::", "/").replace("::", "/");
            let (name, type_name) =
                (format!("/{name}"), type_name.trim_end_matches('_').to_owned());
            let published =
                all_published.entry((name.clone(), type_name.clone())).or_insert(PublishedTopic {
                    name,
                    type_name,
                    is_reliable: true,
                    publishers: Vec::new(),
                });
            // A writer that says nothing has DDS's default, which is to be reliable.
            published.is_reliable &= data.reliability != Some(Reliability::BestEffort);
            published.publishers.push(writer.writer_proxy.remote_writer_guid.to_bytes());
        }
        all_published.into_values().collect()
    }

    /// The other nodes' readers of a topic.
    pub fn readers_of(&self, dds_name: &str) -> Vec<GUID> {
        let readers = self.participant.discovered_readers().into_iter();
        readers
            .filter(|reader| reader.subscription_topic_data.topic_name() == dds_name)
            .map(|reader| reader.reader_proxy.remote_reader_guid)
            .filter(|guid| !self.owns(*guid))
            .collect()
    }

    pub fn owns(&self, endpoint: GUID) -> bool {
        endpoint.prefix == self.participant.guid().prefix
    }
}

fn qos(delivery: Delivery, depth: i32, samples_max: i32) -> QosPolicies {
    let reliable = Reliability::Reliable { max_blocking_time: rustdds::Duration::ZERO };
    let (reliability, durability) = match delivery {
        Delivery::BestEffort => (Reliability::BestEffort, Durability::Volatile),
        Delivery::Reliable => (reliable, Durability::Volatile),
        Delivery::Latched => (reliable, Durability::TransientLocal),
    };
    QosPolicyBuilder::new()
        .reliability(reliability)
        .durability(durability)
        .history(History::KeepLast { depth })
        .resource_limits(ResourceLimits {
            max_samples: samples_max,
            max_instances: 1,
            max_samples_per_instance: samples_max,
        })
        .build()
}
