//! A step as the cells of a row, which are the same in Parquet and in PostgreSQL.
//!
//! An observation that is a vector of floats, and an action that is an integer, have columns that
//! any query can use. A step with anything else also has all its values in `step_arrays`.

use dormouse::{End, Step};

use crate::{Error, Result};

/// The `observation` cell, which is empty if the observation is anything but a vector.
pub(crate) fn observation(step: &Step) -> &[f32] {
    step.observation.vector().unwrap_or_default()
}

/// The `action` cell, which is -1 if the action is an array.
pub(crate) fn action(step: &Step) -> i64 {
    step.action.integer().map_or(-1, i64::from)
}

/// The `step_arrays` cell, which is null if the other cells hold all of the step.
pub(crate) fn arrays(step: &Step) -> Option<Vec<u8>> {
    let is_plain = step.observation.vector().is_some() && step.action.integer().is_some();
    if is_plain && step.final_observation.is_none() {
        return None;
    }
    let mut bytes = Vec::new();
    step.to_bytes(&mut bytes);
    Some(bytes)
}

/// A step's cells as they are read. Format 1 lacks the last two.
pub(crate) struct StepCells<'a> {
    pub observation: Vec<f32>,
    pub action: i64,
    pub reward: f32,
    pub end: Option<End>,
    pub stream: Option<i64>,
    pub arrays: Option<&'a [u8]>,
}

impl StepCells<'_> {
    pub fn into_step(self) -> Result<Step> {
        let step = match self.arrays {
            Some(bytes) => Step::from_bytes(bytes).map_err(Error::damaged)?,
            None => Step::new(self.observation, self.action as u32, self.reward),
        };
        Ok(Step {
            reward: self.reward,
            end: self.end,
            stream: self.stream.unwrap_or(0) as u32,
            ..step
        })
    }
}
