//! Finding the nearest rows of an index.
//!
//! A search goes through the tables, the most promising first, and [`visit`]s the cells of each
//! that may hold a hit. All rows that it measures go to one [`shortlist`], whose radius shrinks as
//! it goes and so rules out ever more. At the end, rows whose order is in doubt are measured more
//! finely.

mod candidates;
mod gauge;
mod refine;
mod rule;
mod scene;
mod shortlist;
mod visit;
mod walk;

use std::cell::Cell;

pub(crate) use self::gauge::Gauge;
use self::refine::Refiner;
pub use self::rule::{MeasuredCell, Rule};
use self::scene::Scene;
use self::shortlist::{Entry, Place, Shortlist};
use self::visit::{Buffers, Visit};
use super::bits::{Bits, ones};
use super::calibration::{LINKED_LIMIT_MAX, Reach};
use super::codes::Format;
use super::fingerprints::fingerprint;
use super::kernel::Floats;
use super::links::Links;
use super::metric::Point;
use super::part::{Original, Part};
use super::probe::{Margins, Probes, Range};
use super::{Cost, Hit, Search, Subset};
use crate::{MemoryId, Metric, Result};

/// The shares of a query's allowed misses that go to cells that are not scanned, and to rows that
/// their sign codes rule out. Each is for the worst case, and usual queries lose far less.
const CELL_MISSES: f32 = 0.9;
const SIGN_MISSES: f32 = 0.5;

/// The chance of losing a match with which a search counts as having found them all.
const NEGLIGIBLE_MISS: f32 = 1e-7;

/// So few members of a filter are measured sooner than their cells are found.
const MEASURED_MEMBERS_MAX: usize = 160;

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

thread_local!(static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) });

impl Scratch {
    fn take() -> Box<Self> {
        let mut scratch = SCRATCH.take().unwrap_or_default();
        scratch.probes.clear();
        scratch
    }

    fn give_back(self: Box<Self>) {
        SCRATCH.set(Some(self));
    }
}

/// The rows to search.
pub struct Rows<'a> {
    pub format: &'a Format,
    pub parts: &'a [&'a Part],
    pub loose: &'a [Original],
}

/// The min(limit, matches) nearest, by rising distance and then by rising id. The limit is at
/// least 1. A `reach` takes the place of each table's own.
pub fn nearest(
    rows: &Rows<'_>,
    search: &Search<'_>,
    reach: Option<Reach>,
    cost: &mut Cost,
) -> Result<Vec<Hit>> {
    let mut scratch = Scratch::take();
    let Scratch { probes, buffers, shortlist, members, decoded, original } = &mut *scratch;
    let (format, miss) = (rows.format, 1.0 - search.recall);
    let query = Point::new(format.metric, search.vector);
    let mut searcher = Searcher {
        format,
        search,
        query,
        // Under the dot product a vector need not be its own nearest.
        print: (format.metric != Metric::Dot).then(|| fingerprint(search.vector)),
        margins: Margins::new(format, SIGN_MISSES * miss),
        effort: -miss.ln(),
        nearest_reach: Reach::of_nearest((CELL_MISSES * miss).max(NEGLIGIBLE_MISS)),
        margins_for_all: Margins::new(format, NEGLIGIBLE_MISS.min(miss)),
        shortlist: Shortlist::new(format.metric, search, shortlist),
        probes,
        buffers,
        members: Members { slots: members, are_listed: false, refusals_left: 0 },
        equal: 0..0,
        cost,
    };
    for original in rows.loose.iter().filter(|original| search.admits(original.id)) {
        let range = Range::exact(query.distance(original.point(format.metric)));
        searcher.shortlist.offer(Entry::new(original.id, range, Place::default()));
        searcher.cost.measured += 1;
    }
    searcher.search_parts(rows.parts, reach);

    let Searcher { shortlist, margins, probes, cost, .. } = searcher;
    let refiner = Refiner { format, query, margins, probes, decoded };
    let hits = shortlist.finish((rows.parts, refiner), original, cost);
    scratch.give_back();
    hits
}

/// What all visits of one search share.
struct Searcher<'a> {
    format: &'a Format,
    search: &'a Search<'a>,
    query: Point<'a>,
    print: Option<u64>,
    margins: Margins,
    nearest_reach: Reach,
    /// The logarithm of one over the share that may be missed: 3 for a recall of 0.95.
    effort: f32,
    /// For a search that must find every match, because there may be fewer than its limit.
    margins_for_all: Margins,
    shortlist: Shortlist<'a>,
    probes: &'a mut Probes,
    /// Spare ones, for the next visits.
    buffers: &'a mut Vec<Buffers>,
    members: Members<'a>,
    /// The slots of the current table that were offered for being equal to the query.
    equal: std::ops::Range<u32>,
    cost: &'a mut Cost,
}

/// How the filter is applied to the current table. It is asked about each row that looks near,
/// until it has refused so many that listing its members is quicker.
struct Members<'a> {
    /// The live slots that pass, if they are listed.
    slots: &'a mut Bits,
    are_listed: bool,
    refusals_left: usize,
}

impl Searcher<'_> {
    fn search_parts(&mut self, parts: &[&Part], reach: Option<Reach>) {
        let few = self.search.subset.and_then(Subset::members_if_few);
        let rows: usize = parts.iter().map(|part| part.len).sum();
        let mut visits = Vec::with_capacity(parts.len());
        for (number, part) in (0..).zip(parts) {
            let members = few.map(|few| part.table.ids.among(few));
            if let Some(members) = members.filter(|members| members.len() <= MEASURED_MEMBERS_MAX) {
                self.measure_members((part, number), members);
                continue;
            }
            if let Some(print) = self.print {
                part.table.fingerprints.prefetch(print);
            }
            let mut visit =
                Visit::open(self, (part, number), 0, reach.unwrap_or_else(|| self.reach_in(part)));
            if reach.is_none()
                && let Some((links, reach)) = self.links_of(part, rows)
            {
                visit.follow(links, reach);
            }
            visits.push(visit);
        }
        // The nearest table makes the radius small, which spares most of the work in the others.
        while let Some(next) =
            (0..visits.len()).min_by(|&a, &b| visits[a].nearest.total_cmp(&visits[b].nearest))
        {
            let visit = visits.swap_remove(next);
            self.prepare_filter(visit.scene.part);
            self.offer_equal_rows(visit.scene.part, visit.scene.part_number);
            visit.run(self);
        }
    }

    fn cell_misses(&self) -> f32 {
        CELL_MISSES * (1.0 - self.search.recall)
    }

    fn reach_in(&self, part: &Part) -> Reach {
        part.table.calibration.reach(self.search.limit, self.cell_misses())
    }

    /// The links of a part, if this search should follow them, and the reach that it then needs.
    /// The whole index has so many live `rows`.
    fn links_of<'p>(&self, part: &'p Part, rows: usize) -> Option<(&'p Links, Reach)> {
        let (table, limit) = (&*part.table, self.search.limit);
        let (links, plain) = (table.links.as_ref()?, self.reach_in(part));
        // Links lead from hit to hit, so they help as far as the hits are this table's live rows.
        let share = part.len as f32 / (rows + table.len() - part.len) as f32;
        let are_useful = share > 0.5 && self.search.subset.is_none() && limit <= LINKED_LIMIT_MAX;
        let linked = table.calibration.reach_with_links(limit, self.cell_misses());
        let reach = Reach(plain.0 + share * share * (linked.0 - plain.0));
        (are_useful && !plain.is_sure() && reach.0 < plain.0).then_some((links, reach))
    }

    /// Measures each of a filter's few members, and its centre, by their fine codes.
    fn measure_members(&mut self, (part, number): (&Part, u32), members: &[MemoryId]) {
        let table = &*part.table;
        let mut slots: Vec<u32> = members.iter().filter_map(|&id| part.live_slot(id)).collect();
        if table.regions.len() > 1 {
            slots.sort_by_cached_key(|&slot| table.region_of(slot) as u64);
        }
        let mut buffers = self.buffers.pop().unwrap_or_default();
        buffers.candidates.start(None);
        for slots in slots.chunk_by(|&a, &b| table.region_of(a) == table.region_of(b)) {
            let scene = Scene::new(self, (part, number), table.region_of(slots[0]));
            buffers.candidates.measure_rows(&scene, self, slots);
        }
        self.buffers.push(buffers);
    }

    fn prepare_filter(&mut self, part: &Part) {
        // Asking about a row costs about as much as listing three.
        const REFUSALS_MIN: usize = 256;
        const ROWS_PER_REFUSAL: usize = 64;
        let rows = part.table.len();
        self.members.are_listed = false;
        self.members.refusals_left = REFUSALS_MIN + rows / ROWS_PER_REFUSAL;
        if let Some(few) = self.search.subset.and_then(|subset| subset.members_if_few()) {
            // A search expects to ask about this many rows before it has enough that pass.
            let members = part.table.ids.among(few).len();
            let asked = (20 * self.search.limit).saturating_mul(rows) / members.max(1);
            if members <= 3 * asked.min(rows) {
                self.list_members(part);
            }
        }
    }

    fn list_members(&mut self, part: &Part) {
        self.members.refusals_left = usize::MAX;
        let Some(members) = self.search.subset.and_then(Subset::members) else { return };
        self.members.slots.reset(part.table.len());
        for &id in part.table.ids.among(members) {
            if let Some(slot) = part.live_slot(id) {
                self.members.slots.insert(slot);
            }
        }
        self.members.are_listed = true;
    }

    /// The slots of `part` that may pass.
    #[inline(always)]
    fn allowed<'p>(&'p self, part: &'p Part) -> &'p Bits {
        if self.members.are_listed { self.members.slots } else { &part.live }
    }

    /// Which of some allowed slots pass, as bits for the slots from `first`.
    #[inline(always)]
    fn passing(&mut self, part: &Part, first: u32, mut lanes: u16) -> u16 {
        if let Some(subset) = self.search.subset.filter(|_| !self.members.are_listed) {
            for lane in ones(lanes.into()) {
                let is_refused = !subset.contains(part.table.id(first + lane as u32));
                lanes ^= u16::from(is_refused) << lane;
                self.members.refusals_left =
                    self.members.refusals_left.saturating_sub(is_refused.into());
            }
        }
        lanes
    }

    /// Offers the rows that equal the query, so that no shortcut can lose them.
    fn offer_equal_rows(&mut self, part: &Part, part_number: u32) {
        self.equal = 0..0;
        let mut wanted = self.search.limit;
        for slot in self.print.iter().flat_map(|&print| part.table.fingerprints.slots(print)) {
            self.equal = if self.equal.is_empty() { slot } else { self.equal.start }..slot + 1;
            let id = part.table.id(slot);
            if part.live.contains(slot) && self.search.admits(id) {
                let place = Place { part: part_number, slot };
                self.shortlist.offer(Entry::new(id, Range::exact(0.0), place));
                wanted -= 1;
                if wanted == 0 {
                    return;
                }
            }
        }
    }

    /// The margins that hold now. Until the shortlist is full, every match may be a hit.
    #[inline(always)]
    fn margins(&self) -> Margins {
        if self.shortlist.is_full() { self.margins } else { self.margins_for_all }
    }
}
