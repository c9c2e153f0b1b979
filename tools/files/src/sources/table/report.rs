//! Telling the user how a table is read.

use super::vector::VectorColumns;
use crate::sheet::{Role, RowFormat, TimeFormat, is_missing};
use crate::sources::context::ReadContext;
use crate::sources::input::Input;
use crate::table::{Layout, Sample};
use crate::text::count;

/// A longer run of neighbouring columns is given by its first and its last.
const LISTED_COLUMNS_MAX: usize = 8;

/// Tells the user what each column was taken for. `ready_made` describes any vectors that are not
/// made of columns.
pub fn announce(
    input: &Input,
    layout: &Layout,
    sample: &Sample,
    format: &RowFormat,
    vectors: &[VectorColumns],
    ready_made: Vec<String>,
    context: &mut ReadContext<'_>,
) {
    let reading = describe(layout, format, vectors, ready_made);
    if context.is_first_mention(&reading) {
        log::info!("{}: {reading}", input.path.display());
    }
    let time = format.positions(&[Role::Time]).next();
    if time.is_some_and(|at| sample.column(at).any(is_missing)) && context.is_import() {
        log::warn!("{}: rows with no time get the time of the import", input.path.display());
    }
}

/// Such as `vector of 2 for "sensory": "left", "right"; time: "t"; tags: "action"`.
fn describe(
    layout: &Layout,
    format: &RowFormat,
    vectors: &[VectorColumns],
    mut parts: Vec<String>,
) -> String {
    let name = |at: usize| match layout.header {
        Some(_) => format!("{:?}", format.columns[at].name),
        None => format!("column {}", at + 1),
    };
    let list = |columns: &[usize]| {
        let runs = columns.chunk_by(|a, b| a + 1 == *b).flat_map(|run| match run {
            [first, .., last] if run.len() > LISTED_COLUMNS_MAX => {
                vec![format!("{} to {}", name(*first), name(*last))]
            }
            _ => run.iter().copied().map(name).collect(),
        });
        runs.collect::<Vec<_>>().join(", ")
    };
    for VectorColumns { modality, parts: values, .. } in vectors {
        let columns: Vec<_> = values.iter().map(|(at, _)| *at).collect();
        parts.push(format!("vector of {} for {modality:?}: {}", columns.len(), list(&columns)));
    }
    if parts.is_empty() {
        parts.push("no vector".into());
    }
    for role in Role::ALL {
        let columns: Vec<_> = format.positions(&[role]).collect();
        let word = match (role, format.time_format) {
            _ if columns.is_empty() => continue,
            (Role::Vector | Role::Field, _) => continue,
            (Role::Time, TimeFormat::Count(unit)) => format!("time in {}", unit.words[0]),
            (Role::Ignore, _) => "ignored".into(),
            _ => role.name(),
        };
        parts.push(format!("{word}: {}", list(&columns)));
    }
    let fields = format.columns.iter();
    let fields = fields.filter_map(|column| Some(column.field.as_ref()?.describe(&column.name)));
    let fields: Vec<_> = fields.collect();
    if !fields.is_empty() {
        parts.push(format!("fields: {}", fields.join(", ")));
    }
    let has_header_row = layout.header.is_some() && !layout.is_header_implied;
    let titles = layout.rows_above.saturating_sub(has_header_row.into());
    if titles > 0 {
        parts.push(format!("{} of titles, comments or units skipped", count(titles, "row")));
    }
    let header = match layout.header {
        None => "no header; ",
        Some(_) if layout.is_header_implied => "a TUM trajectory; ",
        Some(_) => "",
    };
    format!("{header}{}", parts.join("; "))
}
