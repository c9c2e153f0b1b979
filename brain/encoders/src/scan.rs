//! The first encoder of laser scans, and what it shares with [`Outline`](crate::Outline).

use dormouse::{Error, Metric, Modality, Result};

use crate::bins::between;

const QUANTILES: usize = 122;
pub const LAGS: usize = 6;

/// The first encoder of scans, for the stores that hold its vectors. A few lost beams throw it off,
/// so use [`Outline`](crate::Outline) for a new modality.
///
/// It sorts the ranges, so that a place matches itself whichever way the robot faces, and adds how
/// ragged the outline is at six scales. Distances are about metres.
#[derive(Clone, Copy, Debug)]
pub struct Scan;

impl Scan {
    /// The encoder's name.
    pub const ENCODER: &str = "dormouse-scan-1";
    /// The values in a vector, however many beams there are.
    pub const WIDTH: usize = QUANTILES + LAGS;
    /// Longer ranges count as this many metres.
    pub const RANGE_MAX: f32 = 20.0;

    /// A modality for its vectors.
    pub fn modality(name: &str) -> Modality {
        Modality::new(name, Self::WIDTH, Metric::L2).encoder(Self::ENCODER)
    }

    /// The vector of ranges in metres, in the order of their beams. A range that is NaN or past the
    /// sensor's `limit` is at the limit, and a negative one is at zero, as in ROS's REP 117.
    ///
    /// # Errors
    /// [`Error::Invalid`] if there are no ranges, or the limit is not above zero.
    pub fn encode(ranges: &[f32], limit: f32) -> Result<[f32; Self::WIDTH]> {
        check(ranges, limit)?;
        let limit = limit.min(Self::RANGE_MAX);
        let mut vector = [0.0; Self::WIDTH];
        write_shape(ranges.iter().map(|range| range.min(limit).max(0.0)).collect(), &mut vector);
        Ok(vector)
    }
}

pub fn check(ranges: &[f32], limit: f32) -> Result<()> {
    if ranges.is_empty() || limit.is_nan() || limit <= 0.0 {
        let message = format!("a scan of {} ranges up to {limit} m is empty", ranges.len());
        return Err(Error::Invalid(message));
    }
    Ok(())
}

/// Fills `shape` with evenly spaced quantiles of the ranges, and its last [`LAGS`] values with the
/// mean step between beams that are 1, 2, 4 and so on 180ths of the scan apart.
pub fn write_shape(mut ranges: Vec<f32>, shape: &mut [f32]) {
    ranges.resize(ranges.len().max(2), ranges[0]);
    let count = shape.len() - LAGS;
    let (quantiles, raggedness) = shape.split_at_mut(count);
    for (octave, value) in raggedness.iter_mut().enumerate() {
        let lag = ((ranges.len() << octave) / 180).max(1);
        let steps = ranges.iter().zip(&ranges[lag..]).map(|(a, b)| (a - b).abs());
        *value = steps.sum::<f32>() / (ranges.len() - lag) as f32 / (LAGS as f32).sqrt();
    }
    ranges.sort_unstable_by_key(|range| range.abs().to_bits());
    for (rank, value) in quantiles.iter_mut().enumerate() {
        let nearest = between(rank as f32 / (count - 1) as f32, ranges.len());
        let range: f32 = nearest.iter().map(|&(beam, share)| share * ranges[beam]).sum();
        *value = range / (count as f32).sqrt();
    }
}
