//! A picture of any size, shrunk to what the encoders look at.

use dormouse::{Error, Result};

const WIDTH_MAX: usize = 64;
const HEIGHT_MAX: usize = 48;

/// A picture, averaged down to at most 64 × 48 pixels.
#[derive(Clone, Debug)]
pub struct Picture {
    pub(super) width: usize,
    pub(super) height: usize,
    /// Red, green and blue from 0 to 1, row by row.
    pub(super) pixels: Vec<[f32; 3]>,
}

impl Picture {
    /// From three bytes a pixel, row by row from the top left.
    ///
    /// # Errors
    /// [`Error::Invalid`] if it is empty, or `rgb` has another length.
    pub fn new(width: usize, height: usize, rgb: &[u8]) -> Result<Self> {
        if rgb.is_empty() || width.saturating_mul(height).saturating_mul(3) != rgb.len() {
            let bytes = rgb.len();
            return Err(Error::Invalid(format!(
                "{bytes} bytes are not an RGB picture of {width} × {height} pixels"
            )));
        }
        let (columns, rows) = (width.min(WIDTH_MAX), height.min(HEIGHT_MAX));
        let mut pixels = Vec::with_capacity(columns * rows);
        // Rows are added first, byte by byte, which vectorises and is nearly all of the work.
        let mut sums = vec![0u32; 3 * width];
        for row in 0..rows {
            let (top, bottom) = (row * height / rows, (row + 1) * height / rows);
            sums.fill(0);
            for line in rgb[3 * width * top..3 * width * bottom].chunks_exact(3 * width) {
                for (sum, &byte) in sums.iter_mut().zip(line) {
                    *sum = sum.wrapping_add(byte.into());
                }
            }
            pixels.extend((0..columns).map(|column| {
                let (left, right) = (column * width / columns, (column + 1) * width / columns);
                let scale = 1.0 / (255.0 * ((right - left) * (bottom - top)) as f32);
                let mut mean = [0.0; 3];
                for sum in &sums.as_chunks::<3>().0[left..right] {
                    mean =
                        std::array::from_fn(|channel| mean[channel] + sum[channel] as f32 * scale);
                }
                mean
            }));
        }
        Ok(Self { width: columns, height: rows, pixels })
    }
}
