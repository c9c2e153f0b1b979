//! The `meta` table of an import, which gives each memory its key, time, pose, fields and so on.
//!
//! The table is read three times before anything is stored: to learn how it writes numbers, to find
//! the kind of each column, and to check each row.

mod columns;
mod header;

use std::path::{Path, PathBuf};

use columns::finish_columns;
use dormouse::{Memory, Schema};
use header::{HeaderRule, role_named, trimmed};

use crate::Result;
use crate::error::{Context, require};
use crate::sheet::{Column, Locale, Role, RowFormat, Sheet, TimeFormat, is_code};
use crate::table::{Layout, Trajectory};
use crate::text::count;

/// A table that has been checked from end to end.
pub struct Meta {
    path: PathBuf,
    shape: Shape,
    format: RowFormat,
}

/// How the rows of a table are found.
enum Shape {
    Table {
        header: HeaderRule,
        /// A row of empty cells is padding, unless the count shows that it stands for a memory.
        keeps_empty_rows: bool,
    },
    /// Poses as the tools of TUM and EuRoC write them: with comments, and often with spaces and no
    /// header.
    Trajectory(Layout),
}

impl Meta {
    /// Checks that the table has one sound row for each of this many memories.
    pub fn check(path: &Path, memories: u64, schema: &Schema) -> Result<Self> {
        let meta = Self::read(path, memories).with_context(|| path.display().to_string())?;
        let mut rows = meta.rows()?;
        for _ in 0..memories {
            // A memory must hold something. The key takes the place of the vectors, which are
            // sound.
            let mut memory = Memory::new().key("any");
            rows.fill(&mut memory)?;
            memory.check(schema).with_context(|| rows.position())?;
        }
        Ok(meta)
    }

    fn read(path: &Path, memories: u64) -> Result<Self> {
        // A table that names its own `x` may have fields too, and is read as any other.
        let lacks_x = |layout: &Layout| {
            let mut names = layout.header.iter().flatten();
            layout.separator == b' ' || !names.any(|name| role_named(name) == Role::X)
        };
        if let Some(layout) = Layout::find(path).ok().filter(lacks_x)
            && let Some(Trajectory { layout, format, row_count }) = Trajectory::of(path, layout)?
        {
            check_count(row_count, 0, memories)?;
            return Ok(Self { path: path.into(), shape: Shape::Trajectory(layout), format });
        }
        // If the header names only fields, a data row with a cell such as `key` looks more like a
        // header than the real one. That leaves too few rows, and then the other rule is tried.
        Self::survey(path, HeaderRule::KnownNames, memories)
            .or_else(|error| Self::survey(path, HeaderRule::Words, memories).map_err(|_| error))
    }

    fn survey(path: &Path, header: HeaderRule, memories: u64) -> Result<Self> {
        let mut sheet = header.find(path)?;
        let column =
            |name| Column { name: trimmed(name).into(), role: role_named(name), field: None };
        let mut columns: Vec<_> = sheet.cells().map(column).collect();
        let (mut locale, mut full, mut empty) = (Locale::new(sheet.separator), 0, 0);
        while sheet.advance()? {
            empty += u64::from(sheet.is_row_empty());
            full += u64::from(!sheet.is_row_empty());
            for (cell, column) in sheet.cells().zip(&columns) {
                if !column.is_text() && !is_code(cell) {
                    locale.learn(cell);
                }
            }
        }
        check_count(full, empty, memories)?;
        if memories != full {
            let empty = count(empty, "empty row");
            log::info!("{}: taking {empty} as memories that have no details", path.display());
        }
        finish_columns(path, header.find(path)?, &mut columns, &locale)?;
        let format = RowFormat { columns, locale, time_format: TimeFormat::Text };
        let shape = Shape::Table { header, keeps_empty_rows: memories != full };
        Ok(Self { path: path.into(), shape, format })
    }

    pub fn rows(&self) -> Result<MetaRows<'_>> {
        let sheet = match &self.shape {
            Shape::Table { header, .. } => header.find(&self.path),
            Shape::Trajectory(layout) => layout.open(&self.path),
        };
        Ok(MetaRows { meta: self, sheet: sheet.with_context(|| self.path.display().to_string())? })
    }
}

fn check_count(full_rows: u64, empty_rows: u64, memories: u64) -> Result<()> {
    require!(
        memories == full_rows || memories == full_rows + empty_rows,
        "it has {} below its header, for {}; it needs one row for each",
        count(full_rows, "row"),
        count(memories, "memory"),
    );
    Ok(())
}

/// The rows of a `meta` table, which are used up in order.
pub struct MetaRows<'a> {
    meta: &'a Meta,
    sheet: Sheet,
}

impl MetaRows<'_> {
    /// Gives the memory what the next row holds. A cell without a value changes nothing.
    pub fn fill(&mut self, memory: &mut Memory) -> Result<()> {
        let has_row = match &self.meta.shape {
            Shape::Table { keeps_empty_rows: true, .. } => self.sheet.advance()?,
            Shape::Table { .. } => self.sheet.advance_to_full()?,
            Shape::Trajectory(layout) => layout.advance(&mut self.sheet)?,
        };
        require!(has_row, Changed, "{} changed while it was read", self.meta.path.display());
        self.meta
            .format
            .fill(&self.sheet.cells().collect::<Vec<_>>(), memory)
            .with_context(|| self.position())
    }

    fn position(&self) -> String {
        format!("{}, line {}", self.meta.path.display(), self.sheet.line())
    }
}
