//! Weights packed for the kernels, and the forward pass over a batch of sequences.
//!
//! Sequences are time-major: all the rows of the first step, then all those of the second.

use dfdx::prelude::HasShape;

use super::weights::{Matrix, Shape, Weights, read, scratch_slice};
use crate::kernel::{CellForward, Dispatch, Half, Line, Panels, multiply_add};

/// What the cells of a layer hold between steps, one row for each sequence.
#[derive(Clone, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct LstmState {
    pub output: Vec<f32>,
    pub cell: Vec<f32>,
}

impl LstmState {
    /// The state of each layer before the first step.
    pub fn blank(shape: Shape, rows: usize) -> Vec<Self> {
        let zeros = vec![0.0; rows * shape.hidden];
        vec![Self { output: zeros.clone(), cell: zeros }; shape.layers]
    }
}

/// All that a layer computed over a sequence. Outputs and cells begin with the starting state.
#[derive(Default)]
pub(crate) struct Trace {
    pub(super) gates: Vec<f32>,
    pub(super) outputs: Vec<f32>,
    pub(super) cells: Vec<f32>,
}

/// `x × weights + bias`.
#[derive(Clone, Default)]
pub(super) struct Affine<L> {
    pub weights: Panels<L>,
    pub bias: Vec<f32>,
}

impl<L: Line> Affine<L> {
    fn pack(&mut self, weights: &Matrix, bias: &Matrix, buffer: &mut Vec<f32>) {
        self.weights.pack(read(weights, buffer), weights.shape().1);
        read(bias, &mut self.bias);
    }

    pub fn apply(&self, x: &[f32], out: &mut [f32]) {
        out.chunks_exact_mut(self.bias.len()).for_each(|row| row.copy_from_slice(&self.bias));
        multiply_add(x, &self.weights, out);
    }
}

#[derive(Clone, Default)]
pub(super) struct Layer<L> {
    pub input: Affine<L>,
    pub recurrent: Panels<L>,
}

impl<L: Line> Layer<L> {
    /// Runs `steps` steps from `start`, and returns the output of each.
    pub fn unroll<'a>(
        &self,
        x: &[f32],
        steps: usize,
        start: &LstmState,
        trace: &'a mut Trace,
    ) -> &'a [f32] {
        let (hidden, size) = (self.input.bias.len() / 4, start.cell.len());
        let gates = scratch_slice(&mut trace.gates, steps * 4 * size);
        let outputs = scratch_slice(&mut trace.outputs, (steps + 1) * size);
        let cells = scratch_slice(&mut trace.cells, (steps + 1) * size);
        outputs[..size].copy_from_slice(&start.output);
        cells[..size].copy_from_slice(&start.cell);
        // The input's part needs no state, so one large product serves every step.
        self.input.apply(x, gates);
        for (step, gates) in gates.chunks_exact_mut(4 * size).enumerate() {
            let (before, output) = outputs[step * size..][..2 * size].split_at_mut(size);
            let (cell_before, cell) = cells[step * size..][..2 * size].split_at_mut(size);
            cell.copy_from_slice(cell_before);
            multiply_add(before, &self.recurrent, gates);
            CellForward { hidden, gates, cell, output }.dispatch();
        }
        &outputs[size..]
    }
}

/// A whole network, packed.
#[derive(Clone)]
pub(crate) struct Packed<L> {
    pub(super) shape: Shape,
    pub(super) layers: Vec<Layer<L>>,
    pub(super) head: Affine<L>,
}

impl<L: Line> Packed<L> {
    pub fn new(weights: &Weights) -> Self {
        let shape = weights.shape();
        let layers = vec![Layer::default(); shape.layers];
        let mut packed = Self { shape, layers, head: Affine::default() };
        packed.pack(weights, &mut Vec::new());
        packed
    }

    /// Becomes a copy of `weights`, which have the same shape.
    pub fn pack(&mut self, weights: &Weights, buffer: &mut Vec<f32>) {
        let (layers, head) = weights.matrices.as_chunks();
        for (layer, [input, recurrent, bias]) in self.layers.iter_mut().zip(layers) {
            layer.input.pack(input, bias, buffer);
            layer.recurrent.pack(read(recurrent, buffer), recurrent.shape().1);
        }
        self.head.pack(&head[0], &head[1], buffer);
    }

    /// The state of each sequence after its own number of steps from a blank state.
    pub fn warm_up(
        &self,
        inputs: &[f32],
        lengths: &[usize],
        traces: &mut [Trace],
    ) -> Vec<LstmState> {
        let hidden = self.shape.hidden;
        let mut states = LstmState::blank(self.shape, lengths.len());
        let steps = lengths.iter().copied().max().unwrap_or(0);
        self.unroll(&inputs[..steps * lengths.len() * self.shape.inputs], &states, traces);
        for (state, trace) in states.iter_mut().zip(traces) {
            for (row, length) in lengths.iter().enumerate() {
                let (from, to) = ((length * lengths.len() + row) * hidden, row * hidden);
                state.output[to..][..hidden].copy_from_slice(&trace.outputs[from..][..hidden]);
                state.cell[to..][..hidden].copy_from_slice(&trace.cells[from..][..hidden]);
            }
        }
        states
    }

    /// The network's outputs at every step.
    pub fn outputs(&self, inputs: &[f32], start: &[LstmState], traces: &mut [Trace]) -> Vec<f32> {
        let mut outputs = vec![0.0; inputs.len() / self.shape.inputs * self.shape.outputs];
        self.head.apply(self.unroll(inputs, start, traces), &mut outputs);
        outputs
    }

    fn unroll<'a>(
        &self,
        inputs: &'a [f32],
        start: &[LstmState],
        traces: &'a mut [Trace],
    ) -> &'a [f32] {
        let rows = start[0].cell.len() / self.shape.hidden;
        let steps = inputs.len() / (rows * self.shape.inputs);
        let mut x = inputs;
        for ((layer, start), trace) in self.layers.iter().zip(start).zip(traces) {
            x = layer.unroll(x, steps, start, trace);
        }
        x
    }
}

impl Packed<Half> {
    /// Calls `visit` with the bytes of every weight and bias, in a fixed order, to save or restore
    /// them.
    pub fn visit_bytes(&mut self, mut visit: impl FnMut(&mut [u8])) {
        self.layers.iter_mut().flat_map(|layer| layer.recurrent.bytes_mut()).for_each(&mut visit);
        let inputs = self.layers.iter_mut().map(|layer| &mut layer.input);
        for Affine { weights, bias } in inputs.chain([&mut self.head]) {
            weights.bytes_mut().for_each(&mut visit);
            visit(bytemuck::cast_slice_mut(bias));
        }
    }
}
