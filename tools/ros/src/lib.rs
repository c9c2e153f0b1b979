//! The one way from a ROS message to a memory, which importing a recording and recording live share.
//!
//! 1. A [`Selection`] says which topics to read, and [`Type::read`] parses their messages.
//! 2. A [`Locator`] hears every message, and gives a [`Ticket`] for each of a sensor's.
//! 3. A [`Sense`] encodes the sensor's message as a memory, on any thread.
//! 4. Once the poses around the message have been heard, [`Locator::locate`] gives the ticket's time
//!    and pose, which [`Located::apply`] writes into the memory.

mod locator;
mod message;
mod selection;
mod sense;
mod transform;

pub use locator::{Clock, Located, Locator, Placed, Ticket, TopicId, Unplaced};
pub use message::{Body, Encoding, Header, Image, Link, Message, Scan, Type};
pub use selection::Selection;
pub use sense::Sense;
pub use transform::Transform;
