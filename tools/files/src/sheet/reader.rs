//! Splitting a text file into rows and cells.

use std::fs::File;
use std::io::{BufReader, Read, Take};
use std::path::{Path, PathBuf};

use csv::{ErrorKind, ReaderBuilder, StringRecord};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::Result;
use crate::error::bail;

/// The separators that are tried. Spaces are tried only if none of these splits anything.
pub const SEPARATORS: [u8; 4] = *b",;\t|";
/// Room for the longest note.
const ROW_BYTES_MAX: u64 = 4 << 20;

/// A table that is being read, one row at a time.
pub struct Sheet {
    reader: csv::Reader<Take<Box<dyn Read>>>,
    path: PathBuf,
    /// The byte that the last row begins at.
    pub row_start: u64,
    pub separator: u8,
    /// The row that was read last.
    pub row: StringRecord,
}

impl Sheet {
    /// Opens a file in UTF-8, or in UTF-16 with a byte-order mark.
    pub fn split_at(path: &Path, separator: u8) -> Result<Self> {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(separator).has_headers(false).flexible(true);
        let (reader, row) = (builder.from_reader(text(path)?.take(0)), StringRecord::new());
        Ok(Self { reader, path: path.into(), row_start: 0, separator, row })
    }

    /// Reads the next row, if there is one. Blank lines are no rows.
    pub fn advance(&mut self) -> Result<bool> {
        self.reader.get_mut().set_limit(ROW_BYTES_MAX);
        self.row_start = self.reader.position().byte();
        let read = self.reader.read_record(&mut self.row);
        if self.reader.get_ref().limit() == 0 {
            bail!("line {} is over the limit of {ROW_BYTES_MAX} bytes for a row", self.line());
        }
        match read {
            Err(error) if matches!(error.kind(), ErrorKind::Utf8 { .. }) => {
                bail!("line {} is not UTF-8 text; save the table as CSV in UTF-8", self.line())
            }
            read => Ok(read?),
        }
    }

    /// Reads the next row that has a cell with something in it.
    pub fn advance_to_full(&mut self) -> Result<bool> {
        while self.advance()? {
            if !self.is_row_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        cells(&self.row, self.separator)
    }

    pub fn is_row_empty(&self) -> bool {
        self.cells().all(str::is_empty)
    }

    /// The line that the last row begins on.
    pub fn line(&self) -> u64 {
        line_at(&self.path, self.row_start)
    }
}

/// A row's cells, without the spaces around them. Where spaces separate cells, several count as
/// one.
pub fn cells(row: &StringRecord, separator: u8) -> impl Iterator<Item = &str> {
    row.iter().filter(move |cell| separator != b' ' || !cell.is_empty()).map(|cell| {
        // Most cells begin and end with a printable character, and need no trimming.
        if let [b'!'..=b'~', .., b'!'..=b'~'] | [b'!'..=b'~'] = cell.as_bytes() {
            return cell;
        }
        // After a space, the csv crate takes quotes for text.
        let quoted = cell.strip_prefix(" \"").and_then(|rest| rest.trim_end().strip_suffix('"'));
        quoted.unwrap_or(cell).trim()
    })
}

/// The number of the line on which the row at this byte begins, counting from 1. The csv crate's
/// own count is too low after a CRLF or a blank line. This reads the file again, so use it only for
/// errors.
pub fn line_at(path: &Path, row_start: u64) -> u64 {
    let bytes = text(path).into_iter().flat_map(|text| BufReader::new(text).bytes());
    let (mut line, mut previous) = (1, 0);
    for (at, byte) in (0..).zip(bytes.map_while(Result::ok)) {
        match (previous, byte) {
            (b'\r', b'\n') => {}
            (_, b'\r' | b'\n') => line += 1,
            _ if at >= row_start => break,
            _ => {}
        }
        previous = byte;
    }
    line
}

fn text(path: &Path) -> Result<Box<dyn Read>> {
    let mut decoder = DecodeReaderBytesBuilder::new();
    Ok(Box::new(decoder.utf8_passthru(true).strip_bom(true).build(File::open(path)?)))
}
