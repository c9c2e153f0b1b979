//! JSON Lines: the forms in which memories and whole stores are written and read.

pub(crate) mod export;
mod line;
mod lines;

use std::io::{self, Write};

pub(crate) use line::Line;
pub(crate) use lines::Lines;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use crate::text::is_terminal_control;

/// Writes a value and ends the line.
pub fn write_line(writer: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    value.serialize(&mut Serializer::with_formatter(&mut *writer, SafeOnTerminals))?;
    writer.write_all(b"\n")
}

/// Escapes all that a terminal would obey. JSON itself escapes only the codes below the space.
struct SafeOnTerminals;

impl Formatter for SafeOnTerminals {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        to: &mut W,
        text: &str,
    ) -> io::Result<()> {
        // Most text is printable ASCII, which needs no decoding.
        if text.bytes().all(|byte| byte <= b'~') {
            return to.write_all(text.as_bytes());
        }
        let mut start = 0;
        for (at, character) in
            text.char_indices().filter(|(_, character)| is_terminal_control(*character))
        {
            write!(to, "{}\\u{:04x}", &text[start..at], u32::from(character))?;
            start = at + character.len_utf8();
        }
        to.write_all(&text.as_bytes()[start..])
    }
}
