//! A list of a camera's pictures, with the time and the file of one in each row.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

use dormouse::Time;

use crate::Result;
use crate::error::Context;
use crate::table::cell::is_picture_name;
use crate::table::{Layout, Rows};
use crate::text::shown;

pub struct Listing(HashMap<OsString, Time>);

impl Listing {
    /// `None` if there is no such file, or its first row of data names no picture.
    pub fn read(
        path: &Path,
        separator: u8,
        time: fn(&str) -> Option<Time>,
    ) -> Result<Option<Self>> {
        if !path.is_file() {
            return Ok(None);
        }
        let (mut rows, mut times) =
            (Rows::open(path, &Layout::split_at(separator))?, HashMap::new());
        while rows.advance().with_context(|| shown(path))? {
            let mut cells = rows.cells();
            let (stamp, file) =
                (cells.next().unwrap_or_default(), cells.next().unwrap_or_default());
            // Comments and the header do not begin with a digit.
            if !stamp.starts_with(|first: char| first.is_ascii_digit()) {
                continue;
            }
            if times.is_empty() && !is_picture_name(file) {
                return Ok(None);
            }
            let row = Path::new(file).file_name().zip(time(stamp));
            let (name, time) = row.with_context(|| {
                format!("{}, line {}: it is not a time and a file", shown(path), rows.line())
            })?;
            times.insert(name.into(), time);
        }
        Ok(Some(Self(times)))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn time_of(&self, picture: &Path) -> Option<Time> {
        self.0.get(picture.file_name()?).copied()
    }
}
