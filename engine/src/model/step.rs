//! One tick of experience, for learning from.

use crate::error::require;
use crate::{Result, limits};

/// What was observed, what was done, and the reward that followed.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
pub struct Step {
    /// What the agent saw before it acted.
    #[cfg_attr(feature = "serde", serde(deserialize_with = "super::json::observation"))]
    pub observation: Vec<f32>,
    /// The action that it chose.
    pub action: u32,
    /// What the action earned.
    pub reward: f32,
    /// Set on the last step of an episode.
    pub end: Option<End>,
}

/// How an episode ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub enum End {
    /// The task was over: no reward follows.
    Terminal,
    /// The episode was cut short, as by a time limit or by sleep.
    Truncated,
}

impl Step {
    /// Checks that a store would take it.
    pub fn check(&self) -> Result<()> {
        limits::check("an observation's width", self.observation.len(), limits::OBSERVATION_MAX)?;
        require!(self.reward.is_finite(), "a step's reward is {}", self.reward);
        let finite = self.observation.iter().fold(true, |all, value| all & value.is_finite());
        require!(finite, "a step's observation holds NaN or infinity");
        Ok(())
    }
}
