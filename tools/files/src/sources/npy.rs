//! NumPy's `.npy` files: one memory a row, read a block at a time.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use dormouse::Memory;

use super::context::ReadContext;
use super::entry::Entry;
use super::source::{Source, Work};
use crate::Result;
use crate::error::require;
use crate::npy::{Header, Matrix};

const BLOCK_BYTES: usize = 256 << 10;
/// In Fortran order a block takes one read for each column, so it is larger.
const FORTRAN_BLOCK_BYTES: usize = 8 << 20;

pub fn open(path: &Path, context: &ReadContext<'_>) -> Result<Box<dyn Source>> {
    let mut file = File::open(path)?;
    let matrix = Matrix::of(&Header::read(&mut file)?)?;
    let Matrix { rows, width, value_bytes, data_offset, .. } = matrix;
    let needed = u128::from(rows) * (width * value_bytes) as u128 + u128::from(data_offset);
    let found = u128::from(file.metadata()?.len());
    let sizes = format!("{rows} rows of {width} take {needed} bytes, but it has {found}");
    require!(found >= needed, "the file is cut short: {sizes}");
    require!(found == needed, "the file holds more than one array: {sizes}");
    Ok(Box::new(Npy {
        modality: context.modality_for(width)?,
        name: path.file_name().unwrap_or_default().to_string_lossy().into(),
        file,
        matrix,
        next_row: 0,
        block: 0..0,
        bytes: Vec::new(),
        values: Vec::new(),
    }))
}

struct Npy {
    file: File,
    name: String,
    matrix: Matrix,
    modality: String,
    next_row: u64,
    /// The rows that `values` holds, in the file's order.
    block: Range<u64>,
    bytes: Vec<u8>,
    values: Vec<f32>,
}

impl Source for Npy {
    fn read(&mut self, _: &mut ReadContext<'_>) -> Result<Option<Work>> {
        let (row, width) = (self.next_row, self.matrix.width);
        if row == self.matrix.rows {
            return Ok(None);
        }
        self.next_row += 1;
        if row == self.block.end {
            self.read_block()?;
        }
        let (memory, at) = (Memory::new(), (row - self.block.start) as usize);
        let memory = if self.matrix.is_fortran_order {
            let values = self.values[at..].iter().step_by(self.values.len() / width);
            memory.vector(&self.modality, values.copied().collect::<Vec<_>>())
        } else {
            memory.vector(&self.modality, &self.values[at * width..][..width])
        };
        Ok(Some(Work::Ready(Entry::Memory(memory.source(format!("{}#{row}", self.name))))))
    }

    fn position(&self) -> u64 {
        self.next_row.saturating_sub(1)
    }

    fn progress(&self) -> f32 {
        self.next_row as f32 / self.matrix.rows as f32
    }
}

impl Npy {
    fn read_block(&mut self) -> Result<()> {
        let Matrix { rows, width, value_bytes, decode, is_fortran_order, data_offset } =
            self.matrix;
        let block_bytes = if is_fortran_order { FORTRAN_BLOCK_BYTES } else { BLOCK_BYTES };
        let first = self.block.end;
        let count = (rows - first).min((block_bytes / (width * value_bytes)) as u64) as usize;
        self.bytes.resize(count * width * value_bytes, 0);
        let offset = |value: u64| data_offset + value * value_bytes as u64;
        if is_fortran_order {
            for (column, bytes) in (0..).zip(self.bytes.chunks_mut(count * value_bytes)) {
                self.file.read_exact_at(bytes, offset(column * rows + first))?;
            }
        } else {
            self.file.read_exact_at(&mut self.bytes, offset(first * width as u64))?;
        }
        self.values.clear();
        decode(&self.bytes, &mut self.values);
        self.block = first..first + count as u64;
        Ok(())
    }
}
