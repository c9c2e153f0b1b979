//! Tables of times and poses, as TUM's and EuRoC's tools write them.

use std::path::Path;

use anyhow::Result;

use super::layout::Layout;
use super::roles::{self, named_among};
use super::sample::Sample;
use crate::sheet::{Role, RowFormat};

/// The columns of a TUM trajectory, which often has no header.
pub const TUM_COLUMNS: [&str; 8] = ["timestamp", "tx", "ty", "tz", "qx", "qy", "qz", "qw"];
/// How far a squared length may be from 1 in a quaternion that was written with few digits.
const UNIT_TOLERANCE: f64 = 0.02;

/// Whether a row of numbers ends in a quaternion of length 1, as TUM's do.
pub fn is_tum_row(cells: &[String]) -> bool {
    let numbers: Vec<f64> = cells.iter().map_while(|cell| cell.parse().ok()).collect();
    let square: f64 = numbers.iter().skip(4).map(|value| value * value).sum();
    numbers.len() == TUM_COLUMNS.len() && (square - 1.0).abs() <= UNIT_TOLERANCE
}

/// A table whose rows each have a time, a place and a quaternion.
pub struct Trajectory {
    pub layout: Layout,
    pub format: RowFormat,
    pub row_count: u64,
}

impl Trajectory {
    /// `None` if the table lacks one of those columns.
    pub fn of(path: &Path, layout: Layout) -> Result<Option<Self>> {
        let header = layout.header.as_deref().unwrap_or_default();
        let roles: Vec<_> = header.iter().filter_map(|name| named_among(name, header)).collect();
        let mut needed = [Role::Time, Role::X, Role::Y].into_iter().chain(Role::QUATERNION);
        if !needed.all(|role| roles.contains(&role)) {
            return Ok(None);
        }
        let sample = Sample::take(path, &layout)?;
        let format = roles::assign(&layout, &sample, &[])?;
        Ok(Some(Self { layout, format, row_count: sample.row_count }))
    }
}
