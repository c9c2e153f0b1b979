//! What the reader of each format implements, and what it hands over.

use dormouse::Time;

use crate::{Error, Result};

/// The largest record, chunk or message that is read.
pub const RECORD_BYTES_MAX: usize = 128 << 20;

/// A topic as one file numbers and describes it.
pub struct Channel<'a> {
    pub id: u32,
    pub topic: &'a str,
    pub type_name: &'a str,
    pub encoding: &'a str,
}

/// Receives the channels and messages of a file, in order.
pub trait Listener {
    /// Returns whether it needs the bytes of the channel's messages. If not, they may be left out.
    fn channel(&mut self, channel: Channel<'_>) -> Result<bool>;

    fn message(&mut self, channel: u32, logged: Time, bytes: &[u8]) -> Result<()>;
}

/// One file of a recording, which is read from its start.
pub trait Storage {
    /// Hands over the next record or the next few. Returns whether there may be more.
    fn read(&mut self, listener: &mut dyn Listener) -> Result<bool>;

    /// How much has been read, from 0 to 1.
    fn progress(&self) -> f32;

    /// Whether the file lacks its end. It may be known only once all is read.
    fn is_cut(&self) -> bool;
}

pub fn check_record_length(bytes: usize) -> Result<()> {
    if bytes > RECORD_BYTES_MAX { Err(record_too_large(bytes as u64)) } else { Ok(()) }
}

pub fn record_too_large(bytes: u64) -> Error {
    Error::BadInput(format!("a record of {bytes} bytes is over the limit of {RECORD_BYTES_MAX}"))
}
