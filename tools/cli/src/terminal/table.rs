//! Columns of text, printed a page at a time so that a long table starts at once.

use std::fmt::Write;

use anyhow::Result;
use console::{measure_text_width, style, truncate_str};

use super::{Output, plain};

const PAGE_ROWS: usize = 10_000;
pub(super) const CELL_WIDTH_MAX: usize = 60;

#[derive(Clone, Copy, PartialEq)]
pub enum Align {
    Left,
    Right,
}

/// A column that is empty on a whole page is left out of it.
pub struct Table<const N: usize> {
    columns: [(&'static str, Align); N],
    rows: Vec<[String; N]>,
}

impl<const N: usize> Table<N> {
    pub fn new(columns: [(&'static str, Align); N]) -> Self {
        Self { columns, rows: Vec::new() }
    }

    /// The cells may hold any text.
    pub fn row(&mut self, cells: [String; N], output: &mut Output) -> Result<()> {
        let tidy = |cell: String| {
            if is_simple(&cell) && cell.len() <= CELL_WIDTH_MAX {
                return cell;
            }
            truncate_str(&plain(&cell), CELL_WIDTH_MAX, "…").into_owned()
        };
        self.rows.push(cells.map(tidy));
        if self.rows.len() < PAGE_ROWS { Ok(()) } else { self.print(output) }
    }

    /// As [`print`](Self::print), with an empty line before the rows.
    pub fn print_apart(&mut self, output: &mut Output) -> Result<()> {
        if !self.rows.is_empty() {
            output.line("")?;
        }
        self.print(output)
    }

    /// Prints the rows that are waiting, if any.
    pub fn print(&mut self, output: &mut Output) -> Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        let widths = std::array::from_fn(|column| {
            let widest = self.rows.iter().map(|row| width(&row[column])).max();
            widest.filter(|&width| width > 0).map(|width| width.max(self.columns[column].0.len()))
        });
        output.line(style(self.line(&self.columns.map(|(name, _)| name), &widths)).bold())?;
        self.rows.iter().try_for_each(|row| output.line(self.line(row, &widths)))?;
        self.rows.clear();
        Ok(())
    }

    fn line(&self, cells: &[impl AsRef<str>; N], widths: &[Option<usize>; N]) -> String {
        let mut line = String::with_capacity(128);
        for ((cell, room), (_, align)) in cells.iter().zip(widths).zip(self.columns) {
            let (cell, Some(room)) = (cell.as_ref(), room) else { continue };
            let spare = room - width(cell);
            let (before, after) = if align == Align::Left { (0, spare) } else { (spare, 0) };
            let _ = write!(line, "{:before$}{cell}{:after$}  ", "", "");
        }
        line.truncate(line.trim_end().len());
        line
    }
}

fn is_simple(text: &str) -> bool {
    text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
}

fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { measure_text_width(text) }
}
