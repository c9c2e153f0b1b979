//! Pictures into vectors and thumbnails.

mod decode;
#[cfg(feature = "pretrained")]
mod model;
#[cfg(feature = "pretrained")]
mod resnet;
mod tiff;

use anyhow::Result;
pub use decode::decode;
use dormouse::Modality;
use jpeg_encoder::ColorType;

use crate::{Look, Picture, Pixels};

/// Twice what [`Look`] sees. It then averages whole pixels, so that a picture has the same vector
/// at any size.
const LOOK_SIZE: (usize, usize) = (128, 96);
const THUMBNAIL_SIDE_MAX: usize = 160;
const THUMBNAIL_QUALITY: u8 = 75;

pub(crate) enum Encoder {
    BuiltIn,
    #[cfg(feature = "pretrained")]
    Pretrained(Box<model::Model>),
}

impl Encoder {
    /// By its hub name or its folder.
    pub fn pretrained(model: &str) -> Result<Self> {
        #[cfg(feature = "pretrained")]
        return Ok(Self::Pretrained(model::Model::load(model)?.into()));
        #[cfg(not(feature = "pretrained"))]
        anyhow::bail!(
            "the encoder {model:?} needs the Cargo feature `pretrained`; build with \
             `--features pretrained`"
        )
    }

    pub fn name(&self) -> &str {
        match self {
            Self::BuiltIn => Look::ENCODER,
            #[cfg(feature = "pretrained")]
            Self::Pretrained(model) => &model.name,
        }
    }

    /// What finds it again.
    pub fn origin(&self) -> Option<String> {
        match self {
            Self::BuiltIn => None,
            #[cfg(feature = "pretrained")]
            Self::Pretrained(model) => Some(model.origin.clone()),
        }
    }

    pub fn modality(&self, name: &str) -> Modality {
        match self {
            Self::BuiltIn => Look::modality(name),
            #[cfg(feature = "pretrained")]
            Self::Pretrained(model) => model.modality(name),
        }
    }

    /// How far a picture's shorter side may be shrunk while it is decoded.
    pub fn side_min(&self) -> usize {
        match self {
            Self::BuiltIn => LOOK_SIZE.1,
            #[cfg(feature = "pretrained")]
            Self::Pretrained(_) => model::SIDE,
        }
    }

    pub fn encode(&self, pixels: &Pixels) -> Result<Vec<f32>> {
        match self {
            Self::BuiltIn => {
                let (width, height) = LOOK_SIZE;
                let rgb = pixels.resized(width, height).rgb;
                Ok(Look::encode(&Picture::new(width, height, rgb.as_flattened())?).into())
            }
            #[cfg(feature = "pretrained")]
            Self::Pretrained(model) => model.encode(pixels),
        }
    }
}

/// A small JPEG.
pub(crate) fn thumbnail(pixels: &Pixels) -> Result<Vec<u8>> {
    let longer = pixels.width.max(pixels.height).max(THUMBNAIL_SIDE_MAX);
    let [width, height] =
        [pixels.width, pixels.height].map(|side| (side * THUMBNAIL_SIDE_MAX / longer).max(1));
    let (rgb, mut jpeg) = (pixels.resized(width, height).rgb, Vec::new());
    let encoder = jpeg_encoder::Encoder::new(&mut jpeg, THUMBNAIL_QUALITY);
    encoder.encode(rgb.as_flattened(), width as u16, height as u16, ColorType::Rgb)?;
    Ok(jpeg)
}
