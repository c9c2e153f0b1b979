//! Splitting a text file into rows and cells.

use std::fs::File;
use std::io::{BufReader, Read, Take};
use std::path::{Path, PathBuf};

use csv::{ErrorKind, ReaderBuilder, StringRecord};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::header::is_comment;
use super::{Layout, Skip};
use crate::Result;
use crate::error::bail;

/// Room for the longest note.
const ROW_BYTES_MAX: u64 = 4 << 20;

/// A table that is being read, one row at a time. Blank lines are never rows.
pub struct Rows {
    reader: csv::Reader<Take<Box<dyn Read>>>,
    path: PathBuf,
    layout: Layout,
    /// The row that was read last, and the byte that it begins at.
    pub row: StringRecord,
    pub start: u64,
}

impl Rows {
    /// Opens a file in UTF-8, or in UTF-16 with a byte-order mark, above its first row of data.
    pub fn open(path: &Path, layout: &Layout) -> Result<Self> {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(layout.separator).has_headers(false).flexible(true);
        let (reader, row) = (builder.from_reader(text(path)?.take(0)), StringRecord::new());
        let mut rows = Self { reader, path: path.into(), layout: layout.clone(), row, start: 0 };
        for _ in 0..layout.rows_above {
            while rows.read()? && rows.is_empty() {}
        }
        Ok(rows)
    }

    /// Reads the next row that the layout does not skip, if there is one.
    pub fn advance(&mut self) -> Result<bool> {
        while self.read()? {
            let is_skipped = match self.layout.skip {
                Skip::Nothing => false,
                Skip::EmptyRows => self.is_empty(),
                Skip::AllButData => self.is_empty() || self.is_remark(),
            };
            if !is_skipped && !self.is_short_comment() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        cells(&self.row, self.layout.separator)
    }

    /// The line that the last row begins on.
    pub fn line(&self) -> u64 {
        line_at(&self.path, self.start)
    }

    fn read(&mut self) -> Result<bool> {
        self.reader.get_mut().set_limit(ROW_BYTES_MAX);
        self.start = self.reader.position().byte();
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

    fn is_empty(&self) -> bool {
        self.cells().all(str::is_empty)
    }

    fn is_short_comment(&self) -> bool {
        self.row.len() < self.layout.width && self.cells().next().is_some_and(is_comment)
    }

    /// Whether the row is a comment, a total, or the header again, as where logs were joined.
    fn is_remark(&self) -> bool {
        let first = self.cells().next().unwrap_or_default();
        let label = first.trim_end_matches(':');
        let is_total =
            ["total", "totals", "sum"].iter().any(|word| word.eq_ignore_ascii_case(label));
        // A spreadsheet's error, such as `#N/A` or `#REF!`, is bad data and not a comment.
        let is_error =
            || first == "#N/A" || first.ends_with(['!', '?']) && first == first.to_uppercase();
        is_comment(first)
            || self.layout.starts_with_values && (is_total || first.starts_with('#') && !is_error())
            || self.cells().eq(self.layout.names())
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
