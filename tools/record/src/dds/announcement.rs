//! Telling the graph that this participant is the node `/dormouse`, for `ros2 node list`.
//!
//! The message holds ids ("Gids") that have 24 bytes in Humble and 16 from Iron on, and nothing in
//! it says which. A newer node that reads the long form sees the eight zeros after the first id as
//! an empty list of nodes, which is harmless. A Humble node that reads the short form sees
//! nonsense. So the short form is sent only while every other node is known to be newer. Those are
//! recognised by the hash of the message's type, which they put in their writer's user data.

use rustdds::no_key::DataWriterCdr;
use rustdds::{GUID, RTPSEntity};
use serde::ser::SerializeTuple;
use serde::{Serialize, Serializer};

use super::node::{Delivery, Node};
use crate::Result;

const TOPIC: &str = "ros_discovery_info";
const HUMBLE_GID_BYTES: usize = 24;
const IRON_GID_BYTES: usize = 16;

#[derive(Clone, PartialEq, Serialize)]
struct ParticipantEntitiesInfo {
    gid: Gid,
    nodes: Vec<NodeEntitiesInfo>,
}

#[derive(Clone, PartialEq, Serialize)]
struct NodeEntitiesInfo {
    namespace: &'static str,
    name: &'static str,
    readers: Vec<Gid>,
    writers: Vec<Gid>,
}

/// A GUID, padded with zeros to a length.
#[derive(Clone, PartialEq)]
struct Gid(GUID, usize);

impl Serialize for Gid {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut array = serializer.serialize_tuple(self.1)?;
        for byte in self.0.to_bytes().into_iter().chain(std::iter::repeat(0)).take(self.1) {
            array.serialize_element(&byte)?;
        }
        array.end()
    }
}

pub struct Announcement {
    writer: DataWriterCdr<ParticipantEntitiesInfo>,
    sent: Option<ParticipantEntitiesInfo>,
}

impl Announcement {
    pub fn new(node: &Node) -> Result<Self> {
        let type_name = "rmw_dds_common/msg/ParticipantEntitiesInfo";
        Ok(Self { writer: node.writer(TOPIC, type_name, Delivery::Latched, 1)?, sent: None })
    }

    /// Sends the node's endpoints if they, or the form that the graph needs, have changed.
    pub fn update(&mut self, node: &Node, readers: &[GUID], writers: &[GUID]) {
        let length = gid_bytes(node);
        let gids = |guids: &[GUID]| guids.iter().map(|guid| Gid(*guid, length)).collect();
        let (readers, writers) = (gids(readers), gids(writers));
        let info = ParticipantEntitiesInfo {
            gid: Gid(node.participant().guid(), length),
            nodes: vec![NodeEntitiesInfo { namespace: "/", name: "dormouse", readers, writers }],
        };
        if self.sent.as_ref() != Some(&info) && self.writer.write(info.clone(), None).is_ok() {
            self.sent = Some(info);
        }
    }
}

fn gid_bytes(node: &Node) -> usize {
    let mut others = node.participant().discovered_writers();
    others.retain(|writer| {
        writer.publication_topic_data.topic_name == TOPIC
            && !node.owns(writer.writer_proxy.remote_writer_guid)
    });
    let is_newer = |user_data: &[u8]| String::from_utf8_lossy(user_data).contains("typehash=");
    if !others.is_empty() && others.iter().all(|writer| is_newer(&writer.user_data)) {
        IRON_GID_BYTES
    } else {
        HUMBLE_GID_BYTES
    }
}
