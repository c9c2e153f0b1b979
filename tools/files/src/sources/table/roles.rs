//! Deciding what each column is: by the user's word, or else its name, or else its cells.

use anyhow::{Context, Result, ensure};
use dormouse::{Settings, limits};

use super::layout::Layout;
use super::profile::{Content, Profile, words};
use super::sample::Sample;
use super::times;
use crate::sheet::{
    Column, FieldNames, KindSurvey, Role, RowFormat, Spelling, TimeForm, YAW_MAX, declaration,
    exported, is_picture_name, yes_or_no,
};

/// Text whose cells are often longer, or of more words, is a note.
const TAG_BYTES_MAX: usize = 40;
const TAG_WORDS_MAX: usize = 2;
/// A column with more different texts names rows, not kinds of rows.
const TAGS_MAX: usize = 256;

/// The role that a name alone suggests.
pub fn named(name: &str) -> Option<Role> {
    const FILLERS: &[&str] = &[
        "pos", "pose", "position", "place", "odom", "robot", "field", "header", "unix", "epoch",
        "utc", "elapsed", "m", "metres", "meters", "s", "sec", "secs", "seconds", "ms", "us", "ns",
    ];
    let words = words(name);
    let rest = words.iter().filter(|word| words.len() == 1 || !FILLERS.contains(&word.as_str()));
    Some(match &*rest.map(String::as_str).collect::<String>() {
        "time" | "t" | "ts" | "timestamp" | "stamp" | "datetime" | "date" | "uptime"
        | "elapsed" | "sec" | "secs" | "seconds" | "millis" | "micros" => Role::Time,
        "" if words.iter().any(|word| matches!(&**word, "unix" | "epoch" | "elapsed")) => {
            Role::Time
        }
        // EuRoC's `p_RS_R_x` and `q_RS_w` are the pose of a sensor S in a reference frame R.
        "x" | "posx" | "posex" | "positionx" | "prsrx" => Role::X,
        "y" | "posy" | "posey" | "positiony" | "prsry" => Role::Y,
        "z" | "posz" | "posez" | "positionz" | "prsrz" => Role::Z,
        "qx" | "orientationx" | "qrsx" => Role::Qx,
        "qy" | "orientationy" | "qrsy" => Role::Qy,
        "qz" | "orientationz" | "qrsz" => Role::Qz,
        "qw" | "orientationw" | "qrsw" => Role::Qw,
        "yaw" | "yawrad" => Role::Yaw,
        "frame" => Role::Frame,
        "episode" => Role::Episode,
        "key" => Role::Key,
        "tags" | "tag" | "label" | "labels" | "class" | "category" => Role::Tags,
        "note" | "notes" | "comment" | "comments" | "description" | "remark" => Role::Note,
        "source" => Role::Source,
        "score" => Role::Score,
        "pinned" => Role::Pinned,
        "id" | "index" | "idx" | "row" | "seq" | "sequence" | "unnamed0" | "indexlevel0" => {
            Role::Ignore
        }
        _ => return None,
    })
}

/// As [`named`], but beside a quaternion `tx`, `ty` and `tz` are the place, as in TUM's
/// trajectories. Elsewhere they may be torques.
pub fn named_among(name: &str, header: &[String]) -> Option<Role> {
    let role = match &*name.to_lowercase() {
        "tx" => Role::X,
        "ty" => Role::Y,
        "tz" => Role::Z,
        _ => return named(name),
    };
    let has = |role| header.iter().any(|name| named(name) == Some(role));
    (has(Role::Qw) && !has(role)).then_some(role)
}

/// `chosen` are the user's roles, by name or by number from 1.
pub fn assign(layout: &Layout, sample: &Sample, chosen: &[(String, Role)]) -> Result<RowFormat> {
    let columns: Vec<_> = (0..layout.width).map(|at| Profile::new(layout, sample, at)).collect();
    let mut roles = vec![None; layout.width];
    for (wanted, role) in chosen {
        let by_name = columns.iter().position(|column| column.name.eq_ignore_ascii_case(wanted));
        let by_number = wanted.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        let at = by_name.or(by_number).filter(|at| *at < layout.width);
        ensure!(!role.is_single() || !roles.contains(&Some(*role)), "two columns have one role");
        roles[at.with_context(|| format!("it has no column {wanted:?}"))?] = Some(*role);
    }
    let is_time_chosen = roles.contains(&Some(Role::Time));
    for (at, column) in columns.iter().enumerate() {
        let declared = declaration(column.name).map(|_| Role::Field);
        let stated = declared.or_else(|| exported::role(column.name).filter(|_| layout.is_export));
        let is_free = |role: &Role| !role.is_single() || !roles.contains(&Some(*role));
        roles[at] = roles[at].or(stated.filter(is_free));
    }
    let is_guessed: Vec<_> = roles.iter().map(Option::is_none).collect();
    times::assign(&columns, &mut roles);
    let time = roles.iter().position(|role| *role == Some(Role::Time)).map(|at| &columns[at]);
    for (at, column) in columns.iter().enumerate() {
        if roles[at].is_none() {
            let is_index = at == 0 && layout.header.is_some() && column.words.is_empty();
            let suggested = named_among(column.name, layout.header.as_deref().unwrap_or_default());
            let role = suggested.and_then(|role| confirmed(role, column, sample, time));
            let role = role.unwrap_or_else(|| by_cells(column, is_index));
            let is_taken = role.is_single() && roles.contains(&Some(role));
            roles[at] = Some(match role {
                role if !is_taken => role,
                role if role.is_orientation() => Role::Vector,
                _ => Role::Ignore,
            });
        }
    }
    let has_place = roles.contains(&Some(Role::X)) && roles.contains(&Some(Role::Y));
    let has_quaternion = Role::QUATERNION.iter().all(|role| roles.contains(&Some(*role)));
    let mut format = RowFormat {
        columns: Vec::new(),
        spelling: Spelling::new(layout.separator),
        time_form: time.map_or(Ok(TimeForm::Spelt), |time| times::form(time, is_time_chosen))?,
    };
    for ((number, column), role) in (1..).zip(&columns).zip(roles.into_iter().flatten()) {
        let role = match role {
            Role::X | Role::Y | Role::Z if !has_place => Role::Vector,
            // Without a place it is a reading, such as an IMU's.
            role if role.is_orientation() && !has_place && is_guessed[number - 1] => Role::Vector,
            role if Role::QUATERNION.contains(&role) && !has_quaternion => Role::Vector,
            Role::Clock if time.is_none() => Role::Note,
            role => role,
        };
        let name = if column.name.is_empty() { number.to_string() } else { column.name.into() };
        let described = Column { name, role, field: None };
        let is_text = described.is_text() || role == Role::Field && column.content == Content::Text;
        if !is_text && role != Role::Ignore {
            column.cells.iter().for_each(|cell| format.spelling.learn(cell));
        }
        format.columns.push(described);
    }
    add_fields(&mut format, &columns, &is_guessed);
    for (column, Column { name, role, .. }) in columns.iter().zip(&format.columns) {
        if *role == Role::Vector {
            format
                .spelling
                .check_points(&column.cells)
                .with_context(|| format!("column {name:?}"))?;
        }
    }
    Ok(format)
}

/// A column that was guessed to hold tags is a field too, so that conditions can name it.
fn add_fields(format: &mut RowFormat, profiles: &[Profile<'_>], is_guessed: &[bool]) {
    let (mut names, mut fields) = (FieldNames::default(), 0);
    for (at, (column, profile)) in format.columns.iter_mut().zip(profiles).enumerate() {
        let is_named_tag = column.role == Role::Tags
            && is_guessed[at]
            && !profile.words.is_empty()
            && !profile.has_last_word(&["tags", "labels"]);
        if column.role == Role::Field || is_named_tag && fields < limits::FIELDS_MAX {
            let mut survey = KindSurvey::default();
            profile.cells.iter().for_each(|cell| survey.add(cell, &format.spelling));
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
        // The frames of a film are counted.
        (Role::Frame, _) => Some(Role::Ignore),
        (Role::Episode, Content::Numbers) if column.numbers().all(is_count) => Some(Role::Episode),
        (Role::Episode, _) => None,
        // They may be degrees.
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

/// `is_index` if it stands where pandas and R write theirs.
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
        && column.different_cells() <= TAGS_MAX
}
