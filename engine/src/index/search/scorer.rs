//! Scoring the centres and rows of one region against one query.

use std::ops::Range;
use std::rc::Rc;

use crate::index::kernel::{Floats, LANES, LinePair, Simd, prefetch, vectorised};
use crate::index::lowest::NONE;
use crate::index::margins::Margins;
use crate::index::members::{GatheredCodes, Members};
use crate::index::meter::{Estimator, Meter};
use crate::index::metric::Point;
use crate::index::part::Part;
use crate::index::probe::{Probe, Probes};
use crate::index::scale::Scale;
use crate::index::table::{Cell, Region};

/// A region, with the query prepared for its origin and unit.
pub struct RegionScorer<'a> {
    pub part: &'a Part,
    pub region: &'a Region,
    /// In a filtered part, the sign codes to scan in place of the table's.
    pub gathered: Option<&'a GatheredCodes>,
    pub probe: Rc<Probe>,
    pub scale: Scale,
}

/// A cell's measured centre. The score of each of the cell's rows starts from this one.
#[derive(Clone, Copy, Default)]
pub struct Centre {
    pub score: f32,
    /// The most that the rounding of floats changes a score within the cell.
    pub float_error: f32,
}

impl Centre {
    /// The least that its score can be.
    #[inline(always)]
    pub fn low(self) -> f32 {
        self.score - self.float_error
    }
}

impl<'a> RegionScorer<'a> {
    pub fn new(
        part: &'a Part,
        region: usize,
        probes: &mut Probes,
        query: Point<'_>,
        margins: Margins,
    ) -> Self {
        let gathered = match part.members.as_deref() {
            Some(Members::Gathered(regions)) => Some(&regions[region]),
            _ => None,
        };
        let region = &part.table.regions[region];
        let probe = probes.get(&part.table.format, query, region);
        let scale = Scale::new(&probe, query.metric, region.unit, margins);
        Self { part, region, gathered, probe, scale }
    }

    /// The blocks of a cell's sign codes, and their rows: slots, or else positions among the gathered
    /// codes.
    #[inline(always)]
    pub fn sign_codes(&self, cell: u32) -> (&'a [LinePair], Range<u32>) {
        let Some(gathered) = self.gathered else {
            let cell = &self.region.cells[cell as usize];
            return (self.part.table.blocks_of(cell), cell.slots());
        };
        let (positions, len) = (&gathered.cells[cell as usize], self.estimator().block_len());
        let (first, end) =
            (positions.start as usize / LANES, (positions.end as usize).div_ceil(LANES));
        (&gathered.blocks[first * len..end * len], positions.clone())
    }

    #[inline(always)]
    pub fn estimator(&self) -> Estimator<'_> {
        Estimator::new(&self.probe.lookup, self.scale.weights)
    }

    /// Gives what a row's fine code adds to the score of its centre.
    #[inline(always)]
    pub fn row_meter(&self) -> Meter<'_> {
        Meter::new(&self.part.table.levels, &self.probe.multiplier, self.scale.weights)
    }

    #[inline(always)]
    pub fn centre_meter(&self) -> CentreMeter<'_> {
        let Region { cells, centres, .. } = self.region;
        let meter = Meter::new(&centres.levels, &self.probe.multiplier, self.scale.weights);
        CentreMeter { meter, cells, terms: &centres.terms, scale: self.scale }
    }

    /// The least that the score of each centre can be, and the gap to the nearest.
    pub fn measure_all_centres(&self) -> (Vec<Floats>, f64) {
        let cells = self.region.cells.len();
        let mut lows = vec![[NONE; LANES]; cells.div_ceil(LANES)];
        let mut least = NONE;
        vectorised(
            #[inline(always)]
            |simd| {
                let meter = self.centre_meter();
                for (cell, low) in (0..).zip(&mut lows.as_flattened_mut()[..cells]) {
                    *low = meter.measure(simd, cell).low();
                    least = least.min(*low);
                }
            },
        );
        (lows, self.scale.gap(least))
    }
}

/// Measures the centres of a region.
#[derive(Clone, Copy)]
pub struct CentreMeter<'a> {
    meter: Meter<'a>,
    cells: &'a [Cell],
    terms: &'a [[f32; 2]],
    scale: Scale,
}

impl CentreMeter<'_> {
    #[inline(always)]
    pub fn measure(&self, simd: Simd, cell: u32) -> Centre {
        Centre {
            score: self.meter.score(simd, cell, self.terms[cell as usize]),
            float_error: self.scale.float_error(self.cells[cell as usize].extent),
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, cell: u32) {
        prefetch(self.cells, cell as usize);
        prefetch(self.terms, cell as usize);
        self.meter.prefetch(cell);
    }
}
