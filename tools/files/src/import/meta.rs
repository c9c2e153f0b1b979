//! `--meta`: a table that gives each memory its key, time, pose, fields and so on.
//!
//! The table is read three times before anything is stored: to learn how it spells numbers, to find
//! the kind of each column, and to check each row.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use dormouse::{Kind, Memory, Schema, limits};

use crate::sheet::{
    Column, FieldNames, KindSurvey, Role, RowFormat, Sheet, Spelling, TimeForm, YAW_MAX,
    declaration, exported, is_code, is_picture_name,
};
use crate::sources::table::{Layout, Trajectory};
use crate::text::count;

/// NumPy's savetxt puts a # before the header.
fn trimmed(name: &str) -> &str {
    name.trim_matches(['#', ' ', '"'])
}

fn role_named(name: &str) -> Role {
    match trimmed(name) {
        "t" | "T" => Role::Time,
        name => match name.parse() {
            Ok(Role::Vector | Role::Clock | Role::Ignore) | Err(_) => Role::Field,
            Ok(role) => role,
        },
    }
}

/// A table that has been checked from end to end.
pub struct Meta {
    path: PathBuf,
    shape: Shape,
    format: RowFormat,
}

/// How the rows of a table are found.
enum Shape {
    Table {
        header: Header,
        /// A row of empty cells is padding, unless the count shows that it stands for a memory.
        keeps_empty_rows: bool,
    },
    /// As TUM's and EuRoC's tools write poses: with comments, and often with spaces and no header.
    Trajectory(Layout),
}

/// What all the cells of a column show.
#[derive(Clone, Default)]
struct Survey {
    kind: KindSurvey,
    is_filled: bool,
    /// Whether a cell does not fit the role that the column's name suggests.
    has_misfit: bool,
}

impl Meta {
    /// Checks that the table has one sound row for each of so many memories.
    pub fn check(path: &Path, memories: u64, schema: &Schema) -> Result<Self> {
        let meta = Self::read(path, memories).with_context(|| path.display().to_string())?;
        let mut rows = meta.rows()?;
        for _ in 0..memories {
            // The key stands in for the vectors, which have been checked.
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
        // Under a header of fields alone, a cell such as `key` makes its row look like the header.
        // That leaves too few rows, and so the other way gets a try.
        Self::survey(path, Header::KnownNames, memories)
            .or_else(|error| Self::survey(path, Header::Words, memories).map_err(|_| error))
    }

    fn survey(path: &Path, header: Header, memories: u64) -> Result<Self> {
        let mut sheet = header.find(path)?;
        let column =
            |name| Column { name: trimmed(name).into(), role: role_named(name), field: None };
        let mut columns: Vec<_> = sheet.cells().map(column).collect();
        let (mut spelling, mut full, mut empty) = (Spelling::new(sheet.separator), 0, 0);
        while sheet.advance()? {
            if sheet.is_row_empty() {
                empty += 1
            } else {
                full += 1
            }
            for (cell, column) in sheet.cells().zip(&columns) {
                if !column.is_text() && !is_code(cell) {
                    spelling.learn(cell);
                }
            }
        }
        check_count(full, empty, memories)?;
        if memories != full {
            let empty = count(empty, "empty row");
            log::info!("{}: taking {empty} for memories with no details", path.display());
        }
        let surveys = survey_columns(header.find(path)?, &columns, &spelling)?;
        settle_roles(path, &mut columns, &surveys)?;
        name_fields(path, &mut columns, &surveys);
        let format = RowFormat { columns, spelling, time_form: TimeForm::Spelt };
        let shape = Shape::Table { header, keeps_empty_rows: memories != full };
        Ok(Self { path: path.into(), shape, format })
    }

    pub fn rows(&self) -> Result<Rows<'_>> {
        let sheet = match &self.shape {
            Shape::Table { header, .. } => header.find(&self.path),
            Shape::Trajectory(layout) => layout.open(&self.path),
        };
        Ok(Rows { meta: self, sheet: sheet.with_context(|| self.path.display().to_string())? })
    }
}

fn check_count(full_rows: u64, empty_rows: u64, memories: u64) -> Result<()> {
    ensure!(
        memories == full_rows || memories == full_rows + empty_rows,
        "it has {} below its header, for {}; it needs one row for each",
        count(full_rows, "row"),
        count(memories, "memory"),
    );
    Ok(())
}

/// How the header is told from a title and from the rows below it.
#[derive(Clone, Copy, PartialEq)]
enum Header {
    /// It has the most known names. If no row has any, the words decide.
    KnownNames,
    /// It is the first row with the most words.
    Words,
}

impl Header {
    fn find(self, path: &Path) -> Result<Sheet> {
        let is_known = |name: &str| role_named(name) != Role::Field || declaration(name).is_some();
        if self == Self::KnownNames
            && let Some(sheet) = Sheet::at_header(path, is_known)?
        {
            return Ok(sheet);
        }
        Sheet::at_header(path, |name| trimmed(name).starts_with(char::is_alphabetic))?
            .context("it has no header; its first row must name the columns, as time,x,y,room does")
    }
}

fn survey_columns(
    mut sheet: Sheet,
    columns: &[Column],
    spelling: &Spelling,
) -> Result<Vec<Survey>> {
    let mut surveys = vec![Survey::default(); columns.len()];
    while sheet.advance()? {
        for ((cell, column), survey) in sheet.cells().zip(columns).zip(&mut surveys) {
            if cell.is_empty() {
                continue;
            }
            survey.is_filled = true;
            survey.kind.add(cell, spelling);
            survey.has_misfit |= match column.role {
                _ if column.is_gap(cell) => false,
                Role::Episode => spelling.integer(cell).is_none_or(i64::is_negative),
                Role::Frame => is_picture_name(cell) || Spelling::is_number(cell),
                Role::Yaw => spelling.number(cell).is_ok_and(|yaw| yaw.abs() > YAW_MAX),
                _ => false,
            };
        }
    }
    Ok(surveys)
}

/// Makes fields of the columns that are not what their names suggest.
fn settle_roles(path: &Path, columns: &mut [Column], surveys: &[Survey]) -> Result<()> {
    let named: Vec<_> = columns.iter().map(|column| column.role).collect();
    let has_quaternion = Role::QUATERNION.iter().all(|role| named.contains(role));
    let is_export = exported::header(path).is_some();
    for (at, (column, survey)) in columns.iter_mut().zip(surveys).enumerate() {
        let is_first = column.role == Role::Field || !named[..at].contains(&column.role);
        ensure!(is_first, "it has two columns for {:?}", column.name);
        // pandas and R write their row numbers first, under no name.
        let is_index = at == 0 && survey.kind.kind() == Some(Kind::Integer);
        match column.role {
            // An export's ids and vectors are no fields, and its frames are always frames.
            _ if is_export && exported::role(&column.name) == Some(Role::Vector) => {
                column.role = Role::Ignore
            }
            _ if is_export && column.name == "id" => column.role = Role::Ignore,
            Role::Frame if is_export => {}
            Role::Field if !survey.is_filled => column.role = Role::Ignore,
            Role::Field if is_index && column.name.is_empty() => column.role = Role::Ignore,
            Role::Episode | Role::Frame if survey.has_misfit => column.role = Role::Field,
            Role::Yaw if survey.has_misfit => log::warn!(
                "{}: yaw goes past a full turn; it is read as radians, so convert any degrees",
                path.display()
            ),
            role if Role::QUATERNION.contains(&role) && !has_quaternion => {
                column.role = Role::Field
            }
            _ => {}
        }
    }
    Ok(())
}

fn name_fields(path: &Path, columns: &mut [Column], surveys: &[Survey]) {
    let (mut names, mut taken, mut left_out) = (FieldNames::default(), Vec::new(), Vec::new());
    for (number, (column, survey)) in (1..).zip(columns.iter_mut().zip(surveys)) {
        if column.role != Role::Field {
            continue;
        }
        if taken.len() == limits::FIELDS_MAX {
            left_out.push(&column.name);
            continue;
        }
        let field = names.field(&column.name, number, survey.kind);
        taken.push(field.describe(&column.name));
        column.field = Some(field);
    }
    let (path, most) = (path.display(), limits::FIELDS_MAX);
    if !taken.is_empty() {
        log::info!("{path}: fields: {}", taken.join(", "));
    }
    if !left_out.is_empty() {
        log::warn!("{path}: a memory has at most {most} fields, so ignoring columns {left_out:?}");
    }
}

pub struct Rows<'a> {
    meta: &'a Meta,
    sheet: Sheet,
}

impl Rows<'_> {
    /// Gives the memory what the next row holds. A cell without a value changes nothing.
    pub fn fill(&mut self, memory: &mut Memory) -> Result<()> {
        let has_row = match &self.meta.shape {
            Shape::Table { keeps_empty_rows: true, .. } => self.sheet.advance()?,
            Shape::Table { .. } => self.sheet.advance_to_full()?,
            Shape::Trajectory(layout) => layout.advance(&mut self.sheet)?,
        };
        ensure!(has_row, "{} changed while it was read", self.meta.path.display());
        self.meta.format.fill_from(self.sheet.cells(), memory).with_context(|| self.position())
    }

    fn position(&self) -> String {
        format!("{}, line {}", self.meta.path.display(), self.sheet.line())
    }
}
