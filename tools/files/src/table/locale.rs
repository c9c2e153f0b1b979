//! Numbers and dates, as one table writes them.
//!
//! `1,234` and `01/02/2026` can each be read in two ways. Other cells of the same table, such as
//! `0,5` or `31/01/2026`, usually show which is meant. If none does, that is an error.

use csv::StringRecord;
use dormouse::Time;

use super::dates;
use crate::Result;
use crate::error::{Context, bail, require};

/// What the cells of a table have shown about how it writes numbers and dates.
#[derive(Clone, Copy, Default)]
pub struct Locale {
    has_semicolons: bool,
    has_decimal_comma: bool,
    has_decimal_point: bool,
    has_day_first: bool,
    has_month_first: bool,
}

impl Locale {
    pub fn new(separator: u8) -> Self {
        Self { has_semicolons: separator == b';', ..Self::default() }
    }

    /// Takes note of what a cell that holds a number or a time shows.
    pub fn learn(&mut self, cell: &str) {
        if is_numeric(cell) {
            let mark = evident_mark(cell);
            self.has_decimal_comma |= mark == Some(',');
            self.has_decimal_point |= mark == Some('.');
        } else if let Some((first, second)) = dates::day_and_month_in_some_order(cell) {
            self.has_day_first |= first > 12;
            self.has_month_first |= second > 12;
        }
    }

    /// Refuses a column such as `1.200` above `800` in a table with semicolons, where the point may
    /// well mark thousands.
    pub fn check_points(&self, column: &StringRecord) -> Result<()> {
        let is_unknown = self.has_semicolons && !self.has_decimal_comma && !self.has_decimal_point;
        if is_unknown
            && column.iter().any(|cell| !cell.contains('.'))
            && let Some(cell) = column.iter().find(|cell| cell.matches('.').count() == 1)
        {
            bail!("in {cell:?} the point may mark decimals or thousands; write a plain number");
        }
        Ok(())
    }

    pub fn number(&self, cell: &str) -> Result<f64> {
        if let Some(plain) = cell.parse().ok().filter(|_| !self.has_decimal_comma) {
            return Ok(plain);
        }
        let number = self.plain_number(cell)?.parse().ok();
        number.with_context(|| format!("{cell:?} is not a number"))
    }

    /// Reads an integer. It may be written as `3.0`, as pandas does in a column that has gaps.
    pub fn integer(&self, cell: &str) -> Option<i64> {
        let plain = self.plain_number(cell).ok()?;
        let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
        whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
    }

    pub fn time(&self, cell: &str) -> Result<Time> {
        if is_numeric(cell) && dates::day_and_month_in_some_order(cell).is_none() {
            return Ok(self.plain_number(cell)?.parse()?);
        }
        let is_day_first =
            (self.has_day_first != self.has_month_first).then_some(self.has_day_first);
        cell.parse::<Time>().or_else(|error| Ok(dates::parse(cell, is_day_first)?.ok_or(error)?))
    }

    /// Rewrites a number with a decimal point, and with no marks between thousands.
    pub(super) fn plain_number(&self, cell: &str) -> Result<String> {
        let mark = match (evident_mark(cell), self.has_decimal_comma, self.has_decimal_point) {
            (Some(mark), ..) => mark,
            (None, true, false) => ',',
            (None, false, true) => '.',
            _ if !cell.contains(',') => '.',
            (None, false, false) if self.has_semicolons => ',',
            _ => {
                bail!("in {cell:?} the comma may mark decimals or thousands; write a plain number")
            }
        };
        let (whole, fraction) = cell.split_once(mark).map_or((cell, None), |(a, b)| (a, Some(b)));
        let is_group_mark = |c: char| matches!(c, ',' | '.' | '\'' | '’') || c.is_whitespace();
        require!(
            whole.split(is_group_mark).skip(1).all(|group| group.len() == 3),
            "{cell:?} is not a number"
        );
        let whole = whole.replace(is_group_mark, "").replace('−', "-");
        Ok(fraction.map_or_else(|| whole.clone(), |fraction| format!("{whole}.{fraction}")))
    }
}

/// A cell's value as a number in any locale, for use before the table's locale is known.
pub fn rough_number(cell: &str) -> Option<f64> {
    let with_commas = Locale { has_decimal_comma: true, ..Locale::default() };
    cell.parse().ok().or_else(|| is_numeric(cell).then(|| with_commas.number(cell).ok())?)
}

/// Whether a cell is a number in some locale.
pub fn is_number(cell: &str) -> bool {
    rough_number(cell).is_some()
}

/// Whether a cell is a date in some locale, with or without a time of day.
pub fn is_time(cell: &str) -> bool {
    let has_year = cell.as_bytes().windows(4).any(|run| run.iter().all(u8::is_ascii_digit));
    let day_first = Locale { has_day_first: true, ..Locale::default() };
    has_year && cell.len() <= 64 && !is_number(cell) && day_first.time(cell).is_ok()
}

fn is_numeric(cell: &str) -> bool {
    let unsigned = cell.trim_start_matches(['-', '+', '−']);
    let digits = unsigned.split(['e', 'E']).next().unwrap_or_default();
    digits.contains(|c: char| c.is_ascii_digit())
        && digits.chars().all(|c| c.is_ascii_digit() || c.is_whitespace() || ",.'’".contains(c))
}

/// The decimal mark, if the number itself shows it.
fn evident_mark(number: &str) -> Option<char> {
    let at = number.rfind([',', '.'])?;
    let (whole, fraction) = (number[..at].trim_start_matches(['-', '+', '−']), &number[at + 1..]);
    let (last, other) = if number[at..].starts_with(',') { (',', '.') } else { ('.', ',') };
    if whole.contains(last) {
        return (fraction.len() == 3).then_some(other);
    }
    let could_be_thousands = (1..=3).contains(&whole.len())
        && !whole.starts_with('0')
        && fraction.len() == 3
        && fraction.bytes().all(|byte| byte.is_ascii_digit());
    (!could_be_thousands).then_some(last)
}
