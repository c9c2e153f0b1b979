//! Suggesting values for `merge_within`, scaled to how far a modality's vectors lie apart.

use crate::catalog::Partition;
use crate::contents::Contents;
use crate::error::if_sound;
use crate::sleep::span::gap_between;
use crate::sleep::stand_ins::even_sample;
use crate::{Result, index};

const SAMPLE_SIZE: usize = 1024;
/// Each suggestion is a wide gap between two of the modality's vectors, divided by one of these.
const PARTS: [f64; 5] = [32.0, 16.0, 8.0, 6.0, 4.0];
/// The wide gap is this quantile of the sample's gaps. The very widest could be a sensor's glitch,
/// and then every suggestion would merge all other memories.
const WIDE_QUANTILE: f64 = 0.9;

/// Five suggestions, rising. They are all 0 if nearly all vectors are equal.
pub(crate) fn distances_to_try(contents: &Contents, modality: usize) -> Result<Vec<f64>> {
    let ids: Vec<_> =
        contents.sound_rows(Partition::new(modality, false)).map(|(id, _)| id).collect();
    let mut sample = Vec::new();
    for id in even_sample(&ids, SAMPLE_SIZE) {
        sample.extend(if_sound(contents.vector(id, modality))?);
    }
    let metric = contents.catalog.schema.modalities[modality].metric.for_likeness();
    let (earlier, later) = sample.split_at(sample.len() / 2);
    let pairs = earlier.iter().zip(later);
    let mut gaps: Vec<_> = pairs.map(|(a, b)| gap_between(metric, a, b)).collect();
    gaps.sort_by_cached_key(|gap| u64::from(index::sort_key(*gap)));
    let wide = gaps.get((WIDE_QUANTILE * gaps.len() as f64) as usize).copied().unwrap_or(0.0);
    let distances = PARTS.map(|parts| {
        // Two digits are enough to choose by, and easy to type.
        format!("{:.1e}", index::from_gap(metric, f64::from(wide) / parts)).parse().unwrap_or(0.0)
    });
    Ok(distances.into())
}
