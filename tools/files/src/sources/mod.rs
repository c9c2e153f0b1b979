//! Files as sources of memories, for importing and for recalling alike.
//!
//! [`files`] finds the files under some paths, and a [`Reader`] gives their entries in order.
//!
//! To add a kind of file, implement `Source`, add it to `FileKind`, and open it in `reader::open`.
//! Decoding on all cores, checking, batches, resuming and the `meta` table then come with it.

mod bag;
mod columnar;
mod context;
mod dataset;
mod entry;
mod find;
mod input;
mod jsonl;
mod kind;
mod modality;
mod npy;
mod options;
mod photo;
mod reader;
mod recordings;
mod sound;
mod source;
mod table;
mod unsupported;

pub use dormouse_encoders::{Purpose, Recipe};
pub use dormouse_ros::{Clock, Selection};
pub use entry::Entry;
pub use find::files;
pub use input::Input;
pub(crate) use kind::FileKind;
pub(crate) use modality::assign_encoders;
pub use modality::modality_for;
pub use options::Options;
pub(crate) use reader::PartId;
pub use reader::{Event, Reader};
pub(crate) use recordings::{MessageRef, Recordings};

pub use crate::table::Role;
