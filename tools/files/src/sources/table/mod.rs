//! Tables in text, such as CSV: one memory for each row.

mod choice;
mod report;
mod vector;

use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

pub use choice::plan_vectors;
use csv::StringRecord;
use dormouse::Memory;
pub use report::announce;
pub use vector::VectorColumns;

use super::context::ReadContext;
use super::dataset::Sensor;
use super::input::Input;
use super::source::{Source, Work};
use crate::Result;
use crate::error::{Context, bail, require};
use crate::sheet::{self, RowFormat, Sheet, is_missing};
use crate::table::{Layout, Sample, assign_roles};

pub fn open(input: &Input, context: &mut ReadContext<'_>) -> Result<Box<dyn Source>> {
    let layout = Layout::find(&input.path)?;
    let sample = Sample::take(&input.path, &layout)?;
    require!(sample.row_count > 0, "it has no rows below its header");
    let format = assign_roles(&layout, &sample, &context.options.columns)?;
    let vectors = plan_vectors(&format, &layout, &sample, context)?;
    announce(input, &layout, &sample, &format, &vectors, Vec::new(), context);
    let (separator, name) = (layout.separator, input.name.clone());
    let is_export = layout.is_export && context.is_import();
    let mut above = StringRecord::new();
    if context.options.fill {
        above = first_numbers(&input.path, &layout, &vectors)?;
    }
    Ok(Box::new(TextTable {
        sheet: layout.open(&input.path)?,
        layout,
        decoder: Arc::new(RowDecoder {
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
fn first_numbers(path: &Path, layout: &Layout, vectors: &[VectorColumns]) -> Result<StringRecord> {
    let mut first = vec![String::new(); layout.width];
    let mut wanted: Vec<_> = vectors.iter().flat_map(VectorColumns::positions).collect();
    let mut sheet = layout.open(path)?;
    while !wanted.is_empty() && layout.advance(&mut sheet)? {
        let cells: Vec<_> = sheet.cells().collect();
        wanted.retain(|at| {
            let found = cells.get(*at).filter(|cell| !is_missing(cell));
            first[*at].extend(found.copied());
            found.is_none()
        });
    }
    Ok(first.into())
}

struct TextTable {
    sheet: Sheet,
    layout: Layout,
    decoder: Arc<RowDecoder>,
    /// The last row, if gaps are to be filled from it.
    above: StringRecord,
    next_row: u64,
    row_count: u64,
}

/// All that it takes to make a memory of a row.
struct RowDecoder {
    format: RowFormat,
    vectors: Vec<VectorColumns>,
    separator: u8,
    name: String,
    /// In an export, spaces around a text are part of it, and a row may lack a vector.
    is_export: bool,
    sensor: Option<Arc<Sensor>>,
}

impl Source for TextTable {
    fn read(&mut self, context: &mut ReadContext<'_>) -> Result<Option<Work>> {
        if !self.layout.advance(&mut self.sheet)? {
            return Ok(None);
        }
        let row = if context.options.fill { self.filled() } else { self.sheet.row.clone() };
        let (decoder, number) = (self.decoder.clone(), self.next_row);
        self.next_row += 1;
        Ok(Some(Work::deferred(row.as_slice().len(), move || decoder.decode(&row, number))))
    }

    fn position(&self) -> u64 {
        self.sheet.row_start
    }

    fn progress(&self) -> f32 {
        self.next_row as f32 / self.row_count as f32
    }
}

impl TextTable {
    /// The current row, with each gap filled from the row above.
    fn filled(&mut self) -> StringRecord {
        let is_filled = |at: usize| {
            self.decoder.format.columns.get(at).is_some_and(|column| column.role.is_filled())
        };
        let cells = self.sheet.cells().enumerate().map(|(at, cell)| {
            let is_gap = is_filled(at) && is_missing(cell);
            self.above.get(at).filter(|above| is_gap && !above.is_empty()).unwrap_or(cell)
        });
        self.above = cells.collect();
        self.above.clone()
    }
}

impl RowDecoder {
    fn decode(&self, row: &StringRecord, number: u64) -> Result<Memory> {
        let mut cells = Vec::with_capacity(row.len());
        cells.extend(sheet::cells(row, self.separator));
        if self.is_export {
            for ((cell, column), untrimmed) in cells.iter_mut().zip(&self.format.columns).zip(row) {
                if column.is_text() {
                    *cell = untrimmed;
                }
            }
        }
        // The capacities are exact, since most of a large table's time goes to the allocator.
        let mut source = String::with_capacity(self.name.len() + 10);
        let _ = write!(source, "{}#{number}", self.name);
        let mut memory = Memory::new().source(source);
        memory.vectors.reserve_exact(self.vectors.len());
        self.format.fill(&cells, &mut memory)?;
        let RowFormat { columns, locale, .. } = &self.format;
        let number = |at: usize| match cells.get(at) {
            None => bail!("it has {} of the table's {} cells", cells.len(), columns.len()),
            Some(cell) if columns[at].is_gap(cell) => Ok(None),
            Some(cell) => locale
                .number(cell)
                .map(Some)
                .with_context(|| format!("column {:?}", columns[at].name)),
        };
        for vector in &self.vectors {
            if !(self.is_export && vector.is_absent(&self.format, &cells)) {
                memory = vector.add_to(memory, &self.format, number)?;
            }
        }
        Ok(if let Some(sensor) = &self.sensor { sensor.describe(memory) } else { memory })
    }
}
