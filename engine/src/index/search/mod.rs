//! Finding the nearest rows of an index.
//!
//! A search goes through the tables, the nearest first, and [`visit`]s the cells of each
//! that may hold a hit. All rows that it measures go to one [`shortlist`], whose radius shrinks as
//! it goes and so rules out ever more. At the end, rows whose order is in doubt are measured more
//! finely, and ranked again. A table that is a tree takes a [`descent`] in place of a visit.

mod candidates;
mod cells;
mod descent;
mod effort;
mod filter;
mod gauge;
mod measure;
mod radius;
mod refine;
mod rerank;
mod rule;
mod scene;
mod searcher;
mod shortlist;
mod sweep;
mod visit;
mod walk;

use std::cell::RefCell;

use self::effort::Effort;
pub(crate) use self::effort::NEGLIGIBLE_MISS;
use self::filter::Filter;
pub(crate) use self::gauge::Gauge;
use self::refine::Refiner;
pub(crate) use self::rerank::READING_DOUBT;
use self::rerank::rerank;
pub use self::rule::Rule;
pub use self::scene::Scene;
use self::searcher::Searcher;
use self::shortlist::{Entry, Shortlist};
use self::visit::SpareBuffers;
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
    buffers: SpareBuffers,
    shortlist: Vec<Entry>,
    members: Bits,
    decoded: Vec<Floats>,
    original: Vec<f32>,
    /// With the metric, dimensions, limit and recall that it is for, as it takes several logarithms.
    last_effort: Option<((Metric, usize, usize, f32), Effort)>,
}

thread_local! {
    /// A blend takes one for each of its modalities.
    #[allow(clippy::vec_box, reason = "a box is quicker to hand around")]
    static SPARE: RefCell<Vec<Box<Scratch>>> = const { RefCell::new(Vec::new()) };
}

/// One of the thread's [`Scratch`]es, which goes back when this is dropped.
struct Loan(Option<Box<Scratch>>);

impl Loan {
    fn new() -> Self {
        // A destructor may search after the thread's variables are gone.
        let spare = SPARE.try_with(|spare| spare.borrow_mut().pop());
        let mut scratch = spare.ok().flatten().unwrap_or_default();
        scratch.probes.clear();
        Self(Some(scratch))
    }

    fn scratch(&mut self) -> &mut Scratch {
        self.0.as_mut().expect("a loan that is not dropped")
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let _ = SPARE.try_with(|spare| spare.borrow_mut().extend(self.0.take()));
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
    let mut loan = Loan::new();
    let Scratch { probes, buffers, shortlist, members, decoded, original, last_effort } =
        loan.scratch();
    let (format, asked) =
        (rows.format, (rows.format.metric, rows.format.dimensions, search.limit, search.recall));
    last_effort.take_if(|(last, _)| *last != asked);
    let effort = last_effort
        .get_or_insert_with(|| (asked, Effort::new(format, search.limit, search.recall)))
        .1;
    let query = Point::new(format.metric, search.vector);
    let has_cells = rows.parts.iter().any(|part| part.table.tree.is_none());
    let mut searcher = Searcher {
        search,
        query,
        fingerprint: (format.metric != Metric::Dot && has_cells)
            .then(|| fingerprint_of(search.vector)),
        effort,
        shortlist: Shortlist::new(format.metric, search, shortlist),
        probes,
        buffers,
        filter: Filter::new(search.subset, members),
        part_number: 0,
        equal: 0..0,
        cost,
    };
    searcher.search_loose(rows.loose);
    searcher.search_parts(rows.parts, reach);

    let Searcher { shortlist, probes, cost, .. } = searcher;
    let refiner = Refiner { format, query, margins: effort.margins, probes, decoded };
    rerank(shortlist.into_entries(), search, (rows.parts, refiner), original, cost)
}
