//! Two operations of our own on dfdx's tape: an LSTM layer over a whole sequence, and the head.
//!
//! Built from stock operations, a layer would put a dozen small tensors on the tape at each step.
//! Here the input's product and all the weights' gradients are one large product each.

use std::sync::Arc;

use dfdx::prelude::{Cpu, CpuError, HasShape, OwnedTape, PutTape, SplitTape, Tape, TensorFromVec};
use parking_lot::Mutex;

use super::packed::{LstmState, Packed, Trace};
use super::weights::{Matrix, Weights, read, scratch_slice, transpose};
use crate::kernel::{CellBackward, Dispatch, Panels, Single, multiply_add};

pub(super) type Gradients = dfdx::prelude::Gradients<f32, Cpu>;
pub(super) type Traced = Matrix<OwnedTape<f32, Cpu>>;

/// Buffers that are kept from one update to the next, since fresh pages would cost a fifth of the
/// time.
pub(super) struct Workspace {
    /// The weights being trained.
    pub network: Packed<Single>,
    pub traces: Vec<Trace>,
    pub scratch: Scratch,
}

#[derive(Default)]
pub(super) struct Scratch {
    pub buffer: Vec<f32>,
    transposed: Vec<f32>,
    panels: Panels<Single>,
}

impl Workspace {
    pub fn new(weights: &Weights) -> Self {
        let traces = (0..weights.shape().layers).map(|_| Trace::default()).collect();
        Self { network: Packed::new(weights), traces, scratch: Scratch::default() }
    }
}

/// The network's outputs at every step, on the tape of `inputs`.
pub(super) fn forward(
    inputs: Traced,
    start: &[LstmState],
    weights: &Weights,
    workspace: &Arc<Mutex<Workspace>>,
) -> Traced {
    let (layers, last) = weights.matrices.as_chunks();
    let mut x = inputs;
    for (index, (weights, start)) in layers.iter().zip(start).enumerate() {
        x = layer(x, index, weights.clone(), start, Arc::clone(workspace));
    }
    head(x, last[0].clone(), last[1].clone(), Arc::clone(workspace))
}

fn layer(
    x: Traced,
    index: usize,
    [input, recurrent, bias]: [Matrix; 3],
    start: &LstmState,
    workspace: Arc<Mutex<Workspace>>,
) -> Traced {
    let (x, mut tape) = x.split_tape();
    let (rows, hidden, size) = (x.shape().0, recurrent.shape().0, start.cell.len());
    let steps = rows * hidden / size;
    let y = {
        let Workspace { network, traces, scratch } = &mut *workspace.lock();
        let values = read(&x, &mut scratch.buffer);
        let outputs = network.layers[index].unroll(values, steps, start, &mut traces[index]);
        x.device().tensor_from_vec(outputs.to_vec(), (rows, hidden))
    };
    let result = y.ghost();
    tape.add_backward_op(move |gradients| {
        let Workspace { traces, scratch, .. } = &mut *workspace.lock();
        let Trace { gates, outputs, cells } = &mut traces[index];
        let gates = &mut gates[..steps * 4 * size];
        let d_outputs = gradients.get_or_alloc_mut(&result)?;
        let mut d_cell = vec![0.0; size];
        scratch.pack_transposed(&recurrent);
        for (step, gates) in gates.chunks_exact_mut(4 * size).enumerate().rev() {
            let (earlier, now) = d_outputs.split_at_mut(step * size);
            CellBackward {
                hidden,
                gates,
                cell_before: &cells[step * size..],
                cell_after: &cells[(step + 1) * size..],
                output_gradient: now,
                cell_gradient: &mut d_cell,
            }
            .dispatch();
            if step > 0 {
                multiply_add(gates, &scratch.panels, &mut earlier[(step - 1) * size..]);
            }
        }
        // Nothing below the first layer learns.
        if index > 0 {
            scratch.input_gradient(gradients, gates, &x, &input)?;
        }
        scratch.parameter_gradients(gradients, gates, &x, &input, &bias)?;
        let Scratch { transposed, panels, .. } = scratch;
        let d_recurrent = gradients.get_or_alloc_mut(&recurrent)?;
        add_transposed_product(&outputs[..steps * size], hidden, panels, transposed, d_recurrent);
        Ok(())
    });
    y.put_tape(tape)
}

fn head(x: Traced, weights: Matrix, bias: Matrix, workspace: Arc<Mutex<Workspace>>) -> Traced {
    let (x, mut tape) = x.split_tape();
    let size = (x.shape().0, weights.shape().1);
    let mut outputs = vec![0.0; size.0 * size.1];
    {
        let Workspace { network, scratch, .. } = &mut *workspace.lock();
        network.head.apply(read(&x, &mut scratch.buffer), &mut outputs);
    }
    let y = x.device().tensor_from_vec(outputs, size);
    let result = y.ghost();
    tape.add_backward_op(move |gradients| {
        let scratch = &mut workspace.lock().scratch;
        let d_y = gradients.get_or_alloc_mut(&result)?.to_vec();
        scratch.input_gradient(gradients, &d_y, &x, &weights)?;
        scratch.parameter_gradients(gradients, &d_y, &x, &weights, &bias)
    });
    y.put_tape(tape)
}

/// The backward pass of `y = x × weights + bias`.
impl Scratch {
    fn pack_transposed(&mut self, weights: &Matrix) {
        self.panels.pack_transposed(read(weights, &mut self.buffer), weights.shape().1);
    }

    fn input_gradient(
        &mut self,
        gradients: &mut Gradients,
        d_y: &[f32],
        x: &Matrix,
        weights: &Matrix,
    ) -> Result<(), CpuError> {
        self.pack_transposed(weights);
        multiply_add(d_y, &self.panels, gradients.get_or_alloc_mut(x)?);
        Ok(())
    }

    /// Leaves `d_y` packed in `self.panels`.
    fn parameter_gradients(
        &mut self,
        gradients: &mut Gradients,
        d_y: &[f32],
        x: &Matrix,
        weights: &Matrix,
        bias: &Matrix,
    ) -> Result<(), CpuError> {
        let (rows, width) = *x.shape();
        self.panels.pack(d_y, weights.shape().1);
        multiply_add(&vec![1.0; rows], &self.panels, gradients.get_or_alloc_mut(bias)?);
        let (x, d_weights) = (read(x, &mut self.buffer), gradients.get_or_alloc_mut(weights)?);
        add_transposed_product(x, width, &self.panels, &mut self.transposed, d_weights);
        Ok(())
    }
}

/// `out += leftᵀ × right`, where `left` has `width` columns.
fn add_transposed_product(
    left: &[f32],
    width: usize,
    right: &Panels<Single>,
    buffer: &mut Vec<f32>,
    out: &mut [f32],
) {
    let transposed = scratch_slice(buffer, left.len());
    transpose(left, width, transposed);
    multiply_add(transposed, right, out);
}
