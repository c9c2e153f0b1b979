//! Notes, warnings and errors, which go to standard error.

use std::fmt::Display;
use std::io::{self, Write};

use console::Style;
use dormouse::Error;

use super::flags::with_flags;
use super::progress;
use super::text::escaped;
use crate::error::store_error;

/// A longer message loses its middle.
const MESSAGE_BYTES_MAX: usize = 1000;
const START_BYTES: usize = 500;
const END_BYTES: usize = 400;

/// Tells the user something that is no result.
pub fn note(text: impl Display) {
    message("note:", Style::new().cyan(), text);
}

/// Prints an error, and the remedy that the command line has for it.
pub fn show_error(error: &anyhow::Error) {
    let (text, cause) = (format!("{error:#}"), store_error(error));
    // The excerpt points at the mistake on lines of its own, which a message would escape.
    let excerpt = if let Some(Error::Condition { excerpt, .. }) = cause { &**excerpt } else { "" };
    message("error:", Style::new().red(), text.strip_suffix(excerpt).unwrap_or(&text).trim_end());
    for line in excerpt.lines() {
        let _ = writeln!(io::stderr(), "{}", escaped(line));
    }
    match cause {
        Some(Error::Damaged { .. }) => note(
            "`dormouse verify` lists all the damage; then use `forget` to remove a damaged \
             memory, or `salvage` to copy out what is sound",
        ),
        Some(Error::AmbiguousFrame { frames }) if frames.iter().any(String::is_empty) => {
            note("choose one with --frame NAME, or with --frame '' for places that have no frame");
        }
        Some(Error::AmbiguousFrame { .. }) => note("choose one with --frame NAME"),
        _ => {}
    }
}

/// Shows what the engine and the commands send to `log`.
pub fn show_warnings() {
    if log::set_logger(&Warnings).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
}

/// Also shows notes, such as how each file was read.
pub fn show_notes() {
    log::set_max_level(log::LevelFilter::Info);
}

struct Warnings;

impl log::Log for Warnings {
    /// The decoder of sounds and the DDS library log their own workings. What matters of them comes
    /// back as an error.
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        !["symphonia", "rustdds"].iter().any(|library| metadata.target().starts_with(library))
    }

    fn log(&self, record: &log::Record<'_>) {
        match record.level() {
            _ if !self.enabled(record.metadata()) => {}
            log::Level::Info => note(record.args()),
            _ => message("warning:", Style::new().yellow(), record.args()),
        }
    }

    fn flush(&self) {}
}

fn message(label: &str, colour: Style, text: impl Display) {
    progress::clear();
    let text = with_flags(text.to_string());
    // A message may quote a value of any length, and its end often holds the remedy.
    let text = if text.len() > MESSAGE_BYTES_MAX {
        let cut = |at| (at..).find(|at| text.is_char_boundary(*at)).unwrap_or(at);
        format!("{} … {}", &text[..cut(START_BYTES)], &text[cut(text.len() - END_BYTES)..])
    } else {
        text
    };
    let label = colour.bold().for_stderr().apply_to(label);
    // There is nowhere left to say that standard error is closed.
    let _ = writeln!(io::stderr(), "{label} {}", escaped(&text));
}
