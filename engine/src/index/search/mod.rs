//! Finding the nearest rows of an index.
//!
//! A search goes through the tables, the nearest first, and [`visit`]s the cells of each that may
//! hold a hit. A table that is a tree takes a [`descent`] instead. Every row that is measured goes
//! to one [`shortlist`], with a range for its distance. The shortlist's *radius* is the distance
//! within which it surely has enough hits. The radius shrinks as the search goes on, and so rules
//! out ever more cells and rows. At the end, [`mod@rerank`] measures more finely the rows whose
//! order is in doubt.
//!
//! # Invariants
//!
//! - The radius never grows, so what it has once ruled out stays ruled out.
//! - Each row is offered to the shortlist at most once.
//! - Until the shortlist is full, cells are ruled out only by the sure test. So a filter with few
//!   matches still gets all of them.
//!
//! # A worked case
//!
//! A search for 2 hits measures these rows, in this order:
//!
//! | Row | Range | Radius afterwards | |
//! | --- | --- | --- | --- |
//! | A | 0.30 to 0.32 | none | |
//! | B | 0.50 to 0.52 | 0.52 | The shortlist is full. |
//! | C | 0.40 to 0.42 | 0.42 | B is out, since it is at least 0.50 away. |
//! | D | 0.41 to 0.43 | 0.42 | D may be nearer than C, so it stays. |
//! | E | 0.45 to 0.47 | 0.42 | E is dropped at once. |
//!
//! Reranking then narrows the ranges of C and D with the extra bits of their codes. It reads their
//! originals only if that still leaves too much doubt for the asked recall.

mod candidates;
mod cells;
mod computer;
mod descent;
mod filter;
mod measure;
mod params;
mod radius;
mod refine;
mod rerank;
mod rule;
mod scorer;
mod searcher;
mod shortlist;
mod sweep;
mod visit;
mod walk;

use std::cell::RefCell;

pub(crate) use self::computer::DistanceComputer;
use self::filter::TableFilter;
pub(crate) use self::params::NEGLIGIBLE_MISS;
use self::params::SearchParams;
use self::refine::Refiner;
pub(crate) use self::rerank::READING_DOUBT;
use self::rerank::rerank;
pub use self::rule::PruningRule;
pub use self::scorer::RegionScorer;
use self::searcher::Searcher;
use self::shortlist::{Shortlist, ShortlistEntry};
use self::visit::SpareBuffers;
use super::bits::Bits;
use super::calibration::Reach;
use super::codes::CodeFormat;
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
    shortlist: Vec<ShortlistEntry>,
    members: Bits,
    decoded: Vec<Floats>,
    original: Vec<f32>,
    /// The last search's parameters, which take several logarithms to work out, with the metric,
    /// dimensions, limit and recall that they are for.
    last_params: Option<((Metric, usize, usize, f32), SearchParams)>,
}

thread_local! {
    /// There can be several, since a blend takes one for each of its modalities.
    #[allow(clippy::vec_box, reason = "a box is quicker to hand around")]
    static SPARE: RefCell<Vec<Box<Scratch>>> = const { RefCell::new(Vec::new()) };
}

/// A [`Scratch`] that is borrowed from the thread's pool, and goes back when this is dropped.
struct ScratchGuard(Option<Box<Scratch>>);

impl ScratchGuard {
    fn new() -> Self {
        // A destructor may search after the thread's variables are gone.
        let spare = SPARE.try_with(|spare| spare.borrow_mut().pop());
        let mut scratch = spare.ok().flatten().unwrap_or_default();
        scratch.probes.clear();
        Self(Some(scratch))
    }

    fn scratch(&mut self) -> &mut Scratch {
        self.0.as_mut().expect("it is taken only on drop")
    }
}

impl Drop for ScratchGuard {
    fn drop(&mut self) {
        let _ = SPARE.try_with(|spare| spare.borrow_mut().extend(self.0.take()));
    }
}

/// The rows to search.
pub struct SearchedRows<'a> {
    pub format: &'a CodeFormat,
    pub parts: &'a [&'a Part],
    pub buffered: &'a [Original],
}

/// The nearest matches, by rising distance and then by rising id. The limit must be at least 1. If
/// a `reach` is given, it replaces each table's calibrated one, and no links are followed.
pub fn nearest(
    rows: &SearchedRows<'_>,
    search: &Search<'_>,
    reach: Option<Reach>,
    cost: &mut Cost,
) -> Result<Vec<Hit>> {
    let mut guard = ScratchGuard::new();
    let Scratch { probes, buffers, shortlist, members, decoded, original, last_params } =
        guard.scratch();
    let format = rows.format;
    let asked = (rows.format.metric, rows.format.dimensions, search.limit, search.recall);
    last_params.take_if(|(last, _)| *last != asked);
    let params = last_params
        .get_or_insert_with(|| (asked, SearchParams::new(format, search.limit, search.recall)))
        .1;
    let query = Point::new(format.metric, search.vector);
    let has_cells = rows.parts.iter().any(|part| part.table.tree.is_none());
    let mut searcher = Searcher {
        search,
        query,
        fingerprint: (format.metric != Metric::Dot && has_cells)
            .then(|| fingerprint_of(search.vector)),
        params,
        shortlist: Shortlist::new(format.metric, search, shortlist),
        probes,
        buffers,
        filter: TableFilter::new(search.subset, members),
        part_number: 0,
        equal: 0..0,
        cost,
    };
    searcher.search_buffered(rows.buffered);
    searcher.search_parts(rows.parts, reach);

    let Searcher { shortlist, probes, cost, .. } = searcher;
    let refiner = Refiner { format, query, margins: params.margins, probes, decoded };
    rerank(shortlist.into_entries(), search, rows.parts, refiner, original, cost)
}
