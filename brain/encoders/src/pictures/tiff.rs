//! The first page of a TIFF file.

use std::io::Cursor;

use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::{ColorType, TiffError};

use super::channels::to_rgb;
use crate::error::{fail, require};
use crate::{Error, Pixels, Result};

/// Four channels of 16 bits.
const PIXEL_BYTES_MAX: usize = 8;
/// Room for a tile that reaches past the edge of a small picture.
const TILE_BYTES_MAX: usize = 16 << 20;
const REMEDY: &str = "convert it with `magick FILE out.png`";

pub fn decode(bytes: &[u8]) -> Result<Pixels> {
    let mut decoder = Decoder::new(Cursor::new(bytes)).map_err(explain)?;
    let (width, height) = decoder.dimensions().map_err(explain)?;
    let (width, height) = (width as usize, height as usize);
    Pixels::check_size(width, height)?;
    let colour = decoder.colortype().map_err(explain)?;
    let channels = match colour {
        ColorType::Gray(8 | 16) => 1,
        ColorType::GrayA(8 | 16) | ColorType::Multiband { bit_depth: 8 | 16, num_samples: 2 } => 2,
        ColorType::RGB(8 | 16) => 3,
        ColorType::RGBA(8 | 16) | ColorType::CMYK(8 | 16) => 4,
        _ => fail!(Input, "a TIFF with pixels of the type {colour:?} is not read; {REMEDY}"),
    };
    let mut limits = Limits::default();
    limits.decoding_buffer_size = width * height * PIXEL_BYTES_MAX + TILE_BYTES_MAX;
    limits.intermediate_buffer_size = limits.decoding_buffer_size;
    let mut decoded = DecodingResult::U8(Vec::new());
    let layout = decoder.with_limits(limits).read_image_to_buffer(&mut decoded).map_err(explain)?;
    let mut samples = match decoded {
        DecodingResult::U8(samples) => samples,
        DecodingResult::U16(greys) if channels == 1 => {
            return Ok(Pixels::of_wide_greys(width, height, greys.iter().copied()));
        }
        DecodingResult::U16(samples) => samples.iter().map(|sample| (sample >> 8) as u8).collect(),
        _ => fail!(Input, "a TIFF of floats or signed numbers is not read; {REMEDY}"),
    };
    let pixels = width * height;
    require!(
        samples.len() == pixels * channels,
        Input,
        "a TIFF with extra channels is not read; {REMEDY}"
    );
    if layout.planes > 1 {
        // Each channel is stored whole, before the next.
        let interleaved = |at: usize| samples[at % channels * pixels + at / channels];
        samples = (0..samples.len()).map(interleaved).collect();
    }
    let rgb = match colour {
        ColorType::CMYK(_) => samples.as_chunks().0.iter().map(without_inks).collect(),
        _ => to_rgb(samples, channels),
    };
    Ok(Pixels { width, height, rgb })
}

/// What is left of white light under the inks.
fn without_inks(&[cyan, magenta, yellow, black]: &[u8; 4]) -> [u8; 3] {
    [cyan, magenta, yellow].map(|ink| (u16::from(!ink) * u16::from(!black) / 255) as u8)
}

fn explain(error: TiffError) -> Error {
    Error::Input(match error {
        TiffError::UnsupportedError(cause) => {
            format!("this kind of TIFF is not read ({cause}); {REMEDY}")
        }
        _ => format!("the TIFF is damaged or cut short: {error}"),
    })
}
