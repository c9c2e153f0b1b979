//! How far apart two vectors must lie to have nothing in common.
//!
//! Distances have no natural unit, so each modality is measured against its own *span*: how far its
//! vectors reach from one of them. The span is the farthest reach and not a typical one, because
//! nearly all memories of a robot that stands still are copies. Their noise must not look like the
//! whole world.
//!
//! Two vectors are *unlike* if chance could have put them so near. The gaps between wide vectors
//! vary less, so among some thousand random ones all lie over 0.55 of the span apart at width 180,
//! and over 0.73 at width 512. A lower share would leave a tight budget with nothing but age to go
//! by, and a higher one would let chance decide among unrelated memories.

use crate::contents::Contents;
use crate::{MemoryId, Metric, Result, index};

/// The closest two random vectors lie nearer than the span by this share of it, divided by the
/// square root of their width.
const CHANCE_SHORTFALL: f32 = 6.0;
/// The least share of the span at which vectors count as unlike. Narrow vectors come nearer than
/// this by chance, but such vectors really are alike.
const UNLIKE_OF_SPAN_MIN: f32 = 0.55;
/// A span is updated once a vector reaches this many times as far.
const SPAN_GROWTH_MAX: f32 = 1.25;

/// The span of each modality, by its number.
#[derive(Default)]
pub(super) struct Spans(Vec<ModalitySpan>);

#[derive(Clone, Default)]
struct ModalitySpan {
    origin: Vec<f32>,
    /// The longest gap from the origin so far.
    farthest: f32,
    /// The gap that novelties are measured against. It lags, because changing it makes them all
    /// stale.
    in_use: f32,
}

impl Spans {
    /// Widens the spans to hold these memories, and returns whether any has changed.
    pub fn take_in(&mut self, contents: &Contents, ids: &[MemoryId]) -> Result<bool> {
        let schema = &contents.catalog.schema;
        let mut vector = Vec::new();
        self.0.resize(schema.modalities.len(), ModalitySpan::default());
        for &id in ids {
            for (number, modality) in schema.among(contents.catalog.row(id)?.labels.modalities) {
                if contents.read_if_sound(id, number, &mut vector)? {
                    let span = &mut self.0[number];
                    if span.origin.is_empty() {
                        span.origin.clone_from(&vector);
                    }
                    let gap = gap_between(modality.metric, &span.origin, &vector);
                    span.farthest = span.farthest.max(gap);
                }
            }
        }
        let has_changed = self.0.iter().any(|span| span.farthest > SPAN_GROWTH_MAX * span.in_use);
        if has_changed {
            self.0.iter_mut().for_each(|span| span.in_use = span.farthest);
        }
        Ok(has_changed)
    }

    /// From 0 for no gap, to 1 for one between unlike vectors. Until a modality has a span, only
    /// exact copies are alike.
    pub fn novelty(&self, modality: usize, gap: f32) -> f32 {
        let unlike_gap = self.0.get(modality).map_or(0.0, |span| {
            let share = 1.0 - CHANCE_SHORTFALL / (span.origin.len() as f32).sqrt();
            share.max(UNLIKE_OF_SPAN_MIN) * span.in_use
        });
        (gap / unlike_gap.max(f32::MIN_POSITIVE)).min(1.0)
    }
}

/// The straight line between two vectors, after scaling them to length 1 under cosine.
pub(super) fn gap_between(metric: Metric, a: &[f32], b: &[f32]) -> f32 {
    let metric = metric.for_likeness();
    index::to_gap(metric, index::distance(metric, a, b)) as f32
}
