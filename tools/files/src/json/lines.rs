//! Splitting input into lines of bounded length.

use std::io::{BufRead, BufReader, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::line::Line;
use crate::error::require;
use crate::{Error, Result};

/// Room for the largest payload, in Base64, beside the rest of its memory.
const LINE_BYTES_MAX: usize = 100 << 20;
/// No form nests more than three deep.
const NESTING_MAX: usize = 16;

/// Reads JSON Lines.
pub struct Lines<R> {
    reader: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    text: Vec<u8>,
    /// The number of the line that was read last, counting from 1.
    pub number: u64,
    pub(crate) bytes_read: u64,
}

impl<R: Read> Lines<R> {
    /// The text is UTF-8, or UTF-16 with a byte-order mark.
    pub fn new(reader: R) -> Self {
        let text =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader);
        let reader = BufReader::with_capacity(1 << 16, text);
        Self { reader, text: Vec::new(), number: 0, bytes_read: 0 }
    }

    /// The next line that is not blank.
    pub fn read(&mut self) -> Result<Option<Line>> {
        loop {
            self.text.clear();
            self.number += 1;
            let mut bounded = self.reader.by_ref().take(LINE_BYTES_MAX as u64);
            let bytes = bounded.read_until(b'\n', &mut self.text)?;
            self.bytes_read += bytes as u64;
            require!(
                bytes < LINE_BYTES_MAX,
                "the line's length is over the limit of {} MiB",
                LINE_BYTES_MAX >> 20
            );
            match self.text.trim_ascii_start().first() {
                None if bytes == 0 => return Ok(None),
                None => {}
                Some(first) => {
                    // Without this check, serde would take an array for the fields in their order.
                    require!(
                        *first == b'{',
                        "it is not JSON Lines; each line must be one JSON object"
                    );
                    let line = serde_json::from_slice(self.text.trim_ascii_end());
                    return line.map(Some).map_err(|error| Error::BadInput(self.explain(&error)));
                }
            }
        }
    }

    /// Rewords serde's message, where a common mistake has a plainer one.
    fn explain(&self, error: &serde_json::Error) -> String {
        let (message, column) = (error.to_string(), error.column());
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        // Serde lists every key that a memory can have. Nobody types those from `encoders` on.
        let cause = cause.split(", `encoders`, ").next().unwrap_or(cause);
        let rest = self.text.get(column.saturating_sub(1)..).unwrap_or_default();
        let has_payload = || self.text.windows(9).any(|part| part == b"\"payload\"");
        if rest.starts_with(b"NaN") || rest.starts_with(b"Infinity") {
            format!("there is a NaN or an infinity at column {column}; values must be finite")
        } else if rest.starts_with(&[b'['; NESTING_MAX]) {
            format!("arrays are nested past the limit at column {column}")
        } else if cause == "missing field `base64`" && has_payload() {
            "the payload has no bytes in `base64`; `list` prints only a payload's type, so remove \
             it from such lines, for example with jq -c 'del(.payload)'"
                .into()
        } else if error.is_eof() {
            "the JSON is cut short; each line must be one whole object".into()
        } else {
            format!("{cause}, at column {column}")
        }
    }
}
