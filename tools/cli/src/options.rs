//! Options that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use dormouse::{Dreams, Filter, MemoryId, Place, Time, Transaction};
use serde_json::json;

use crate::open;
use crate::terminal::{Output, count};

/// Conditions that a memory must all meet.
#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// At this time or later: RFC 3339, a date, Unix seconds, or an age such as 10m
    #[arg(long, value_name = "TIME", value_parser = since, allow_negative_numbers = true)]
    since: Option<Since>,
    /// At this time or earlier; a date alone takes in the whole day
    #[arg(long, value_name = "TIME", value_parser = until, allow_negative_numbers = true)]
    until: Option<Time>,
    /// Close to this place
    #[arg(long, value_name = "X,Y[,Z]", value_parser = place, requires = "within")]
    #[arg(allow_hyphen_values = true)]
    near: Option<Place>,
    /// How close
    #[arg(long, value_name = "METRES", requires = "near", allow_negative_numbers = true)]
    within: Option<f64>,
    /// With this tag; repeat it to ask for several
    #[arg(long)]
    tag: Vec<String>,
}

#[derive(Clone, Copy)]
struct Since {
    time: Time,
    /// A whole number so small that it may be an age without its unit.
    bare_seconds: Option<u32>,
}

impl Filters {
    /// For a command that removes what passes: as Unix seconds, `--since 60` passes everything.
    pub fn refuse_missing_unit(&self) -> Result<()> {
        match self.since.and_then(|since| since.bare_seconds) {
            Some(seconds) => Err(anyhow!(
                "--since {seconds} lies in 1970; write an age as {seconds}s, or Unix seconds as {seconds}.0"
            )),
            None => Ok(()),
        }
    }

    pub fn filter(&self, dreams: Dreams) -> Filter {
        let mut filter = self.tag.iter().fold(Filter::new().dreams(dreams), Filter::tag);
        filter = self.since.map(|since| since.time).into_iter().fold(filter, Filter::since);
        filter = self.until.into_iter().fold(filter, Filter::until);
        match self.near.zip(self.within) {
            Some((place, within)) => filter.near(place, within),
            None => filter,
        }
    }
}

fn since(text: &str) -> Result<Since> {
    const YEAR_SECONDS: u32 = 365 * 24 * 3600;
    let time = time_ago(text).unwrap_or_else(|| Ok(unambiguous(text)?.parse()?))?;
    let bare_seconds =
        text.trim().parse().ok().filter(|seconds| (1..YEAR_SECONDS).contains(seconds));
    Ok(Since { time, bare_seconds })
}

fn until(text: &str) -> Result<Time> {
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
    let is_date = matches!(text.len(), 4 | 6 | 8)
        && (text.starts_with("19") || text.starts_with("20"))
        && text.bytes().all(|byte| byte.is_ascii_digit());
    ensure!(!is_date, "write a date as 2026-01-31, or Unix seconds as {text}.0");
    Ok(text)
}

/// A store and some of its memories.
#[derive(clap::Args)]
pub struct Chosen {
    /// The store's folder
    store: PathBuf,
    /// The memories' ids
    #[arg(value_name = "ID", required = true)]
    ids: Vec<u64>,
}

impl Chosen {
    /// Changes them all in one transaction, and reports how many as `done`.
    pub fn change(
        &self,
        change: fn(&mut Transaction, MemoryId) -> &mut Transaction,
        done: &str,
        output: &mut Output,
    ) -> Result<()> {
        open::writing(&self.store, |store| {
            let mut transaction = store.transaction();
            self.ids.iter().copied().map(MemoryId).fold(&mut transaction, change);
            Ok(transaction.commit()?)
        })?;
        let changed = self.ids.len();
        let text = format!("{done} {}.", count(changed, "memory"));
        output.report(&json!({ done.to_lowercase(): changed }), text)
    }
}

/// Numbers between commas or spaces, with or without brackets around them.
pub fn numbers<T: std::str::FromStr>(text: &str) -> Result<Vec<T>> {
    let inner = text.trim().trim_matches(['[', ']', '(', ')']).trim();
    let parts: Vec<_> = match inner.contains(',') {
        true => inner.split(',').map(str::trim).collect(),
        false => inner.split_whitespace().collect(),
    };
    parts.iter().map(|part| part.parse().or_else(|_| bail!("{part:?} is not a number"))).collect()
}

pub fn place(text: &str) -> Result<Place> {
    Ok(Place::from_slice(&numbers(text)?)?)
}

pub fn duration(text: &str) -> Result<Duration> {
    let span: jiff::Span = (text.parse().or_else(|_| format!("{text}s").parse()))
        .map_err(|_| anyhow!("write a duration such as 90s, 12h or 7d"))?;
    Ok(span.to_duration(jiff::SpanRelativeTo::days_are_24_hours())?.try_into()?)
}
