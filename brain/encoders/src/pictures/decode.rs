//! JPEG, PNG, WebP and TIFF, with what their EXIF data says.

use std::fmt::Display;
use std::io::{Cursor, Read};
use std::panic::catch_unwind;

use dormouse::Time;
use exif::{Exif, In, Tag, Value};
use image_webp::WebPDecoder;
use mozjpeg::{ColorSpace, Decompress, Marker};
use png::{BitDepth, ColorType};

use super::channels::to_rgb;
use crate::error::{fail, require};
use crate::{Error, Pixels, Result};

/// The upright picture, and when it was taken if it says so. Its content shows its format, whatever
/// its name. A JPEG is shrunk as it is decoded, while both sides stay at least `side_min`.
pub fn decode(bytes: &[u8], side_min: usize) -> Result<(Pixels, Option<Time>)> {
    let (pixels, exif) = match bytes {
        // libjpeg reports an error by unwinding.
        [0xff, 0xd8, ..] => catch_unwind(|| jpeg(bytes, side_min)).map_err(|error| {
            let cause = error.downcast_ref::<String>().map_or("", String::as_str);
            let cause = cause.trim_start_matches("libjpeg fatal error: ");
            Error::Input(format!("the JPEG is damaged: {cause}"))
        })??,
        [0x89, b'P', b'N', b'G', ..] => png(bytes)?,
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => webp(bytes)?,
        // A TIFF file is itself in the format of EXIF data.
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => {
            (super::tiff::decode(bytes)?, Some(bytes.into()))
        }
        [] => fail!(Input, "the file is empty"),
        _ => fail!(Input, "it is not a JPEG, PNG, WebP or TIFF picture"),
    };
    let Some(exif) = exif.and_then(read_exif) else { return Ok((pixels, None)) };
    let orientation = exif.get_field(Tag::Orientation, In::PRIMARY);
    let orientation = orientation.and_then(|field| field.value.get_uint(0));
    Ok((pixels.upright(orientation.unwrap_or(1)), taken(&exif)))
}

fn jpeg(bytes: &[u8], side_min: usize) -> Result<(Pixels, Option<Vec<u8>>)> {
    const FORMAT: &str = "JPEG";
    // libjpeg paints the missing part of a cut file grey, without an error. So a spare end marker
    // is appended: if libjpeg reads that far, the file's own marker is missing.
    let input = bytes.chain(&[0xff, 0xd9][..]);
    let mut jpeg =
        Decompress::with_markers(&[Marker::APP(1)]).from_reader(input).map_err(damaged(FORMAT))?;
    let (width, height) = jpeg.size();
    Pixels::check_size(width, height)?;
    let exif =
        jpeg.markers().find_map(|marker| marker.data.strip_prefix(b"Exif\0\0").map(Vec::from));
    let is_enough = |eighths: &u8| width.min(height) * usize::from(*eighths) >= 8 * side_min;
    jpeg.scale([1, 2, 4].into_iter().find(is_enough).unwrap_or(8));
    let is_ink = matches!(jpeg.color_space(), ColorSpace::JCS_CMYK | ColorSpace::JCS_YCCK);
    let rows = if is_ink { jpeg.to_colorspace(ColorSpace::JCS_CMYK) } else { jpeg.rgb() };
    let mut rows = rows.map_err(damaged(FORMAT))?;
    let (width, height) = (rows.width(), rows.height());
    let rgb = if is_ink {
        // Inks are stored inverted, as Adobe does.
        let inks = rows.read_scanlines::<[u8; 4]>().map_err(damaged(FORMAT))?.into_iter();
        inks.map(|[c, m, y, k]| [c, m, y].map(|ink| (u16::from(ink) * u16::from(k) / 255) as u8))
            .collect()
    } else {
        rows.read_scanlines().map_err(damaged(FORMAT))?
    };
    let (_, spare_marker) = rows.finish_into_inner().map_err(damaged(FORMAT))?.into_inner();
    require!(spare_marker.len() == 2, Input, "the JPEG is cut short");
    Ok((Pixels { width, height, rgb }, exif))
}

fn png(bytes: &[u8]) -> Result<(Pixels, Option<Vec<u8>>)> {
    const FORMAT: &str = "PNG";
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let info = decoder.read_header_info().map_err(damaged(FORMAT))?;
    Pixels::check_size(info.width as usize, info.height as usize)?;
    let is_wide_grey =
        (info.color_type, info.bit_depth) == (ColorType::Grayscale, BitDepth::Sixteen);
    if !is_wide_grey {
        decoder.set_transformations(png::Transformations::normalize_to_color8());
    }
    let mut reader = decoder.read_info().map_err(damaged(FORMAT))?;
    let size = reader.output_buffer_size().ok_or("its size is out of range");
    let mut samples = vec![0; size.map_err(damaged(FORMAT))?];
    let frame = reader.next_frame(&mut samples).map_err(damaged(FORMAT))?;
    samples.truncate(frame.buffer_size());
    let (width, height) = (frame.width as usize, frame.height as usize);
    let pixels = if is_wide_grey {
        let greys = samples.as_chunks().0.iter().copied().map(u16::from_be_bytes);
        Pixels::of_wide_greys(width, height, greys)
    } else {
        Pixels { width, height, rgb: to_rgb(samples, frame.color_type.samples()) }
    };
    Ok((pixels, reader.info().exif_metadata.as_deref().map(Vec::from)))
}

/// Of an animation, the first frame.
fn webp(bytes: &[u8]) -> Result<(Pixels, Option<Vec<u8>>)> {
    const FORMAT: &str = "WebP";
    let mut decoder = WebPDecoder::new(Cursor::new(bytes)).map_err(damaged(FORMAT))?;
    let (width, height) = decoder.dimensions();
    let (width, height) = (width as usize, height as usize);
    Pixels::check_size(width, height)?;
    // This bounds the EXIF data by the file's own length.
    decoder.set_memory_limit(bytes.len());
    let size = decoder.output_buffer_size().ok_or("its size is out of range");
    let mut samples = vec![0; size.map_err(damaged(FORMAT))?];
    decoder.read_image(&mut samples).map_err(damaged(FORMAT))?;
    let rgb = to_rgb(samples, if decoder.has_alpha() { 4 } else { 3 });
    // Some writers keep the prefix that EXIF data has in a JPEG.
    let exif = decoder.exif_metadata().ok().flatten();
    let exif = exif.map(|exif| exif.strip_prefix(b"Exif\0\0").unwrap_or(&exif).into());
    Ok((Pixels { width, height, rgb }, exif))
}

/// For `map_err`: blames the file for a decoder's error.
fn damaged<Cause: Display>(format: &str) -> impl Fn(Cause) -> Error {
    move |cause| Error::Input(format!("the {format} is damaged or cut short: {cause}"))
}

/// Cameras often get a field wrong, which must not cost the others.
fn read_exif(bytes: Vec<u8>) -> Option<Exif> {
    let read = exif::Reader::new().continue_on_error(true).read_raw(bytes);
    read.or_else(|error| error.distill_partial_result(drop)).ok()
}

/// When the picture was taken. A time without a zone counts as UTC.
fn taken(exif: &Exif) -> Option<Time> {
    let text = |tag: Tag| {
        // By number, since some writers put these in the wrong directory.
        let field = exif.fields().find(|field| field.tag.number() == tag.number())?;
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
        let fraction = text(fraction).filter(|text| text.parse::<u32>().is_ok()).unwrap_or("0");
        let zone = text(zone).filter(|text| text.starts_with(['+', '-'])).unwrap_or("Z");
        format!("{}T{clock}.{fraction}{zone}", day.replace(':', "-")).parse().ok()
    })
}
