//! Rows from all over a table, to judge its columns by.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use csv::StringRecord;
use xxhash_rust::xxh3::xxh3_64;

use super::layout::Layout;
use super::roles::named;
use crate::sheet::{self, Role};

const ROWS_MAX: usize = 2048;
const BYTES_MAX: usize = 16 << 20;

/// Evenly spaced rows, or all of a short table.
pub struct Sample {
    rows: Vec<StringRecord>,
    /// Of the whole table.
    pub row_count: u64,
    /// Whether two rows of the whole table have the same cell under the name `key`.
    pub has_repeated_keys: bool,
}

impl Sample {
    pub fn take(path: &Path, layout: &Layout) -> Result<Self> {
        let mut sheet = layout.open(path)?;
        let (mut rows, mut row_count, mut stride, mut bytes) = (Vec::new(), 0u64, 1, 0);
        let weight = |row: &StringRecord| row.as_slice().len() + 8 * row.len();
        let key = layout.header.iter().flatten().position(|name| named(name) == Some(Role::Key));
        let (mut keys, mut has_repeated_keys) = (HashSet::new(), false);
        while sheet.advance_to_full()? {
            if layout.is_no_data(&sheet) {
                continue;
            }
            if let Some(key) = key.and_then(|at| sheet.cells().nth(at)).filter(|it| !it.is_empty())
            {
                has_repeated_keys = has_repeated_keys || !keys.insert(xxh3_64(key.as_bytes()));
            }
            if row_count.is_multiple_of(stride) {
                let row = sheet::cells(&sheet.row, layout.separator).collect();
                bytes += weight(&row);
                rows.push(row);
                if rows.len() > ROWS_MAX || bytes > BYTES_MAX {
                    (rows, stride) =
                        (rows.into_iter().step_by(2).collect(), stride.saturating_mul(2));
                    bytes = rows.iter().map(weight).sum();
                }
            }
            row_count += 1;
        }
        Ok(Self { rows, row_count, has_repeated_keys })
    }

    pub fn column(&self, at: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().filter_map(move |row| row.get(at))
    }
}
