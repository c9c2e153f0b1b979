//! Tables: one memory a row.
//!
//! The first rows show the separator and the header. A sample of all rows then shows what each
//! column holds and how numbers and dates are spelt.

pub(super) mod columnar;
mod comment;
mod layout;
mod profile;
mod roles;
mod sample;
mod times;
mod trajectory;
mod vector;

use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use csv::StringRecord;
use dormouse::Memory;
pub(crate) use layout::Layout;
use sample::Sample;
pub(crate) use trajectory::Trajectory;
use vector::Vector;

use super::dataset::Sensor;
use super::{Context, Input, Purpose, Source, Work};
use crate::sheet::{self, Role, RowFormat, Sheet, TimeForm, is_missing};
use crate::text::count;

pub(super) fn open(input: &Input, context: &mut Context<'_>) -> Result<Box<dyn Source>> {
    let layout = Layout::find(&input.path)?;
    let sample = Sample::take(&input.path, &layout)?;
    ensure!(sample.row_count > 0, "it has no rows below its header");
    let format = roles::assign(&layout, &sample, &context.options.columns)?;
    let vectors = Vector::plan_all(&format, &layout, &sample, context)?;
    announce(input, &layout, &sample, &format, &vectors, Vec::new(), context);
    let (separator, name) = (layout.separator, input.name.clone());
    let is_export = layout.is_export && context.catalogue.purpose() == Purpose::Import;
    let mut above = StringRecord::new();
    if context.options.fill {
        above = first_numbers(&input.path, &layout, &vectors)?;
    }
    Ok(Box::new(Table {
        sheet: layout.open(&input.path)?,
        layout,
        form: Arc::new(Form {
            format,
            vectors,
            separator,
            name,
            is_export,
            sensor: input.sensor.clone(),
        }),
        above,
        next_row: 0,
        row_count: sample.row_count,
    }))
}

/// A row with the first number of each column of the vectors. It fills the gaps that have no number
/// above them, as where one sensor starts later than another.
fn first_numbers(path: &Path, layout: &Layout, vectors: &[Vector]) -> Result<StringRecord> {
    let mut first = vec![String::new(); layout.width];
    let mut wanted: Vec<_> = vectors.iter().flat_map(|vector| &vector.parts).collect();
    let mut sheet = layout.open(path)?;
    while !wanted.is_empty() && layout.advance(&mut sheet)? {
        let cells: Vec<_> = sheet.cells().collect();
        wanted.retain(|(at, _)| {
            let found = cells.get(*at).filter(|cell| !is_missing(cell));
            first[*at].extend(found.copied());
            found.is_none()
        });
    }
    Ok(first.into())
}

struct Table {
    sheet: Sheet,
    layout: Layout,
    form: Arc<Form>,
    /// The last row, if gaps are to be filled from it.
    above: StringRecord,
    next_row: u64,
    row_count: u64,
}

/// All that it takes to make a memory of a row.
struct Form {
    format: RowFormat,
    vectors: Vec<Vector>,
    separator: u8,
    name: String,
    /// In an export, spaces around a text are part of it, and a row may lack a vector.
    is_export: bool,
    sensor: Option<Arc<Sensor>>,
}

impl Source for Table {
    fn read(&mut self, context: &mut Context<'_>) -> Result<Option<Work>> {
        if !self.layout.advance(&mut self.sheet)? {
            return Ok(None);
        }
        let row = if context.options.fill { self.filled() } else { self.sheet.row.clone() };
        let (form, number) = (self.form.clone(), self.next_row);
        self.next_row += 1;
        Ok(Some(Work::due(row.as_slice().len(), move || form.remember(&row, number))))
    }

    fn position(&self) -> u64 {
        self.sheet.row_start
    }

    fn share(&self) -> f32 {
        self.next_row as f32 / self.row_count as f32
    }
}

impl Table {
    fn filled(&mut self) -> StringRecord {
        let is_filled =
            |at: usize| self.form.format.columns.get(at).is_some_and(|it| it.role.is_filled());
        let cells = self.sheet.cells().enumerate().map(|(at, cell)| {
            let is_gap = is_filled(at) && is_missing(cell);
            self.above.get(at).filter(|above| is_gap && !above.is_empty()).unwrap_or(cell)
        });
        self.above = cells.collect();
        self.above.clone()
    }
}

impl Form {
    fn remember(&self, row: &StringRecord, number: u64) -> Result<Memory> {
        let mut cells = Vec::with_capacity(row.len());
        cells.extend(sheet::cells(row, self.separator));
        for (at, (cell, column)) in cells.iter_mut().zip(&self.format.columns).enumerate() {
            if column.is_gap(cell) {
                *cell = "";
            } else if self.is_export && column.is_text() {
                *cell = &row[at];
            }
        }
        // Sized at once, since most of a large table's time goes to the allocator.
        let mut source = String::with_capacity(self.name.len() + 10);
        write!(source, "{}#{number}", self.name)?;
        let mut memory = Memory::new().source(source);
        memory.vectors.reserve_exact(self.vectors.len());
        self.format.fill(&cells, &mut memory)?;
        let RowFormat { columns, spelling, .. } = &self.format;
        let number = |at: usize| match cells.get(at) {
            None => bail!("it has {} of the table's {} cells", cells.len(), columns.len()),
            Some(&"") => Ok(None),
            Some(cell) => spelling
                .number(cell)
                .map(Some)
                .with_context(|| format!("column {:?}", columns[at].name)),
        };
        for vector in &self.vectors {
            if !(self.is_export && vector.is_absent(&cells)) {
                memory = vector.add_to(memory, &self.format, number)?;
            }
        }
        Ok(if let Some(sensor) = &self.sensor { sensor.describe(memory) } else { memory })
    }
}

/// Tells the user what each column was taken for. `ready_made` describes any vectors that are not
/// made of columns.
fn announce(
    input: &Input,
    layout: &Layout,
    sample: &Sample,
    format: &RowFormat,
    vectors: &[Vector],
    ready_made: Vec<String>,
    context: &mut Context<'_>,
) {
    let reading = describe(layout, format, vectors, ready_made);
    if context.is_news(&reading) {
        log::info!("{}: {reading}", input.path.display());
    }
    let time = format.columns.iter().position(|column| column.role == Role::Time);
    if time.is_some_and(|at| sample.column(at).any(is_missing))
        && context.catalogue.purpose() == Purpose::Import
    {
        log::warn!("{}: rows with no time are dated now", input.path.display());
    }
}

/// Such as `vector: "left" to "rear" (3, for "sensory"); time: "t"; tags: "action"`.
fn describe(
    layout: &Layout,
    format: &RowFormat,
    vectors: &[Vector],
    mut parts: Vec<String>,
) -> String {
    let name = |at: usize| match layout.header {
        Some(_) => format!("{:?}", format.columns[at].name),
        None => format!("column {}", at + 1),
    };
    let list = |columns: &[usize]| {
        let runs = columns.chunk_by(|a, b| a + 1 == *b).flat_map(|run| match run {
            [first, .., last] if run.len() > 8 => {
                vec![format!("{} to {}", name(*first), name(*last))]
            }
            _ => run.iter().copied().map(name).collect(),
        });
        runs.collect::<Vec<_>>().join(", ")
    };
    for vector in vectors {
        let values: Vec<_> = vector.parts.iter().map(|(at, _)| *at).collect();
        parts.push(format!(
            "vector of {} for {:?}: {}",
            values.len(),
            vector.modality,
            list(&values)
        ));
    }
    if parts.is_empty() {
        parts.push("no vector".into());
    }
    for (role, word) in
        Role::NAMES.into_iter().filter(|(role, _)| !matches!(role, Role::Vector | Role::Field))
    {
        let columns = (0..format.columns.len()).filter(|at| format.columns[*at].role == role);
        let columns: Vec<_> = columns.collect();
        let word = match (role, format.time_form) {
            (Role::Time, TimeForm::Count(unit)) => &format!("time in {}", unit.words[0]),
            (Role::Ignore, _) => "ignored",
            _ => word,
        };
        parts.extend((!columns.is_empty()).then(|| format!("{word}: {}", list(&columns))));
    }
    let fields = format.columns.iter();
    let fields = fields.filter_map(|column| Some(column.field.as_ref()?.describe(&column.name)));
    let fields: Vec<_> = fields.collect();
    parts.extend((!fields.is_empty()).then(|| format!("fields: {}", fields.join(", "))));
    let has_header_row = layout.header.is_some() && !layout.is_header_implied;
    let titles = layout.rows_above.saturating_sub(has_header_row.into());
    if titles > 0 {
        parts.push(format!("{} of titles, comments or units skipped", count(titles, "row")));
    }
    let header = match layout.header {
        None => "no header; ",
        Some(_) if layout.is_header_implied => "a TUM trajectory; ",
        Some(_) => "",
    };
    format!("{header}{}", parts.join("; "))
}
