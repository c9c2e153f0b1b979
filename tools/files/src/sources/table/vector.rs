//! A vector that is made of some of a table's columns.

use dormouse::{Memory, limits};

use crate::Result;
use crate::error::{bail, require};
use crate::sheet::RowFormat;

pub struct VectorColumns {
    pub modality: String,
    /// The encoder that is assumed to have made the values.
    pub encoder: Option<String>,
    /// For each value, the position of its column and what it is multiplied by.
    pub parts: Vec<(usize, f64)>,
}

impl VectorColumns {
    /// The positions of its columns.
    pub fn positions(&self) -> impl Iterator<Item = usize> {
        self.parts.iter().map(|(at, _)| *at)
    }

    /// Whether the row has all of its cells, and they are all gaps.
    pub fn is_absent(&self, format: &RowFormat, cells: &[&str]) -> bool {
        self.positions().all(|at| cells.get(at).is_some_and(|cell| format.columns[at].is_gap(cell)))
    }

    /// Gives the memory this vector. `number` reads the column at a position, and gives `None` for
    /// a gap.
    pub fn add_to(
        &self,
        memory: Memory,
        format: &RowFormat,
        number: impl Fn(usize) -> Result<Option<f64>>,
    ) -> Result<Memory> {
        let mut values = Vec::with_capacity(self.parts.len());
        for &(at, scale) in &self.parts {
            let name = &format.columns[at].name;
            let Some(value) = number(at)? else {
                bail!(
                    "column {name:?} has no number; the option `fill` takes the number from the \
                     row above"
                );
            };
            let (value, most) = (value * scale, limits::VALUE_MAX);
            require!(value.abs() <= most.into(), "column {name:?} is past the limit of ±{most:e}");
            values.push(value as f32);
        }
        let memory = memory.vector(&self.modality, values);
        Ok(if let Some(encoder) = &self.encoder { memory.encoder(encoder) } else { memory })
    }
}
