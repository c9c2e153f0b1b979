//! Measuring one row as finely as RAM allows: by its vector if that is still there, and else by
//! decoding its fine code with the extra bits.

use crate::Metric;
use crate::index::codes::{CodeFormat, fine};
use crate::index::kernel::{Floats, ZEROS, vectorised};
use crate::index::margins::Margins;
use crate::index::metric::Point;
use crate::index::part::Part;
use crate::index::probe::Probes;
use crate::index::range::Range;
use crate::index::scale::{FLOAT_ERROR, Scale};

/// A query that is more than this many units from a region sees all of its rows at the same
/// distance.
const LENGTH_MAX: f64 = 1e12;

pub struct Refiner<'a> {
    pub format: &'a CodeFormat,
    pub query: Point<'a>,
    pub margins: Margins,
    pub probes: &'a mut Probes,
    /// Scratch space.
    pub decoded: &'a mut Vec<Floats>,
}

impl Refiner<'_> {
    pub fn measure(&mut self, part: &Part, slot: u32) -> Range {
        let (table, metric) = (&*part.table, self.format.metric);
        if let Some(distance) = part.distance(self.query, slot) {
            return Range::exact(distance);
        }
        let region = &table.regions[table.region_of(slot)];
        let terms = table.slots[slot as usize];
        let probe = self.probes.get(self.format, self.query, region);
        let direction = &probe.offset.direction;
        let length = probe.offset.length / region.unit;
        let [centre_bias, centre_step] = region.centres.terms[terms.cell as usize];
        let extent = region.cells[terms.cell as usize].extent;
        let row = &mut *self.decoded;
        row.clear();
        row.resize(self.format.chunks(), ZEROS);
        let (step, result) = vectorised(
            #[inline(always)]
            |simd| {
                let step = fine::add_extra(table.extra_of(slot), terms.step, row);
                fine::add_decoded(simd, table.levels_of(slot), terms.step, row);
                let centre = region.centres.levels_of(terms.cell as usize);
                fine::add_decoded(simd, centre, centre_step, row);
                if metric == Metric::Dot {
                    return (step, simd.dot(direction, row));
                }
                // Summing differences, a row close to the query loses nothing to cancellation.
                simd.add_scaled(row, -length.min(LENGTH_MAX) as f32, direction);
                (step, simd.dot(row, row))
            },
        );
        let code_error = self.margins.fine * step;
        if metric == Metric::Dot {
            let scale = Scale::new(&probe, metric, region.unit, self.margins);
            let score = scale.weights.score(centre_bias + terms.bias, result);
            return scale.range(score, code_error, scale.float_error(extent));
        }

        // Rounding adds this much to the square, on average.
        let noise = f64::from(fine::ERROR * step).powi(2) * self.format.dimensions as f64;
        let square = if length < LENGTH_MAX { f64::from(result) } else { length * length };
        let gap = (square - noise).max(0.0).sqrt();
        // The likely margin holds only where the code's error is small beside the gap.
        let (middle, code_error) = if self.margins.are_sure || square < 4.0 * noise {
            (square.sqrt(), Margins::new(self.format, 0.0).fine * step)
        } else {
            (gap, 1.2 * code_error)
        };
        let float_error = f64::from(FLOAT_ERROR) / 2.0 * (length + f64::from(extent)) + 1e-17;
        let error = f64::from(code_error) + float_error;
        let [gap, low, high] = [gap, (middle - error).max(0.0), middle + error];
        Range::of_gaps(
            probe.geometry(metric),
            gap * region.unit,
            low * region.unit,
            high * region.unit,
        )
    }
}
