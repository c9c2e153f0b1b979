//! The forms that a column of times can have.

use dormouse::Time;

use super::Locale;
use crate::Result;
use crate::error::Context;
use crate::time::SECOND;

#[derive(Clone, Copy)]
pub enum TimeFormat {
    /// Dates in the table's locale, or Unix seconds.
    Text,
    /// Such as `20260131` or `20260131_083000`.
    Digits,
    /// This many units since 1970.
    Count(&'static Unit),
}

pub struct Unit {
    pub nanoseconds: i64,
    /// The words for it in a header, with the full name first.
    pub words: &'static [&'static str],
}

impl Unit {
    pub const ALL: &[Self] = &[
        Self { nanoseconds: 1, words: &["nanoseconds", "nanos", "nsec", "ns"] },
        Self { nanoseconds: 1000, words: &["microseconds", "micros", "usec", "us", "µs", "μs"] },
        Self { nanoseconds: 1_000_000, words: &["milliseconds", "millis", "msec", "ms"] },
        Self { nanoseconds: SECOND, words: &["seconds"] },
        Self { nanoseconds: 60 * SECOND, words: &["minutes", "min"] },
        Self { nanoseconds: 3600 * SECOND, words: &["hours", "h"] },
    ];
}

impl TimeFormat {
    /// `rest` is the cell of a second column: the time of day that goes with a date, or the
    /// nanoseconds that go with whole seconds.
    pub fn read(self, cell: &str, rest: Option<&str>, locale: &Locale) -> Result<Time> {
        if let Some(rest) = rest {
            if !matches!(self, Self::Digits)
                && let (Ok(seconds), Ok(nanoseconds)) = (cell.parse::<u32>(), rest.parse::<u32>())
            {
                return Ok(Time(i64::from(seconds) * SECOND + i64::from(nanoseconds)));
            }
            let form = if let Self::Digits = self { self } else { Self::Text };
            return form.read(&format!("{cell} {rest}"), None, locale);
        }
        match self {
            Self::Digits => {
                digit_date(cell).with_context(|| format!("{cell:?} is not a date such as 20260131"))
            }
            Self::Count(&Unit { nanoseconds: unit, .. }) if unit != SECOND => {
                // An f64 would lose the last digits of a count of nanoseconds.
                match cell.parse::<i64>().ok().and_then(|count| count.checked_mul(unit)) {
                    Some(nanoseconds) => Ok(Time(nanoseconds)),
                    None => Ok(Time::from_seconds(locale.number(cell)? * unit as f64 / 1e9)?),
                }
            }
            Self::Text | Self::Count(_) => locale.time(cell),
        }
    }
}

pub fn is_digit_date(cell: &str) -> bool {
    digit_date(cell).is_some()
}

fn digit_date(cell: &str) -> Option<Time> {
    let (day, clock) = cell.split_at_checked(8)?;
    let clock = clock.trim_start_matches(['_', '-', ' ', 'T']);
    let is_date = (19_700_101..21_000_000).contains(&day.parse::<u32>().ok()?)
        && (matches!(clock.len(), 0 | 6) || clock.contains(':'));
    let text = is_date.then(|| format!("{}-{}-{} {clock}", &day[..4], &day[4..6], &day[6..]))?;
    text.parse().ok()
}
