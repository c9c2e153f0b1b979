//! Tables of times and poses, as TUM's and EuRoC's tools write them.

use std::path::Path;

use super::layout::Layout;
use super::names::role_by_name_among;
use super::roles::assign_roles;
use super::sample::Sample;
use crate::Result;
use crate::sheet::{Role, RowFormat};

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
        let roles: Vec<_> =
            header.iter().filter_map(|name| role_by_name_among(name, header)).collect();
        let mut needed = [Role::Time, Role::X, Role::Y].into_iter().chain(Role::QUATERNION);
        if !needed.all(|role| roles.contains(&role)) {
            return Ok(None);
        }
        let sample = Sample::take(path, &layout)?;
        let format = assign_roles(&layout, &sample, &[])?;
        Ok(Some(Self { layout, format, row_count: sample.row_count }))
    }
}
