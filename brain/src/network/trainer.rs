//! Backpropagation through time and Adam, on dfdx.

use std::sync::Arc;

use dfdx::prelude::{
    AdamConfig, Backward, Cpu, HasShape, SelectTo, Storage, SumTo, TensorFromVec, Trace as _,
};
use parking_lot::Mutex;

use super::operation::{Gradients, Workspace, forward};
use super::packed::{LstmState, Packed, Trace};
use super::weights::{Weights, read};
use crate::kernel::{Half, Single};

pub(super) type Values = <Cpu as Storage<f32>>::Vec;

/// Errors beyond this pull no harder, so one wild target cannot wreck the network.
const HUBER_DELTA: f32 = 1.0;
const GRADIENT_NORM_MAX: f32 = 10.0;

/// What one output should have been at one step of one sequence.
#[derive(Clone, Copy, Debug, Default)]
pub struct Goal {
    /// Which output.
    pub output: usize,
    /// The value to move it towards.
    pub value: f32,
    /// The weight of this step's Huber loss in the sum. Zero leaves the step out.
    pub weight: f32,
}

/// Weights, and the optimiser that improves them.
pub struct Trainer {
    weights: Weights,
    adam: AdamConfig,
    /// Adam's two moments for each matrix. dfdx's own `Adam` hides them from a checkpoint.
    moments: Vec<[Values; 2]>,
    pub(crate) updates: u64,
    pub(super) gradients: Vec<Values>,
    workspace: Option<Arc<Mutex<Workspace>>>,
}

impl Trainer {
    /// Starts to train `weights`.
    pub fn new(weights: Weights, learning_rate: f32) -> Self {
        let moments = weights.shape().matrices().map(|(r, c)| [zeros(r * c), zeros(r * c)]);
        Self {
            adam: AdamConfig { lr: learning_rate.into(), ..AdamConfig::default() },
            moments: moments.collect(),
            weights,
            updates: 0,
            gradients: Vec::new(),
            workspace: None,
        }
    }

    /// The weights as they are now.
    pub fn weights(&self) -> &Weights {
        &self.weights
    }

    /// Changes Adam's learning rate.
    pub fn set_learning_rate(&mut self, learning_rate: f32) {
        self.adam.lr = learning_rate.into();
    }

    /// How many updates have been made.
    pub fn updates(&self) -> u64 {
        self.updates
    }

    /// Makes one update from `sequences` sequences that start at a blank state.
    ///
    /// `inputs` are time-major: the first step of every sequence, then the second. `goals` gets the
    /// network's outputs in that order, and returns one [`Goal`] for each step of each sequence.
    /// The result is the loss, or `None` if a gradient was not finite; then nothing has changed.
    ///
    /// # Panics
    /// If `inputs` or the goals do not fit the network and `sequences`.
    pub fn train(
        &mut self,
        inputs: &[f32],
        sequences: usize,
        goals: impl FnOnce(&[f32]) -> Vec<Goal>,
    ) -> Option<f32> {
        self.train_from(&LstmState::blank(self.weights.shape(), sequences), inputs, goals)
    }

    pub(crate) fn train_from(
        &mut self,
        start: &[LstmState],
        inputs: &[f32],
        goals: impl FnOnce(&[f32]) -> Vec<Goal>,
    ) -> Option<f32> {
        // Fading gradients and moments become denormal, which some CPUs take 100 times longer over.
        dfdx::flush_denormals_to_zero();
        let loss = self.backpropagate(start, inputs, goals);
        let stepped = self.step();
        dfdx::keep_denormals();
        stepped.then_some(loss)
    }

    /// Calls `run` with the packed weights, and with buffers that any network of their shape can
    /// use.
    pub(crate) fn with_network<T>(
        &mut self,
        run: impl FnOnce(&Packed<Single>, &mut [Trace]) -> T,
    ) -> T {
        let workspace = self.workspace();
        let Workspace { network, traces, .. } = &mut *workspace.lock();
        run(network, traces)
    }

    /// Frees all that the next update can make again, which is half of the trainer's RAM.
    pub(crate) fn release(&mut self) {
        (self.workspace, self.gradients) = (None, Vec::new());
        return_free_pages();
    }

    /// Makes `copy` a copy of the weights.
    pub(crate) fn pack_into(&mut self, copy: &mut Packed<Half>) {
        let workspace = self.workspace();
        copy.pack(&self.weights, &mut workspace.lock().scratch.buffer);
    }

    pub(crate) fn moments_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.moments.iter_mut().flatten().map(|moment| &mut moment[..])
    }

    fn workspace(&mut self) -> Arc<Mutex<Workspace>> {
        let fresh = || Arc::new(Mutex::new(Workspace::new(&self.weights)));
        Arc::clone(self.workspace.get_or_insert_with(fresh))
    }

    pub(super) fn backpropagate(
        &mut self,
        start: &[LstmState],
        inputs: &[f32],
        goals: impl FnOnce(&[f32]) -> Vec<Goal>,
    ) -> f32 {
        let (device, width) = (Cpu::default(), self.weights.shape().inputs);
        let workspace = self.workspace();
        let mut gradients = Gradients::leaky();
        for (matrix, mut kept) in self.weights.matrices.iter().zip(self.gradients.drain(..)) {
            kept.fill(0.0);
            *gradients.get_or_alloc_mut(matrix).expect("RAM for a gradient") = kept;
        }

        let inputs = device.tensor_from_vec(inputs.to_vec(), (inputs.len() / width, width));
        let outputs = forward(inputs.traced(gradients), start, &self.weights, &workspace);
        let goals = goals(read(&outputs, &mut Vec::new()));
        let size = (outputs.shape().0,);
        let column =
            |of: fn(&Goal) -> f32| device.tensor_from_vec(goals.iter().map(of).collect(), size);
        let chosen = device.tensor_from_vec(goals.iter().map(|goal| goal.output).collect(), size);
        let errors = outputs.select(chosen).huber_error(column(|goal| goal.value), HUBER_DELTA);
        let loss = (errors * column(|goal| goal.weight)).sum::<(), _>();
        let value = loss[[]];
        let mut gradients = loss.backward();
        for matrix in &self.weights.matrices {
            let gradient = gradients.get_or_alloc_mut(matrix).expect("RAM for a gradient");
            self.gradients.push(std::mem::replace(gradient, zeros(0)));
        }
        value
    }

    /// Clips the gradients and applies them, unless one is not finite.
    fn step(&mut self) -> bool {
        let norm = self.gradients.iter().map(|values| sum_of_squares(values)).sum::<f32>().sqrt();
        if !norm.is_finite() {
            return false;
        }
        self.updates += 1;
        let step_number = i32::try_from(self.updates).unwrap_or(i32::MAX);
        let matrices = self.weights.matrices.iter_mut().zip(&mut self.gradients);
        for ((matrix, gradient), [first, second]) in matrices.zip(&mut self.moments) {
            if norm > GRADIENT_NORM_MAX {
                gradient.iter_mut().for_each(|value| *value *= GRADIENT_NORM_MAX / norm);
            }
            let updated = self.adam.try_update(step_number, matrix, first, second, gradient);
            updated.expect("Adam cannot fail on the CPU");
        }
        let workspace = self.workspace();
        let Workspace { network, scratch, .. } = &mut *workspace.lock();
        network.pack(&self.weights, &mut scratch.buffer);
        true
    }
}

/// Has glibc give freed RAM back to the system. It would keep blocks of a few megabytes, and a
/// checkpoint's far larger buffer cannot reuse those, so the peak of RAM would rise.
fn return_free_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        #[allow(unsafe_code, reason = "a function of glibc that is sound with any argument")]
        unsafe extern "C" {
            safe fn malloc_trim(pad: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
    }
}

fn zeros(count: usize) -> Values {
    Cpu::default().try_alloc_len(count).expect("RAM for the optimiser")
}

fn sum_of_squares(values: &[f32]) -> f32 {
    // Separate sums let the compiler use vectors.
    let (blocks, rest) = values.as_chunks::<32>();
    let mut sums = [0.0; 32];
    for block in blocks {
        sums.iter_mut().zip(block).for_each(|(sum, value)| *sum += value * value);
    }
    sums.into_iter().chain(rest.iter().map(|value| value * value)).sum()
}
