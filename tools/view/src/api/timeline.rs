//! When memories were made, in bins.
//!
//! A robot is switched off for a week, or its clock falls back to 1970. On a plain axis all else
//! would then shrink to a line. So the longest pauses are cut out, and what is left are stretches
//! on one scale.

use serde::Serialize;

use super::cell::{Cell, Leader, Mark};
use super::selection::Wanted;
use super::{Answer, Asked, microseconds};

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
    bins: Vec<Option<Mark<()>>>,
}

pub(crate) fn timeline(asked: &Asked<'_>, wanted: &Wanted) -> Answer<Vec<Stretch>> {
    let mut moments = Vec::with_capacity(asked.snapshot.stats().memories);
    asked.snapshot.list(&wanted.filter(asked)?)?.for_each(|memory| {
        moments.push((microseconds(memory.time), memory.id, memory.score));
    });
    moments.sort_unstable_by_key(|&(time, ..)| time);

    let pauses = moments.windows(2).map(|pair| pair[1].0 - pair[0].0);
    let (pause_min, length) = cut(pauses.collect());
    let stretches = moments.chunk_by(|a, b| b.0 - a.0 < pause_min).map(|moments| {
        let (since, until) = (moments[0].0, moments[moments.len() - 1].0);
        let bins = (BINS as f64 * (until - since) as f64 / length as f64).ceil().max(1.0);
        let (mut cells, scale) =
            (vec![Cell::default(); bins as usize], bins / (until - since + 1) as f64);
        for &(time, id, score) in moments {
            let bin = (((time - since) as f64 * scale) as usize).min(cells.len() - 1);
            cells[bin].add(Leader { id, score, spot: () });
        }
        let bins = cells.iter().map(|cell| cell.mark(&asked.snapshot, wanted.feelings)).collect();
        Stretch { since, until, bins }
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
