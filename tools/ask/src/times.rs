//! Times and ages, as the filters `since` and `until` take them.

use std::time::Duration;

use dormouse::Time;

/// Why a text is not a time or a duration. Each message says how to write one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It is in none of the forms of a time.
    #[error(transparent)]
    NotATime(#[from] dormouse::Error),
    /// It is not a length of time, or is one of no fixed length, such as a month.
    #[error("write a duration such as 90s, 12h or 7d")]
    NotADuration,
    /// An age reaches back beyond the earliest time.
    #[error("{0} is too long ago")]
    TooLongAgo(String),
    /// A negative number was probably meant as an age.
    #[error("a negative time lies before 1970; write an age such as 60s or 10m, or a date")]
    Negative,
    /// A number such as 20260131 could be a date or Unix seconds.
    #[error("write a date as 2026-01-31, or Unix seconds as {0}.0")]
    Ambiguous(String),
}

/// The start of a range of times.
#[derive(Clone, Copy)]
pub struct Since {
    /// The first time in the range.
    pub time: Time,
    /// A whole number so small that it may be an age without its unit.
    pub bare_seconds: Option<u32>,
}

/// Reads RFC 3339, a date, Unix seconds, or an age such as `10m`.
pub fn since(text: &str) -> Result<Since, Error> {
    const YEAR_SECONDS: u32 = 365 * 24 * 3600;
    let text = text.trim();
    let time = if is_age(text) { time_ago(text)? } else { unambiguous(text)?.parse()? };
    let bare_seconds = text.parse().ok().filter(|seconds| (1..YEAR_SECONDS).contains(seconds));
    Ok(Since { time, bare_seconds })
}

/// As [`since`], but a date alone stands for the end of that day.
pub fn until(text: &str) -> Result<Time, Error> {
    let text = text.trim();
    if is_age(text) { time_ago(text) } else { Ok(Time::parse_end(unambiguous(text)?)?) }
}

/// Reads a duration such as `90s` or `7d`. A bare number counts seconds.
pub fn duration(text: &str) -> Result<Duration, Error> {
    let parse = || -> Result<Duration, jiff::Error> {
        let span: jiff::Span = text.parse().or_else(|_| format!("{text}s").parse())?;
        span.to_duration(jiff::SpanRelativeTo::days_are_24_hours())?.try_into()
    };
    parse().map_err(|_| Error::NotADuration)
}

fn is_age(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit())
        && text.ends_with(|last: char| last.is_ascii_lowercase())
        && !text.contains([':', '-'])
}

fn time_ago(age: &str) -> Result<Time, Error> {
    let nanoseconds = i64::try_from(duration(age)?.as_nanos()).ok();
    let time = nanoseconds.and_then(|nanoseconds| Time::now().0.checked_sub(nanoseconds));
    time.map(Time).ok_or_else(|| Error::TooLongAgo(age.into()))
}

/// Refuses 2026, 20260131 and -60. As Unix seconds they lie around 1970, so `forget --since` would
/// take everything.
fn unambiguous(text: &str) -> Result<&str, Error> {
    if text.starts_with('-') {
        Err(Error::Negative)
    } else if Time::looks_like_date(text) {
        Err(Error::Ambiguous(text.into()))
    } else {
        Ok(text)
    }
}
