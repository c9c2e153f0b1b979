//! Tables as people and spreadsheets save them, read with no schema from the user.
//!
//! ```text
//! Tour of the lab                          a title, which is skipped
//! time;x;y;left;right;room                 the header
//! 31.01.2026 08:30;1,5;-2;0,25;1,75;hall
//! ```
//!
//! 1. [`Layout`] finds the separator (`;`), the header, and the first row of data. With it,
//!    [`Rows`] splits the file into cells.
//! 2. [`Sampler`] gives each [`Column`] some cells from all over the file.
//! 3. [`infer`] gives each column its [`Role`]: `time` is the time, `x` and `y` the place, `left`
//!    and `right` the vector, and `room` a tag. It also learns the [`Locale`]: a decimal comma.
//! 4. [`Table::fill`] gives a memory the time, pose, tags and fields of a row. Its vector depends
//!    on the store's modalities, and is left to `sources::table`.
//!
//! A name is only a suggestion, which the cells must confirm. Where the evidence allows two
//! readings, the import fails and says how to choose.

pub mod cell;
mod clocks;
mod column;
mod dates;
pub mod exported;
pub mod field;
mod header;
mod infer;
mod layout;
mod locale;
mod memory;
mod role;
mod rows;
mod sample;

use std::path::Path;

pub use clocks::SPREADSHEET_DAYS;
pub use column::Column;
pub use dates::TimeFormat;
pub use layout::{Layout, Skip};
pub use locale::{Locale, is_number};
pub use role::{Role, YAW_MAX};
pub use rows::{Rows, cells, line_at};
pub use sample::Sampler;

use crate::Result;

/// All that is needed to read the rows of one table.
pub struct Table {
    pub layout: Layout,
    pub columns: Vec<Column>,
    pub locale: Locale,
    pub time_format: TimeFormat,
    pub row_count: u64,
    /// Whether two rows have the same cell under the name `key`.
    has_repeated_keys: bool,
}

impl Table {
    pub fn new(layout: Layout, columns: Vec<Column>, row_count: u64) -> Self {
        let locale = Locale::new(layout.separator);
        Self {
            layout,
            columns,
            locale,
            time_format: TimeFormat::Text,
            row_count,
            has_repeated_keys: false,
        }
    }

    /// Reads a file once, to work out what its columns are. `chosen` are the user's roles.
    pub fn infer(path: &Path, layout: Layout, chosen: &[(String, Role)]) -> Result<Self> {
        Self::sample(path, layout)?.into_table(chosen, Role::Vector)
    }

    /// The same for a [trajectory](Layout::is_trajectory), whose times are never a spreadsheet's
    /// days. Numbers that are no part of the pose get `number_role`.
    pub fn infer_trajectory(path: &Path, layout: Layout, number_role: Role) -> Result<Self> {
        let time = layout.name_for(Role::Time).map(|name| (name.to_owned(), Role::Time));
        Self::sample(path, layout)?.into_table(time.as_slice(), number_role)
    }

    fn sample(path: &Path, layout: Layout) -> Result<Sampler> {
        let (mut rows, mut sampler) = (Rows::open(path, &layout)?, Sampler::new(layout));
        while rows.advance()? {
            sampler.add(|at| rows.cells().nth(at), || rows.cells().collect());
        }
        Ok(sampler)
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(move |column| column.role == role)
    }

    pub fn has(&self, role: Role) -> bool {
        self.with_role(role).next().is_some()
    }
}
