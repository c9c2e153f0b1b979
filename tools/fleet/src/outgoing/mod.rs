//! A push that is ready to be written: the [`Plan`] of what it sends, and the stream of its rows.

mod damage;
mod plan;
mod stream;

pub(crate) use damage::Copies;
pub(crate) use plan::{Plan, entry, everything};
pub(crate) use stream::{Batch, Outgoing};
