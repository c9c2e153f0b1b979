//! A Dormouse store as tools for a language model.
//!
//! [`TOOLS`] says what there is to call, and a [`Session`] answers the calls. With the Cargo
//! feature `server`, `serve` offers them through the Model Context Protocol.
//!
//! An answer goes into a model's context. So it is bounded in size, stored text appears only inside
//! JSON strings, and an error says how to ask again.

mod advice;
mod answer;
mod backend;
mod card;
mod error;
mod filters;
mod limits;
mod picture;
mod schema;
#[cfg(feature = "server")]
mod server;
mod session;
mod tool;
mod tools;

pub use answer::Answer;
pub use error::{Error, Result};
pub use picture::Picture;
#[cfg(feature = "server")]
pub use server::serve;
pub use session::{Access, Session};
pub use tool::{Effect, Tool};
pub use tools::TOOLS;
