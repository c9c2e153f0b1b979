//! Resizing and normalising a picture as `preprocessor_config.json` says, and cutting it into
//! patches. It follows the image processors of `transformers`.

use anyhow::{Result, bail, ensure};
use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use serde::Deserialize;

use super::files::Files;
use super::layers::Matrix;
use crate::Pixels;

const FILE: &str = "preprocessor_config.json";
/// Attention takes RAM by the square of the number of patches.
const PATCHES_ACROSS_MAX: usize = 74;
/// Pillow's numbers for its filters.
const BILINEAR: u8 = 2;
const BICUBIC: u8 = 3;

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
    is_bicubic: bool,
    normalization: Normalization,
}

impl Preprocessor {
    pub fn read(files: &Files<'_>, patch_side: usize) -> Result<Self> {
        let config: Config = files.json(FILE)?;
        ensure!(
            ![config.do_normalize, config.do_rescale, config.do_resize].contains(&Some(false)),
            "{FILE} turns off resizing, rescaling or normalising, which is not supported"
        );
        ensure!(
            [BILINEAR, BICUBIC].contains(&config.resample),
            "{FILE} asks for filter {}, but only 2 (bilinear) and 3 (bicubic) are supported",
            config.resample
        );
        let crop = config.crop_size.filter(|_| config.do_center_crop != Some(false));
        let crop = crop.and_then(|crop| crop.square());
        let (side, shortest_edge) = match (config.size.square(), config.size.shortest_edge, crop) {
            (Some(side), None, None) => (side, None),
            (None, Some(edge), Some(side)) if (side..=4 * side).contains(&edge) => {
                (side, Some(edge))
            }
            _ => bail!(
                "{FILE} must give a square size, or a shortest edge and a square crop within it"
            ),
        };
        ensure!(
            patch_side > 0 && (1..=PATCHES_ACROSS_MAX).contains(&(side / patch_side)),
            "a side of {side} pixels must hold 1 to {PATCHES_ACROSS_MAX} patches of {patch_side}"
        );
        let (is_bicubic, normalization) = (config.resample == BICUBIC, config.normalization);
        Ok(Self { side, patch_side, shortest_edge, is_bicubic, normalization })
    }

    /// What goes into the encoder's name.
    pub fn settings(&self) -> Vec<u8> {
        let sizes = [self.side, self.shortest_edge.unwrap_or(0), self.is_bicubic.into()];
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
    pub fn patches(&self, pixels: &Pixels) -> Result<Matrix> {
        let square = self.square(pixels)?;
        let (across, patch_side) = (self.patches_across(), self.patch_side);
        let columns = 3 * patch_side * patch_side;
        let mut values = Vec::with_capacity(across * across * columns);
        for patch in 0..across * across {
            let (top, left) = (patch / across * patch_side, patch % across * patch_side);
            for colour in 0..3 {
                for y in top..top + patch_side {
                    let line = square.pixels()[y * self.side + left..][..patch_side].iter();
                    values.extend(
                        line.map(|pixel| self.normalization.apply(pixel.0[colour], colour)),
                    );
                }
            }
        }
        Ok(Matrix { values, columns })
    }

    /// Pillow resizes the rows first and rounds to bytes before it resizes the columns. The models
    /// notice the rounding, so we keep that order. For a very tall picture it would take too much RAM.
    fn square(&self, pixels: &Pixels) -> Result<TypedImage<'static, U8x3>> {
        let filter = if self.is_bicubic { FilterType::CatmullRom } else { FilterType::Bilinear };
        let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(filter));
        let shorter = pixels.width.min(pixels.height);
        let [(left, across), (top, down)] =
            [pixels.width, pixels.height].map(|length| self.kept(length, shorter));

        let (width, height, side) = (pixels.width as u32, pixels.height as u32, self.side as u32);
        let source = TypedImageRef::from_buffer(width, height, pixels.rgb.as_flattened())?;
        let (mut resizer, mut square) = (Resizer::new(), TypedImage::new(side, side));
        if pixels.height > 100 * pixels.width {
            resizer.resize_typed(&source, &mut square, &options.crop(left, top, across, down))?;
        } else {
            let mut narrow = TypedImage::new(side, height);
            resizer.resize_typed(
                &source,
                &mut narrow,
                &options.crop(left, 0.0, across, height.into()),
            )?;
            let narrow = TypedImageRef::new(side, height, narrow.pixels())?;
            resizer.resize_typed(
                &narrow,
                &mut square,
                &options.crop(0.0, top, side.into(), down),
            )?;
        }
        Ok(square)
    }

    /// The start and the length of the part of a side that the crop keeps, in the picture's own
    /// pixels. Only this part is resized, so a long, thin picture needs little RAM.
    fn kept(&self, length: usize, shorter: usize) -> (f64, f64) {
        let Some(edge) = self.shortest_edge else { return (0.0, length as f64) };
        let resized = edge * length / shorter;
        let scale = length as f64 / resized as f64;
        let start = ((resized - self.side) / 2) as f64 * scale;
        (start, (self.side as f64 * scale).min(length as f64 - start))
    }
}
