//! Results, which go to standard output.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, Stdout, Write};

use anyhow::Result;
use serde::Serialize;

use super::progress;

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
        dormouse_files::json::write_line(&mut self.stdout, value).map_err(output_error)
    }

    /// Users' text in it must have been through [`escaped`](super::escaped).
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
