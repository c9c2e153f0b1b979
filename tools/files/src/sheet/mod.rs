//! Tables as people and spreadsheets save them: any usual separator, a byte-order mark, a title
//! above the header, and local spellings of numbers and dates.

mod clock;
mod dates;
pub mod exported;
mod field;
mod role;
mod row;
mod spelling;
mod text;

use std::fs::File;
use std::io::{BufReader, Read, Take};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
pub use clock::{TimeForm, Unit, is_digit_date};
use csv::{ErrorKind, ReaderBuilder, StringRecord};
use encoding_rs_io::DecodeReaderBytesBuilder;
pub use field::{FieldNames, KindSurvey, declaration, is_code, kind_word};
pub use role::Role;
pub use row::{Column, RowFormat};
pub use spelling::Spelling;
pub use text::{guarded, is_missing, is_picture_name, write_list, yes_or_no};

pub const SEPARATORS: [u8; 4] = *b",;\t|";
/// A full turn, rounded up. Headings beyond it may be in degrees.
pub const YAW_MAX: f64 = 6.3;
/// The header is among so many first rows.
const TITLE_ROWS_MAX: usize = 32;
/// Room for the longest note.
const ROW_BYTES_MAX: u64 = 4 << 20;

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
    /// Finds the separator and the header that give the most columns a known name.
    /// The header is then the row that was read last.
    pub fn at_header(path: &Path, is_known: impl Fn(&str) -> bool) -> Result<Option<Self>> {
        ensure!(path.metadata()?.is_file(), "it is not an ordinary file");
        let (mut best, mut best_rank, mut fault) = (None, (0, 0), None);
        for separator in SEPARATORS {
            let mut sheet = Self::split_at(path, separator)?;
            for rows in 1..=TITLE_ROWS_MAX {
                match sheet.advance() {
                    Ok(true) => {}
                    Ok(false) => break,
                    Err(error) => {
                        fault.get_or_insert(error);
                        break;
                    }
                }
                if sheet.is_prose_comment() {
                    continue;
                }
                // A title may hold a known word, but has fewer cells than the header.
                let known = sheet.cells().filter(|name| is_known(name)).count();
                let rank = (known, if known == 0 { 0 } else { sheet.row.len() });
                if rank > best_rank
                    && (known > best_rank.0 || best.is_some_and(|(_, at)| at >= rows))
                {
                    (best, best_rank) = (Some((separator, rows)), rank);
                }
            }
        }
        let Some((separator, rows)) = best else { return fault.map_or(Ok(None), Err) };
        let mut sheet = Self::split_at(path, separator)?;
        (0..rows).try_for_each(|_| sheet.advance().map(drop))?;
        Ok(Some(sheet))
    }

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

    /// Whether the row is a `#` and a sentence, which cannot be a header that is commented out.
    fn is_prose_comment(&self) -> bool {
        let words = |cell: &str| cell.trim_start_matches('#').split_whitespace().count();
        self.row.as_slice().starts_with('#') && self.cells().any(|cell| words(cell) > 2)
    }

    pub fn is_row_empty(&self) -> bool {
        self.cells().all(str::is_empty)
    }

    /// The line that the last row begins on.
    pub fn line(&self) -> u64 {
        line(&self.path, self.row_start)
    }
}

/// Without the spaces around them. Where spaces separate cells, several count as one.
pub fn cells(row: &StringRecord, separator: u8) -> impl Iterator<Item = &str> {
    row.iter().filter(move |cell| separator != b' ' || !cell.is_empty()).map(|cell| {
        if let [b'!'..=b'~', .., b'!'..=b'~'] | [b'!'..=b'~'] = cell.as_bytes() {
            return cell;
        }
        // After a space, the csv crate takes quotes for text.
        let quoted = cell.strip_prefix(" \"").and_then(|rest| rest.trim_end().strip_suffix('"'));
        quoted.unwrap_or(cell).trim()
    })
}

/// The line of the row that begins at a byte, from 1. It reads the file again, so it is for errors:
/// the csv crate's own count is short after a CRLF or a blank line.
pub fn line(path: &Path, row_start: u64) -> u64 {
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
