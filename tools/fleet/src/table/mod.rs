//! A push as one Parquet file.
//!
//! ```text
//! PAR1 | row groups | checksum of the footer | footer | its length | PAR1
//! ```
//!
//! The footer holds the manifest, and two checksums for each row group: one of the columns that
//! make up the entries, and one of all columns. So no byte is parsed before it has been checked.
//!
//! | Module | Job |
//! | --- | --- |
//! | `writer`, `reader` | The file: row groups, footer and checksums |
//! | `group` | One row group, which any thread can encode |
//! | `encode`, `decode` | Which part of a row goes into which column |
//! | `levels`, `vectors` | Nulls and lists, as Parquet stores them |
//!
//! It uses the column API of the `parquet` crate. Its Arrow API would take over `levels`, but
//! would add the Arrow crates to every build, and copy each vector once more.

mod decode;
mod encode;
mod group;
mod levels;
mod reader;
mod schema;
mod vectors;
mod writer;

pub(crate) use reader::Reader;
pub(crate) use writer::{write, write_rows};
