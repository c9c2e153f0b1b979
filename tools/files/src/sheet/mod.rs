//! The rows and cells of tables as people and spreadsheets save them.
//!
//! This is the lowest of the three layers for tables, and guesses nothing about columns. A
//! [`Sheet`] splits a file into cells, and a [`Locale`] reads numbers and dates in them. Once each
//! column has a [`Role`], a [`RowFormat`] gives a memory the time, pose, tags and fields of a row.

mod cell;
mod dates;
pub mod exported;
mod field;
mod locale;
mod reader;
mod role;
mod row;
mod time_format;

pub use cell::{PICTURE_EXTENSIONS, guarded, is_missing, is_picture_name, write_list, yes_or_no};
pub use field::{FieldNames, KindSurvey, declaration, is_code};
pub use locale::Locale;
pub use reader::{SEPARATORS, Sheet, cells, line_at};
pub use role::Role;
pub use row::{Column, RowFormat, YAW_MAX};
pub use time_format::{TimeFormat, Unit, is_digit_date};
