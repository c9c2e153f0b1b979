//! Keeping evenly spaced rows of a table, or all of a short one, to judge its columns by.

use std::collections::HashSet;

use csv::StringRecord;
use xxhash_rust::xxh3::xxh3_64;

use super::cell::is_missing;
use super::column::Content;
use super::role::{role_by_name, role_in_header};
use super::{Column, Layout, Role, Table, infer};
use crate::Result;

const ROWS_MAX: usize = 2048;
const BYTES_MAX: usize = 16 << 20;

/// The number of rows is not known beforehand. So whenever the sample is full, it drops every
/// second row, and from then on keeps half as many.
#[derive(Default)]
pub struct Sampler {
    layout: Layout,
    rows: Vec<StringRecord>,
    bytes: usize,
    /// One row in this many is kept.
    stride: u64,
    row_count: u64,
    /// The column called `key`, and the hashes of its cells in all rows so far.
    key: Option<usize>,
    keys: HashSet<u64>,
    has_repeated_keys: bool,
}

impl Sampler {
    pub fn new(layout: Layout) -> Self {
        let key = layout.names().iter().position(|name| role_by_name(name) == Some(Role::Key));
        Self { layout, stride: 1, key, ..Self::default() }
    }

    /// Counts the next row. `cell` gives one of its cells and `cells` all of them, and each is
    /// called only if needed.
    pub fn add<Cell: AsRef<str>>(
        &mut self,
        cell: impl FnOnce(usize) -> Option<Cell>,
        cells: impl FnOnce() -> StringRecord,
    ) {
        if !self.has_repeated_keys
            && let Some(key) = self.key.and_then(cell).filter(|key| !key.as_ref().is_empty())
        {
            self.has_repeated_keys = !self.keys.insert(xxh3_64(key.as_ref().as_bytes()));
        }
        if self.row_count.is_multiple_of(self.stride) {
            let weight = |row: &StringRecord| row.as_slice().len() + 8 * row.len();
            let row = cells();
            self.bytes += weight(&row);
            self.rows.push(row);
            if self.rows.len() > ROWS_MAX || self.bytes > BYTES_MAX {
                self.rows = self.rows.drain(..).step_by(2).collect();
                self.stride = self.stride.saturating_mul(2);
                self.bytes = self.rows.iter().map(weight).sum();
            }
        }
        self.row_count += 1;
    }

    /// Decides what each column is. The arguments are those of [`infer::assign_roles`].
    pub fn into_table(self, chosen: &[(String, Role)], number_role: Role) -> Result<Table> {
        let columns = (0..self.layout.width).map(|at| self.column(at)).collect();
        let mut table = Table::new(self.layout, columns, self.row_count);
        table.has_repeated_keys = self.has_repeated_keys;
        infer::assign_roles(&mut table, chosen, number_role)?;
        Ok(table)
    }

    fn column(&self, at: usize) -> Column {
        let name = self.layout.names().get(at).map_or("", String::as_str);
        let cells = || self.rows.iter().filter_map(|row| row.get(at));
        let sample = cells().filter(|cell| !is_missing(cell)).collect();
        Column {
            suggested: role_in_header(name, self.layout.names()),
            content: Content::of(&sample),
            has_gaps: sample.len() < cells().count(),
            sample,
            ..Column::new(at, name)
        }
    }
}
