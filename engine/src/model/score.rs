//! Scores, in fixed point, and how one counter decays them all.
//!
//! The store keeps `decay`, the sum of what all nights have taken. An unpinned memory keeps a
//! `level`, and its score is `level - decay`, so a night changes one number and no memory. A
//! memory made with score 1 when `decay` is 0.37 has level 1.37; 100 nights of 0.01 later its score
//! is exactly zero. Both numbers wrap, which is harmless because NREM removes a memory before its
//! score would go below zero.

use crate::limits;

/// A score in millionths.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
pub(crate) struct Score(pub u32);

impl Score {
    pub const MAX: Self = Self((limits::SCORE_MAX * 1e6) as u32);

    pub fn new(value: f64) -> Self {
        Self((value * 1e6).round() as u32)
    }

    pub fn value(self) -> f64 {
        f64::from(self.0) / 1e6
    }

    /// The score raised `by` some amount, up to `ceiling`. A score that is above the ceiling
    /// already stays as it is.
    pub fn raised(self, by: Self, ceiling: Self) -> Self {
        Self(self.0.saturating_add(by.0).min(ceiling.0).max(self.0))
    }
}

/// What decides how long a memory stays: its score, its pin, and how often it was dreamt of. These
/// change without its record being rewritten.
#[derive(Clone, Copy, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Standing {
    level: u32,
    pub pinned: bool,
    /// How many dreams have boosted it.
    pub dreamt: u8,
}

impl Standing {
    pub fn new(score: Score, pinned: bool, dreamt: u8, decay: Score) -> Self {
        let level = if pinned { score.0 } else { score.0.wrapping_add(decay.0) };
        Self { level, pinned, dreamt }
    }

    pub fn score(self, decay: Score) -> Score {
        Score(if self.pinned { self.level } else { self.level.wrapping_sub(decay.0) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_score_survives_the_counter_wrapping() {
        let decay = Score(u32::MAX - 5);
        let standing = Standing::new(Score::new(1.0), false, 0, decay);
        assert_eq!(standing.score(Score(decay.0.wrapping_add(10_000))).value(), 0.99);
    }
}
