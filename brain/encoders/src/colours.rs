//! Things that stand out from their background, and where they are.

use dormouse::{Metric, Modality};

use crate::Picture;
use crate::bins::around;

const SECTORS: usize = 5;
/// A pixel starts to count when its channels are this far apart, and counts fully at twice that.
const CHROMA_MIN: f32 = 0.25;
/// A hue looms once it fills a tenth of the picture, which is half of a sector.
const LOOMING_MIN: f32 = 0.5;

/// The vivid things in a picture: how much of each of five sectors, from the left, is red, yellow,
/// green, cyan, blue or magenta. Unlike [`Look`](super::Look) it ignores the room, so a thing looks
/// the same wherever it is met.
#[derive(Clone, Copy, Debug, Default)]
pub struct Colours([[f32; SECTORS]; Self::HUES]);

impl Colours {
    /// The values in [`looming`](Self::looming).
    pub const HUES: usize = 6;
    /// The values in [`bearings`](Self::bearings).
    pub const WIDTH: usize = Self::HUES * SECTORS;

    /// A modality for the vectors of [`bearings`](Self::bearings).
    pub fn bearings_modality(name: &str) -> Modality {
        Modality::new(name, Self::WIDTH, Metric::L2).encoder("dormouse-colours-1")
    }

    /// A modality for the vectors of [`looming`](Self::looming).
    pub fn looming_modality(name: &str) -> Modality {
        Modality::new(name, Self::HUES, Metric::Cosine).encoder("dormouse-looming-1")
    }

    /// Measures the hues of a picture.
    pub fn new(picture: &Picture) -> Self {
        let (mut filled, mut sizes) = ([[0.0; SECTORS]; Self::HUES], [0.0f32; SECTORS]);
        for row in picture.pixels.chunks_exact(picture.width) {
            for (x, &[red, green, blue]) in row.iter().enumerate() {
                let sector = (2 * x + 1) * SECTORS / (2 * picture.width);
                sizes[sector] += 1.0;
                let chroma = red.max(green).max(blue) - red.min(green).min(blue);
                if chroma > CHROMA_MIN {
                    let angle = (3f32.sqrt() * (green - blue)).atan2(2.0 * red - green - blue);
                    let vividness = (chroma / CHROMA_MIN - 1.0).min(1.0);
                    for (hue, share) in around(angle / std::f32::consts::TAU, Self::HUES) {
                        filled[hue][sector] += share * vividness;
                    }
                }
            }
        }
        Self(filled.map(|hue| std::array::from_fn(|sector| hue[sector] / sizes[sector].max(1.0))))
    }

    /// A vector to steer by: how much of each hue is in each sector. The scale makes a distant
    /// speck count, so a fortieth of a sector gives 1, and all of it gives 2.5.
    pub fn bearings(&self) -> [f32; Self::WIDTH] {
        std::array::from_fn(|at| 2.5 * self.0.as_flattened()[at].sqrt().sqrt())
    }

    /// A vector to recall by: how near or large each hue is, from 0 to 1, wherever in the picture.
    /// It is all zeros if no hue is near, and such a vector recalls nothing.
    pub fn looming(&self) -> [f32; Self::HUES] {
        self.0.map(|sectors| (sectors.iter().sum::<f32>() - LOOMING_MIN).clamp(0.0, 1.0))
    }
}
