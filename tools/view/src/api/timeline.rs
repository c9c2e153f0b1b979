//! When memories were made, in bins.
//!
//! A robot is switched off for a week, or its clock falls back to 1970. On a plain axis all else
//! would then shrink to a line. So the longest pauses are cut out, and what is left are stretches
//! on one scale.

use dormouse::{MemoryId, Time};
use serde::Serialize;

use super::cell::{Cell, Tally};
use super::selection::FilterQuery;
use super::{Answer, Context, microseconds};

const BINS: usize = 120;
const CUTS_MAX: usize = 15;
/// A pause is cut if it is longer than this share of all that is then left.
const PAUSE_SHARE_MIN: f64 = 0.25;
/// Shorter ones tell only how busy the computer was.
const PAUSE_MICROSECONDS_MIN: i64 = 1_000_000;

/// Bins of equal length from `since` to `until`, both included.
#[derive(Serialize)]
pub(crate) struct Stretch {
    since: i64,
    until: i64,
    bins: Vec<Option<Bin>>,
}

#[derive(Serialize)]
struct Bin {
    /// The times of its first and last memory. A filter between them passes exactly this bin.
    first: Time,
    last: Time,
    tally: Tally,
}

struct Moment {
    time: Time,
    id: MemoryId,
    score: f64,
}

impl Moment {
    fn microseconds_since(&self, earlier: &Self) -> i64 {
        microseconds(self.time) - microseconds(earlier.time)
    }
}

pub(crate) fn timeline(context: &Context<'_>, filters: &FilterQuery) -> Answer<Vec<Stretch>> {
    let mut moments = Vec::with_capacity(context.snapshot.stats().memories);
    context.snapshot.list(&filters.filter(context)?)?.for_each(|memory| {
        moments.push(Moment { time: memory.time, id: memory.id, score: memory.score });
    });
    moments.sort_unstable_by_key(|moment| moment.time);

    let summarise = |members: &[Moment]| {
        let mut cell = Cell::default();
        members.iter().for_each(|moment| cell.add(moment.id, moment.score, filters.feelings));
        let (first, last) = (members.first()?.time, members.last()?.time);
        Some(Bin { first, last, tally: cell.tally(&context.snapshot, moments.len()) })
    };
    let pauses = moments.windows(2).map(|pair| pair[1].microseconds_since(&pair[0]));
    let (pause_min, length) = cut(pauses.collect());
    let stretches = moments.chunk_by(|a, b| b.microseconds_since(a) < pause_min).map(|mut rest| {
        let (first, last) = (&rest[0], &rest[rest.len() - 1]);
        let span = last.microseconds_since(first);
        let count = (BINS as f64 * span as f64 / length as f64).ceil().max(1.0) as usize;
        let scale = count as f64 / (span + 1) as f64;
        let bin_of = |moment: &Moment| {
            ((moment.microseconds_since(first) as f64 * scale) as usize).min(count - 1)
        };
        let bins = (0..count).map(|bin| {
            let members;
            (members, rest) = rest.split_at(rest.partition_point(|moment| bin_of(moment) <= bin));
            summarise(members)
        });
        Stretch {
            since: microseconds(first.time),
            until: microseconds(last.time),
            bins: bins.collect(),
        }
    });
    Ok(stretches.collect())
}

/// The shortest pause that is cut, and the time that is left.
fn cut(mut pauses: Vec<i64>) -> (i64, i64) {
    let mut left: i64 = pauses.iter().sum();
    let mut choice = (i64::MAX, left);
    if pauses.len() > CUTS_MAX {
        pauses.select_nth_unstable_by(CUTS_MAX, |a, b| b.cmp(a));
        pauses.truncate(CUTS_MAX + 1);
    }
    pauses.sort_unstable_by(|a, b| b.cmp(a));
    for (at, &pause) in pauses.iter().enumerate().take(CUTS_MAX) {
        left -= pause;
        // Pauses like those that stay are the memories' own rhythm.
        let stands_out = pauses.get(at + 1).is_some_and(|next| pause > 2 * next);
        if stands_out
            && pause >= PAUSE_MICROSECONDS_MIN
            && pause as f64 > PAUSE_SHARE_MIN * left as f64
        {
            choice = (pause, left);
        }
    }
    choice
}
