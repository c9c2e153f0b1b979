//! Resizing and normalising a picture as `preprocessor_config.json` says, and cutting it into
//! patches. It follows the image processors of `transformers`.

use serde::Deserialize;

use super::files::Files;
use super::layers::Matrix;
use super::resize::{Filter, middle_square};
use crate::error::{fail, require};
use crate::{Pixels, Result};

const FILE: &str = "preprocessor_config.json";
/// Attention takes RAM by the square of the number of patches.
const PATCHES_ACROSS_MAX: usize = 74;

/// The mean and the standard deviation of each colour in the pictures that a model was trained on.
#[derive(Clone, Copy, Deserialize)]
pub struct Normalization {
    #[serde(alias = "image_mean")]
    pub mean: [f32; 3],
    #[serde(alias = "image_std")]
    pub std: [f32; 3],
}

impl Normalization {
    /// What goes into the encoder's name.
    pub fn settings(&self) -> Vec<u8> {
        self.mean.iter().chain(&self.std).flat_map(|value| value.to_le_bytes()).collect()
    }

    pub fn apply(&self, byte: u8, colour: usize) -> f32 {
        (f32::from(byte) / 255.0 - self.mean[colour]) / self.std[colour]
    }
}

#[derive(Deserialize)]
struct Config {
    size: Size,
    crop_size: Option<Size>,
    resample: u8,
    #[serde(flatten)]
    normalization: Normalization,
    do_center_crop: Option<bool>,
    do_normalize: Option<bool>,
    do_rescale: Option<bool>,
    do_resize: Option<bool>,
}

#[derive(Deserialize)]
struct Size {
    width: Option<usize>,
    height: Option<usize>,
    shortest_edge: Option<usize>,
}

impl Size {
    fn square(&self) -> Option<usize> {
        self.width.filter(|_| self.width == self.height)
    }
}

#[derive(Clone, Copy)]
pub struct Preprocessor {
    /// The side of the square that the model sees, and of each of its patches, in pixels.
    side: usize,
    patch_side: usize,
    /// If set, the picture is scaled until its shorter side is this long, and the square is cut from
    /// its middle. Otherwise the whole picture is squeezed into the square.
    shortest_edge: Option<usize>,
    filter: Filter,
    normalization: Normalization,
}

impl Preprocessor {
    pub fn read(files: &Files<'_>, patch_side: usize) -> Result<Self> {
        let config: Config = files.json(FILE)?;
        require!(
            ![config.do_normalize, config.do_rescale, config.do_resize].contains(&Some(false)),
            Model,
            "{FILE} turns off resizing, rescaling or normalising, which is not supported"
        );
        let filter = match config.resample {
            2 => Filter::Bilinear,
            3 => Filter::Bicubic,
            other => fail!(
                Model,
                "{FILE} asks for filter {other}, but only 2 (bilinear) and 3 (bicubic) are supported"
            ),
        };
        let crop = config.crop_size.filter(|_| config.do_center_crop != Some(false));
        let crop = crop.and_then(|crop| crop.square());
        let (side, shortest_edge) = match (config.size.square(), config.size.shortest_edge, crop) {
            (Some(side), None, None) => (side, None),
            (None, Some(edge), Some(side)) if (side..=4 * side).contains(&edge) => {
                (side, Some(edge))
            }
            _ => fail!(
                Model,
                "{FILE} must give a square size, or a shortest edge and a square crop within it"
            ),
        };
        require!(
            patch_side > 0 && (1..=PATCHES_ACROSS_MAX).contains(&(side / patch_side)),
            Model,
            "a side of {side} pixels must hold 1 to {PATCHES_ACROSS_MAX} patches of {patch_side}"
        );
        Ok(Self { side, patch_side, shortest_edge, filter, normalization: config.normalization })
    }

    /// What goes into the encoder's name.
    pub fn settings(&self) -> Vec<u8> {
        let sizes = [self.side, self.shortest_edge.unwrap_or(0), self.filter as usize];
        let sizes = sizes.map(|size| (size as u32).to_le_bytes());
        [sizes.as_flattened(), &self.normalization.settings()].concat()
    }

    /// The shape of the weights that turn a patch into a token of `width` values.
    pub fn kernel_shape(&self, width: usize) -> [usize; 4] {
        [width, 3, self.patch_side, self.patch_side]
    }

    pub fn patches_across(&self) -> usize {
        self.side / self.patch_side
    }

    /// A row for each patch, with its values by colour, row and column, as a convolution's kernel
    /// has them.
    pub fn patches(&self, pixels: &Pixels) -> Matrix {
        let shorter = pixels.width.min(pixels.height);
        let size = [pixels.width, pixels.height]
            .map(|length| self.shortest_edge.map_or(self.side, |edge| edge * length / shorter));
        let square = middle_square(pixels, size, self.side, self.filter).rgb;

        let (across, patch_side) = (self.patches_across(), self.patch_side);
        let columns = 3 * patch_side * patch_side;
        let mut values = Vec::with_capacity(across * across * columns);
        for patch in 0..across * across {
            let (top, left) = (patch / across * patch_side, patch % across * patch_side);
            for colour in 0..3 {
                for y in top..top + patch_side {
                    let line = square[y * self.side + left..][..patch_side].iter();
                    values
                        .extend(line.map(|pixel| self.normalization.apply(pixel[colour], colour)));
                }
            }
        }
        Matrix { values, columns }
    }
}
