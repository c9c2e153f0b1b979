//! What the small learners are given at each tick.

use crate::life::navigator::Whereabouts;
use crate::life::perception::Perception;
use crate::{Action, Readings};

#[derive(Clone, Copy)]
pub(in crate::life) struct LearnerInput<'a> {
    pub readings: &'a Readings,
    /// What the wheels have just done.
    pub doing: Action,
    pub perception: &'a Perception,
    pub whereabouts: &'a Whereabouts,
}
