//! Deciding what each column is.
//!
//! The first of these that applies gives a column its role:
//!
//! 1. The user chose one.
//! 2. The header states one, as `code:text` and the header of an export do.
//! 3. It is a clock, as [`clocks`] decides.
//! 4. Its name suggests one, and its cells agree. So `score` is no score if it holds 85.
//! 5. Its cells decide: numbers join the vector, short texts are tags, and long ones are the note.
//!
//! Last, a part of a pose whose other parts are missing becomes an ordinary number.

use std::collections::HashSet;

use dormouse::{Settings, limits};

use super::cell::{is_picture_name, yes_or_no};
use super::column::Content;
use super::field::{FieldNames, declaration, widened};
use super::{Column, Role, Table, YAW_MAX, clocks, exported};
use crate::Result;
use crate::error::{Context, bail, require};

/// Text whose cells are often longer, or of more words, is a note.
const TAG_BYTES_MAX: usize = 40;
const TAG_WORDS_MAX: usize = 2;
/// A column with more different texts than this identifies single rows, and is no use as tags.
const TAGS_MAX: usize = 256;

/// `chosen` are the user's roles, each for a column's name or for its number from 1. Ordinary
/// numbers get `number_role`, which is `Vector` unless the file has ready-made vectors.
pub fn assign_roles(table: &mut Table, chosen: &[(String, Role)], number_role: Role) -> Result<()> {
    assign_stated_roles(table, chosen)?;
    if !table.has(Role::Time)
        && let Some(at) = clocks::best(table)
    {
        table.columns[at].role = Role::Time;
    }
    for at in 0..table.columns.len() {
        let column = &table.columns[at];
        if !column.is_stated && column.role != Role::Time {
            table.columns[at].role = guess(table, column);
        }
    }
    demote_incomplete(table, number_role);

    let is_time_chosen = chosen.iter().any(|(_, role)| *role == Role::Time);
    if let Some(time) = table.columns.iter().find(|column| column.role == Role::Time) {
        table.time_format = clocks::time_format(time, is_time_chosen)?;
    }
    learn_locale(table)?;
    add_fields(table);
    Ok(())
}

/// Whether another column can get this role.
fn is_free(table: &Table, role: Role) -> bool {
    matches!(role, Role::Vector | Role::Tags | Role::Note | Role::Field | Role::Ignore)
        || !table.has(role)
}

fn assign_stated_roles(table: &mut Table, chosen: &[(String, Role)]) -> Result<()> {
    for (wanted, role) in chosen {
        require!(
            is_free(table, *role),
            BadOptions,
            "the option `columns` gives two columns a role that only one can have"
        );
        let by_name =
            table.layout.names().iter().position(|name| name.eq_ignore_ascii_case(wanted));
        let by_number = wanted.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        let Some(column) = by_name.or(by_number).and_then(|at| table.columns.get_mut(at)) else {
            bail!(BadOptions, "it has no column {wanted:?}");
        };
        (column.role, column.is_stated) = (*role, true);
    }
    for at in 0..table.columns.len() {
        let Column { name, is_stated: false, .. } = &table.columns[at] else { continue };
        let declared = declaration(name).map(|_| Role::Field);
        let stated = declared.or_else(|| exported::role(name).filter(|_| table.layout.is_export));
        if let Some(role) = stated.filter(|role| is_free(table, *role)) {
            (table.columns[at].role, table.columns[at].is_stated) = (role, true);
        }
    }
    Ok(())
}

fn guess(table: &Table, column: &Column) -> Role {
    let role = clocks::lesser_role(table, column)
        .or_else(|| by_name(table, column))
        .unwrap_or_else(|| by_cells(table, column));
    if is_free(table, role) {
        role
    } else if role.is_orientation() {
        Role::Vector
    } else {
        Role::Ignore
    }
}

/// `None` if the name suggests no role, or the cells show that it means something else.
fn by_name(table: &Table, column: &Column) -> Option<Role> {
    let scores = || 0.0..=Settings::default().score_max;
    let is_count = |number: f64| number >= 0.0 && number.fract() == 0.0;
    let needs_time_of_day = || table.with_role(Role::Time).all(clocks::lacks_time_of_day);
    let are_frames = || are_tags(column) && !column.sample.iter().any(is_picture_name);
    match (column.suggested?, column.content) {
        (Role::Time, Content::TimesOfDay) if needs_time_of_day() => Some(Role::Clock),
        (Role::Frame, Content::Text) if are_frames() => Some(Role::Frame),
        (Role::Frame | Role::Ignore, Content::Text) => Some(Role::Note),
        // Numbers under `frame` count the frames of a video.
        (Role::Frame, _) => Some(Role::Ignore),
        (Role::Episode, Content::Numbers) if column.numbers().all(is_count) => Some(Role::Episode),
        (Role::Episode, _) => None,
        // A source is a name, and a score is a number.
        (Role::Source, Content::Numbers) | (Role::Score, Content::Text) => None,
        (Role::Yaw, _) if column.numbers().any(|yaw| yaw.abs() > YAW_MAX) => None,
        (role, content) if role.is_orientation() && content != Content::Numbers => None,
        // Rows of one key would replace each other.
        (Role::Key, _) if table.has_repeated_keys => None,
        (Role::Score, _) if column.numbers().any(|score| !scores().contains(&score)) => None,
        (Role::Pinned, Content::Nothing) => Some(Role::Pinned),
        (Role::Pinned, _) if column.sample.iter().all(|cell| yes_or_no(cell).is_err()) => None,
        (role, _) => Some(role),
    }
}

fn by_cells(table: &Table, column: &Column) -> Role {
    // pandas and R write their row numbers first, under no name.
    let is_index = column.at == 0 && table.layout.header.is_some() && column.words.is_empty();
    match column.content {
        Content::Nothing if !column.is_named => Role::Ignore,
        Content::Numbers if is_index || are_serial_numbers(column) => Role::Ignore,
        Content::Numbers => Role::Vector,
        Content::Text if are_tags(column) => Role::Tags,
        _ => Role::Note,
    }
}

/// Whether its numbers name or count things, as under `sensor_id` or `sample`, and measure nothing.
fn are_serial_numbers(column: &Column) -> bool {
    const COUNTERS: &[&str] = &[
        "index", "seq", "sample", "step", "tick", "line", "record", "row", "frame", "counter",
        "number", "num", "no", "nr", "n", "i",
    ];
    let stem = column.name.strip_suffix("Id").or(column.name.strip_suffix("ID"));
    let is_id = column.has_last_word(&["id", "idx"])
        || stem.is_some_and(|stem| stem.ends_with(char::is_lowercase));
    let is_counter = column.has_last_word(COUNTERS) && column.numbers().is_sorted_by(|a, b| a < b);
    (is_id || is_counter) && column.numbers().all(|number| number.fract() == 0.0)
}

fn are_tags(Column { sample, .. }: &Column) -> bool {
    let is_short = |cell: &&str| {
        cell.len() <= TAG_BYTES_MAX && cell.split_whitespace().count() <= TAG_WORDS_MAX
    };
    4 * sample.iter().filter(is_short).count() >= 3 * sample.len()
        && sample.iter().all(|cell| cell.len() <= limits::NAME_BYTES_MAX)
        && HashSet::<_>::from_iter(sample).len() <= TAGS_MAX
}

/// Gives another role to each column that means nothing without others that the table lacks.
fn demote_incomplete(table: &mut Table, number_role: Role) {
    let has_time = table.has(Role::Time);
    let has_place = table.has(Role::X) && table.has(Role::Y);
    let has_quaternion = Role::QUATERNION.into_iter().all(|role| table.has(role));
    for column in &mut table.columns {
        column.role = match column.role {
            Role::Vector => number_role,
            Role::X | Role::Y | Role::Z if !has_place => number_role,
            // An orientation without a place is a reading, such as an IMU's.
            role if role.is_orientation() && !has_place && !column.is_stated => number_role,
            role if Role::QUATERNION.contains(&role) && !has_quaternion => number_role,
            Role::Clock if !has_time => Role::Note,
            role => role,
        };
    }
}

fn learn_locale(table: &mut Table) -> Result<()> {
    for column in &table.columns {
        let is_text =
            column.is_text() || column.role == Role::Field && column.content == Content::Text;
        if !is_text && column.role != Role::Ignore {
            for cell in &column.sample {
                table.locale.learn(cell);
            }
        }
    }
    for Column { name, sample, .. } in table.with_role(Role::Vector) {
        table.locale.check_points(sample).with_context(|| format!("column {name:?}"))?;
    }
    Ok(())
}

/// A column that was guessed to hold tags is a field too, so that conditions can name it.
fn add_fields(table: &mut Table) {
    let mut names = FieldNames::default();
    for column in &mut table.columns {
        let is_named_tag = column.role == Role::Tags
            && !column.is_stated
            && !column.words.is_empty()
            && !column.has_last_word(&["tags", "labels"]);
        if column.role == Role::Field || is_named_tag && !names.is_full() {
            let kind =
                column.sample.iter().fold(None, |kind, cell| widened(kind, cell, &table.locale));
            column.field = Some(names.add(column, kind));
        }
    }
}
