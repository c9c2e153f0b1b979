//! Error margins: how far a search allows each code to be off, given the share of hits that it may
//! miss.

use super::codes::{CodeFormat, fine};
use super::range::DEVIATIONS;

#[derive(Clone, Copy)]
pub struct Margins {
    /// In standard deviations of a sign code's estimate.
    pub signs: f32,
    /// In steps of a fine code.
    pub fine: f32,
    pub are_sure: bool,
}

impl Margins {
    /// Margins that lose at most the share `miss` of the true neighbours to the sign codes, even if
    /// all of those lie at the very limit. If `miss` is 0, the margins are sure.
    pub fn new(format: &CodeFormat, miss: f32) -> Self {
        if miss <= 0.0 {
            // The worst case: the error has its greatest size in every dimension, and points at the
            // query.
            let root = (format.dimensions as f32).sqrt();
            return Self { signs: 2.5 * root, fine: 0.51 * root, are_sure: true };
        }
        Self { signs: normal_quantile(miss), fine: DEVIATIONS * fine::ERROR, are_sure: false }
    }
}

/// How many standard deviations a normal variable exceeds with the chance `tail`, to within 0.003
/// (Abramowitz and Stegun, 26.2.22).
fn normal_quantile(tail: f32) -> f32 {
    let t = (-2.0 * tail.min(0.5).ln()).sqrt();
    t - (2.30753 + 0.27061 * t) / (1.0 + 0.99229 * t + 0.04481 * t * t)
}
