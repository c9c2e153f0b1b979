//! Making up queries from a table's own rows.

use fastrand::Rng;

use crate::index::metric::length;
use crate::index::table::Table;
use crate::index::{Originals, Subset};
use crate::{MemoryId, Metric, Result};

/// How a query is made from the rows.
#[derive(Clone, Copy)]
pub enum QueryKind {
    /// A row, among all the others: the next frame of today.
    Row,
    /// A row without those of about its time: a frame of another day.
    AnotherDay,
    /// The mean of two rows.
    Mixture,
    /// A row, moved away from another by as much again: outside all the rows.
    Beyond,
    /// A row with half of its values blanked, here and there.
    Speckled,
    /// A row with only the first half of its values, or only the second.
    FirstHalf,
    SecondHalf,
    /// The few values of a row that are largest.
    Sparse,
}

impl QueryKind {
    pub const ALL: [Self; 8] = [
        Self::Row,
        Self::AnotherDay,
        Self::Mixture,
        Self::Beyond,
        Self::Speckled,
        Self::FirstHalf,
        Self::SecondHalf,
        Self::Sparse,
    ];
}

pub struct QueryMaker<'a> {
    pub table: &'a Table,
    pub originals: &'a dyn Originals,
    pub rng: Rng,
}

impl QueryMaker<'_> {
    /// Makes a query. Also returns the subset to search, which hides the rows that it was made
    /// from.
    pub fn make(&mut self, kind: QueryKind) -> Result<(Vec<f32>, Without)> {
        /// "About its time" means within one part in this many of all rows, on either side.
        const STRETCHES: u32 = 64;
        const SPARSE_VALUES: usize = 8;
        let (table, (row, mut vector)) = (self.table, self.draw_row()?);
        let rows = table.len() as u32;
        let stretch = if matches!(kind, QueryKind::AnotherDay) { rows / STRETCHES } else { 0 };
        let ends = [row.saturating_sub(stretch), (row + stretch).min(rows - 1)];
        match kind {
            QueryKind::Row | QueryKind::AnotherDay => {}
            QueryKind::Mixture => {
                let other = self.draw_row()?.1;
                for (value, other) in vector.iter_mut().zip(other) {
                    *value = value.midpoint(other);
                }
            }
            QueryKind::Beyond => {
                let other = self.draw_row()?.1;
                for (value, other) in vector.iter_mut().zip(other) {
                    *value += *value - other;
                }
            }
            QueryKind::FirstHalf => vector[table.format.width / 2..].fill(0.0),
            QueryKind::SecondHalf => vector[..table.format.width / 2].fill(0.0),
            QueryKind::Speckled => {
                for value in &mut vector {
                    if self.rng.bool() {
                        *value = 0.0;
                    }
                }
            }
            QueryKind::Sparse => {
                let mut sizes: Vec<u64> = vector.iter().map(|x| x.abs().to_bits().into()).collect();
                sizes.sort_unstable();
                let least = sizes[sizes.len().saturating_sub(SPARSE_VALUES)] as u32;
                vector.iter_mut().filter(|x| x.abs().to_bits() < least).for_each(|x| *x = 0.0);
            }
        }
        Ok((vector, Without(ends.map(|row| table.ids.id(row)))))
    }

    /// Draws by cells, so that a heap of near-copies, which are easy to find, counts only once.
    fn draw_row(&mut self) -> Result<(u32, Vec<f32>)> {
        let (table, mut region) = (self.table, 0);
        let slot = loop {
            let cells = &table.regions[region].cells;
            let cell = cells[self.rng.usize(..cells.len())];
            if cell.nested == 0 {
                break self.rng.u32(cell.slots());
            }
            region = cell.nested as usize;
        };
        let mut vector = vec![0.0; table.format.width];
        self.originals.read(table.id(slot), &mut vector)?;
        if table.format.metric == Metric::Cosine {
            let length = length(&vector);
            vector.iter_mut().for_each(|value| *value = (f64::from(*value) / length) as f32);
        }
        Ok((table.slots[slot as usize].row, vector))
    }
}

/// All memories but those from one id to another.
pub struct Without([MemoryId; 2]);

impl Subset for Without {
    fn contains(&self, id: MemoryId) -> bool {
        !(self.0[0]..=self.0[1]).contains(&id)
    }

    fn members_if_few(&self) -> Option<&[MemoryId]> {
        None
    }

    fn members(&self) -> Option<&[MemoryId]> {
        None
    }
}
