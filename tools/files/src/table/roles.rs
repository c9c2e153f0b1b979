//! Deciding what each column is.
//!
//! The first of these that applies gives a column its role:
//!
//! 1. The user chose one.
//! 2. The header states one, as `code:text` and the header of an export do.
//! 3. It is a clock, as [`times`] decides.
//! 4. Its name suggests one, and its cells agree. So `score` is no score if it holds 85.
//! 5. Its cells decide: numbers join the vector, short texts are tags, and long ones are the note.
//!
//! Last, a part of a pose whose other parts are missing becomes an ordinary number.

use std::collections::HashSet;

use dormouse::{Settings, limits};

use super::layout::Layout;
use super::names::role_by_name_among;
use super::profile::{Content, Profile};
use super::sample::Sample;
use super::times;
use crate::Result;
use crate::error::{Context, bail, require};
use crate::sheet::{
    Column, FieldNames, KindSurvey, Locale, Role, RowFormat, TimeFormat, YAW_MAX, declaration,
    exported, is_picture_name, yes_or_no,
};

/// Text whose cells are often longer, or of more words, is a note.
const TAG_BYTES_MAX: usize = 40;
const TAG_WORDS_MAX: usize = 2;
/// A column with more different texts than this identifies single rows, and is no use as tags.
const TAGS_MAX: usize = 256;

/// `chosen` are the user's roles, each for a column's name or for its number from 1.
pub fn assign_roles(
    layout: &Layout,
    sample: &Sample,
    chosen: &[(String, Role)],
) -> Result<RowFormat> {
    let columns: Vec<_> = (0..layout.width).map(|at| Profile::new(layout, sample, at)).collect();
    let mut roles = chosen_roles(&columns, chosen)?;
    let is_time_chosen = roles.contains(&Some(Role::Time));
    add_stated_roles(&columns, layout, &mut roles);
    let is_guessed: Vec<_> = roles.iter().map(Option::is_none).collect();
    times::assign(&columns, &mut roles);
    let time = roles.iter().position(|role| *role == Some(Role::Time)).map(|at| &columns[at]);
    add_guessed_roles(&columns, layout, sample, time, &mut roles);
    let mut roles: Vec<_> = roles.into_iter().flatten().collect();
    demote_incomplete(&mut roles, &is_guessed, time.is_some());

    let mut format = RowFormat {
        columns: Vec::new(),
        locale: Locale::new(layout.separator),
        time_format: match time {
            Some(time) => times::time_format(time, is_time_chosen)?,
            None => TimeFormat::Text,
        },
    };
    for ((number, profile), role) in (1..).zip(&columns).zip(roles) {
        let name = if profile.name.is_empty() { format!("{number}") } else { profile.name.into() };
        let column = Column { name, role, field: None };
        let is_text = column.is_text() || role == Role::Field && profile.content == Content::Text;
        if !is_text && role != Role::Ignore {
            for cell in &profile.cells {
                format.locale.learn(cell);
            }
        }
        format.columns.push(column);
    }
    add_fields(&mut format, &columns, &is_guessed);
    for at in format.positions(&[Role::Vector]) {
        let checked = format.locale.check_points(&columns[at].cells);
        checked.with_context(|| format!("column {:?}", format.columns[at].name))?;
    }
    Ok(format)
}

/// Whether another column can get this role.
fn is_free(role: Role, roles: &[Option<Role>]) -> bool {
    !role.is_single() || !roles.contains(&Some(role))
}

fn chosen_roles(columns: &[Profile<'_>], chosen: &[(String, Role)]) -> Result<Vec<Option<Role>>> {
    let mut roles = vec![None; columns.len()];
    for (wanted, role) in chosen {
        require!(
            is_free(*role, &roles),
            BadOptions,
            "the option `columns` gives two columns a role that only one can have"
        );
        let by_name = columns.iter().position(|column| column.name.eq_ignore_ascii_case(wanted));
        let by_number = wanted.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        let Some(at) = by_name.or(by_number).filter(|at| *at < columns.len()) else {
            bail!(BadOptions, "it has no column {wanted:?}");
        };
        roles[at] = Some(*role);
    }
    Ok(roles)
}

fn add_stated_roles(columns: &[Profile<'_>], layout: &Layout, roles: &mut [Option<Role>]) {
    for (at, column) in columns.iter().enumerate() {
        let declared = declaration(column.name).map(|_| Role::Field);
        let stated = declared.or_else(|| exported::role(column.name).filter(|_| layout.is_export));
        roles[at] = roles[at].or(stated.filter(|role| is_free(*role, roles)));
    }
}

fn add_guessed_roles(
    columns: &[Profile<'_>],
    layout: &Layout,
    sample: &Sample,
    time: Option<&Profile<'_>>,
    roles: &mut [Option<Role>],
) {
    let header = layout.header.as_deref().unwrap_or_default();
    for (at, column) in columns.iter().enumerate() {
        if roles[at].is_some() {
            continue;
        }
        let is_index = at == 0 && layout.header.is_some() && column.words.is_empty();
        let by_name = role_by_name_among(column.name, header)
            .and_then(|role| confirmed(role, column, sample, time));
        let role = by_name.unwrap_or_else(|| by_cells(column, is_index));
        roles[at] = Some(if is_free(role, roles) {
            role
        } else if role.is_orientation() {
            Role::Vector
        } else {
            Role::Ignore
        });
    }
}

/// Gives another role to each column that means nothing without others that the table lacks.
fn demote_incomplete(roles: &mut [Role], is_guessed: &[bool], has_time: bool) {
    let has_place = roles.contains(&Role::X) && roles.contains(&Role::Y);
    let has_quaternion = Role::QUATERNION.iter().all(|role| roles.contains(role));
    for (role, &is_guessed) in roles.iter_mut().zip(is_guessed) {
        *role = match *role {
            Role::X | Role::Y | Role::Z if !has_place => Role::Vector,
            // An orientation without a place is a reading, such as an IMU's.
            role if role.is_orientation() && !has_place && is_guessed => Role::Vector,
            role if Role::QUATERNION.contains(&role) && !has_quaternion => Role::Vector,
            Role::Clock if !has_time => Role::Note,
            role => role,
        };
    }
}

/// Names the fields. A column that was guessed to hold tags is a field too, so that conditions can
/// name it.
fn add_fields(format: &mut RowFormat, profiles: &[Profile<'_>], is_guessed: &[bool]) {
    let (mut names, mut fields) = (FieldNames::default(), 0);
    for (at, (column, profile)) in format.columns.iter_mut().zip(profiles).enumerate() {
        let is_named_tag = column.role == Role::Tags
            && is_guessed[at]
            && !profile.words.is_empty()
            && !profile.has_last_word(&["tags", "labels"]);
        if column.role == Role::Field || is_named_tag && fields < limits::FIELDS_MAX {
            let mut survey = KindSurvey::default();
            for cell in &profile.cells {
                survey.add(cell, &format.locale);
            }
            column.field = Some(names.field(profile.name, at + 1, survey));
            fields += 1;
        }
    }
}

/// The role of a column whose name suggests one. `None` if the cells show that the name means
/// something else.
fn confirmed(
    suggested: Role,
    column: &Profile<'_>,
    sample: &Sample,
    time: Option<&Profile<'_>>,
) -> Option<Role> {
    let scores = 0.0..=Settings::default().score_max;
    let is_count = |number: f64| number >= 0.0 && number.fract() == 0.0;
    match (suggested, column.content) {
        (Role::Time, Content::Clocks) if time.is_none_or(times::lacks_clock) => Some(Role::Clock),
        (Role::Ignore, Content::Text) => Some(Role::Note),
        (Role::Frame, Content::Text) if are_frames(column) => Some(Role::Frame),
        (Role::Frame, Content::Text) => Some(Role::Note),
        // Numbers under `frame` count the frames of a video.
        (Role::Frame, _) => Some(Role::Ignore),
        (Role::Episode, Content::Numbers) if column.numbers().all(is_count) => Some(Role::Episode),
        (Role::Episode, _) => None,
        // Headings beyond a full turn may be in degrees.
        (Role::Yaw, _) if column.numbers().any(|yaw| yaw.abs() > YAW_MAX) => None,
        (role, content) if role.is_orientation() && content != Content::Numbers => None,
        (Role::Source, Content::Numbers) | (Role::Score, Content::Text) => None,
        // Rows of one key would replace each other.
        (Role::Key, _) if sample.has_repeated_keys => None,
        (Role::Score, _) if column.numbers().any(|score| !scores.contains(&score)) => None,
        (Role::Pinned, Content::Nothing) => Some(Role::Pinned),
        (Role::Pinned, _) if column.cells.iter().all(|cell| yes_or_no(cell).is_err()) => None,
        (role, _) => Some(role),
    }
}

/// `is_index` says that it is the first column and has no name, which is how pandas and R write
/// their row numbers.
fn by_cells(column: &Profile<'_>, is_index: bool) -> Role {
    match column.content {
        Content::Nothing if column.name.is_empty() => Role::Ignore,
        Content::Numbers if is_index || are_serial_numbers(column) => Role::Ignore,
        Content::Numbers => Role::Vector,
        Content::Text if are_tags(column) => Role::Tags,
        _ => Role::Note,
    }
}

/// Whether its numbers name or count things, as under `sensor_id` or `sample`, and measure nothing.
fn are_serial_numbers(column: &Profile<'_>) -> bool {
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

fn are_frames(column: &Profile<'_>) -> bool {
    are_tags(column) && !column.cells.iter().any(|cell| is_picture_name(cell))
}

fn are_tags(column: &Profile<'_>) -> bool {
    let is_short = |cell: &&&str| {
        cell.len() <= TAG_BYTES_MAX && cell.split_whitespace().count() <= TAG_WORDS_MAX
    };
    4 * column.cells.iter().filter(is_short).count() >= 3 * column.cells.len()
        && column.cells.iter().all(|cell| cell.len() <= limits::NAME_BYTES_MAX)
        && HashSet::<_>::from_iter(&column.cells).len() <= TAGS_MAX
}
