//! Handing out the rows of typed columns, for any core to make memories of.

use std::sync::Arc;

use dormouse::Memory;

use super::column::{Batch, Batches, Values};
use crate::Result;
use crate::sources::context::ReadContext;
use crate::sources::input::Input;
use crate::sources::source::{Source, Work};

/// Makes memories of the rows of batches.
pub trait Decoder: Send + Sync {
    fn decode(&self, batch: &Batch, row: usize) -> Result<Memory>;

    /// Whether a row is a memory at all.
    fn is_memory(&self, _batch: &Batch, _row: usize) -> bool {
        true
    }
}

pub struct Rows {
    batches: Batches,
    decoder: Arc<dyn Decoder>,
    /// For the option `fill`: the position of each column whose gaps are filled, and its last
    /// number.
    pub above: Vec<(usize, Option<f64>)>,
    name: Arc<str>,
    batch: Arc<Batch>,
    next_in_batch: usize,
    next_row: u64,
    row_count: u64,
}

impl Rows {
    pub fn new(
        input: &Input,
        batches: Batches,
        row_count: u64,
        decoder: impl Decoder + 'static,
    ) -> Self {
        Self {
            batches,
            decoder: Arc::new(decoder),
            above: Vec::new(),
            name: input.name.as_str().into(),
            batch: Arc::new(Batch { rows: 0, columns: Vec::new() }),
            next_in_batch: 0,
            next_row: 0,
            row_count,
        }
    }

    fn fill_gaps(&mut self, batch: &mut Batch) {
        for (at, above) in &mut self.above {
            let filled = (0..batch.rows).map(|row| {
                *above = batch.columns[*at].number(row).or(*above);
                above.unwrap_or(f64::NAN)
            });
            batch.columns[*at] = Values::Floats(filled.collect());
        }
    }
}

impl Source for Rows {
    fn read(&mut self, _: &mut ReadContext<'_>) -> Result<Option<Work>> {
        loop {
            if self.next_in_batch == self.batch.rows {
                let Some(mut batch) = self.batches.read()? else { return Ok(None) };
                self.fill_gaps(&mut batch);
                self.batch = Arc::new(batch);
                self.next_in_batch = 0;
            }
            let (row, number) = (self.next_in_batch, self.next_row);
            self.next_in_batch += 1;
            self.next_row += 1;
            if !self.decoder.is_memory(&self.batch, row) {
                continue;
            }
            let (batch, decoder, name) =
                (self.batch.clone(), self.decoder.clone(), self.name.clone());
            return Ok(Some(Work::deferred(self.batches.row_bytes, move || {
                let mut memory = decoder.decode(&batch, row)?;
                memory.source.get_or_insert_with(|| format!("{name}#{number}"));
                Ok(memory)
            })));
        }
    }

    fn position(&self) -> u64 {
        self.next_row.saturating_sub(1)
    }

    fn progress(&self) -> f32 {
        self.next_row as f32 / self.row_count as f32
    }
}
