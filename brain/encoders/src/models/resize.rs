//! Resizing a picture to the same bytes as Pillow does, since `transformers` resizes with Pillow.
//!
//! Other resizers round a few pixels in a hundred the other way, which is enough to reorder similar
//! frames. Pillow resizes the rows, rounds to bytes, and then resizes the columns. Each new pixel is
//! a weighted sum of the old ones around it, in fixed point.

use crate::Pixels;

/// The bits of a weight after the point.
const PRECISION: u32 = 22;
/// A longer side is first averaged down to this many pixels, which bounds the RAM that is needed.
const LENGTH_MAX: usize = 1 << 15;

/// The numbers go into encoders' names.
#[derive(Clone, Copy)]
pub enum Filter {
    Bilinear = 0,
    Bicubic = 1,
}

impl Filter {
    /// How many pixels it reaches to each side.
    fn reach(self) -> f64 {
        match self {
            Self::Bilinear => 1.0,
            Self::Bicubic => 2.0,
        }
    }

    fn weight(self, distance: f64) -> f64 {
        match self {
            Self::Bilinear => (1.0 - distance.abs()).max(0.0),
            Self::Bicubic => cubic(distance, -0.5),
        }
    }
}

/// Keys's cubic kernel. Libraries differ in `a`, which sets how much it sharpens.
pub fn cubic(distance: f64, a: f64) -> f64 {
    match distance.abs() {
        x if x < 1.0 => ((a + 2.0) * x - (a + 3.0)) * x * x + 1.0,
        x if x < 2.0 => (((x - 5.0) * x + 8.0) * x - 4.0) * a,
        _ => 0.0,
    }
}

/// The square in the middle of the picture, as it would be after resizing to `size`.
pub fn middle_square(pixels: &Pixels, size: [usize; 2], side: usize, filter: Filter) -> Pixels {
    if pixels.width.max(pixels.height) > LENGTH_MAX {
        let smaller = pixels.resized(pixels.width.min(LENGTH_MAX), pixels.height.min(LENGTH_MAX));
        return middle_square(&smaller, size, side, filter);
    }
    let narrow = resize_and_transpose(pixels, size[0], side, filter);
    resize_and_transpose(&narrow, size[1], side, filter)
}

/// Resizes each row to `width`, and keeps the middle `kept` pixels. Rows become columns, so a second
/// call resizes the other side and turns the picture back.
fn resize_and_transpose(pixels: &Pixels, width: usize, kept: usize, filter: Filter) -> Pixels {
    let start = (width - kept) / 2;
    let taps: Vec<_> =
        (start..start + kept).map(|x| taps(x, pixels.width, width, filter)).collect();
    let mut rgb = vec![[0; 3]; kept * pixels.height];
    for (y, row) in pixels.rgb.chunks_exact(pixels.width).enumerate() {
        for (x, (first, weights)) in taps.iter().enumerate() {
            // Starting from a half rounds the sum.
            let mut sums = [1 << (PRECISION - 1); 3];
            for (pixel, weight) in row[*first..].iter().zip(weights) {
                for colour in 0..3 {
                    sums[colour] += i32::from(pixel[colour]) * weight;
                }
            }
            rgb[x * pixels.height + y] = sums.map(|sum| (sum >> PRECISION).clamp(0, 255) as u8);
        }
    }
    Pixels { width: pixels.height, height: kept, rgb }
}

/// The first of the `old` pixels that make pixel `at` of `new`, and the weight of each.
fn taps(at: usize, old: usize, new: usize, filter: Filter) -> (usize, Vec<i32>) {
    let scale = old as f64 / new as f64;
    // Shrinking widens the filter, so that every old pixel counts.
    let stretch = scale.max(1.0);
    let (centre, reach) = ((at as f64 + 0.5) * scale, filter.reach() * stretch);
    let first = (centre - reach + 0.5) as usize;
    let end = old.min((centre + reach + 0.5) as usize);
    let weights = (first..end).map(|x| filter.weight((x as f64 - centre + 0.5) / stretch));
    let total: f64 = weights.clone().sum();
    let fixed = weights.map(|weight| (weight / total * f64::from(1 << PRECISION)).round() as i32);
    (first, fixed.collect())
}
