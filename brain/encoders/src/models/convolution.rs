//! Convolution and pooling of a square picture, which is a matrix with a row for each pixel.
//!
//! A convolution copies the window around each pixel into a row, and hands those rows to a linear
//! layer. This is known as im2col.

use std::ops::Range;

use super::layers::{Linear, Matrix, scale_rows};
use super::weights::Weights;
use crate::Result;
use crate::error::require;

/// Added to the variance in batch normalisation.
const EPSILON: f32 = 1e-5;
/// Windows are copied for this many pixels at a time, so that they stay in the CPU's cache.
const BAND_PIXELS: usize = 264;

/// A convolution, with the batch normalisation after it folded into its weights.
pub struct Convolution {
    linear: Linear,
    /// The side of a window, in pixels.
    side: usize,
    stride: usize,
}

impl Convolution {
    pub fn read(
        weights: &Weights,
        kernel: &str,
        norm: &str,
        inputs: usize,
        stride: usize,
    ) -> Result<Self> {
        let kernel = format!("{kernel}.weight");
        let [outputs, _, side, _] = weights.shape(&kernel)?;
        require!(side % 2 == 1, Model, "{kernel} has a window of even size");
        let by_channel = weights.read(&kernel, &[outputs, inputs, side, side])?;
        // PyTorch keeps each channel's window together, but our rows keep each pixel's channels.
        let mut by_pixel = Vec::with_capacity(by_channel.len());
        for filter in by_channel.chunks_exact(inputs * side * side) {
            for pixel in 0..side * side {
                by_pixel.extend(filter[pixel..].iter().step_by(side * side));
            }
        }

        let read = |part: &str| weights.read(&format!("{norm}.{part}"), &[outputs]);
        let (mut scales, mut bias) = (read("weight")?, read("bias")?);
        let (means, variances) = (read("running_mean")?, read("running_var")?);
        for output in 0..outputs {
            scales[output] /= (variances[output] + EPSILON).sqrt();
            bias[output] -= means[output] * scales[output];
        }
        scale_rows(&mut by_pixel, &scales);
        Ok(Self { linear: Linear::new(&by_pixel, bias), side, stride })
    }

    pub fn outputs(&self) -> usize {
        self.linear.outputs()
    }

    pub fn apply(&self, input: &Matrix) -> Matrix {
        let across = input.rows().isqrt().div_ceil(self.stride);
        let mut output = Matrix::zeros(across * across, self.outputs());
        self.add_to(input, &mut output);
        output
    }

    pub fn add_to(&self, input: &Matrix, output: &mut Matrix) {
        if (self.side, self.stride) == (1, 1) {
            return self.linear.add_to(input, &mut output.values);
        }
        let mut windows = Matrix::zeros(0, self.side * self.side * input.columns);
        let bands = output.values.chunks_mut(BAND_PIXELS * output.columns);
        for (first, band) in (0..).step_by(BAND_PIXELS).zip(bands) {
            let pixels = first..first + band.len() / output.columns;
            copy_windows(input, self.side, self.stride, pixels, &mut windows.values);
            self.linear.add_to(&windows, band);
        }
    }
}

/// The largest value of each channel in windows of 3 × 3 pixels, two pixels apart. No value may be
/// negative, since the windows are padded with zeros.
pub fn max_pool(input: &Matrix) -> Matrix {
    let across = input.rows().isqrt().div_ceil(2);
    let (mut output, mut window) = (Matrix::zeros(across * across, input.columns), Vec::new());
    for (at, largest) in output.values.chunks_exact_mut(input.columns).enumerate() {
        copy_windows(input, 3, 2, at..at + 1, &mut window);
        for pixel in window.chunks_exact(input.columns) {
            largest.iter_mut().zip(pixel).for_each(|(most, value)| *most = most.max(*value));
        }
    }
    output
}

/// Fills `windows` with the input around each of some output pixels, and zeros past its edges.
fn copy_windows(
    input: &Matrix,
    side: usize,
    stride: usize,
    pixels: Range<usize>,
    windows: &mut Vec<f32>,
) {
    let (width, channels, reach) = (input.rows().isqrt(), input.columns, side / 2);
    let across = width.div_ceil(stride);
    let pad =
        |windows: &mut Vec<f32>, pixels| windows.resize(windows.len() + pixels * channels, 0.0);
    windows.clear();
    for pixel in pixels {
        let (y, x) = (pixel / across * stride, pixel % across * stride);
        let (top, bottom) = (y.saturating_sub(reach), width.min(y + reach + 1));
        let (left, right) = (x.saturating_sub(reach), width.min(x + reach + 1));
        pad(windows, (top + reach - y) * side);
        for row in top..bottom {
            pad(windows, left + reach - x);
            windows.extend(
                &input.values[(row * width + left) * channels..(row * width + right) * channels],
            );
            pad(windows, x + reach + 1 - right);
        }
        pad(windows, (y + reach + 1 - bottom) * side);
    }
}
