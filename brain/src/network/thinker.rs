//! One step at a time, as fast as the weights can be read, without allocating.

use super::packed::{LstmState, Packed};
use super::weights::{Shape, Weights};
use crate::kernel::{CellForward, Dispatch, Half, multiply_add};

/// Runs a network on half-float weights, carrying its state from step to step.
///
/// The recurrent products need only the last state, and are most of the work. [`Self::prepare`]
/// does them ahead of time, so that less stands between an input and its answer.
#[derive(Clone)]
pub struct Thinker {
    network: Packed<Half>,
    states: Vec<LstmState>,
    /// Each layer's gates: the bias and the recurrent product, once `prepared`.
    gates: Vec<Vec<f32>>,
    prepared: bool,
    outputs: Vec<f32>,
}

impl Thinker {
    /// Packs `weights`, and starts from a blank state.
    pub fn new(weights: &Weights) -> Self {
        let shape = weights.shape();
        Self {
            network: Packed::new(weights),
            states: LstmState::blank(shape, 1),
            gates: vec![vec![0.0; 4 * shape.hidden]; shape.layers],
            prepared: false,
            outputs: vec![0.0; shape.outputs],
        }
    }

    /// The size of the network.
    pub fn shape(&self) -> Shape {
        self.network.shape
    }

    /// Advances one step, and returns the outputs.
    ///
    /// # Panics
    /// If `input` is not as long as the network has inputs.
    pub fn think(&mut self, input: &[f32]) -> &[f32] {
        let Shape { inputs, hidden, .. } = self.shape();
        assert_eq!(input.len(), inputs, "the input's length");
        self.prepare();
        self.prepared = false;
        let mut below = input;
        let layers = self.network.layers.iter().zip(&mut self.gates).zip(&mut self.states);
        for ((layer, gates), LstmState { output, cell }) in layers {
            multiply_add(below, &layer.input.weights, gates);
            CellForward { hidden, gates, cell, output }.dispatch();
            below = output;
        }
        self.network.head.apply(below, &mut self.outputs);
        &self.outputs
    }

    /// Does the part of the next step that needs no input. Calling it never changes a result.
    pub fn prepare(&mut self) {
        if std::mem::replace(&mut self.prepared, true) {
            return;
        }
        let layers = self.network.layers.iter().zip(&mut self.gates).zip(&self.states);
        for ((layer, gates), state) in layers {
            gates.copy_from_slice(&layer.input.bias);
            multiply_add(&state.output, &layer.recurrent, gates);
        }
    }

    /// Returns to a blank state, as at the start of an episode.
    pub fn reset(&mut self) {
        for state in self.states_mut() {
            state.output.fill(0.0);
            state.cell.fill(0.0);
        }
    }

    pub(crate) fn is_prepared(&self) -> bool {
        self.prepared
    }

    pub(crate) fn states(&self) -> &[LstmState] {
        &self.states
    }

    pub(crate) fn states_mut(&mut self) -> &mut [LstmState] {
        self.prepared = false;
        &mut self.states
    }

    /// The weights in use, to be replaced by newer ones.
    pub(crate) fn network_mut(&mut self) -> &mut Packed<Half> {
        self.prepared = false;
        &mut self.network
    }
}
