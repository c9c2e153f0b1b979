//! What a place looks like: which way its edges run at each height, and what colours it has.
//!
//! Nothing depends on how far left or right a thing is, because that is what changes most when a
//! robot passes the same place again. Both halves are square roots of histograms, which makes the
//! cosine their Bhattacharyya coefficient, so that no single large bin decides a match.

use std::f32::consts::TAU;

use dormouse::{Metric, Modality};

use crate::Picture;
use crate::bins::{around, between};

const BANDS: usize = 4;
const DIRECTIONS: usize = 12;
const TINTS: usize = 4;
const SHADES: usize = 3;
/// The mean contrast below which edges fade out, so that a blank wall is not a picture of noise.
const CONTRAST_FAINT: f32 = 0.002;

/// The built-in encoder of pictures.
#[derive(Clone, Copy, Debug)]
pub struct Look;

impl Look {
    /// The encoder's name.
    pub const ENCODER: &str = "dormouse-look-1";
    /// The values in a vector.
    pub const WIDTH: usize = BANDS * DIRECTIONS + TINTS * TINTS * SHADES;

    /// A modality for its vectors.
    pub fn modality(name: &str) -> Modality {
        Modality::new(name, Self::WIDTH, Metric::Cosine).encoder(Self::ENCODER)
    }

    /// The picture's vector, which is never all zeros.
    pub fn encode(picture: &Picture) -> [f32; Self::WIDTH] {
        let mut vector = [0.0; Self::WIDTH];
        let (edges, colours) = vector.split_at_mut(BANDS * DIRECTIONS);
        count_edges(picture, edges);
        take_roots(edges, CONTRAST_FAINT * picture.pixels.len() as f32);
        count_colours(picture, colours);
        take_roots(colours, 0.0);
        vector
    }
}

fn count_edges(&Picture { width, height, ref pixels }: &Picture, histogram: &mut [f32]) {
    let grey: Vec<f32> = pixels.iter().map(|pixel| pixel.iter().sum::<f32>() / 3.0).collect();
    for y in 1..height - 1 {
        let mut row = [0.0; DIRECTIONS];
        for at in y * width + 1..(y + 1) * width - 1 {
            let (across, down) = (grey[at + 1] - grey[at - 1], grey[at + width] - grey[at - width]);
            let contrast = (across * across + down * down).sqrt();
            for (direction, share) in around(down.atan2(across) / TAU, DIRECTIONS) {
                row[direction] += share * contrast;
            }
        }
        for (band, share) in between((y as f32 - 0.5) / (height - 2) as f32, BANDS) {
            let bins = histogram[band * DIRECTIONS..].iter_mut();
            bins.zip(row).for_each(|(bin, contrast)| *bin += share * contrast);
        }
    }
}

fn count_colours(picture: &Picture, histogram: &mut [f32]) {
    // Most surfaces are nearly grey, so the scale is finest there.
    let tint = |opponent: f32| between(0.5 + 0.5 * opponent / (opponent.abs() + 0.06), TINTS);
    for &[red, green, blue] in &picture.pixels {
        let light = red + green + blue;
        // The addend keeps the noise of dark pixels from looking like colour.
        let scale = (light + 0.15).recip();
        let yellows = tint(((red + green) / 2.0 - blue) * scale);
        let shades = between(light / 3.0, SHADES);
        for (redness, red_share) in tint((red - green) * scale) {
            for (yellowness, yellow_share) in yellows {
                for (shade, share) in shades {
                    let bin = (redness * TINTS + yellowness) * SHADES + shade;
                    histogram[bin] += red_share * yellow_share * share;
                }
            }
        }
    }
}

fn take_roots(histogram: &mut [f32], total_min: f32) {
    let total = histogram.iter().sum::<f32>().max(total_min);
    histogram.iter_mut().for_each(|bin| *bin = (*bin / total).sqrt());
}
