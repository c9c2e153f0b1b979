//! `sensor_msgs/Image`: raw pixels in one of many encodings.

use dormouse_encoders::Pixels;

use super::fields::FieldReader;
use crate::{Error, Result};

/// Raw pixels.
pub struct Image<'a> {
    /// Such as `rgb8`.
    pub encoding: &'a str,
    width: usize,
    height: usize,
    row_bytes: usize,
    is_big_endian: bool,
    data: &'a [u8],
}

/// How the bytes of an encoding are arranged.
#[derive(Clone, Copy)]
enum Layout {
    /// The bytes of one pixel, and the offsets of red, green and blue in it.
    Channels(usize, [usize; 3]),
    /// Greys of 16 bits, with the offset of the high byte.
    WideGrey(usize),
    /// Two pixels in four bytes, with the offsets of the first Y, the U and the V.
    Yuv([usize; 3]),
    /// A plane of Y, and then one of U and V in pairs: which of a pair is U, and how many pixels
    /// across and down share the pair.
    SemiPlanar { u: usize, sharing: usize },
    /// Each square of four values makes one pixel. These are the column and the row of red in it.
    Bayer(usize, usize),
}

impl<'a> Image<'a> {
    pub(super) fn read(fields: &mut FieldReader<'a>) -> Result<Self> {
        let (height, width, encoding) =
            (fields.u32()? as usize, fields.u32()? as usize, fields.text()?);
        let (is_big_endian, row_bytes) = (fields.u8()? != 0, fields.u32()? as usize);
        Ok(Self { encoding, width, height, row_bytes, is_big_endian, data: fields.bytes()? })
    }

    /// Whether its encoding is of colours or greys, and known. Depths are not.
    pub fn is_supported(&self) -> bool {
        self.layout().is_some()
    }

    fn layout(&self) -> Option<Layout> {
        let high = usize::from(!self.is_big_endian);
        let wide = |channels: usize, order: [usize; 3]| {
            Layout::Channels(2 * channels, order.map(|channel| 2 * channel + high))
        };
        Some(match self.encoding {
            "mono8" | "8UC1" => Layout::Channels(1, [0; 3]),
            "rgb8" => Layout::Channels(3, [0, 1, 2]),
            "bgr8" | "8UC3" => Layout::Channels(3, [2, 1, 0]),
            "rgba8" => Layout::Channels(4, [0, 1, 2]),
            "bgra8" | "8UC4" => Layout::Channels(4, [2, 1, 0]),
            "mono16" => Layout::WideGrey(high),
            "rgb16" => wide(3, [0, 1, 2]),
            "bgr16" => wide(3, [2, 1, 0]),
            "rgba16" => wide(4, [0, 1, 2]),
            "bgra16" => wide(4, [2, 1, 0]),
            "yuv422" | "uyvy" => Layout::Yuv([1, 0, 2]),
            "yuv422_yuy2" | "yuyv" => Layout::Yuv([0, 1, 3]),
            "nv12" | "NV12" => Layout::SemiPlanar { u: 0, sharing: 2 },
            "nv21" | "NV21" => Layout::SemiPlanar { u: 1, sharing: 2 },
            "nv24" | "NV24" => Layout::SemiPlanar { u: 0, sharing: 1 },
            "bayer_rggb8" => Layout::Bayer(0, 0),
            "bayer_grbg8" => Layout::Bayer(1, 0),
            "bayer_gbrg8" => Layout::Bayer(0, 1),
            "bayer_bggr8" => Layout::Bayer(1, 1),
            _ => return None,
        })
    }

    /// Converts the pixels to red, green and blue.
    pub fn pixels(&self) -> Result<Pixels> {
        let &Self { encoding, width, height, row_bytes, data, .. } = self;
        let layout = self
            .layout()
            .ok_or_else(|| Error::BadMessage(format!("the encoding {encoding:?} is unknown")))?;
        let (pixel_bytes, size) = match layout {
            Layout::Channels(bytes, _) => (bytes, (width, height)),
            Layout::WideGrey(_) => (2, (width, height)),
            Layout::Yuv(_) => (2, (width / 2 * 2, height)),
            Layout::SemiPlanar { u, sharing } => return self.semi_planar(u, sharing),
            Layout::Bayer(..) => (1, (width / 2, height / 2)),
        };
        Pixels::check_size(size.0, size.1).map_err(Error::bad_message)?;
        let used = width * pixel_bytes;
        if used > row_bytes || row_bytes * (height - 1) + used > data.len() {
            return Err(self.wrong_size());
        }
        let row = |y: usize| &data[y * row_bytes..][..used];
        let mut rgb = Vec::with_capacity(size.0 * size.1);
        for y in 0..size.1 {
            match layout {
                Layout::Channels(3, [0, 1, 2]) => rgb.extend_from_slice(row(y).as_chunks().0),
                Layout::Channels(bytes, order) => {
                    rgb.extend(row(y).chunks_exact(bytes).map(|pixel| order.map(|at| pixel[at])));
                }
                Layout::WideGrey(high) => {
                    let pairs = (0..height).flat_map(|y| row(y).as_chunks::<2>().0);
                    let greys = pairs.map(|pair| u16::from_be_bytes([pair[high], pair[1 - high]]));
                    return Ok(Pixels::of_wide_greys(width, height, greys));
                }
                Layout::Yuv([luma, u, v]) => {
                    let pairs = row(y).as_chunks::<4>().0.iter();
                    rgb.extend(pairs.flat_map(|pair| {
                        [luma, luma + 2].map(|y| of_yuv(pair[y], pair[u], pair[v]))
                    }));
                }
                Layout::SemiPlanar { .. } => unreachable!("it has returned above"),
                Layout::Bayer(x, red_row) => {
                    let [reds, blues] =
                        [red_row, 1 - red_row].map(|at| row(2 * y + at).as_chunks::<2>().0);
                    rgb.extend(
                        reds.iter()
                            .zip(blues)
                            .map(|(red, blue)| [red[x], red[1 - x].midpoint(blue[x]), blue[1 - x]]),
                    );
                }
            }
        }
        Ok(Pixels { width: size.0, height: size.1, rgb })
    }

    fn wrong_size(&self) -> Error {
        let &Self { encoding, width, height, row_bytes, data, .. } = self;
        Error::BadMessage(format!(
            "{} bytes in rows of {row_bytes} are not {width} × {height} pixels of {encoding}",
            data.len()
        ))
    }

    fn semi_planar(&self, u: usize, sharing: usize) -> Result<Pixels> {
        let &Self { width, height, row_bytes, data, .. } = self;
        Pixels::check_size(width, height).map_err(Error::bad_message)?;
        let chroma_row_bytes = |luma_row_bytes: usize| 2 * luma_row_bytes.div_ceil(sharing);
        let bytes = |luma_row_bytes: usize| {
            luma_row_bytes * height + chroma_row_bytes(luma_row_bytes) * height.div_ceil(sharing)
        };
        // Some drivers give the bytes of both planes divided by the height, in place of a row's.
        let luma_row_bytes = if bytes(row_bytes) <= data.len() {
            row_bytes
        } else {
            row_bytes * sharing * sharing / (sharing * sharing + 2)
        };
        if width > luma_row_bytes || bytes(luma_row_bytes) > data.len() {
            return Err(self.wrong_size());
        }
        let (luma, chroma) = data.split_at(luma_row_bytes * height);
        let mut rgb = vec![[0; 3]; width * height];
        for (y, row) in rgb.chunks_exact_mut(width).enumerate() {
            let pairs = chroma[y / sharing * chroma_row_bytes(luma_row_bytes)..].as_chunks::<2>().0;
            for (x, (pixel, luma)) in row.iter_mut().zip(&luma[y * luma_row_bytes..]).enumerate() {
                let pair = pairs[x >> (sharing - 1)];
                *pixel = of_yuv(*luma, pair[u], pair[1 - u]);
            }
        }
        Ok(Pixels { width, height, rgb })
    }
}

/// By BT.601, with luma from 16 to 235.
fn of_yuv(y: u8, u: u8, v: u8) -> [u8; 3] {
    let (y, u, v) = (298 * (i32::from(y) - 16) + 128, i32::from(u) - 128, i32::from(v) - 128);
    [y + 409 * v, y - 100 * u - 208 * v, y + 516 * u].map(|value| (value >> 8).clamp(0, 255) as u8)
}
