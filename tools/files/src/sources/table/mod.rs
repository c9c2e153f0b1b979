//! Tables: one memory a row.
//!
//! The first rows show the separator and the header. A sample of all rows then shows what each
//! column holds and how numbers and dates are spelt.

mod layout;
mod profile;
mod roles;
mod sample;
mod times;
mod vector;

use std::fmt::Write;
use std::sync::Arc;

use anyhow::{Result, ensure};
use csv::StringRecord;
use dormouse::Memory;
use layout::Layout;
use sample::Sample;
use vector::Vector;

use super::{Context, Input, Purpose, Source, Work};
use crate::sheet::{self, Role, RowFormat, Sheet, TimeForm, is_missing};
use crate::text::count;

pub fn open(input: &Input, context: &mut Context<'_>) -> Result<Box<dyn Source>> {
    let layout = Layout::find(&input.path)?;
    let sample = Sample::take(&input.path, &layout)?;
    ensure!(sample.row_count > 0, "it has no rows below its header");
    let format = roles::assign(&layout, &sample, &context.options.columns)?;
    let vectors = Vector::plan_all(&format, &layout, &sample, context)?;
    let reading = describe(&layout, &format, &vectors);
    if context.is_news(&reading) {
        log::info!("{}: {reading}", input.path.display());
    }
    let time = format.columns.iter().position(|column| column.role == Role::Time);
    if time.is_some_and(|at| sample.column(at).any(is_missing))
        && context.catalogue.purpose() == Purpose::Import
    {
        log::warn!("{}: rows with no time are dated now", input.path.display());
    }
    let (separator, name) = (layout.separator, input.name.clone());
    let is_export = layout.is_export && context.catalogue.purpose() == Purpose::Import;
    Ok(Box::new(Table {
        sheet: layout.open(&input.path)?,
        layout,
        form: Arc::new(Form { format, vectors, separator, name, is_export }),
        above: StringRecord::new(),
        next_row: 0,
        row_count: sample.row_count,
    }))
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
}

impl Source for Table {
    fn read(&mut self, context: &mut Context<'_>) -> Result<Option<Work>> {
        loop {
            if !self.sheet.advance_to_full()? {
                return Ok(None);
            }
            if !self.layout.is_no_data(&self.sheet) {
                break;
            }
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
        let is_filled = |at: usize| {
            let role = self.form.format.columns.get(at).map(|column| column.role);
            matches!(role, Some(Role::Vector | Role::X | Role::Y | Role::Z))
                || role.is_some_and(Role::is_orientation)
        };
        let cells = self.sheet.cells().enumerate().map(|(at, cell)| {
            self.above.get(at).filter(|_| is_filled(at) && is_missing(cell)).unwrap_or(cell)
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
        for vector in &self.vectors {
            if !(self.is_export && vector.is_absent(&cells)) {
                memory = memory.vector(&vector.modality, vector.values(&self.format, &cells)?);
            }
        }
        Ok(memory)
    }
}

/// Such as `vector: "left" to "rear" (3, for "sensory"); time: "t"; tags: "action"`.
fn describe(layout: &Layout, format: &RowFormat, vectors: &[Vector]) -> String {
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
    let mut parts = Vec::new();
    for vector in vectors {
        let values: Vec<_> = vector.parts.iter().map(|(at, _)| *at).collect();
        parts.push(format!(
            "vector of {} for {:?}: {}",
            values.len(),
            vector.modality,
            list(&values)
        ));
    }
    parts.extend(vectors.is_empty().then(|| "no vector".into()));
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
    let titles = layout.rows_above - usize::from(layout.header.is_some());
    if titles > 0 {
        parts.push(format!("{} of titles or units skipped", count(titles, "row")));
    }
    let header = if layout.header.is_some() { "" } else { "no header; " };
    format!("{header}{}", parts.join("; "))
}
