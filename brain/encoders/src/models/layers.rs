//! The arithmetic of all models. RTen's kernels choose the CPU's vector instructions as they run.
//!
//! Every layer works on a matrix with a row for each token or pixel. Shapes are checked when the
//! weights are read, so a mismatch here is our own bug, and panics.

use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::prelude::*;
use rten_tensor::{NdTensor, NdTensorView};
use rten_vecmath::{ApproxGelu, Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};
use serde::Deserialize;

use super::weights::Weights;
use crate::Result;

/// Values row by row.
#[derive(Clone)]
pub struct Matrix {
    pub values: Vec<f32>,
    pub columns: usize,
}

impl Matrix {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { values: vec![0.0; rows * columns], columns }
    }

    pub fn rows(&self) -> usize {
        self.values.len() / self.columns
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.columns..][..self.columns]
    }

    /// A matrix of just one of its rows.
    pub fn only_row(&self, row: usize) -> Self {
        Self { values: self.row(row).into(), columns: self.columns }
    }

    fn view(&self) -> NdTensorView<'_, f32, 2> {
        NdTensorView::from_data([self.rows(), self.columns], &self.values[..])
    }
}

/// Scales a vector to length 1.
pub fn unit(mut vector: Vec<f32>) -> Vec<f32> {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    vector.iter_mut().for_each(|value| *value /= length);
    vector
}

/// Multiplies each row by a matrix of weights, and adds a bias.
pub struct Linear {
    /// Laid out for the kernel once, and not again for every picture.
    weights: PackedBMatrix<f32>,
    bias: Vec<f32>,
}

impl Linear {
    /// `weights` has a row for each output, as in PyTorch.
    pub fn new(weights: &[f32], bias: Vec<f32>) -> Self {
        let weights = NdTensorView::from_data([bias.len(), weights.len() / bias.len()], weights);
        Self { weights: GemmExecutor::<f32>::new().prepack_b(weights.transposed()), bias }
    }

    /// Reads `name.weight`, whose shape starts with the number of outputs, and `name.bias`.
    pub fn read(weights: &Weights, name: &str, shape: &[usize]) -> Result<Self> {
        Self::read_scaled(weights, name, shape, None)
    }

    /// As [`read`](Self::read), with each output multiplied by its value in the tensor `scales`.
    pub fn read_scaled(
        weights: &Weights,
        name: &str,
        shape: &[usize],
        scales: Option<&str>,
    ) -> Result<Self> {
        let mut matrix = weights.read(&format!("{name}.weight"), shape)?;
        let mut bias = weights.read(&format!("{name}.bias"), &shape[..1])?;
        if let Some(scales) = scales {
            let scales = weights.read(scales, &shape[..1])?;
            scale_rows(&mut matrix, &scales);
            scale_rows(&mut bias, &scales);
        }
        Ok(Self::new(&matrix, bias))
    }

    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    pub fn apply(&self, input: &Matrix) -> Matrix {
        let mut output = Matrix::zeros(input.rows(), self.outputs());
        self.multiply(input, &mut output.values, 0.0);
        output
    }

    /// Adds its result to `output`, as a residual connection does.
    pub fn add_to(&self, input: &Matrix, output: &mut [f32]) {
        self.multiply(input, output, 1.0);
    }

    /// `beta` is the factor for what is in `output` already.
    fn multiply(&self, input: &Matrix, output: &mut [f32], beta: f32) {
        let bias = Some(BiasVector::Row(&self.bias[..]));
        let options = GemmOptions { beta, bias, ..GemmOptions::default() };
        gemm(output, input.view(), GemmInputB::Packed(&self.weights), options);
    }
}

/// Multiplies each row of a matrix by its own factor.
pub fn scale_rows(values: &mut [f32], scales: &[f32]) {
    let columns = values.len() / scales.len();
    for (row, scale) in values.chunks_exact_mut(columns).zip(scales) {
        row.iter_mut().for_each(|value| *value *= scale);
    }
}

fn gemm(
    output: &mut [f32],
    left: NdTensorView<'_, f32, 2>,
    right: GemmInputB<'_, f32>,
    options: GemmOptions<'_, f32, f32, f32>,
) {
    let product = GemmExecutor::new().gemm(output, GemmInputA::Unpacked(left), right, options);
    product.expect("shapes are checked when the weights are read");
}

/// Scaled dot-product attention. Each head has an equal share of the columns.
pub fn attend(queries: &Matrix, keys: &Matrix, values: &Matrix, heads: usize) -> Matrix {
    let head_width = queries.columns / heads;
    let mut output = Matrix::zeros(queries.rows(), queries.columns);
    let mut scores = NdTensor::zeros([queries.rows(), keys.rows()]);
    let mut mixed = Matrix::zeros(queries.rows(), head_width);
    for start in (0..queries.columns).step_by(head_width) {
        let head = start..start + head_width;
        let [queries, keys, values] =
            [queries, keys, values].map(|matrix| matrix.view().slice((.., head.clone())));

        let flat = scores.data_mut().expect("a new tensor is contiguous");
        let options =
            GemmOptions { alpha: (head_width as f32).sqrt().recip(), ..Default::default() };
        gemm(flat, queries, GemmInputB::Unpacked(keys.transposed()), options);
        for row in flat.chunks_exact_mut(keys.size(0)) {
            Softmax::new_mut(row).dispatch();
        }
        gemm(&mut mixed.values, scores.view(), GemmInputB::Unpacked(values), Default::default());

        for (at, row) in output.values.chunks_exact_mut(output.columns).enumerate() {
            row[head.clone()].copy_from_slice(mixed.row(at));
        }
    }
    output
}

/// Gives each row a mean of 0 and a variance of 1, and then scales and shifts each column.
pub struct LayerNorm {
    scales: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl LayerNorm {
    pub fn read(weights: &Weights, name: &str, width: usize, epsilon: f32) -> Result<Self> {
        Ok(Self {
            scales: weights.read(&format!("{name}.weight"), &[width])?,
            bias: weights.read(&format!("{name}.bias"), &[width])?,
            epsilon,
        })
    }

    pub fn apply(&self, input: &Matrix) -> Matrix {
        let mut output = input.clone();
        for row in output.values.chunks_exact_mut(input.columns) {
            let mean = Sum::new(row).dispatch() / row.len() as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / row.len() as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon).sqrt().recip(),
                element_scale: Some(&self.scales),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        }
        output
    }
}

/// The function between the two layers of an MLP, under its name in `config.json`.
#[derive(Clone, Copy, Deserialize)]
pub enum Activation {
    #[serde(rename = "gelu")]
    Gelu = 0,
    #[serde(rename = "gelu_pytorch_tanh")]
    GeluTanh = 1,
}

impl Activation {
    pub fn apply(self, values: &mut [f32]) {
        match self {
            Self::Gelu => Gelu {}.map_mut(values),
            Self::GeluTanh => ApproxGelu {}.map_mut(values),
        }
    }
}
