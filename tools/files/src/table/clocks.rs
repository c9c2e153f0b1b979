//! Which column is a table's time, and in what unit.
//!
//! A log often has several clocks, such as `stamp`, `uptime` and `date`. The best of them becomes
//! the time. The others are left out, because a clock in the vector would decide every distance.
//!
//! A column is a clock if it holds dates, if its name says so, or if its numbers keep rising and
//! either look like Unix times or have a word such as `elapsed` in their name.

use std::ops::Range;

use super::column::Content;
use super::dates::{Unit, digit_date};
use super::locale::rough_number;
use super::{Column, Role, Table, TimeFormat};
use crate::Result;
use crate::error::require;
use crate::time::SECOND;

/// From 2001 to 2096.
const UNIX_SECONDS: Range<f64> = 1e9..4e9;
/// From 2000 to 2050, as spreadsheets count days.
pub const SPREADSHEET_DAYS: Range<f64> = 36_526.0..55_000.0;
/// Fewer numbers than this may be in rising order by chance.
const RISING_ROWS_MIN: usize = 8;
const CLOCK_WORDS: &[&str] = &["time", "timestamp", "stamp", "ts", "clock", "elapsed", "at", "ms"];

/// The position of the first of the best clocks. A telling name counts most, then real dates and
/// not counts from some start, and then having a time of day.
pub fn best(table: &Table) -> Option<usize> {
    let rank = |column: &&Column| {
        let is_named = column.suggested == Some(Role::Time) && !may_be_temperature(column);
        let is_dated =
            column.content == Content::Times || has_digit_dates(column) || is_unix(column);
        (is_named, is_dated, !lacks_time_of_day(column))
    };
    let clocks = table.columns.iter().filter(|column| !column.is_stated && is_clock(column));
    clocks.rev().max_by_key(rank).map(|column| column.at)
}

/// The role of a column that counts time, but is not the best clock.
pub fn lesser_role(table: &Table, column: &Column) -> Option<Role> {
    if column.content == Content::Numbers && is_clock(column) {
        return Some(if may_be_temperature(column) { Role::Vector } else { Role::Ignore });
    }
    // ROS writes a stamp as two columns, of seconds and of nanoseconds.
    let left = &table.columns[column.at.checked_sub(1)?];
    let is_stamp =
        left.has_last_word(&["sec", "secs"]) && column.has_last_word(&["nanosec", "nsec", "nsecs"]);
    is_stamp.then_some(if left.role == Role::Time { Role::Clock } else { Role::Ignore })
}

/// How the time's column is written. `is_chosen` says that it is known to be the time.
pub fn time_format(column: &Column, is_chosen: bool) -> Result<TimeFormat> {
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
        &column.sample[0],
    );
    Ok(unit.map_or(TimeFormat::Text, TimeFormat::Count))
}

pub fn lacks_time_of_day(column: &Column) -> bool {
    if has_digit_dates(column) {
        column.sample[0].len() == "20260131".len()
    } else {
        column.content == Content::Times && !column.sample[0].contains(':')
    }
}

fn is_clock(column: &Column) -> bool {
    let has_clock_word = column.has_word(CLOCK_WORDS);
    match (column.content, column.suggested) {
        (Content::TimesOfDay, _) => false,
        (Content::Times, _) | (_, Some(Role::Time)) => true,
        (Content::Numbers, None) if is_unix(column) => {
            has_clock_word || keeps_rising(column) || column.at == 0 && column.numbers().is_sorted()
        }
        (Content::Numbers, None) => has_clock_word && keeps_rising(column),
        _ => false,
    }
}

/// `T` is a temperature about as often as it is a time.
fn may_be_temperature(column: &Column) -> bool {
    column.words == ["t"]
        && column.content == Content::Numbers
        && !(keeps_rising(column) || is_unix(column))
}

fn keeps_rising(column: &Column) -> bool {
    let sample = &column.sample;
    sample.len() >= RISING_ROWS_MIN
        && column.numbers().is_sorted()
        && sample[0] != sample[sample.len() - 1]
}

fn has_digit_dates(column: &Column) -> bool {
    !column.sample.is_empty() && column.sample.iter().all(|cell| digit_date(cell).is_some())
}

fn is_unix(column: &Column) -> bool {
    unix_unit(column).is_some_and(|unit| column.numbers().all(|number| is_recent(number, unit)))
}

/// The unit that makes the middle cell a date of our era.
fn unix_unit(column: &Column) -> Option<&'static Unit> {
    let middle = rough_number(column.sample.get(column.sample.len() / 2)?)?;
    Unit::ALL.iter().find(|unit| unit.nanoseconds <= SECOND && is_recent(middle, unit))
}

fn is_recent(count: f64, unit: &Unit) -> bool {
    UNIX_SECONDS.contains(&(count * unit.nanoseconds as f64 / 1e9))
}
