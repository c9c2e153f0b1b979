//! Recalling the moments that are like the present one, and adding up what they say.

use dormouse::{MemoryId, Query, Snapshot};

use super::feelings::FeelingSource;
use super::outcome::RememberedOutcome;
use crate::{Config, Hormones, Pace, Recall, Result};

/// What the present moment called up.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Association {
    /// From 0 for a new scene to 1 for a known one, by the least familiar cue. 1 if none was used.
    pub familiarity: f32,
    /// For each action, how it turned out in similar moments, scaled by how similar. 0 if untried.
    pub outcomes: Vec<f32>,
    /// The feeling that the memories stirred.
    pub echo: Hormones,
    /// The nearest memory of each cue, and the one behind the most striking outcome.
    pub memories: Vec<MemoryId>,
    /// For each action, the sum and the greatest of its memories' likenesses.
    likenesses: Vec<(f32, f32)>,
}

impl Association {
    pub(crate) fn blank(actions: usize) -> Self {
        Self {
            familiarity: 1.0,
            outcomes: vec![0.0; actions],
            echo: Hormones::BASELINE,
            memories: Vec::new(),
            likenesses: vec![(0.0, 0.0); actions],
        }
    }

    /// Replaces itself by what the cues in `input` recall.
    pub(crate) fn recall(
        &mut self,
        snapshot: &Snapshot,
        feelings: &FeelingSource,
        config: &Config,
        input: &[f32],
    ) -> Result<()> {
        (self.familiarity, self.echo) = (1.0, Hormones::BASELINE);
        self.outcomes.fill(0.0);
        self.likenesses.fill((0.0, 0.0));
        self.memories.clear();
        let (mut striking, mut strength_max) = (None, config.recall.indifference);
        for (sense, values) in config.split(input) {
            let (Some(radius), Some(_)) = (sense.radius, sense.modality_for(values)) else {
                continue;
            };
            let query = Query::new(&sense.name, values).limit(config.recall.neighbours);
            let hits = snapshot.recall(match config.pace {
                // Only exact answers are the same whenever the index happened to be built.
                Pace::LockStep => query.max_distance(radius).exact(),
                Pace::Background { .. } => query.max_distance(radius).without_disk(),
            })?;
            let likeness = |distance: f32| (1.0 - distance / radius).clamp(0.0, 1.0);
            self.familiarity =
                self.familiarity.min(hits.first().map_or(0.0, |hit| likeness(hit.distance)));
            self.memories.extend(hits.first().map(|hit| hit.id));
            for hit in hits {
                let (memory, likeness) = (snapshot.summary(hit.id)?, likeness(hit.distance));
                if let Some(feeling) = feelings.of(snapshot, &memory) {
                    self.echo.evoke(feeling, likeness);
                }
                let remembered = RememberedOutcome::of(snapshot, &memory);
                let Some(RememberedOutcome { action, outcome }) =
                    remembered.filter(|remembered| remembered.action < config.actions)
                else {
                    continue;
                };
                let (sum, greatest) = self.likenesses[action];
                self.likenesses[action] = (sum + likeness, greatest.max(likeness));
                self.outcomes[action] += likeness * outcome;
                if likeness * outcome.abs() > strength_max {
                    (striking, strength_max) = (Some(hit.id), likeness * outcome.abs());
                }
            }
        }
        for (outcome, &(sum, greatest)) in self.outcomes.iter_mut().zip(&self.likenesses) {
            *outcome *= greatest / sum.max(f32::MIN_POSITIVE);
        }
        self.memories.extend(striking);
        self.memories.sort_unstable();
        self.memories.dedup();
        Ok(())
    }

    /// Its part of the network's input, whose width [`Config::inputs`] gives.
    pub(crate) fn values(&self) -> impl Iterator<Item = f32> {
        let outcomes = self.outcomes.iter().map(|outcome| outcome.tanh());
        outcomes.chain([1.0 - self.familiarity]).chain(self.echo.excess())
    }

    /// What memory adds to an action's value. A bad outcome is multiplied by `caution`.
    pub(crate) fn steering(&self, action: usize, recall: &Recall, caution: f32) -> f32 {
        let outcome = self.outcomes[action];
        let excess = outcome - outcome.clamp(-recall.indifference, recall.indifference);
        recall.steering * if excess < 0.0 { caution * excess } else { excess }
    }
}
