//! Tables in text, such as CSV: one memory for each row.

mod report;
mod vectors;

use std::fmt::Write;
use std::sync::Arc;

use csv::StringRecord;
use dormouse::Memory;
pub use report::announce;
pub use vectors::{VectorColumns, plan_vectors};

use super::context::ReadContext;
use super::input::Input;
use super::source::{Source, Work};
use crate::Result;
use crate::error::{Context, bail, require};
use crate::table::cell::is_missing;
use crate::table::{self, Column, Layout, Rows, Table};

pub fn open(input: &Input, context: &mut ReadContext<'_>) -> Result<Box<dyn Source>> {
    let table = Table::infer(&input.path, Layout::find(&input.path)?, &context.options.columns)?;
    require!(table.row_count > 0, "it has no rows below its header");
    let vectors = plan_vectors(&table, context)?;
    announce(input, &table, &vectors, Vec::new(), context);
    let is_export = table.layout.is_export && context.is_import();
    let decoder = RowDecoder { table, vectors, input: input.clone(), is_export };
    Ok(Box::new(TextTable {
        rows: Rows::open(&input.path, &decoder.table.layout)?,
        above: context.options.fill.then(|| decoder.first_numbers()).transpose()?,
        decoder: Arc::new(decoder),
        next_row: 0,
    }))
}

struct TextTable {
    rows: Rows,
    decoder: Arc<RowDecoder>,
    /// The last row, if gaps are to be filled from it.
    above: Option<StringRecord>,
    next_row: u64,
}

impl Source for TextTable {
    fn read(&mut self, _: &mut ReadContext<'_>) -> Result<Option<Work>> {
        if !self.rows.advance()? {
            return Ok(None);
        }
        if let Some(above) = &self.above {
            self.above = Some(self.filled_from(above));
        }
        let row = self.above.as_ref().unwrap_or(&self.rows.row).clone();
        let (decoder, number) = (self.decoder.clone(), self.next_row);
        self.next_row += 1;
        Ok(Some(Work::deferred(row.as_slice().len(), move || decoder.decode(&row, number))))
    }

    fn position(&self) -> u64 {
        self.rows.start
    }

    fn progress(&self) -> f32 {
        self.next_row as f32 / self.decoder.table.row_count as f32
    }
}

impl TextTable {
    /// The current row, with each gap filled from the row above.
    fn filled_from(&self, above: &StringRecord) -> StringRecord {
        let columns = &self.decoder.table.columns;
        let cells = self.rows.cells().enumerate().map(|(at, cell)| {
            let is_filled = columns.get(at).is_some_and(|column| column.role.is_filled());
            let is_gap = is_filled && is_missing(cell);
            above.get(at).filter(|above| is_gap && !above.is_empty()).unwrap_or(cell)
        });
        cells.collect()
    }
}

/// All that it takes to make a memory of a row.
struct RowDecoder {
    table: Table,
    vectors: Vec<VectorColumns>,
    input: Input,
    /// In an export, spaces around a text are part of it, and a row may lack a vector.
    is_export: bool,
}

impl RowDecoder {
    /// A row with the first number of each column of the vectors. It fills the gaps that have no
    /// number above them, as where one sensor starts later than another.
    fn first_numbers(&self) -> Result<StringRecord> {
        let mut first = vec![String::new(); self.table.columns.len()];
        let mut wanted: Vec<_> = self.vectors.iter().flat_map(|vector| &vector.positions).collect();
        let mut rows = Rows::open(&self.input.path, &self.table.layout)?;
        while !wanted.is_empty() && rows.advance()? {
            let cells: Vec<_> = rows.cells().collect();
            wanted.retain(|&&at| {
                let found = cells.get(at).filter(|cell| !is_missing(cell));
                first[at].extend(found.copied());
                found.is_none()
            });
        }
        Ok(first.into())
    }

    fn decode(&self, row: &StringRecord, number: u64) -> Result<Memory> {
        let Self { table, input, .. } = self;
        let mut cells = Vec::with_capacity(row.len());
        cells.extend(table::cells(row, table.layout.separator));
        if self.is_export {
            for ((cell, column), untrimmed) in cells.iter_mut().zip(&table.columns).zip(row) {
                if column.is_text() {
                    *cell = untrimmed;
                }
            }
        }
        // The capacities are exact, since most of a large table's time goes to the allocator.
        let mut source = String::with_capacity(input.name.len() + 10);
        let _ = write!(source, "{}#{number}", input.name);
        let mut memory = Memory::new().source(source);
        memory.vectors.reserve_exact(self.vectors.len());
        table.fill(&cells, &mut memory)?;

        let is_gap = |&at: &usize| cells.get(at).is_some_and(|cell| table.columns[at].is_gap(cell));
        let number = |column: &Column| match cells.get(column.at) {
            None => bail!("it has {} of the table's {} cells", cells.len(), table.columns.len()),
            Some(cell) if column.is_gap(cell) => Ok(None),
            Some(cell) => table
                .locale
                .number(cell)
                .map(Some)
                .with_context(|| format!("column {:?}", column.name)),
        };
        for vector in &self.vectors {
            if !(self.is_export && vector.positions.iter().all(is_gap)) {
                memory = vector.add_to(memory, table, number)?;
            }
        }
        Ok(if let Some(sensor) = &input.sensor { sensor.describe(memory) } else { memory })
    }
}
