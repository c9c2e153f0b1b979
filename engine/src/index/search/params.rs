//! The parameters of a search: how hard each step tries, for an asked recall.

use crate::Metric;
use crate::index::calibration::Reach;
use crate::index::codes::CodeFormat;
use crate::index::margins::Margins;

/// The shares of a query's allowed misses that go to cells that are not scanned, and to rows that
/// their sign codes rule out. Each is for the worst case, and usual queries lose far less.
const CELL_MISSES: f32 = 0.9;
const SIGN_MISSES: f32 = 0.5;

/// Under the dot product a few long rows are the hits of many queries. One of them in a cell that
/// looks too far fails all those queries at once, so the cells get a smaller share.
const DOT_CELL_MISSES: f32 = 0.3;

/// Calibration tries only the first few of a table's rows for a query. Hits from further down, as
/// under a filter, need a longer reach. Under the other metrics a cell's size grows with the
/// distance of the hits, which makes up for that. Under the dot product it is at its greatest
/// already, so such a search allows the cells only this share of their misses.
const DOT_DEEP_MISSES: f32 = 0.25;

/// The chance of losing a match with which a search counts as having found them all.
pub const NEGLIGIBLE_MISS: f32 = 1e-7;

#[derive(Clone, Copy)]
pub struct SearchParams {
    /// The share of the true neighbours that may lie in cells that are not scanned.
    pub cell_miss: f32,
    /// `cell_miss` for a search whose hits lie beyond a table's very nearest rows.
    pub deep_cell_miss: f32,
    pub margins: Margins,
    /// For a search that must find every match, because there may be fewer than its limit.
    pub margins_for_all: Margins,
    /// This many of the nearest cells get a reach of their own, whatever the calibration says. That
    /// protects a small part of a store that is unlike the rest.
    pub nearest_cells: usize,
    pub nearest_reach: Reach,
    /// For each hit that is wanted, a walk follows the links of this many rows.
    pub linked_rows: f32,
}

impl SearchParams {
    pub fn new(format: &CodeFormat, limit: usize, recall: f32) -> Self {
        // The last hit is the worst case for both shares at once, and with a small limit there are
        // few safer hits to make up for it.
        let miss = (1.0 - recall) * (1.0 - 0.5 / limit as f32);
        let factors_of_e = -miss.ln();
        let is_dot = format.metric == Metric::Dot;
        let cell_miss = miss * if is_dot { DOT_CELL_MISSES } else { CELL_MISSES };
        Self {
            cell_miss,
            deep_cell_miss: cell_miss * if is_dot { DOT_DEEP_MISSES } else { 1.0 },
            margins: Margins::new(format, SIGN_MISSES * miss),
            margins_for_all: Margins::new(format, NEGLIGIBLE_MISS.min(miss)),
            // 8 for a recall of 0.95, and 12 for 0.99.
            nearest_cells: (2.7 * factors_of_e).clamp(2.0, 12.0) as usize,
            nearest_reach: Reach::of_nearest(cell_miss.max(NEGLIGIBLE_MISS)),
            // 1 for a recall of 0.95, and 2 for 0.99.
            linked_rows: (0.6 * factors_of_e - 0.8).clamp(1.0, 3.0),
        }
    }
}
