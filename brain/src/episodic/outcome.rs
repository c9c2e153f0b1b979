//! What a memory teaches: the action that was taken, and how it turned out.
//!
//! Both are fields, which the store keeps in RAM, so reading them never waits for the disk.

use dormouse::{EMOTION, Memory, Snapshot, Summary, Value};

use super::feelings;
use crate::Config;
use crate::config::VALUE_MAX;

const ACTION: &str = "action";
const OUTCOME: &str = "outcome";
/// Outcomes are stored to three decimal places, so that people can read and compare them.
const OUTCOME_STEPS: f64 = 1000.0;

/// A memory's fields `action` and `outcome`, by which it steers the brain.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RememberedOutcome {
    /// The number of the action.
    pub action: usize,
    /// The fading sum of the rewards that followed.
    pub outcome: f32,
}

impl RememberedOutcome {
    /// With this tag, a memory that no brain wrote also steers by its `action` and `outcome`.
    pub const TAG: &str = "steer";

    /// Reads it from a memory that a brain wrote, or that has the tag [`TAG`](Self::TAG). Other
    /// memories have none, because their users may mean anything by these two names.
    ///
    /// A brain's memory is known by having both an episode and a feeling.
    pub fn of(snapshot: &Snapshot, memory: &Summary<'_>) -> Option<Self> {
        let Value::Integer(action) = memory.fields.get(ACTION)? else { return None };
        let outcome = memory.fields.get(OUTCOME)?.as_f64()? as f32;
        let remembered =
            Self { action: action.try_into().ok()?, outcome: outcome.clamp(-VALUE_MAX, VALUE_MAX) };

        let emotion = snapshot.modalities().iter().position(|modality| modality.name == EMOTION);
        let has_feeling = emotion.is_some_and(|position| memory.has_modality(position))
            || feelings::from_fields(memory).is_some();
        let is_from_brain = memory.episode.is_some() && has_feeling;
        (is_from_brain || memory.tags.iter().any(|tag| tag == Self::TAG)).then_some(remembered)
    }

    /// Whether its outcome is strong enough to be worth a dream.
    pub(crate) fn is_striking(self, config: &Config) -> bool {
        self.outcome.abs() >= config.recall.surprise_min
    }

    pub(super) fn add_to(self, memory: Memory) -> Memory {
        let outcome = (f64::from(self.outcome) * OUTCOME_STEPS).round_ties_even() / OUTCOME_STEPS;
        // Adding zero turns -0.0 into 0.0.
        memory.field(ACTION, self.action as i64).field(OUTCOME, outcome + 0.0)
    }
}
