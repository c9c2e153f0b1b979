//! One hidden layer and a softmax, trained a pair at a time. At a few hundred weights, a step takes
//! less time than setting up a tensor would.

use fastrand::Rng;

const HIDDEN: usize = 16;
const RATE: f32 = 0.02;
/// A pair whose action gets this much of the output has nothing left to teach.
const LEARNED: f32 = 0.98;

/// Each cell's weights end with its bias.
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Network {
    hidden: Vec<Vec<f32>>,
    output: Vec<Vec<f32>>,
}

impl Network {
    pub fn random(senses: usize, actions: usize, rng: &mut Rng) -> Self {
        let mut layer = |cells: usize, inputs: usize| {
            let mut weight = || (2.0 * rng.f32() - 1.0) * (3.0 / (inputs + 1) as f32).sqrt();
            (0..cells).map(|_| (0..=inputs).map(|_| weight()).collect()).collect()
        };
        Self { hidden: layer(HIDDEN, senses), output: layer(actions, HIDDEN) }
    }

    pub fn actions(&self) -> usize {
        self.output.len()
    }

    pub fn has_shape(&self, senses: usize, actions: usize) -> bool {
        [(&self.hidden, HIDDEN, senses), (&self.output, actions, HIDDEN)].iter().all(
            |(layer, cells, inputs)| {
                layer.len() == *cells && layer.iter().all(|cell| cell.len() == inputs + 1)
            },
        )
    }

    /// A probability for each action.
    pub fn outputs(&self, senses: &[f32]) -> Vec<f32> {
        self.forward(senses).1
    }

    /// One step down the cross-entropy.
    pub fn train(&mut self, senses: &[f32], action: usize) {
        let (hidden, mut errors) = self.forward(senses);
        if errors[action] >= LEARNED {
            return;
        }
        errors[action] -= 1.0;
        for (at, cell) in self.hidden.iter_mut().enumerate() {
            let gradient: f32 =
                self.output.iter().zip(&errors).map(|(weights, error)| weights[at] * error).sum();
            descend(cell, senses, gradient * (1.0 - hidden[at].powi(2)));
        }
        for (cell, error) in self.output.iter_mut().zip(errors) {
            descend(cell, &hidden, error);
        }
    }

    fn forward(&self, senses: &[f32]) -> (Vec<f32>, Vec<f32>) {
        let hidden: Vec<_> = self.hidden.iter().map(|cell| sum(cell, senses).tanh()).collect();
        let sums: Vec<_> = self.output.iter().map(|cell| sum(cell, &hidden)).collect();
        let share = |own: &f32| sums.iter().map(|other| (other - own).exp()).sum::<f32>().recip();
        (hidden, sums.iter().map(share).collect())
    }
}

fn sum(cell: &[f32], inputs: &[f32]) -> f32 {
    cell.iter().zip(inputs.iter().chain(&[1.0])).map(|(weight, input)| weight * input).sum()
}

fn descend(cell: &mut [f32], inputs: &[f32], error: f32) {
    for (weight, input) in cell.iter_mut().zip(inputs.iter().chain(&[1.0])) {
        *weight -= RATE * error * input;
    }
}
