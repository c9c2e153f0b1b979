//! Windows of steps laid out for the network, and the targets that they teach.
//!
//! The target is Peng's Q(λ) with double Q-learning, as in R2D2 (Kapturowski et al. 2019), except
//! that a window starts from a blank state and a burn-in: a stored state would be twelve times the
//! size of its step. The target is
//!
//! ```text
//! G[t] = reward[t] + discount × ((1 − λ) × V[t + 1] + λ × G[t + 1])
//! ```
//!
//! where `V` is the target network's value of the action that the trained network prefers. For any
//! other action, a share of its distance from `V` is then subtracted, which widens the gap between
//! the best action and the rest (advantage learning, Bellemare et al. 2016).

use dormouse::{End, Snapshot, Step, Window};

use crate::Learning;
use crate::argmax::argmax;
use crate::network::{Goal, Shape};

/// A window of the log with its steps, which fit the network.
pub(super) struct Sequence {
    pub window: Window,
    /// The burn-in, and then the steps to train on.
    all_steps: Vec<Step>,
}

impl Sequence {
    /// `None` if the steps cannot be read, or another kind of brain wrote them.
    pub fn read(window: &Window, snapshot: &Snapshot, shape: Shape) -> Option<Self> {
        let mut all_steps = Vec::new();
        if let Err(error) = window.read(snapshot, &mut all_steps) {
            log::warn!("learning without steps {:?}: {error}", window.steps);
            return None;
        }
        let fits =
            |step: &Step| inputs_of(step).len() == shape.inputs && action_of(step) < shape.outputs;
        all_steps.iter().all(fits).then(|| Self { window: window.clone(), all_steps })
    }

    pub fn burn_in(&self) -> &[Step] {
        &self.all_steps[..self.window.context]
    }

    pub fn steps(&self) -> &[Step] {
        &self.all_steps[self.window.context..]
    }
}

/// A step's observation. One of named arrays gives no inputs, and so fits no network.
pub(super) fn inputs_of(step: &Step) -> &[f32] {
    step.observation.vector().unwrap_or_default()
}

/// A step's action. One that is an array fits no network.
fn action_of(step: &Step) -> usize {
    step.action.integer().map_or(usize::MAX, |action| action as usize)
}

#[derive(Clone, Default)]
struct BatchRow {
    /// The action and reward of each step.
    transitions: Vec<(usize, f32)>,
    /// Whether the episode ended for good at the last step. If not, nobody knows what that step led
    /// to, so it is not trained on, and only its value is used for the steps before.
    terminal: bool,
    weights: Vec<f32>,
}

/// The inputs of one update, with a row for each window. `burn_in` and `inputs` are time-major, and
/// a row that is shorter than the rest ends in zeros.
pub(super) struct Batch {
    shape: Shape,
    pub burn_in: Vec<f32>,
    pub burn_in_lengths: Vec<usize>,
    pub inputs: Vec<f32>,
    rows: Vec<BatchRow>,
}

impl Batch {
    pub fn new(shape: Shape, rows: usize) -> Self {
        let (burn_in, inputs) = (Vec::new(), Vec::new());
        Self {
            shape,
            burn_in,
            burn_in_lengths: vec![0; rows],
            inputs,
            rows: vec![BatchRow::default(); rows],
        }
    }

    /// Fills a row with real steps, whose goals follow from their rewards.
    pub fn set_row(&mut self, row: usize, sequence: &Sequence) {
        let steps = sequence.steps();
        self.set_inputs(row, sequence.burn_in(), steps);
        self.rows[row] = BatchRow {
            transitions: steps.iter().map(|step| (action_of(step), step.reward)).collect(),
            terminal: steps.last().is_some_and(|step| step.end == Some(End::Terminal)),
            weights: sequence.window.step_weights().collect(),
        };
    }

    /// Fills a row with observations alone, so that [`goals`](Self::goals) sets none in it.
    pub fn set_inputs(&mut self, row: usize, burn_in: &[Step], steps: &[Step]) {
        for (values, steps) in [(&mut self.burn_in, burn_in), (&mut self.inputs, steps)] {
            for (time, step) in steps.iter().enumerate() {
                place(values, self.rows.len(), time, row, inputs_of(step));
            }
        }
        self.burn_in_lengths[row] = burn_in.len();
    }

    /// The goal at every place of the batch, and each row's errors for its priorities.
    pub fn goals(
        &self,
        learning: &Learning,
        trained: &[f32],
        target: &[f32],
    ) -> (Vec<Goal>, Vec<Vec<f32>>) {
        let &Learning { discount, lambda, action_gap, .. } = learning;
        let actions = self.shape.outputs;
        let mut goals = vec![Goal::default(); trained.len() / actions];
        let mut errors = vec![Vec::new(); self.rows.len()];
        for (row, (BatchRow { transitions, terminal, weights }, errors)) in
            self.rows.iter().zip(&mut errors).enumerate()
        {
            // The steps are taken last first. This is the return G of the step after the
            // current one.
            let mut next_return = terminal.then_some(0.0);
            for (time, &(action, reward)) in transitions.iter().enumerate().rev() {
                let at = time * self.rows.len() + row;
                let (trained, target) =
                    (&trained[at * actions..][..actions], &target[at * actions..]);
                let value = target[argmax(trained)];
                let Some(later) = next_return else {
                    next_return = Some(value);
                    continue;
                };
                let step_return = reward + discount * later;
                let goal = step_return - action_gap * (value - target[action]).max(0.0);
                goals[at] = Goal {
                    output: action,
                    value: goal,
                    weight: weights[time] * learning.step_weight(),
                };
                errors.push(goal - trained[action]);
                next_return = Some(value + lambda * (step_return - value));
            }
            errors.reverse();
        }
        (goals, errors)
    }
}

impl Learning {
    /// The weight that makes the loss a mean over a full batch.
    pub(super) fn step_weight(&self) -> f32 {
        ((self.batch * self.window) as f32).recip()
    }
}

fn place(values: &mut Vec<f32>, rows: usize, time: usize, row: usize, input: &[f32]) {
    values.resize(values.len().max((time + 1) * rows * input.len()), 0.0);
    values[(time * rows + row) * input.len()..][..input.len()].copy_from_slice(input);
}
