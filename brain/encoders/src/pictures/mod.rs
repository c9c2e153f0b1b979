//! Reading picture files, and making thumbnails.

mod channels;
mod decode;
mod tiff;

pub use decode::decode;
use jpeg_encoder::ColorType;

use crate::{Error, Pixels, Result};

const THUMBNAIL_SIDE_MAX: usize = 160;
const THUMBNAIL_QUALITY: u8 = 75;

/// A small JPEG.
pub fn thumbnail(pixels: &Pixels) -> Result<Vec<u8>> {
    let longer = pixels.width.max(pixels.height).max(THUMBNAIL_SIDE_MAX);
    let [width, height] =
        [pixels.width, pixels.height].map(|side| (side * THUMBNAIL_SIDE_MAX / longer).max(1));
    let (rgb, mut jpeg) = (pixels.resized(width, height).rgb, Vec::new());
    let encoder = jpeg_encoder::Encoder::new(&mut jpeg, THUMBNAIL_QUALITY);
    let encoded = encoder.encode(rgb.as_flattened(), width as u16, height as u16, ColorType::Rgb);
    encoded.map_err(|cause| Error::Input(format!("making a thumbnail: {cause}")))?;
    Ok(jpeg)
}
