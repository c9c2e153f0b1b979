//! Dates as spreadsheets spell them, such as `31.01.2026 08:30` or `Jan 31, 2026 8:30 AM`.

use dormouse::Time;
use jiff::fmt::{rfc2822, strtime};
use jiff::tz::Offset;

use crate::error::Context;
use crate::{Result, time};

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
