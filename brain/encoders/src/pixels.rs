//! Pictures in RAM.

use dormouse::{Error, Result};

/// More than any camera gives, and under half a gigabyte.
const PIXELS_MAX: usize = 120_000_000;
/// The bytes of so many rows fit a sum of 16 bits.
const WHOLE_ROWS_MAX: usize = 257;

/// A picture of at least one pixel.
#[derive(Clone)]
pub struct Pixels {
    /// Pixels in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
    /// Red, green and blue, row by row from the top left.
    pub rgb: Vec<[u8; 3]>,
}

impl Pixels {
    /// Refuses a picture that is empty or too large. Call it before decoding, which takes the RAM.
    pub fn check_size(width: usize, height: usize) -> Result<()> {
        let fault = match width.saturating_mul(height) {
            0 => "the picture has no pixels".into(),
            1..=PIXELS_MAX => return Ok(()),
            _ => format!(
                "a picture of {width} × {height} pixels is too large: the limit is {} megapixels",
                PIXELS_MAX / 1_000_000
            ),
        };
        Err(Error::Invalid(fault))
    }

    /// From greys in 16 bits, of which many cameras fill only the lowest 10, 12 or 14.
    pub fn of_wide_greys(
        width: usize,
        height: usize,
        greys: impl Iterator<Item = u16> + Clone,
    ) -> Self {
        let bits = u16::BITS - greys.clone().max().unwrap_or(0).leading_zeros();
        let shift = bits.next_multiple_of(2).saturating_sub(8);
        Self { width, height, rgb: greys.map(|grey| [(grey >> shift) as u8; 3]).collect() }
    }

    /// Turned and mirrored as an EXIF orientation says. 1, and any unknown one, is upright.
    pub fn upright(self, orientation: u32) -> Self {
        let (is_transposed, flips_x, flips_y) = match orientation {
            2 => (false, true, false),
            3 => (false, true, true),
            4 => (false, false, true),
            5 => (true, false, false),
            6 => (true, false, true),
            7 => (true, true, true),
            8 => (true, true, false),
            _ => return self,
        };
        let (width, height) =
            if is_transposed { (self.height, self.width) } else { (self.width, self.height) };
        let mut rgb = Vec::with_capacity(self.rgb.len());
        for row in 0..height {
            rgb.extend((0..width).map(|column| {
                let (x, y) = if is_transposed { (row, column) } else { (column, row) };
                let x = if flips_x { self.width - 1 - x } else { x };
                let y = if flips_y { self.height - 1 - y } else { y };
                self.rgb[y * self.width + x]
            }));
        }
        Self { width, height, rgb }
    }

    /// Each new pixel is the mean of the area that it covers.
    pub fn resized(&self, width: usize, height: usize) -> Self {
        if (width, height) == (self.width, self.height) {
            return self.clone();
        }
        let columns: Vec<Vec<_>> =
            (0..width).map(|at| covered(at, width, self.width).collect()).collect();
        let (mut sums, mut rgb) = (vec![0.0; 3 * self.width], Vec::with_capacity(width * height));
        for row in 0..height {
            // Rows are added first, which vectorises and is most of the work.
            if self.height.is_multiple_of(height) && self.height / height <= WHOLE_ROWS_MAX {
                self.average_whole_rows(row, self.height / height, &mut sums);
            } else {
                sums.fill(0.0);
                for (y, share) in covered(row, height, self.height) {
                    let bytes = self.row(y).iter().map(|&byte| f32::from(byte));
                    sums.iter_mut().zip(bytes).for_each(|(sum, byte)| *sum += share * byte);
                }
            }
            let sums = sums.as_chunks::<3>().0;
            rgb.extend(columns.iter().map(|column| {
                let add = |total: [f32; 3], &(x, share): &(usize, f32)| {
                    std::array::from_fn(|channel| total[channel] + share * sums[x][channel])
                };
                column.iter().fold([0.5; 3], add).map(|value| value as u8)
            }));
        }
        Self { width, height, rgb }
    }

    /// The mean of the `group`th run of `count` rows. Integers add several times as fast as floats.
    fn average_whole_rows(&self, group: usize, count: usize, means: &mut [f32]) {
        let mut sums = vec![0u16; means.len()];
        for y in group * count..(group + 1) * count {
            sums.iter_mut().zip(self.row(y)).for_each(|(sum, &byte)| *sum += u16::from(byte));
        }
        let share = 1.0 / count as f32;
        means.iter_mut().zip(sums).for_each(|(mean, sum)| *mean = share * f32::from(sum));
    }

    fn row(&self, y: usize) -> &[u8] {
        self.rgb[y * self.width..][..self.width].as_flattened()
    }
}

/// Which of `old` pixels the pixel `at` of `new` covers, and the share of it that each makes.
fn covered(at: usize, new: usize, old: usize) -> impl Iterator<Item = (usize, f32)> {
    let (start, end) = (at * old, (at + 1) * old);
    (start / new..end.div_ceil(new)).map(move |pixel| {
        let overlap = end.min((pixel + 1) * new) - start.max(pixel * new);
        (pixel, overlap as f32 / old as f32)
    })
}
