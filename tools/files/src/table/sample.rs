//! Rows from all over a table, to judge its columns by.

use std::collections::HashSet;
use std::path::Path;

use csv::StringRecord;
use xxhash_rust::xxh3::xxh3_64;

use super::layout::Layout;
use super::names::role_by_name;
use crate::Result;
use crate::sheet::Role;

const ROWS_MAX: usize = 2048;
const BYTES_MAX: usize = 16 << 20;

/// Evenly spaced rows, or all of a short table.
pub struct Sample {
    rows: Vec<StringRecord>,
    /// How many rows the whole table has.
    pub row_count: u64,
    /// Whether two rows of the whole table have the same cell under the name `key`.
    pub has_repeated_keys: bool,
}

/// Takes a sample from rows whose number is not known beforehand. Whenever the sample is full, it
/// drops every second row, and from then on keeps half as many.
pub struct Sampler {
    sample: Sample,
    /// One row in this many is kept.
    stride: u64,
    bytes: usize,
    /// The column called `key`, and the hashes of its cells so far.
    key: Option<usize>,
    keys: HashSet<u64>,
}

impl Sampler {
    pub fn new(layout: &Layout) -> Self {
        Self {
            sample: Sample { rows: Vec::new(), row_count: 0, has_repeated_keys: false },
            stride: 1,
            bytes: 0,
            key: layout
                .header
                .iter()
                .flatten()
                .position(|name| role_by_name(name) == Some(Role::Key)),
            keys: HashSet::new(),
        }
    }

    /// Counts the next row. `cell` gives one of its cells and `cells` all of them, and each is
    /// called only if needed.
    pub fn add<Cell: AsRef<str>>(
        &mut self,
        cell: impl FnOnce(usize) -> Option<Cell>,
        cells: impl FnOnce() -> StringRecord,
    ) {
        let Sample { rows, row_count, has_repeated_keys } = &mut self.sample;
        if let Some(key) = self.key.and_then(cell).filter(|key| !key.as_ref().is_empty()) {
            *has_repeated_keys =
                *has_repeated_keys || !self.keys.insert(xxh3_64(key.as_ref().as_bytes()));
        }
        if row_count.is_multiple_of(self.stride) {
            let weight = |row: &StringRecord| row.as_slice().len() + 8 * row.len();
            let row = cells();
            self.bytes += weight(&row);
            rows.push(row);
            if rows.len() > ROWS_MAX || self.bytes > BYTES_MAX {
                *rows = rows.drain(..).step_by(2).collect();
                self.stride = self.stride.saturating_mul(2);
                self.bytes = rows.iter().map(weight).sum();
            }
        }
        *row_count += 1;
    }

    pub fn finish(self) -> Sample {
        self.sample
    }
}

impl Sample {
    pub fn take(path: &Path, layout: &Layout) -> Result<Self> {
        let (mut sheet, mut sampler) = (layout.open(path)?, Sampler::new(layout));
        while layout.advance(&mut sheet)? {
            sampler.add(|at| sheet.cells().nth(at), || sheet.cells().collect());
        }
        Ok(sampler.finish())
    }

    pub fn column(&self, at: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().filter_map(move |row| row.get(at))
    }
}
