//! Writing: how operations become commits, how writers take turns, and how the files are kept small.

mod catching_up;
mod command;
mod compaction;
mod erasing;
mod layout_check;
mod night;
mod rehearsal;
mod relocation;
mod reserve;
mod room;
mod staging;
mod turns;
mod writer;

pub(crate) use command::Command;
pub(crate) use erasing::DreamSources;
pub(crate) use layout_check::PendingLayout;
pub(crate) use night::forecast;
pub use rehearsal::Removals;
pub(crate) use rehearsal::rehearse;
pub(crate) use relocation::relocate;
pub(crate) use staging::{Missing, dry_run};
pub(crate) use turns::Turns;
pub(crate) use writer::Writer;
