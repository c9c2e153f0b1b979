//! Columns of text, printed a page at a time so that a long table starts at once.

use std::fmt::Write;

use anyhow::Result;
use console::{measure_text_width, style, truncate_str};

use super::{Output, escaped};

const PAGE_ROWS: usize = 10_000;
pub(super) const CELL_WIDTH_MAX: usize = 60;

#[derive(Clone, Copy, PartialEq)]
pub enum Align {
    Left,
    Right,
}

/// A column is left out until it has a cell with something in it. A later page gets a header of its
/// own only if the columns have moved.
pub struct Table<const N: usize> {
    columns: [(&'static str, Align); N],
    rows: Vec<[String; N]>,
    /// The widest cell so far in each column.
    widest: [usize; N],
    last_header: String,
}

impl<const N: usize> Table<N> {
    pub fn new(columns: [(&'static str, Align); N]) -> Self {
        Self { columns, rows: Vec::new(), widest: [0; N], last_header: String::new() }
    }

    /// The cells may hold any text.
    pub fn row(&mut self, cells: [String; N], output: &mut Output) -> Result<()> {
        let tidy = |cell: String| {
            if is_simple(&cell) && cell.len() <= CELL_WIDTH_MAX {
                return cell;
            }
            truncate_str(&escaped(&cell), CELL_WIDTH_MAX, "…").into_owned()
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
        for row in &self.rows {
            for (widest, cell) in self.widest.iter_mut().zip(row) {
                *widest = width(cell).max(*widest);
            }
        }
        let header = self.line(&self.columns.map(|(name, _)| name));
        if header != self.last_header {
            output.line(style(&header).bold())?;
            self.last_header = header;
        }
        for row in &self.rows {
            output.line(self.line(row))?;
        }
        self.rows.clear();
        Ok(())
    }

    fn line(&self, cells: &[impl AsRef<str>; N]) -> String {
        let mut line = String::with_capacity(128);
        for ((cell, widest), (name, align)) in cells.iter().zip(self.widest).zip(self.columns) {
            if widest == 0 {
                continue;
            }
            let cell = cell.as_ref();
            let spare = widest.max(name.len()) - width(cell);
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
