//! The outline of a room, from a laser scan that may have lost some of its beams.
//!
//! A laser gets no echo from glass, from black cloth or at a glancing angle. Taken for open space,
//! a few such beams would outweigh the room itself, so they are filled in from their neighbours. The
//! vector then has three parts, which hardly depend on where a full circle of beams begins:
//!
//! 1. the ranges, sorted;
//! 2. how ragged the outline is at six scales;
//! 3. the strength of its first harmonics, which keeps some of the order that sorting loses.

use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

use dormouse::{Metric, Modality, Result};
use realfft::{RealFftPlanner, RealToComplex};

use crate::scan::{self, LAGS, Scan};

const QUANTILES: usize = 90;
const HARMONICS: usize = 24;
/// Harmonics change as a laser that sees less than a full circle turns, so they count for less.
const HARMONICS_WEIGHT: f32 = 0.5;
/// Any number of beams is averaged into so many sectors, so that one transform serves all.
const SECTORS: usize = 256;
/// A gap wider than one such part of the scan is open space, and is not filled in.
const GAP_PARTS: usize = 10;

static TRANSFORM: LazyLock<Arc<dyn RealToComplex<f32>>> =
    LazyLock::new(|| RealFftPlanner::new().plan_fft_forward(SECTORS));

/// The built-in encoder of laser scans. A place matches itself whichever way the robot faces, and
/// with a tenth of the beams lost. Distances are about metres.
#[derive(Clone, Copy, Debug)]
pub struct Outline;

impl Outline {
    /// The encoder's name.
    pub const ENCODER: &str = "dormouse-scan-2";
    /// The values in a vector, however many beams there are.
    pub const WIDTH: usize = QUANTILES + LAGS + HARMONICS;

    /// A modality for its vectors.
    pub fn modality(name: &str) -> Modality {
        Modality::new(name, Self::WIDTH, Metric::L2).encoder(Self::ENCODER)
    }

    /// The vector of ranges in metres, in the order of their beams and as the sensor gave them.
    ///
    /// A beam is lost if it is 0, NaN, under the sensor's `limits`, or at or over their end. Where
    /// too many in a row are lost to be filled in, they are at the upper limit, or at the lower for
    /// minus infinity, as in ROS's REP 117. Ranges count up to [`Scan::RANGE_MAX`].
    ///
    /// # Errors
    /// [`Error::Invalid`](dormouse::Error::Invalid) if there are no ranges, or the upper limit is
    /// not above zero.
    pub fn encode(ranges: &[f32], limits: RangeInclusive<f32>) -> Result<[f32; Self::WIDTH]> {
        scan::check(ranges, *limits.end())?;
        let ranges = filled(ranges, limits);
        let mut vector = [0.0; Self::WIDTH];
        let (shape, harmonics) = vector.split_at_mut(QUANTILES + LAGS);
        write_harmonics(&ranges, harmonics);
        scan::write_shape(ranges, shape);
        Ok(vector)
    }
}

/// With each short gap on a straight line between the ranges beside it.
fn filled(ranges: &[f32], limits: RangeInclusive<f32>) -> Vec<f32> {
    let (least, most) = limits.into_inner();
    let is_lost = |range: &f32| !(*range > 0.0 && *range >= least && *range < most);
    let farthest = most.min(Scan::RANGE_MAX);
    let mut filled = Vec::with_capacity(ranges.len());
    for run in ranges.chunk_by(|a, b| is_lost(a) == is_lost(b)) {
        if !is_lost(&run[0]) {
            filled.extend(run.iter().map(|range| range.min(farthest)));
            continue;
        }
        // At either end of the scan, the one neighbour stands for both.
        let after = ranges.get(filled.len() + run.len()).map(|range| range.min(farthest));
        match filled.last().copied().or(after) {
            Some(before) if run.len() <= ranges.len() / GAP_PARTS => {
                let step = (after.unwrap_or(before) - before) / (run.len() + 1) as f32;
                filled.extend((1..=run.len()).map(|beam| before + step * beam as f32));
            }
            _ => {
                let nearest = least.max(0.0).min(farthest);
                let is_too_near = |range: f32| range == f32::NEG_INFINITY;
                filled.extend(
                    run.iter().map(|&range| if is_too_near(range) { nearest } else { farthest }),
                );
            }
        }
    }
    filled
}

/// The root mean square of each harmonic from the first up, times its weight.
fn write_harmonics(ranges: &[f32], harmonics: &mut [f32]) {
    // The sum of the ranges up to the end of each sector, which may cut through a beam.
    let (mut sectors, beams) = ([0.0; SECTORS], ranges.len());
    let (mut whole_beams, mut whole_sum, mut sum_before) = (0, 0.0, 0.0);
    for (at, sector) in sectors.iter_mut().enumerate() {
        let (beam, part) = ((at + 1) * beams / SECTORS, (at + 1) * beams % SECTORS);
        whole_sum += f64::from(ranges[whole_beams..beam].iter().sum::<f32>());
        whole_beams = beam;
        let cut = ranges.get(beam).map_or(0.0, |range| range * part as f32 / SECTORS as f32);
        let sum = whole_sum + f64::from(cut);
        (*sector, sum_before) = ((sum - sum_before) as f32, sum);
    }
    let mut spectrum = TRANSFORM.make_output_vec();
    TRANSFORM.process(&mut sectors, &mut spectrum).expect("the lengths are those of the plan");
    for (harmonic, wave) in harmonics.iter_mut().zip(&spectrum[1..]) {
        *harmonic = HARMONICS_WEIGHT * (2.0 * wave.norm_sqr()).sqrt() / beams as f32;
    }
}
