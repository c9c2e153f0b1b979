//! Telling the user how a table is read.

use super::VectorColumns;
use crate::sources::context::ReadContext;
use crate::sources::input::Input;
use crate::table::{Role, Table, TimeFormat, field};
use crate::text::{count, shown};

/// A longer run of neighbouring columns is given by its first and its last.
const LISTED_COLUMNS_MAX: usize = 8;

/// Logs a line such as `vector of 2 for "sensory": "left", "right"; time: "t"; tags: "action"`.
/// `parts` describe any vectors that are not made of columns.
pub fn announce(
    input: &Input,
    table: &Table,
    vectors: &[VectorColumns],
    mut parts: Vec<String>,
    context: &mut ReadContext<'_>,
) {
    for VectorColumns { modality, positions, .. } in vectors {
        let (width, names) = (positions.len(), list(table, positions));
        parts.push(format!("vector of {width} for {modality:?}: {names}"));
    }
    if parts.is_empty() {
        parts.push("no vector".into());
    }
    parts.extend(Role::ALL.into_iter().filter_map(|role| describe_role(table, role)));
    parts.extend(field::describe(&table.columns));
    let layout = &table.layout;
    let mut titles = layout.rows_above;
    if layout.is_header_implied {
        parts.insert(0, "a TUM trajectory".into());
    } else if layout.header.is_none() {
        parts.insert(0, "no header".into());
    } else {
        titles = titles.saturating_sub(1);
    }
    if titles > 0 {
        parts.push(format!("{} of titles, comments or units skipped", count(titles, "row")));
    }

    let (path, reading) = (shown(&input.path), parts.join("; "));
    if context.is_first_mention(&reading) {
        log::info!("{path}: {reading}");
    }
    if context.is_import() && table.with_role(Role::Time).any(|column| column.has_gaps) {
        log::warn!("{path}: rows with no time get the time of the import");
    }
}

fn describe_role(table: &Table, role: Role) -> Option<String> {
    let positions: Vec<_> = table.with_role(role).map(|column| column.at).collect();
    let label = match (role, table.time_format) {
        (Role::Vector | Role::Field, _) => return None,
        (Role::Time, TimeFormat::Count(unit)) => format!("time in {}", unit.words[0]),
        (Role::Ignore, _) => "ignored".into(),
        _ => role.name(),
    };
    (!positions.is_empty()).then(|| format!("{label}: {}", list(table, &positions)))
}

fn list(table: &Table, positions: &[usize]) -> String {
    let name = |at: &usize| match table.layout.header {
        Some(_) => format!("{:?}", table.columns[*at].name),
        None => format!("column {}", at + 1),
    };
    let runs = positions.chunk_by(|a, b| a + 1 == *b).flat_map(|run| match run {
        [first, .., last] if run.len() > LISTED_COLUMNS_MAX => {
            vec![format!("{} to {}", name(first), name(last))]
        }
        _ => run.iter().map(name).collect(),
    });
    runs.collect::<Vec<_>>().join(", ")
}
