//! The one JSON form of the model. Use the types' `Serialize` and `Deserialize` with `serde_json`.
//!
//! ```text
//! Memory     {"vectors":{"visual":[0.6,0.8]},"place":[2,1.5],"orientation":1.57,"frame":"map",
//!             "fields":{"room":"hall","count":2,"confidence":1.0},"tags":["dock"]}
//! Condition  {"text":"room = :room","params":{"room":"hall"}}, or the text alone
//! Filter     {"since":"2026-01-31","near":{"place":[2,1.5],"within":3},"conditions":["count > 1"]}
//! Listing    {"filter":{…},"order":"time","descending":true,"limit":10}
//! Query      {"cues":[{"modality":"visual","vector":[0.6,0.8]}],"limit":5,"filter":{…}}
//! Operation  {"update":{"target":{"ids":[7]},"change":{"set":{…},"unset":["note"]}}}
//! ```
//!
//! A part that is left out has its default, and an unknown name is an error. Vectors, tags and
//! fields are bounded while they are read. All else is checked when a store is given the value.

mod collections;
mod condition;
mod fields;
mod memory;
mod scalars;
mod step;

pub(crate) use collections::bytes;
pub use collections::{Base64, List};
pub use memory::WithId;
pub(crate) use scalars::{empty_as_null, end_of_range, infinite_as_null, present};
