//! A region, as one query sees it.

use std::rc::Rc;

use super::searcher::Searcher;
use crate::index::part::Part;
use crate::index::probe::{Probe, Scale};
use crate::index::table::Region;

pub struct Scene<'a> {
    pub part: &'a Part,
    pub part_number: u32,
    pub region: &'a Region,
    pub probe: Rc<Probe>,
    pub scale: Scale,
}

impl<'a> Scene<'a> {
    pub fn new(
        searcher: &mut Searcher<'_>,
        (part, part_number): (&'a Part, u32),
        region: usize,
    ) -> Self {
        let region = &part.table.regions[region];
        let probe = searcher.probes.get(&part.table.format, searcher.query, &region.origin);
        let scale = probe.scale(searcher.query.metric, region.unit, searcher.effort.margins);
        Self { part, part_number, region, probe, scale }
    }
}
