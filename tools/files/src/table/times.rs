//! Which column is a table's time, and in what unit.
//!
//! A log often has several clocks, such as `stamp`, `uptime` and `date`. The best of them becomes
//! the time. The others are left out, because a clock in the vector would decide every distance.
//!
//! A column is a clock if it holds dates, if its name says so, or if its numbers keep rising and
//! either look like Unix times or have a word such as `elapsed` in their name.

use std::cmp::Reverse;
use std::ops::Range;

use super::names::role_by_name;
use super::profile::{Content, Profile};
use crate::Result;
use crate::error::require;
use crate::sheet::{Locale, Role, TimeFormat, Unit, is_digit_date};

/// From 2001 to 2096.
const UNIX_SECONDS: Range<f64> = 1e9..4e9;
/// From 2000 to 2050, as spreadsheets count days.
const SPREADSHEET_DAYS: Range<f64> = 36_526.0..55_000.0;
/// Fewer numbers than this may be in rising order by chance.
const RISING_ROWS_MIN: usize = 8;
const CLOCK_WORDS: &[&str] = &["time", "timestamp", "stamp", "ts", "clock", "elapsed", "at", "ms"];

/// Gives the columns that tell the time their roles, where the user has not.
pub fn assign(columns: &[Profile<'_>], roles: &mut [Option<Role>]) {
    let free = (0..columns.len()).filter(|at| roles[*at].is_none());
    let clocks: Vec<_> = free.filter(|at| tells_time(&columns[*at], *at == 0)).collect();
    let best = clocks.iter().copied().min_by_key(|at| Reverse(rank(&columns[*at])));
    let best = best.filter(|_| !roles.contains(&Some(Role::Time)));
    for at in clocks {
        let column = &columns[at];
        roles[at] = match column.content {
            _ if best == Some(at) => Some(Role::Time),
            Content::Numbers if may_be_temperature(column) => Some(Role::Vector),
            Content::Numbers => Some(Role::Ignore),
            _ => None,
        };
    }
    // ROS writes a stamp as two columns, of seconds and of nanoseconds.
    for at in 1..columns.len() {
        if columns[at].has_last_word(&["nanosec", "nsec", "nsecs"])
            && columns[at - 1].has_last_word(&["sec", "secs"])
        {
            let is_used = roles[at - 1] == Some(Role::Time) && !roles.contains(&Some(Role::Clock));
            roles[at].get_or_insert(if is_used { Role::Clock } else { Role::Ignore });
        }
    }
}

/// How the time's column is written. `is_chosen` if the user named it.
pub fn time_format(column: &Profile<'_>, is_chosen: bool) -> Result<TimeFormat> {
    if has_digit_dates(column) {
        return Ok(TimeFormat::Digits);
    }
    if column.content != Content::Numbers {
        return Ok(TimeFormat::Text);
    }
    let by_name = Unit::ALL.iter().find(|unit| column.has_word(unit.words));
    let unit = by_name.or_else(|| unix_unit(column));
    require!(
        unit.is_some()
            || is_chosen
            || column.has_word(&["s", "sec", "secs", "uptime", "elapsed"])
            || !column.numbers().all(|number| SPREADSHEET_DAYS.contains(&number)),
        "column {:?} has numbers such as {}, which may be a spreadsheet's days or seconds; \
         format it as dates, or say that they are seconds with the column role `time`",
        column.name,
        column.cells[0],
    );
    Ok(unit.map_or(TimeFormat::Text, TimeFormat::Count))
}

/// Whether a column holds dates without a time of day.
pub fn lacks_clock(column: &Profile<'_>) -> bool {
    if has_digit_dates(column) {
        column.cells[0].len() == "20260131".len()
    } else {
        column.content == Content::Times && !column.cells[0].contains(':')
    }
}

fn tells_time(column: &Profile<'_>, is_first: bool) -> bool {
    let has_clock_word = column.has_word(CLOCK_WORDS);
    match column.content {
        Content::Clocks => false,
        Content::Times => true,
        _ if role_by_name(column.name) == Some(Role::Time) => true,
        _ if role_by_name(column.name).is_some() => false,
        Content::Numbers if is_unix(column) => {
            has_clock_word || keeps_rising(column) || is_first && column.numbers().is_sorted()
        }
        Content::Numbers => has_clock_word && keeps_rising(column),
        Content::Nothing | Content::Text => false,
    }
}

/// The greater, the better a clock is as the time. A telling name counts most, then real dates and
/// not counts from some start, and then having a time of day.
fn rank(column: &Profile<'_>) -> (bool, bool, bool) {
    (
        role_by_name(column.name) == Some(Role::Time) && !may_be_temperature(column),
        column.content == Content::Times || has_digit_dates(column) || is_unix(column),
        !lacks_clock(column),
    )
}

/// `T` is a temperature about as often as it is a time.
fn may_be_temperature(column: &Profile<'_>) -> bool {
    column.words == ["t"]
        && column.content == Content::Numbers
        && !(keeps_rising(column) || is_unix(column))
}

fn keeps_rising(column: &Profile<'_>) -> bool {
    column.cells.len() >= RISING_ROWS_MIN
        && column.numbers().is_sorted()
        && column.cells.first() != column.cells.last()
}

fn has_digit_dates(column: &Profile<'_>) -> bool {
    !column.cells.is_empty() && column.cells.iter().all(|cell| is_digit_date(cell))
}

fn is_unix(column: &Profile<'_>) -> bool {
    unix_unit(column).is_some_and(|unit| column.numbers().all(|number| is_recent(number, unit)))
}

/// The unit that makes the middle cell a date of our era.
fn unix_unit(column: &Profile<'_>) -> Option<&'static Unit> {
    let middle = Locale::rough_number(column.cells.get(column.cells.len() / 2)?)?;
    Unit::ALL.iter().find(|unit| unit.nanoseconds <= 1_000_000_000 && is_recent(middle, unit))
}

fn is_recent(count: f64, unit: &Unit) -> bool {
    UNIX_SECONDS.contains(&(count * unit.nanoseconds as f64 / 1e9))
}
