//! Parquet files, through the column readers of the `parquet` crate.
//!
//! A column of a struct is named by its path, such as `pose.position.x`. Maps, and lists of lists
//! or of structs, are left out.

mod cells;
mod exported;

use std::fs::File;
use std::rc::Rc;

use cells::Cells;
use parquet::basic::Compression;
use parquet::file::reader::{FileReader, SerializedFileReader};

use super::column::{ColumnReader, TypedColumn, Values, check_expansion};
use super::table;
use crate::Result;
use crate::error::{Context, require};
use crate::sources::context::ReadContext;
use crate::sources::input::Input;
use crate::sources::source::Source;

const DAMAGED: &str = "it is not a Parquet file, or is damaged or cut short";

type Parquet = SerializedFileReader<File>;

pub fn open(input: &Input, context: &mut ReadContext<'_>) -> Result<Box<dyn Source>> {
    let file = File::open(&input.path)?;
    let file_bytes = file.metadata()?.len();
    let file = Rc::new(Parquet::new(file).context(DAMAGED)?);
    let rows = check(&file, file_bytes)?;
    let (mut columns, mut unused) = (Vec::new(), Vec::new());
    for at in 0..file.metadata().file_metadata().schema_descr().num_columns() {
        match column(&file, at, rows) {
            Ok(column) => columns.push(column),
            Err(name) => unused.push(name),
        }
    }
    if exported::is_export(&columns) {
        return exported::open(input, file.metadata(), columns, rows, context);
    }
    let schema = file.metadata().file_metadata().schema_descr();
    let binary = schema.columns().iter().filter(|leaf| Cells::of(leaf) == Some(Cells::Bytes));
    let binary: Vec<_> = binary.map(|leaf| leaf.path().string()).collect();
    unused.extend(
        columns.extract_if(.., |column| binary.contains(&column.name)).map(|column| column.name),
    );
    unused.dedup();
    if !unused.is_empty() {
        context
            .warn_once(&format!("left out the columns {unused:?}, whose types are not supported"));
    }
    table::open(input, columns, &unused, rows, context)
}

/// Checks what the footer says before anything is unpacked. Returns the number of rows.
fn check(file: &Parquet, file_bytes: u64) -> Result<u64> {
    let (mut rows, mut unpacked_bytes) = (0u64, 0u64);
    for group in file.metadata().row_groups() {
        let group_rows = u64::try_from(group.num_rows()).ok().context(DAMAGED)?;
        rows = rows.saturating_add(group_rows);
        for chunk in group.columns() {
            require!(
                !matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO),
                "it is compressed with Brotli or LZO; save it with Snappy, zstd, gzip or LZ4"
            );
            // A run of equal values takes next to no bytes even before it is compressed.
            let bytes = chunk.uncompressed_size().max(chunk.num_values()).max(group.num_rows());
            unpacked_bytes = unpacked_bytes.saturating_add(bytes.unsigned_abs());
        }
    }
    check_expansion(unpacked_bytes, file_bytes)?;
    Ok(rows)
}

/// The leaf of the schema at this position, or its name if it cannot be read.
fn column(file: &Rc<Parquet>, at: usize, rows: u64) -> Result<TypedColumn, String> {
    let schema = file.metadata().file_metadata().schema_descr();
    let leaf = schema.column(at);
    let is_list = leaf.max_rep_level() > 0;
    let name = if is_list { leaf.path().parts()[0].clone() } else { leaf.path().string() };
    let root = schema.get_column_root_idx(at);
    let mut neighbours = at.checked_sub(1).into_iter().chain(at + 1..schema.num_columns()).take(2);
    let is_only_leaf = neighbours.all(|other| schema.get_column_root_idx(other) != root);
    let cells = Cells::of(&leaf).filter(|cells| {
        !is_list || leaf.max_rep_level() == 1 && is_only_leaf && *cells != Cells::Bytes
    });
    let Some(cells) = cells else { return Err(name) };
    let groups = file.metadata().row_groups().iter();
    let values: u64 = groups.map(|group| group.column(at).num_values().unsigned_abs()).sum();
    let file = file.clone();
    Ok(TypedColumn {
        name,
        is_vector: is_list && cells.are_numbers(),
        width: values.div_ceil(rows.max(1)) as usize,
        open: Box::new(move || Ok(reader(file.clone(), at, cells))),
    })
}

/// Reads one column through all the row groups.
fn reader(file: Rc<Parquet>, at: usize, cells: Cells) -> ColumnReader {
    let leaf = file.metadata().file_metadata().schema_descr().column(at);
    let (mut groups, mut chunk) = (0..file.num_row_groups(), None);
    let mut read = move |rows: usize| -> Result<Values> {
        let mut batch = cells::Leaves::new(&leaf, cells);
        let mut rows_left = rows;
        while rows_left > 0 {
            let reader = match &mut chunk {
                Some(reader) => reader,
                None => {
                    let group = groups.next().context("a column has too few rows")?;
                    chunk.insert(file.get_row_group(group)?.get_column_reader(at)?)
                }
            };
            rows_left -= batch.read(reader, rows_left)?;
            if rows_left > 0 {
                chunk = None;
            }
        }
        batch.into_rows(rows)
    };
    Box::new(move |rows| read(rows).context(DAMAGED))
}
