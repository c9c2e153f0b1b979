//! One file for each tool, with its description, its arguments and its work.

mod describe;
mod forget;
mod list;
mod note;
mod pin;
mod recall;
mod show;

use crate::Tool;

/// Every tool, with those that write last.
pub const TOOLS: &[Tool] =
    &[recall::TOOL, list::TOOL, show::TOOL, describe::TOOL, note::TOOL, pin::TOOL, forget::TOOL];
