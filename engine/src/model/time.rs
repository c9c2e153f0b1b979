//! Times, as nanoseconds since 1970, and their text forms.

use std::fmt;
use std::str::FromStr;
use std::time::{SystemTime, UNIX_EPOCH};

use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp, civil};

use crate::error::require;
use crate::{Error, Result};

const SPAN: &str = "the years 1678 to 2261";

/// Nanoseconds since 1970 in UTC, which spans the years 1678 to 2261.
///
/// Times are stored as given and serve filters and ranking alone. Ids, decay and recovery never
/// read a clock, so one that jumps does no harm.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
pub struct Time(pub i64);

impl Time {
    /// What the system clock says.
    pub fn now() -> Self {
        Self(match SystemTime::now().duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as i64,
            Err(before) => -(before.duration().as_nanos() as i64),
        })
    }

    /// From Unix seconds, rounded to the microsecond: an `f64` holds no more of today's dates.
    ///
    /// # Errors
    /// If the time is not finite or is outside the span of this type.
    pub fn from_seconds(seconds: f64) -> Result<Self> {
        require!(
            seconds.abs() < 9.2e9,
            "time {seconds} is not Unix seconds in {SPAN}; is it in a smaller unit?"
        );
        Ok(Self((seconds * 1e6).round() as i64 * 1000))
    }

    /// Reads only what [`Display`](fmt::Display) prints, or that with another zone. It keeps the
    /// parsers of the other forms out of a program that has no use for them.
    pub(crate) fn from_rfc_3339(text: &str) -> Option<Self> {
        text.parse::<Timestamp>().ok()?.as_nanosecond().try_into().ok().map(Self)
    }

    /// Reads a time as [`FromStr`] does, but takes a date alone for its last instant. That is what
    /// people mean by the end of a range.
    ///
    /// # Errors
    /// If the text is no time.
    pub fn parse_end(text: &str) -> Result<Self> {
        let is_date = text.trim().len() == "2026-01-31".len() && text.matches('-').count() == 2;
        if is_date { format!("{}T23:59:59.999999999", text.trim()).parse() } else { text.parse() }
    }

    /// Whether a text such as `2026` or `20260131`, which reads as Unix seconds in 1970, is more
    /// likely meant as a date.
    pub fn looks_like_date(text: &str) -> bool {
        matches!(text.len(), 4 | 6 | 8)
            && (text.starts_with("19") || text.starts_with("20"))
            && text.bytes().all(|byte| byte.is_ascii_digit())
    }

    /// As Unix seconds.
    pub fn seconds(self) -> f64 {
        (self.0 / 1_000_000_000) as f64 + (self.0 % 1_000_000_000) as f64 / 1e9
    }
}

/// Reads RFC 3339, with or without its zone or its time of day, or Unix seconds. A time that names
/// no zone is in UTC, so that it means the same on any machine.
impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        if let Ok(seconds) = text.parse() {
            let rounded = Self::from_seconds(seconds)?;
            // The digits hold nanoseconds that an f64 does not.
            let exact = format!("{text}s").parse::<SignedDuration>();
            return Ok(exact.map_or(rounded, |since| Self(since.as_nanos() as i64)));
        }
        // The parser would drop a zone's name, as in `09:00[Europe/Paris]`, without a word.
        let local = text.parse::<civil::DateTime>().ok().filter(|_| !text.contains('['));
        let Some(stamp) = text.parse().ok().or_else(|| Offset::UTC.to_timestamp(local?).ok())
        else {
            return Err(Error::Invalid(format!(
                "{text:?} is not a time; write it as 2026-01-31T08:30:00Z or as Unix seconds"
            )));
        };
        let nanoseconds = i64::try_from(stamp.as_nanosecond());
        nanoseconds.map(Self).map_err(|_| Error::Invalid(format!("time {stamp} is outside {SPAN}")))
    }
}

/// Prints as RFC 3339 in UTC, to the nanosecond.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Timestamp::from_nanosecond(self.0.into()).map_err(|_| fmt::Error)?.fmt(f)
    }
}
