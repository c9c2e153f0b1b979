//! The one way from a ROS message to a memory, which importing a recording and recording live
//! share.
//!
//! 1. A [`Selection`] says which topics to read, and [`Type::read`] parses their messages.
//! 2. A [`Locator`] is shown every message, and returns a [`Ticket`] for each sensor message.
//! 3. A [`Sense`] encodes the sensor's message as a memory, on any thread.
//! 4. Once the poses around the message have arrived, [`Locator::locate`] gives the ticket's time
//!    and pose, which [`Located::apply`] writes into the memory.

mod clock;
mod error;
mod locator;
mod message;
mod selection;
mod sense;
mod transform;

pub use clock::Clock;
pub use error::{Error, Result};
pub use locator::{Located, Locator, Placed, Ticket, TopicId, Unplaced};
pub use message::{Body, Encoding, Header, Image, Link, Message, Scan, Type};
pub use selection::Selection;
pub use sense::{SCAN_MEDIA_TYPE, Sense};
pub use transform::Transform;
