//! The `meta` table of an import, which gives each memory its key, time, pose, fields and so on.
//!
//! It differs from other tables in three ways. It may hold no numbers at all, so its header is
//! found by its names. Only the exact names of the roles count, and every other column is a field.
//! And all its cells decide how it is read, not just a sample.

use std::path::{Path, PathBuf};

use dormouse::{Kind, Memory, Schema, limits};

use crate::Result;
use crate::error::{Context, bail, require};
use crate::table::cell::is_picture_name;
use crate::table::field::{self, FieldNames, declaration, is_code, widened};
use crate::table::{
    Column, Layout, Role, Rows, SPREADSHEET_DAYS, Skip, Table, YAW_MAX, exported, is_number,
};
use crate::text::{count, shown};

/// A table that has been checked from end to end.
pub struct Meta {
    path: PathBuf,
    table: Table,
}

impl Meta {
    /// Checks that the table has one sound row for each of this many memories.
    pub fn check(path: &Path, memories: u64, schema: &Schema) -> Result<Self> {
        let table = read(path, memories).with_context(|| shown(path))?;
        let meta = Self { path: path.into(), table };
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

    pub fn rows(&self) -> Result<MetaRows<'_>> {
        let rows = Rows::open(&self.path, &self.table.layout).with_context(|| shown(&self.path))?;
        Ok(MetaRows { meta: self, rows })
    }
}

/// The rows of a `meta` table, which are used up in order.
pub struct MetaRows<'a> {
    meta: &'a Meta,
    rows: Rows,
}

impl MetaRows<'_> {
    /// Gives the memory what the next row holds. A cell without a value changes nothing.
    pub fn fill(&mut self, memory: &mut Memory) -> Result<()> {
        let Meta { path, table } = self.meta;
        require!(self.rows.advance()?, Changed, "{} changed while it was read", shown(path));
        table.fill(&self.rows.cells().collect::<Vec<_>>(), memory).with_context(|| self.position())
    }

    fn position(&self) -> String {
        format!("{}, line {}", shown(&self.meta.path), self.rows.line())
    }
}

/// A column's name without quotes, or the `#` that NumPy's `savetxt` puts before a header.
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

/// Reads the table in the first of its possible layouts that has one row for each memory.
fn read(path: &Path, memories: u64) -> Result<Table> {
    let wrong_count = |row_count: u64| {
        let (rows, memories) = (count(row_count, "row"), count(memories, "memory"));
        bail!("it has {rows} below its header, for {memories}; it needs one row for each")
    };
    let by_values = Layout::find(path).ok().filter(|layout| layout.header.is_some());
    // The trajectories of TUM and EuRoC have their own names and units, such as `tx` and `[ns]`.
    if let Some(layout) = by_values.clone().filter(Layout::is_trajectory)
        && (layout.separator == b' '
            || !layout.names().iter().any(|name| role_named(name) == Role::X))
    {
        let table = Table::infer_trajectory(path, layout, Role::Field)?;
        report_fields(path, &table.columns);
        return if table.row_count == memories { Ok(table) } else { wrong_count(table.row_count) };
    }
    let mut likeliest_count = None;
    for layout in possible_layouts(path, by_values)? {
        let mut table = scan(path, layout)?;
        if table.row_count == memories {
            survey(path, &mut table)?;
            return Ok(table);
        }
        likeliest_count.get_or_insert(table.row_count);
    }
    let no_header = "it has no header; its first row must name the columns, as time,x,y,room does";
    wrong_count(likeliest_count.context(no_header)?)
}

/// The ways in which the table can be read, the likeliest first:
///
/// 1. The header is the row with the most known names, such as `key` or `x`.
/// 2. It is the row with the most words. In `object,room` above `key,den`, the data has the only
///    known name.
/// 3. As any other table, which leaves out comments, units and totals. That comes last, since a
///    text such as `# 3` or `[a]` may be data.
///
/// In the first two, a row of empty cells is first taken for padding, and then for a memory.
fn possible_layouts(path: &Path, by_values: Option<Layout>) -> Result<Vec<Layout>> {
    let is_known = |name: &str| role_named(name) != Role::Field || declaration(name).is_some();
    let is_word = |name: &str| trimmed(name).starts_with(char::is_alphabetic);
    let mut by_names = Vec::from_iter(Layout::find_by_names(path, is_known)?);
    by_names.extend(Layout::find_by_names(path, is_word)?);
    let mut layouts = Vec::new();
    for layout in &by_names {
        layouts
            .extend([Skip::EmptyRows, Skip::Nothing].map(|skip| Layout { skip, ..layout.clone() }));
    }
    layouts.extend(by_values.filter(|layout| !by_names.is_empty() && layout.separator != b' '));
    layouts.extend(by_names);
    Ok(layouts)
}

/// Counts the rows, and learns how they write numbers and dates.
fn scan(path: &Path, layout: Layout) -> Result<Table> {
    let mut rows = Rows::open(path, &layout)?;
    let names = layout.names().iter().enumerate();
    let columns = names
        .map(|(at, name)| Column { role: role_named(name), ..Column::new(at, trimmed(name)) })
        .collect();
    let mut table = Table::new(layout, columns, 0);
    while rows.advance()? {
        table.row_count += 1;
        for (cell, column) in rows.cells().zip(&table.columns) {
            if !column.is_text() && !is_code(cell) {
                table.locale.learn(cell);
            }
        }
    }
    Ok(table)
}

/// What all the cells of a column show.
#[derive(Clone, Default)]
struct Survey {
    kind: Option<Kind>,
    is_filled: bool,
    /// Whether a cell rules out the episode or the frame that the column's name suggests.
    has_misfit: bool,
    /// The least and the greatest number, if the column is a time or a yaw.
    bounds: Option<(f64, f64)>,
}

/// Reads the rows again, now that the locale is known, to settle the roles and the fields.
fn survey(path: &Path, Table { layout, columns, locale, .. }: &mut Table) -> Result<()> {
    if layout.skip == Skip::Nothing {
        log::info!("{}: taking empty rows as memories that have no details", shown(path));
    }
    let mut surveys = vec![Survey::default(); columns.len()];
    let mut rows = Rows::open(path, layout)?;
    while rows.advance()? {
        for ((cell, column), survey) in rows.cells().zip(&*columns).zip(&mut surveys) {
            survey.is_filled |= !cell.is_empty();
            survey.kind = widened(survey.kind, cell, locale);
            survey.has_misfit |= match column.role {
                _ if column.is_gap(cell) => false,
                Role::Episode => locale.integer(cell).is_none_or(i64::is_negative),
                Role::Frame => is_picture_name(cell) || is_number(cell),
                _ => false,
            };
            if matches!(column.role, Role::Time | Role::Yaw)
                && let Ok(number) = locale.number(cell)
            {
                let (least, greatest) = survey.bounds.unwrap_or((number, number));
                survey.bounds = Some((least.min(number), greatest.max(number)));
            }
        }
    }
    correct_roles(path, columns, &surveys)?;
    add_fields(path, columns, &surveys);
    Ok(())
}

/// Makes fields of the columns that are not what their names suggest.
fn correct_roles(path: &Path, columns: &mut [Column], surveys: &[Survey]) -> Result<()> {
    let named: Vec<_> = columns.iter().map(|column| column.role).collect();
    let has_quaternion = Role::QUATERNION.iter().all(|role| named.contains(role));
    let is_export = exported::layout(path).is_some();
    for (column, survey) in columns.iter_mut().zip(surveys) {
        let is_first = column.role == Role::Field || !named[..column.at].contains(&column.role);
        require!(is_first, "it has two columns for {:?}", column.name);
        warn_of_units(path, column.role, survey);
        // pandas and R write their row numbers first, under no name.
        let is_index = column.at == 0 && !column.is_named && survey.kind == Some(Kind::Integer);
        let is_id_or_vector = column.name == "id" || exported::modality(&column.name).is_some();
        column.role = match column.role {
            // An export's ids and vectors are no fields, and its frames are always frames.
            _ if is_export && is_id_or_vector => Role::Ignore,
            Role::Frame if is_export => Role::Frame,
            Role::Field if !survey.is_filled || is_index => Role::Ignore,
            Role::Episode | Role::Frame if survey.has_misfit => Role::Field,
            role if Role::QUATERNION.contains(&role) && !has_quaternion => Role::Field,
            role => role,
        };
    }
    Ok(())
}

fn warn_of_units(path: &Path, role: Role, survey: &Survey) {
    let Some((least, greatest)) = survey.bounds else { return };
    if role == Role::Yaw && greatest.max(-least) > YAW_MAX {
        log::warn!(
            "{}: some values of yaw are over a full turn; yaw is read as radians, so convert it \
             if it is in degrees",
            shown(path)
        );
    }
    if role == Role::Time && [least, greatest].iter().all(|time| SPREADSHEET_DAYS.contains(time)) {
        log::warn!(
            "{}: its times are read as Unix seconds; if they are a spreadsheet's days, format \
             them as dates",
            shown(path)
        );
    }
}

fn report_fields(path: &Path, columns: &[Column]) {
    if let Some(fields) = field::describe(columns) {
        log::info!("{}: {fields}", shown(path));
    }
}

fn add_fields(path: &Path, columns: &mut [Column], surveys: &[Survey]) {
    let (mut names, mut left_out) = (FieldNames::default(), Vec::new());
    for column in columns.iter_mut().filter(|column| column.role == Role::Field) {
        if names.is_full() {
            left_out.push(column.name.clone());
        } else {
            column.field = Some(names.add(column, surveys[column.at].kind));
        }
    }
    report_fields(path, columns);
    if !left_out.is_empty() {
        let (path, most) = (shown(path), limits::FIELDS_MAX);
        log::warn!(
            "{path}: a memory has at most {most} fields, so the columns {left_out:?} are left out"
        );
    }
}
