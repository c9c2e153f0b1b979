//! Times and ages, as the filters `since` and `until` take them.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use dormouse::Time;

/// The start of a range of times.
#[derive(Clone, Copy)]
pub struct Since {
    /// The first time in the range.
    pub time: Time,
    /// A whole number so small that it may be an age without its unit.
    pub bare_seconds: Option<u32>,
}

/// Reads RFC 3339, a date, Unix seconds, or an age such as `10m`.
pub fn since(text: &str) -> Result<Since> {
    const YEAR_SECONDS: u32 = 365 * 24 * 3600;
    let time = time_ago(text).unwrap_or_else(|| Ok(unambiguous(text)?.parse()?))?;
    let bare_seconds =
        text.trim().parse().ok().filter(|seconds| (1..YEAR_SECONDS).contains(seconds));
    Ok(Since { time, bare_seconds })
}

/// As [`since`], but a date alone stands for the end of that day.
pub fn until(text: &str) -> Result<Time> {
    time_ago(text).unwrap_or_else(|| Ok(Time::parse_end(unambiguous(text)?)?))
}

/// The time that an age such as `10m` points to. `None` if the text does not look like an age.
fn time_ago(text: &str) -> Option<Result<Time>> {
    let text = text.trim();
    let is_age = text.starts_with(|first: char| first.is_ascii_digit())
        && text.ends_with(|last: char| last.is_ascii_lowercase())
        && !text.contains([':', '-']);
    is_age.then(|| {
        let age = i64::try_from(duration(text)?.as_nanos()).ok();
        let time = age.and_then(|age| Time::now().0.checked_sub(age));
        time.map(Time).ok_or_else(|| anyhow!("{text} is too long ago"))
    })
}

/// As Unix seconds, 2026, 20260131 and -60 lie around 1970, and `forget --since` would take
/// everything.
fn unambiguous(text: &str) -> Result<&str> {
    let text = text.trim();
    ensure!(
        !text.starts_with('-'),
        "a negative time lies before 1970; write an age such as 60s or 10m, or a date"
    );
    ensure!(
        !Time::looks_like_date(text),
        "write a date as 2026-01-31, or Unix seconds as {text}.0"
    );
    Ok(text)
}

/// Reads a duration such as `90s` or `7d`. A bare number counts seconds.
pub fn duration(text: &str) -> Result<Duration> {
    let span: jiff::Span = (text.parse().or_else(|_| format!("{text}s").parse()))
        .map_err(|_| anyhow!("write a duration such as 90s, 12h or 7d"))?;
    Ok(span.to_duration(jiff::SpanRelativeTo::days_are_24_hours())?.try_into()?)
}
