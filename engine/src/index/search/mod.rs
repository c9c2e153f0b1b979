//! Finding the nearest rows of an index.
//!
//! A search goes through the tables, the nearest first, and [`visit`]s the cells of each
//! that may hold a hit. All rows that it measures go to one [`shortlist`], whose radius shrinks as
//! it goes and so rules out ever more. At the end, rows whose order is in doubt are measured more
//! finely.

mod candidates;
mod cells;
mod effort;
mod filter;
mod gauge;
mod refine;
mod rule;
mod scene;
mod searcher;
mod shortlist;
mod visit;
mod walk;

use std::cell::RefCell;

use self::effort::Effort;
pub(crate) use self::effort::NEGLIGIBLE_MISS;
use self::filter::Filter;
pub(crate) use self::gauge::Gauge;
use self::refine::Refiner;
pub use self::rule::{MeasuredCell, Rule};
use self::searcher::Searcher;
pub(crate) use self::shortlist::READING_DOUBT;
use self::shortlist::Shortlist;
use self::visit::Buffers;
use super::bits::Bits;
use super::calibration::Reach;
use super::codes::Format;
use super::fingerprints::fingerprint_of;
use super::kernel::Floats;
use super::metric::Point;
use super::part::{Original, Part};
use super::probe::Probes;
use super::{Cost, Hit, Search};
use crate::{Metric, Result};

/// What a thread keeps between calls, so that a search allocates little but its result.
#[derive(Default)]
struct Scratch {
    probes: Probes,
    buffers: Vec<Buffers>,
    shortlist: shortlist::Buffers,
    members: Bits,
    decoded: Vec<Floats>,
    original: Vec<f32>,
}

// A blend holds one for each of its modalities.
thread_local!(static SPARE: RefCell<Vec<Scratch>> = const { RefCell::new(Vec::new()) });

impl Scratch {
    fn take() -> Self {
        let mut scratch = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        scratch.probes.clear();
        scratch
    }

    fn give_back(self) {
        SPARE.with_borrow_mut(|spare| spare.push(self));
    }
}

/// The rows to search.
pub struct Rows<'a> {
    pub format: &'a Format,
    pub parts: &'a [&'a Part],
    pub loose: &'a [Original],
}

/// The min(limit, matches) nearest, by rising distance and then by rising id. The limit is at
/// least 1. A `reach` takes the place of each table's own, and no links are followed then.
pub fn nearest(
    rows: &Rows<'_>,
    search: &Search<'_>,
    reach: Option<Reach>,
    cost: &mut Cost,
) -> Result<Vec<Hit>> {
    let mut scratch = Scratch::take();
    let Scratch { probes, buffers, shortlist, members, decoded, original } = &mut scratch;
    let (format, effort) = (rows.format, Effort::new(rows.format, search.recall));
    let query = Point::new(format.metric, search.vector);
    let mut searcher = Searcher {
        search,
        query,
        fingerprint: (format.metric != Metric::Dot).then(|| fingerprint_of(search.vector)),
        effort,
        shortlist: Shortlist::new(format.metric, search, shortlist),
        probes,
        buffers,
        filter: Filter::new(search.subset, members),
        equal: 0..0,
        cost,
    };
    searcher.search_loose(rows.loose);
    searcher.search_parts(rows.parts, reach);

    let Searcher { shortlist, probes, cost, .. } = searcher;
    let refiner = Refiner { format, query, margins: effort.margins, probes, decoded };
    let hits = shortlist.finish((rows.parts, refiner), original, cost);
    scratch.give_back();
    hits
}
