//! The network's size and its master weights.

use std::fmt;

use dfdx::prelude::{Cpu, HasShape, NoneTape, Tensor, TensorFromVec};

/// A row-major dfdx matrix. No view with other strides is ever made of one.
pub(super) type Matrix<Tape = NoneTape> = Tensor<(usize, usize), f32, Cpu, Tape>;

/// The largest half float: a greater weight would be infinite when packed for thinking.
const WEIGHT_MAX: f32 = 65504.0;

/// The size of a network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Shape {
    /// Values that go in at each step.
    pub inputs: usize,
    /// Cells in each layer.
    pub hidden: usize,
    /// LSTM layers.
    pub layers: usize,
    /// Values that come out at each step.
    pub outputs: usize,
}

impl Shape {
    /// The number of weights and biases.
    pub fn parameters(&self) -> usize {
        self.matrices().map(|(rows, columns)| rows * columns).sum()
    }

    /// Whether it is a network at all, and has at most so many parameters.
    pub(crate) fn fits(self, parameters_max: usize) -> bool {
        let sizes = [self.inputs, self.hidden, self.layers, self.outputs];
        let count =
            || self.matrices().map(|(rows, columns)| rows as u128 * columns as u128).sum::<u128>();
        sizes.iter().all(|size| (1..=parameters_max).contains(size))
            && count() <= parameters_max as u128
    }

    /// Rows and columns of each matrix: every layer's input weights, recurrent weights and bias,
    /// then the head's weights and bias.
    pub(super) fn matrices(self) -> impl Iterator<Item = (usize, usize)> {
        let Self { inputs, hidden, layers, outputs } = self;
        let rows = move |layer| [if layer == 0 { inputs } else { hidden }, hidden, 1];
        let layers = (0..layers).flat_map(rows).map(move |rows| (rows, 4 * hidden));
        layers.chain([(hidden, outputs), (1, outputs)])
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { inputs, hidden, layers, outputs } = self;
        write!(f, "{inputs} inputs, {layers} × {hidden} cells and {outputs} outputs")
    }
}

/// Every parameter of a network, as `f32`. Clones share RAM until one of them is trained.
#[derive(Clone)]
pub struct Weights {
    shape: Shape,
    pub(super) matrices: Vec<Matrix>,
}

impl Weights {
    /// Fresh weights whose cells forget over all spans up to `lag_max` steps.
    ///
    /// That is the "chrono" rule of Tallec and Ollivier (2018). With the usual bias of 0 or 1, a
    /// cue fades before any gradient can tell the network to keep it.
    ///
    /// # Panics
    /// If any part of `shape` is zero.
    pub fn random(shape: Shape, lag_max: usize, seed: u64) -> Self {
        let Shape { inputs, hidden, layers, outputs } = shape;
        assert!(![inputs, hidden, layers, outputs].contains(&0), "an empty network: {shape}");
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut uniform = |count: usize, bound: f32| -> Vec<f32> {
            (0..count).map(|_| (rng.f32() * 2.0 - 1.0) * bound).collect()
        };
        let mut values = Vec::new();
        for layer in 0..layers {
            let width = if layer == 0 { inputs } else { hidden };
            values.push(uniform(width * 4 * hidden, (3.0 / width as f32).sqrt()));
            values.push(uniform(hidden * 4 * hidden, (hidden as f32).sqrt().recip()));
            let mut bias = vec![0.0; 4 * hidden];
            for (cell, draw) in uniform(hidden, 1.0).into_iter().enumerate() {
                let forget = (1.0 + draw.abs() * lag_max.saturating_sub(2) as f32).ln();
                (bias[cell], bias[hidden + cell]) = (-forget, forget);
            }
            values.push(bias);
        }
        values.push(uniform(hidden * outputs, (hidden as f32).sqrt().recip()));
        values.push(vec![0.0; outputs]);
        Self::from_matrices(shape, values)
    }

    /// The size of the network.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Whether every weight is a number, and stays finite as a half float.
    pub fn is_finite(&self) -> bool {
        let mut finite = true;
        // With no early exit, the compiler uses vector instructions.
        self.visit(|values| {
            finite &= values.iter().fold(true, |ok, v| ok & (v.abs() <= WEIGHT_MAX))
        });
        finite
    }

    /// A hash of every weight's bits.
    pub fn checksum(&self) -> u64 {
        let mut hash = xxhash_rust::xxh3::Xxh3::new();
        self.visit(|values| hash.update(bytemuck::cast_slice(values)));
        hash.digest()
    }

    pub(super) fn from_matrices(shape: Shape, values: impl IntoIterator<Item = Vec<f32>>) -> Self {
        let device = Cpu::default();
        let matrices = values.into_iter().zip(shape.matrices());
        let matrices = matrices.map(|(values, size)| device.tensor_from_vec(values, size));
        Self { shape, matrices: matrices.collect() }
    }

    /// Builds weights from `take(count)`, called for each matrix in the order of [`Self::visit`].
    pub(crate) fn from_fn(shape: Shape, mut take: impl FnMut(usize) -> Vec<f32>) -> Self {
        Self::from_matrices(shape, shape.matrices().map(|(rows, columns)| take(rows * columns)))
    }

    /// Calls `visit` with each matrix's values in turn.
    pub(crate) fn visit(&self, mut visit: impl FnMut(&[f32])) {
        let mut buffer = Vec::new();
        for matrix in &self.matrices {
            visit(read(matrix, &mut buffer));
        }
    }
}

/// Copies a matrix into `buffer`, since dfdx lends out no slice of a tensor.
pub(super) fn read<'a, T>(matrix: &Matrix<T>, buffer: &'a mut Vec<f32>) -> &'a mut [f32] {
    let (rows, columns) = *matrix.shape();
    let values = scratch_slice(buffer, rows * columns);
    matrix.copy_into(values);
    values
}

/// `count` values of `buffer`, with whatever they held before.
pub(super) fn scratch_slice(buffer: &mut Vec<f32>, count: usize) -> &mut [f32] {
    if buffer.len() < count {
        *buffer = vec![0.0; count];
    }
    &mut buffer[..count]
}

/// Writes the transpose of `matrix`, which has `width` columns, to `out`.
pub(super) fn transpose(matrix: &[f32], width: usize, out: &mut [f32]) {
    const BAND: usize = 16;
    let height = matrix.len() / width;
    for (band, rows) in matrix.chunks(BAND * width).enumerate() {
        for (column, out) in out.chunks_exact_mut(height).enumerate() {
            for (out, row) in out[band * BAND..].iter_mut().zip(rows.chunks_exact(width)) {
                *out = row[column];
            }
        }
    }
}
