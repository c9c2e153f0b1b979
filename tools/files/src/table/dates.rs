//! Times in cells: counts since 1970, or dates such as `31.01.2026 08:30` and `Jan 31, 2026`.

use dormouse::Time;
use jiff::fmt::{rfc2822, strtime};
use jiff::tz::Offset;

use super::Locale;
use crate::Result;
use crate::error::Context;
use crate::time::{self, SECOND};

const DAY_FIRST: &[&str] = &["%d/%m/%Y", "%d-%m-%Y"];
const MONTH_FIRST: &[&str] = &["%m/%d/%Y", "%m-%d-%Y"];
const PLAIN: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y:%m:%d",
    "%d.%m.%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%b %d %Y",
    "%B %d %Y",
    "%A %B %d %Y",
    "%A %d %B %Y",
];
const CLOCKS: &[&str] = &["", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S%.f %p", " %I:%M %p"];
const ZONES: &[&str] = &["", " %z", " %:z"];

/// How a column of times is written.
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

/// Reads a date such as `20260131`, with or without a time of day.
pub fn digit_date(cell: &str) -> Option<Time> {
    let (day, clock) = cell.split_at_checked(8)?;
    let clock = clock.trim_start_matches(['_', '-', ' ', 'T']);
    let is_date = (19_700_101..21_000_000).contains(&day.parse::<u32>().ok()?)
        && (matches!(clock.len(), 0 | 6) || clock.contains(':'));
    let text = is_date.then(|| format!("{}-{}-{} {clock}", &day[..4], &day[4..6], &day[6..]))?;
    text.parse().ok()
}

/// The first two numbers of a date such as `01/02/2026`.
pub fn day_and_month_in_some_order(text: &str) -> Option<(u8, u8)> {
    let [first, second, year] = text.splitn(3, ['/', '-', '.']).collect::<Vec<_>>()[..] else {
        return None;
    };
    let is_year = matches!(year.bytes().take_while(u8::is_ascii_digit).count(), 2 | 4);
    first.parse().ok().zip(second.parse().ok()).filter(|_| is_year && second.len() <= 2)
}

/// Returns `None` if the text is in no known form. `is_day_first` is what other cells have shown.
pub fn parse(text: &str, is_day_first: Option<bool>) -> Result<Option<Time>> {
    if let Ok(stamp) = rfc2822::DateTimeParser::new().parse_timestamp(text) {
        return time::of_stamp(stamp).map(Some);
    }
    // Only a date such as `01/02/2026` can be read in two ways. One with points has its day first.
    let order = match (day_and_month_in_some_order(text), is_day_first) {
        (None, _) => &[],
        _ if text.chars().take(3).any(|c| c == '.') => &[],
        (Some((first, second)), _) if first > 12 || first == second => DAY_FIRST,
        (Some((_, second)), _) if second > 12 => MONTH_FIRST,
        (_, known) => {
            let doubt =
                || format!("in {text:?} the day or the month may be first; write YYYY-MM-DD");
            if known.with_context(doubt)? { DAY_FIRST } else { MONTH_FIRST }
        }
    };
    let text = text.trim_end_matches("UTC").trim_end_matches("GMT").trim_end_matches('Z');
    let text = text.replace(", ", " ");
    for date in order.iter().chain(PLAIN) {
        if strtime::BrokenDownTime::parse_prefix(date, &text).is_err() {
            continue;
        }
        for (clock, zone) in
            CLOCKS.iter().flat_map(|clock| ZONES.iter().map(move |zone| (clock, zone)))
        {
            if let Ok(parts) = strtime::parse([*date, clock, zone].concat(), text.trim_end())
                && let Ok(civil) = parts.to_datetime()
                // A year of two digits could be of any century, or a day.
                && civil.year() >= 1000
            {
                let stamp = parts.offset().unwrap_or(Offset::UTC).to_timestamp(civil)?;
                return time::of_stamp(stamp).map(Some);
            }
        }
    }
    Ok(None)
}
