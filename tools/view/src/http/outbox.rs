//! Bounds the RAM that replies hold while their clients read them.
//!
//! A reply stays in RAM until its last byte is sent, and a slow client can take a minute over that.
//! So large replies draw on one budget, and equal ones share their bytes. A reply that does not fit
//! is thrown away, and is made again once others have left room for it.

use std::sync::{Arc, Weak};

use hyper::body::Bytes;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Room for the largest payload.
const BUDGET_BYTES: usize = dormouse::limits::PAYLOAD_BYTES_MAX;
/// A reply up to this size never waits. The limit on connections bounds their sum.
const SMALL_BYTES_MAX: usize = 128 << 10;

/// A part of the budget, which is given back when it is dropped.
pub(super) type Room = OwnedSemaphorePermit;

/// The room that a reply needs and did not get.
pub(super) struct Shortage {
    bytes: u32,
}

pub(super) struct Outbox {
    budget: Arc<Semaphore>,
    sending: Mutex<Vec<Weak<LargeBody>>>,
}

struct LargeBody {
    bytes: Vec<u8>,
    _room: Room,
}

struct SharedBody(Arc<LargeBody>);

impl AsRef<[u8]> for SharedBody {
    fn as_ref(&self) -> &[u8] {
        &self.0.bytes
    }
}

impl Outbox {
    pub fn new() -> Self {
        Self { budget: Arc::new(Semaphore::new(BUDGET_BYTES)), sending: Mutex::default() }
    }

    /// Takes a reply's body in. `reserved` is the room that an earlier try has waited for.
    pub fn admit(&self, mut bytes: Vec<u8>, reserved: Option<Room>) -> Result<Bytes, Shortage> {
        bytes.shrink_to_fit();
        if bytes.len() <= SMALL_BYTES_MAX {
            return Ok(bytes.into());
        }
        let mut sending = self.sending.lock();
        sending.retain(|body| body.strong_count() > 0);
        let mut others = sending.iter().filter_map(Weak::upgrade);
        if let Some(equal) = others.find(|other| other.bytes == bytes) {
            return Ok(Bytes::from_owner(SharedBody(equal)));
        }
        let needed = bytes.len().min(BUDGET_BYTES) as u32;
        let room = reserved
            .filter(|room| room.num_permits() >= needed as usize)
            .or_else(|| Arc::clone(&self.budget).try_acquire_many_owned(needed).ok())
            .ok_or(Shortage { bytes: needed })?;
        let body = Arc::new(LargeBody { bytes, _room: room });
        sending.push(Arc::downgrade(&body));
        Ok(Bytes::from_owner(SharedBody(body)))
    }

    /// Those who wait are served in order.
    pub async fn wait_for_room(&self, shortage: Shortage) -> Room {
        let room = Arc::clone(&self.budget).acquire_many_owned(shortage.bytes).await;
        room.expect("the budget is never closed")
    }
}
