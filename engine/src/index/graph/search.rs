//! Searching the live rows of a graph: by a walk where that is quicker and known to reach the
//! recall, and else by a scan.

use std::sync::Arc;

use super::calibration::Setting;
use super::walk::{Trip, Walk};
use super::{Graph, work_max};
use crate::MemoryId;
use crate::index::bits::Bits;
use crate::index::scan::Scan;
use crate::index::shortlist::Shortlist;
use crate::index::table::{Aim, Table, fingerprint};
use crate::index::{Search, Subset};

/// What it costs to list a filter's members, for each row, as a share of scanning that row.
const LISTING_COST: f32 = 0.3;

/// A graph, and which of its rows are live.
#[derive(Clone)]
pub struct Tier {
    graph: Arc<Graph>,
    live: Arc<Bits>,
    len: usize,
}

#[derive(Default)]
pub struct Scratch {
    walk: Walk,
    scan: Scan,
    leads: Vec<u32>,
    rows: Vec<u32>,
}

impl Tier {
    /// Asks `is_live` of each id in rising order.
    pub fn new(graph: Arc<Graph>, mut is_live: impl FnMut(MemoryId) -> bool) -> Self {
        let (mut live, mut len) = (Bits::empty(graph.table.len()), 0);
        for (row, _) in (0..).zip(&graph.table.ids.all).filter(|&(_, &id)| is_live(MemoryId(id))) {
            live.insert(row);
            len += 1;
        }
        Self { graph, live: Arc::new(live), len }
    }

    pub fn table(&self) -> &Table {
        &self.graph.table
    }

    /// The live rows.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn live_row(&self, id: MemoryId) -> Option<u32> {
        self.table().ids.row(id).filter(|&row| self.live.contains(row))
    }

    /// Returns whether the id was live here.
    pub fn remove(&mut self, id: MemoryId) -> bool {
        let Some(row) = self.live_row(id) else { return false };
        Arc::make_mut(&mut self.live).remove(row);
        self.len -= 1;
        true
    }

    /// Offers the shortlist this tier's nearest. It may walk if that is calibrated for a last hit
    /// at the chord `reach_min`. It then returns the walk's reach: the recall is met only if the
    /// search ends with all its hits, and the last is within that chord.
    pub fn search(
        &self,
        aim: &Aim,
        reach_min: f32,
        scratch: &mut Scratch,
        shortlist: &mut Shortlist<'_>,
    ) -> Option<f32> {
        let (table, search) = (self.table(), shortlist.search);
        if self.len == 0 {
            return None;
        }
        let share = search.subset.map_or(1.0, |subset| self.passing_share(subset));
        // Listing the members pays when it spares most of a scan.
        let listed = search.subset.filter(|_| share < 0.5);
        let scan_share = if listed.is_some() { share + LISTING_COST } else { 1.0 };
        if reach_min.is_finite() && !shortlist.is_exact() {
            let work_max = work_max((scan_share * table.len() as f32) as usize);
            let share = share * self.len as f32 / table.len() as f32;
            let reach = self.walk(aim, search, share, work_max, scratch);
            if reach.is_some_and(|reach| reach >= reach_min) {
                table.offer(aim, &scratch.rows, shortlist);
                return reach;
            }
        }
        if let Some(subset) = listed {
            let rows = subset.members().iter().filter_map(|&id| table.ids.row(id));
            scratch.scan.run(table, aim, rows, |row| self.live.contains(row), shortlist);
        } else {
            let rows = 0..table.len() as u32;
            scratch.scan.run(table, aim, rows, |row| self.passes(row, search), shortlist);
        }
        None
    }

    #[inline(always)]
    fn passes(&self, row: u32, search: &Search<'_>) -> bool {
        (self.len == self.table().len() || self.live.contains(row))
            && search.subset.is_none_or(|subset| subset.contains(self.table().id(row)))
    }

    /// Whether a lead or one of its copies passes.
    #[inline]
    fn any_passes(&self, lead: u32, search: &Search<'_>) -> bool {
        self.passes(lead, search) || self.graph.copies.of(lead).any(|row| self.passes(row, search))
    }

    /// Estimates the share of the rows that are in `subset`, from an even spread of them.
    fn passing_share(&self, subset: &dyn Subset) -> f32 {
        let (table, mut passed, mut tried) = (self.table(), 0, 0u32);
        while passed < 12 && tried < 192 {
            tried += 1;
            let place = u64::from(tried.wrapping_mul(0x9e37_79b9));
            passed +=
                u32::from(subset.contains(table.id(((place * table.len() as u64) >> 32) as u32)));
        }
        passed as f32 / tried as f32
    }

    /// Leaves the rows to measure in `scratch`, and returns the calibration's reach.
    ///
    /// When only a `share` of the rows pass, the k-th that does lies deeper among all rows, and the
    /// walk must be set for that depth. It starts from a guess, and goes again if that was too easy.
    fn walk(
        &self,
        aim: &Aim,
        search: &Search<'_>,
        share: f32,
        mut work_max: usize,
        scratch: &mut Scratch,
    ) -> Option<f32> {
        let Graph { table, copies, links, .. } = &*self.graph;
        let (links, codes, query) = (links.as_ref()?, table.codes(), &aim.query);
        let (limit, Scratch { walk, leads, rows, .. }) = (search.limit, scratch);
        let is_thinned = search.subset.is_some() || self.len < table.len();
        let mut setting = self.setting(search, (limit as f32 / share).round() as u32 as usize)?;
        let print = fingerprint(search.vector);
        copies.prefetch(print);
        let passes = |lead| !is_thinned || self.any_passes(lead, search);
        let reach = loop {
            let Setting { effort, work, reach } = setting;
            let rule = effort.rule(limit, work_max);
            let is_cheap = 1.5 * work <= work_max as f32;
            if !is_cheap || !walk.run(&Trip { links, codes, query, rule }, passes) {
                return None;
            } else if !is_thinned {
                break reach;
            }
            leads.clear();
            walk.met_within(walk.last(), leads);
            let needed = self.setting(search, leads.len())?;
            if effort.covers(needed.effort) {
                break needed.reach;
            }
            work_max -= walk.work;
            setting = Setting { effort: effort.max(needed.effort), ..needed };
        };

        leads.clear();
        walk.met_within(walk.window_end(), leads);
        for lookalike in copies.lookalikes(print) {
            if !leads.contains(&lookalike) {
                leads.push(lookalike);
            }
        }
        rows.clear();
        for &lead in &*leads {
            if self.passes(lead, search) {
                rows.push(lead);
            }
            for copy in copies.of(lead).filter(|&row| self.passes(row, search)).take(limit) {
                rows.push(copy);
            }
        }
        Some(reach)
    }

    /// The setting for a search whose last hit has about `depth` rows up to it, passing or not.
    fn setting(&self, search: &Search<'_>, depth: usize) -> Option<Setting> {
        let calibration = &self.graph.calibration;
        let deep = calibration.setting(depth.max(search.limit), search.recall)?;
        if depth <= search.limit {
            return Some(deep);
        }
        // A few hits spread over that depth are harder to find than all of its rows on average.
        let shallow = calibration.setting((depth / 2).max(search.limit), search.recall)?;
        Some(Setting { effort: deep.effort.max(shallow.effort), ..deep })
    }
}
