//! Going through the tables of an index, for one query.

use std::ops::Range as Slots;

use super::descent::descend;
use super::filter::TableFilter;
use super::measure::measure_rows;
use super::params::SearchParams;
use super::scorer::RegionScorer;
use super::shortlist::Shortlist;
use super::visit::{SpareBuffers, Visit};
use crate::MemoryId;
use crate::index::calibration::{CALIBRATED_LIMIT_MAX, Reach};
use crate::index::links::NeighbourLinks;
use crate::index::margins::Margins;
use crate::index::members::{MEASURED_MEMBERS_MAX, Members};
use crate::index::metric::Point;
use crate::index::part::{Original, Part};
use crate::index::probe::Probes;
use crate::index::{Cost, Search};

/// What all visits of one search share.
pub struct Searcher<'a> {
    pub search: &'a Search<'a>,
    pub query: Point<'a>,
    /// The query's fingerprint, for finding rows that equal it. It is `None` if all tables are
    /// trees, and under the dot product, where a vector need not be its own nearest.
    pub fingerprint: Option<u64>,
    pub params: SearchParams,
    pub shortlist: Shortlist<'a>,
    pub probes: &'a mut Probes,
    pub buffers: &'a mut SpareBuffers,
    pub filter: TableFilter<'a>,
    /// The number of the current table.
    pub part_number: u32,
    /// The slots of the current table that were offered for being equal to the query.
    pub equal: Slots<u32>,
    pub cost: &'a mut Cost,
}

impl Searcher<'_> {
    pub fn search_buffered(&mut self, buffered: &[Original]) {
        let admitted = buffered.iter().filter(|original| self.search.admits(original.id));
        let distance = |original: &Original| self.query.distance(original.point(self.query.metric));
        self.offer_measured(
            &admitted.map(|original| (original.id, distance(original))).collect::<Vec<_>>(),
        );
    }

    fn offer_measured(&mut self, rows: &[(MemoryId, f32)]) {
        self.cost.measured += rows.len();
        self.shortlist.offer_exact(rows);
    }

    /// If a `reach` is given, it replaces each table's calibrated one, and no links are followed.
    pub fn search_parts(&mut self, parts: &[&Part], reach: Option<Reach>) {
        self.search_cells(parts, reach);
        self.search_trees(parts);
    }

    fn search_cells(&mut self, parts: &[&Part], reach: Option<Reach>) {
        let rows: usize = parts.iter().map(|part| part.len).sum();
        let mut visits: Vec<(u32, Visit<'_>)> = Vec::new();
        for (number, &part) in (0..).zip(parts).filter(|(_, part)| part.table.tree.is_none()) {
            if let Some(members) = few_members(self.search, part) {
                self.part_number = number;
                self.measure_members(part, members);
                continue;
            }
            if let Some(fingerprint) = self.fingerprint {
                part.table.fingerprints.prefetch(fingerprint);
            }
            let own_reach = part.table.calibration.reach(self.search.limit, self.cell_miss(part));
            let links = self.links_of(part, own_reach, rows).filter(|_| reach.is_none());
            visits.push((number, Visit::open(self, part, 0, reach.unwrap_or(own_reach), links)));
        }
        // The nearest table makes the radius small, which spares most of the work in the others.
        let gap = |at: &usize| visits[*at].1.nearest();
        if let Some(nearest) =
            (0..visits.len()).min_by(|a, b| gap(a).total_cmp(&gap(b))).filter(|&at| at > 0)
        {
            visits.swap(0, nearest);
        }
        for (number, visit) in visits {
            self.part_number = number;
            self.filter.start(visit.scorer.part, self.search.limit);
            self.offer_equal_rows(visit.scorer.part);
            visit.run(self);
        }
    }

    fn search_trees(&mut self, parts: &[&Part]) {
        for (number, &part) in (0..).zip(parts) {
            let Some(tree) = &part.table.tree else { continue };
            if let Some(members) = few_members(self.search, part) {
                let row = |&id| Some((id, tree.distance(self.query, part.live_slot(id)?)));
                self.offer_measured(&members.iter().filter_map(row).collect::<Vec<_>>());
            } else {
                self.part_number = number;
                self.filter.start(part, self.search.limit);
                descend(self, part, tree);
            }
        }
    }

    pub fn scorer<'p>(&mut self, part: &'p Part, region: usize) -> RegionScorer<'p> {
        RegionScorer::new(part, region, self.probes, self.query, self.params.margins)
    }

    /// The margins that hold now. Until the shortlist is full, every match may be a hit.
    #[inline(always)]
    pub fn margins(&self) -> Margins {
        if self.shortlist.is_full() { self.params.margins } else { self.params.margins_for_all }
    }

    /// The share of the hits that may lie in the cells of a part that are not scanned.
    fn cell_miss(&self, part: &Part) -> f32 {
        let are_hits_deep = self.search.subset.is_some()
            || self.search.limit > CALIBRATED_LIMIT_MAX
            || 2 * part.len < part.table.len();
        if are_hits_deep { self.params.deep_cell_miss } else { self.params.cell_miss }
    }

    /// The links of a part, if this search should follow them, and the reach that it then needs in
    /// place of the `plain` one. `rows` is the number of live rows in the whole index.
    fn links_of<'p>(
        &self,
        part: &'p Part,
        plain: Reach,
        rows: usize,
    ) -> Option<(&'p NeighbourLinks, Reach)> {
        let (table, limit) = (&*part.table, self.search.limit);
        let links = table.links.as_ref()?;
        // Links lead from hit to hit, so they help as far as the hits are this table's live rows.
        let share = part.len as f32 / (rows + table.len() - part.len) as f32;
        let are_useful =
            share > 0.5 && self.search.subset.is_none() && limit <= CALIBRATED_LIMIT_MAX;
        let linked = table.calibration.reach_with_links(limit, self.cell_miss(part));
        let reach = Reach(plain.0 + share * share * (linked.0 - plain.0));
        (are_useful && !plain.is_sure() && reach.0 < plain.0).then_some((links, reach))
    }

    /// Measures each of a filter's few members, and its centre, by their fine codes.
    fn measure_members(&mut self, part: &Part, members: &[MemoryId]) {
        let table = &*part.table;
        let mut slots: Vec<u32> = members.iter().filter_map(|&id| part.live_slot(id)).collect();
        if table.regions.len() > 1 {
            slots.sort_by_cached_key(|&slot| table.region_of(slot) as u64);
        }
        let mut buffers = self.buffers.pop().unwrap_or_default();
        for slots in slots.chunk_by(|&a, &b| table.region_of(a) == table.region_of(b)) {
            let scorer = self.scorer(part, table.region_of(slots[0]));
            buffers.cells.reset(&scorer);
            buffers.finder.reset(&scorer);
            self.cost.measured += buffers.finder.complete(&scorer, slots, &mut buffers.cells);
            measure_rows(&scorer, self, &buffers.cells.centres, slots, None);
        }
        self.buffers.push(buffers);
    }

    /// Offers the rows that equal the query, so that no shortcut can lose them.
    fn offer_equal_rows(&mut self, part: &Part) {
        self.equal = 0..0;
        let mut rows = Vec::new();
        for slot in self
            .fingerprint
            .iter()
            .flat_map(|&fingerprint| part.table.fingerprints.slots(fingerprint))
        {
            let first = if self.equal.is_empty() { slot } else { self.equal.start };
            self.equal = first..slot + 1;
            let id = part.table.id(slot);
            if part.live.contains(slot) && self.search.admits(id) {
                rows.push((id, 0.0));
                if rows.len() == self.search.limit {
                    break;
                }
            }
        }
        self.shortlist.offer_exact(&rows);
    }
}

/// The members of a search's filter that a part may hold, if they are few enough to measure each.
fn few_members<'a>(search: &Search<'a>, part: &'a Part) -> Option<&'a [MemoryId]> {
    if let Some(Members::Few(members)) = part.members.as_deref() {
        return Some(members);
    }
    let members = part.table.ids.among(search.subset?.members_if_few()?);
    (members.len() <= MEASURED_MEMBERS_MAX).then_some(members)
}
