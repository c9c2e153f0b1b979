//! All that is printed: results on standard output, and messages on standard error.

pub mod memories;
pub mod progress;
mod table;

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::io::{self, BufWriter, Stdout, Write};

use anyhow::Result;
use console::{Style, style};
use dormouse::Error;
pub use dormouse_files::text::count;
use dormouse_files::text::is_command;
use serde::Serialize;
pub use table::{Align, Table};

/// Nobody reads the results any more, which is no failure.
#[derive(Debug)]
pub struct PipeClosed;

impl Display for PipeClosed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("standard output is closed")
    }
}

impl std::error::Error for PipeClosed {}

/// Standard output.
pub struct Output {
    /// Whether the user asked for JSON Lines.
    pub is_json: bool,
    stdout: BufWriter<Stdout>,
}

impl Output {
    pub fn new(is_json: bool) -> Self {
        Self { is_json, stdout: BufWriter::with_capacity(64 << 10, io::stdout()) }
    }

    /// Prints the form that was asked for.
    pub fn report(&mut self, json: &impl Serialize, text: impl Display) -> Result<()> {
        if self.is_json { self.json(json) } else { self.line(text) }
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        crate::json::write_line(&mut self.stdout, value).map_err(output_error)
    }

    /// Users' text in it must have been through [`plain`].
    pub fn line(&mut self, text: impl Display) -> Result<()> {
        writeln!(self.stdout, "{text}").map_err(output_error)
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.stdout.write_all(bytes).map_err(output_error)
    }

    pub fn flush(&mut self) -> Result<()> {
        progress::clear();
        self.stdout.flush().map_err(output_error)
    }
}

fn output_error(error: io::Error) -> anyhow::Error {
    match error.kind() {
        io::ErrorKind::BrokenPipe => PipeClosed.into(),
        _ => anyhow::Error::new(error).context("standard output"),
    }
}

/// Users' text with all that a terminal would obey spelt out.
pub fn plain(text: &str) -> Cow<'_, str> {
    if !text.contains(is_command) {
        return text.into();
    }
    let spell = |c: char| if is_command(c) { c.escape_default().to_string() } else { c.into() };
    text.chars().map(spell).collect()
}

/// Such as "1.5 MB".
pub fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().si().to_string()
}

/// Tells the user something that is no result.
pub fn note(text: impl Display) {
    message("note:", Style::new().cyan(), text);
}

/// Prints an error, and the remedy that the command line has for it.
pub fn show_error(error: &anyhow::Error) {
    let (text, cause) = (format!("{error:#}"), error.downcast_ref());
    // The excerpt points at the mistake on lines of its own, which a message would escape.
    let excerpt = if let Some(Error::Condition { excerpt, .. }) = cause { &**excerpt } else { "" };
    message("error:", Style::new().red(), text.strip_suffix(excerpt).unwrap_or(&text).trim_end());
    for line in excerpt.lines() {
        let _ = writeln!(io::stderr(), "{}", plain(line));
    }
    match cause {
        Some(Error::Damaged { .. }) => note(
            "`dormouse verify` names all damage; `forget` a damaged memory, or `salvage` the store",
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

/// Shows what is made of files too.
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
    let text = text.to_string();
    // A message may quote a value of any length, and its end often holds the remedy.
    let text = if text.len() > 1000 {
        let cut = |at| (at..).find(|at| text.is_char_boundary(*at)).unwrap_or(at);
        format!("{} … {}", &text[..cut(500)], &text[cut(text.len() - 400)..])
    } else {
        text
    };
    let label = colour.bold().for_stderr().apply_to(label);
    // There is nowhere left to say that standard error is closed.
    let _ = writeln!(io::stderr(), "{label} {}", plain(&text));
}

/// A name and a value on each line, the values lined up.
pub fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let line = |(name, value): (&str, String)| {
        format!("{} {}", style(format!("{name:<14}")).dim(), plain(&value))
    };
    fields.into_iter().map(line).collect::<Vec<_>>().join("\n")
}
