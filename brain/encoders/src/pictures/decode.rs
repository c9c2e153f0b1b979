//! JPEG, PNG, WebP and TIFF, with what their EXIF data says.

use std::io::{Cursor, Read};
use std::panic::catch_unwind;

use anyhow::{Context, Result, anyhow, bail, ensure};
use dormouse::Time;
use exif::{Exif, In, Tag, Value};
use image_webp::WebPDecoder;
use mozjpeg::{ColorSpace, Decompress, Marker};
use png::{BitDepth, ColorType};

use crate::pixels::Pixels;

/// The upright picture, and when it was taken if it says so. Its content shows its format, whatever
/// its name. A JPEG is shrunk as it is decoded, while both sides stay at least `side_min`.
pub fn decode(bytes: &[u8], side_min: usize) -> Result<(Pixels, Option<Time>)> {
    let (pixels, exif) = match bytes {
        // libjpeg reports an error by unwinding.
        [0xff, 0xd8, ..] => catch_unwind(|| jpeg(bytes, side_min)).map_err(|error| {
            let cause = error.downcast_ref::<String>().map_or("", String::as_str);
            anyhow!("the JPEG is damaged: {}", cause.trim_start_matches("libjpeg fatal error: "))
        })??,
        [0x89, b'P', b'N', b'G', ..] => png(bytes)?,
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => webp(bytes)?,
        // A TIFF file is itself in the format of EXIF data.
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => {
            (super::tiff::decode(bytes)?, Some(bytes.into()))
        }
        [] => bail!("the file is empty"),
        _ => bail!("it is not a JPEG, PNG, WebP or TIFF picture"),
    };
    let Some(exif) = exif.and_then(read_exif) else { return Ok((pixels, None)) };
    let orientation = exif.get_field(Tag::Orientation, In::PRIMARY);
    let orientation = orientation.and_then(|field| field.value.get_uint(0));
    Ok((pixels.upright(orientation.unwrap_or(1)), taken(&exif)))
}

fn jpeg(bytes: &[u8], side_min: usize) -> Result<(Pixels, Option<Vec<u8>>)> {
    // libjpeg would paint what is missing grey. If it needs this end marker, the file's is gone.
    let input = bytes.chain(&[0xff, 0xd9][..]);
    let mut jpeg = Decompress::with_markers(&[Marker::APP(1)]).from_reader(input)?;
    let (width, height) = jpeg.size();
    Pixels::check_size(width, height)?;
    let exif = jpeg.markers().find_map(|it| it.data.strip_prefix(b"Exif\0\0").map(Vec::from));
    let is_enough = |eighths: &u8| width.min(height) * usize::from(*eighths) >= 8 * side_min;
    jpeg.scale([1, 2, 4].into_iter().find(is_enough).unwrap_or(8));
    let is_ink = matches!(jpeg.color_space(), ColorSpace::JCS_CMYK | ColorSpace::JCS_YCCK);
    let mut rows = if is_ink { jpeg.to_colorspace(ColorSpace::JCS_CMYK)? } else { jpeg.rgb()? };
    let (width, height) = (rows.width(), rows.height());
    let rgb = if is_ink {
        // Inks are stored inverted, as Adobe does.
        let inks = rows.read_scanlines::<[u8; 4]>()?.into_iter();
        inks.map(|[c, m, y, k]| [c, m, y].map(|it| (u16::from(it) * u16::from(k) / 255) as u8))
            .collect()
    } else {
        rows.read_scanlines()?
    };
    ensure!(rows.finish_into_inner()?.get_ref().1.len() == 2, "the JPEG is cut short");
    Ok((Pixels { width, height, rgb }, exif))
}

fn png(bytes: &[u8]) -> Result<(Pixels, Option<Vec<u8>>)> {
    const DAMAGED: &str = "the PNG is damaged or cut short";
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let info = decoder.read_header_info().context(DAMAGED)?;
    Pixels::check_size(info.width as usize, info.height as usize)?;
    let is_wide_grey =
        (info.color_type, info.bit_depth) == (ColorType::Grayscale, BitDepth::Sixteen);
    if !is_wide_grey {
        decoder.set_transformations(png::Transformations::normalize_to_color8());
    }
    let mut reader = decoder.read_info().context(DAMAGED)?;
    let mut samples = vec![0; reader.output_buffer_size().context(DAMAGED)?];
    let frame = reader.next_frame(&mut samples).context(DAMAGED)?;
    samples.truncate(frame.buffer_size());
    let (width, height) = (frame.width as usize, frame.height as usize);
    let pixels = if is_wide_grey {
        let greys = samples.as_chunks().0.iter().copied().map(u16::from_be_bytes);
        Pixels::of_wide_greys(width, height, greys)
    } else {
        Pixels { width, height, rgb: colours(samples, frame.color_type.samples()) }
    };
    Ok((pixels, reader.info().exif_metadata.as_deref().map(Vec::from)))
}

/// Of an animation, the first frame.
fn webp(bytes: &[u8]) -> Result<(Pixels, Option<Vec<u8>>)> {
    const DAMAGED: &str = "the WebP is damaged or cut short";
    let mut decoder = WebPDecoder::new(Cursor::new(bytes)).context(DAMAGED)?;
    let (width, height) = decoder.dimensions();
    let (width, height) = (width as usize, height as usize);
    Pixels::check_size(width, height)?;
    // This bounds the EXIF data by the file's own length.
    decoder.set_memory_limit(bytes.len());
    let mut samples = vec![0; decoder.output_buffer_size().context(DAMAGED)?];
    decoder.read_image(&mut samples).context(DAMAGED)?;
    let rgb = colours(samples, if decoder.has_alpha() { 4 } else { 3 });
    // Some writers keep the prefix that EXIF data has in a JPEG.
    let exif = decoder.exif_metadata().ok().flatten();
    let exif = exif.map(|exif| exif.strip_prefix(b"Exif\0\0").unwrap_or(&exif).into());
    Ok((Pixels { width, height, rgb }, exif))
}

/// What is transparent lies on white, as viewers show it. The colours hidden under it are arbitrary.
pub(super) fn colours(samples: Vec<u8>, channels: usize) -> Vec<[u8; 3]> {
    let on_white = |value: u8, alpha: u8| !(u16::from(!value) * u16::from(alpha) / 255) as u8;
    match channels {
        1 => samples.iter().map(|&grey| [grey; 3]).collect(),
        2 => samples.as_chunks().0.iter().map(|&[grey, a]| [on_white(grey, a); 3]).collect(),
        3 => bytemuck::try_cast_vec(samples).unwrap_or_else(|(_, all)| all.as_chunks().0.into()),
        _ => {
            let pixels = samples.as_chunks().0.iter();
            pixels.map(|&[r, g, b, a]| [r, g, b].map(|value| on_white(value, a))).collect()
        }
    }
}

/// Cameras often get a field wrong, which must not cost the others.
fn read_exif(bytes: Vec<u8>) -> Option<Exif> {
    let read = exif::Reader::new().continue_on_error(true).read_raw(bytes);
    read.or_else(|error| error.distill_partial_result(drop)).ok()
}

fn taken(exif: &Exif) -> Option<Time> {
    let text = |tag: Tag| {
        // By number, since some writers put these in the wrong directory.
        let field = exif.fields().find(|it| it.tag.number() == tag.number())?;
        let Value::Ascii(lines) = &field.value else { return None };
        Some(str::from_utf8(lines.first()?).ok()?.trim())
    };
    let stamps = [
        [Tag::DateTimeOriginal, Tag::SubSecTimeOriginal, Tag::OffsetTimeOriginal],
        [Tag::DateTimeDigitized, Tag::SubSecTimeDigitized, Tag::OffsetTimeDigitized],
        [Tag::DateTime, Tag::SubSecTime, Tag::OffsetTime],
    ];
    stamps.into_iter().find_map(|[stamp, fraction, zone]| {
        let (day, clock) = text(stamp)?.split_once([' ', 'T'])?;
        let fraction = text(fraction).filter(|it| it.parse::<u32>().is_ok()).unwrap_or("0");
        let zone = text(zone).filter(|it| it.starts_with(['+', '-'])).unwrap_or("Z");
        format!("{}T{clock}.{fraction}{zone}", day.replace(':', "-")).parse().ok()
    })
}
