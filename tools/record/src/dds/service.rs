//! The service `/dormouse/sleep`, of type `std_srvs/srv/Trigger`.
//!
//! ROS's two usual middlewares pair a reply with its request in different ways. Fast DDS sends the
//! request's identity beside the message. Cyclone DDS puts 16 bytes in front of it, and expects
//! them back. A `Trigger` request has one byte of its own, so its length tells which kind of client
//! asks.

use std::time::{Duration, Instant};

use rustdds::no_key::DataWriterCdr;
use rustdds::{GUID, RTPSEntity, SampleIdentity, SequenceNumber, WriteOptionsBuilder};
use serde::Serialize;

use super::node::{Delivery, Node};
use super::raw::{self, CopyIf};
use crate::Result;

const REQUESTS: &str = "rq/dormouse/sleepRequest";
const REPLIES: &str = "rr/dormouse/sleepReply";
/// ROS's default for services.
const DEPTH: i32 = 10;
/// How long a reply waits for its client's reader to be discovered.
const DISCOVERY_WAIT_MAX: Duration = Duration::from_secs(2);

pub struct Request {
    client: GUID,
    identity: SampleIdentity,
    cyclone_header: Option<[u64; 2]>,
}

#[derive(Serialize)]
struct Reply {
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "without_flag")]
    cyclone_header: Option<[u64; 2]>,
    success: bool,
    message: String,
}

/// CDR would put a flag in front of an optional value.
fn without_flag<S: serde::Serializer>(
    header: &Option<[u64; 2]>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    header.unwrap_or_default().serialize(serializer)
}

pub struct Service {
    requests: raw::Reader,
    replies: DataWriterCdr<Reply>,
}

impl Service {
    pub fn new(node: &Node) -> Result<Self> {
        let delivery = Delivery::Reliable;
        Ok(Self {
            requests: node.reader(REQUESTS, "std_srvs/srv/Trigger_Request", delivery, DEPTH)?,
            replies: node.writer(REPLIES, "std_srvs/srv/Trigger_Response", delivery, DEPTH)?,
        })
    }

    pub fn reader(&self) -> GUID {
        self.requests.guid()
    }

    pub fn writer(&self) -> GUID {
        self.replies.guid()
    }

    pub fn next_request(&self) -> Option<Request> {
        let request = self.requests.try_take_one_with(CopyIf(true)).ok()??;
        let mut identity =
            request.write_options.related_sample_identity().unwrap_or(SampleIdentity {
                writer_guid: request.writer_guid,
                sequence_number: SequenceNumber::UNKNOWN,
            });
        // Fast DDS names only the client there, and means the request's own number.
        if identity.sequence_number == SequenceNumber::UNKNOWN {
            identity.sequence_number = request.sequence_number;
        }
        let cyclone_header = cyclone_header(&request.sample?);
        Some(Request { client: request.writer_guid, identity, cyclone_header })
    }

    pub fn reply(&self, node: &Node, request: Request, outcome: Result<String, String>) {
        // A client may ask as soon as it has found this node, and a reply that is sent before this
        // node has found the client's reader is lost.
        let start = Instant::now();
        let is_client = |reader: &GUID| reader.prefix == request.client.prefix;
        loop {
            let is_found = node.readers_of(REPLIES).iter().any(is_client);
            // The writer hears of a reader a moment after discovery does.
            std::thread::sleep(Duration::from_millis(20));
            if is_found || start.elapsed() > DISCOVERY_WAIT_MAX {
                break;
            }
        }
        let success = outcome.is_ok();
        let message = outcome.unwrap_or_else(|failure| failure);
        let reply = Reply { cyclone_header: request.cyclone_header, success, message };
        let options = WriteOptionsBuilder::new().related_sample_identity(request.identity).build();
        if self.replies.write_with_options(reply, options).is_err() {
            log::warn!("the reply to a call of /dormouse/sleep could not be sent");
        }
    }
}

/// The client's id and the request's number.
fn cyclone_header(request: &[u8]) -> Option<[u64; 2]> {
    let is_little_endian = request[1] == 1;
    let read = if is_little_endian { u64::from_le_bytes } else { u64::from_be_bytes };
    match request[4..].as_chunks().0 {
        [client, number, ..] => Some([read(*client), read(*number)]),
        _ => None,
    }
}
