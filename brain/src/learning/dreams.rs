//! What dreams teach, and how little.
//!
//! A dream never happened, so it is no evidence of what an action is worth. It only says that the
//! dreamt action should stand out from the others by at least the reaction, above or below. A dream
//! that the network already agrees with, or that left it cold, changes nothing. Dreams take one row
//! of a batch at most, and each is dropped after a few updates.

use std::collections::VecDeque;

use super::batch::Batch;
use crate::Learning;
use crate::network::{Goal, Shape};

const WAITING_MAX: usize = 256;
const REHEARSALS: u8 = 4;

#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Dreamt {
    pub input: Vec<f32>,
    pub action: usize,
    /// From -1 to 1.
    pub reaction: f32,
}

/// Dreams that wait to be learned from, each with the number of times that it has been.
#[derive(Clone, Debug, Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Dreams(VecDeque<(Dreamt, u8)>);

impl Dreams {
    pub fn push(&mut self, dreamt: Dreamt) {
        if self.0.len() == WAITING_MAX {
            self.0.pop_front();
        }
        self.0.push_back((dreamt, 0));
    }

    pub fn fit(&self, shape: Shape) -> bool {
        self.0.iter().all(|(Dreamt { input, action, .. }, times)| {
            input.len() == shape.inputs && *action < shape.outputs && *times < REHEARSALS
        })
    }

    /// The next scenes, as one story.
    pub(super) fn take(&mut self, scenes_max: usize) -> Story {
        let taken: Vec<_> = self.0.drain(..scenes_max.min(self.0.len())).collect();
        let again = taken.iter().rev().map(|(dreamt, times)| (dreamt.clone(), times + 1));
        self.0.extend(again.filter(|(_, times)| *times < REHEARSALS));
        Story(taken.into_iter().map(|(dreamt, _)| dreamt).collect())
    }
}

/// Scenes in the last row of a batch.
pub(super) struct Story(Vec<Dreamt>);

impl Story {
    pub fn rows(&self) -> usize {
        usize::from(!self.0.is_empty())
    }

    pub fn add_inputs(&self, learning: &Learning, batch: &mut Batch) {
        batch.set_inputs(learning.batch - 1, self.0.iter().map(|dreamt| &dreamt.input[..]));
    }

    pub fn add_goals(&self, learning: &Learning, trained: &[f32], goals: &mut [Goal]) {
        let actions = trained.len() / goals.len();
        for (time, &Dreamt { action, reaction, .. }) in self.0.iter().enumerate() {
            let at = (time + 1) * learning.batch - 1;
            let values = &trained[at * actions..][..actions];
            let shortfall = reaction - advantage(values, action);
            if shortfall * reaction > 0.0 {
                let weight = learning.dream_weight * reaction.abs() * learning.step_weight();
                goals[at] = Goal { output: action, value: values[action] + shortfall, weight };
            }
        }
    }
}

/// How far an action's value lies above the mean.
pub(crate) fn advantage(values: &[f32], action: usize) -> f32 {
    values[action] - values.iter().sum::<f32>() / values.len() as f32
}
