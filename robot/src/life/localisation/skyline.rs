//! The top of a camera's picture as one row of colours, and how far one such row is shifted from
//! another.
//!
//! When the robot turns, its picture slides sideways. Sliding it back until it fits a remembered one
//! gives the turn (the "visual compass" of Zeil et al. 2003). Only the top is
//! used, because what lies or walks on the floor does not stay.

use crate::Frame;

const COLUMNS: usize = 32;
/// The top quarter of the picture is used.
const HEIGHT_DIVISOR: usize = 4;
/// In columns. Two thirds of the pictures still overlap.
const SHIFT_MAX: usize = 10;
/// The variance of the columns, in squared levels of 255, below which a view is a blank wall.
const CONTRAST_MIN: f32 = 30.0;
/// Strict, because one false match does more harm than many missed ones.
const MISMATCH_MAX: f32 = 0.05;

/// Red, green and blue of each column, from the left.
#[derive(Clone, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Skyline([[f32; 3]; COLUMNS]);

/// Where the edges that two skylines share lie in each, as a share of the picture's width to the
/// left of its middle.
pub(super) struct Alignment {
    pub now: f32,
    pub then: f32,
}

impl Skyline {
    /// `None` if there is no picture, or nothing in it to go by.
    pub fn new(&Frame { width, height, ref rgb }: &Frame) -> Option<Self> {
        if rgb.is_empty() || width.checked_mul(height)?.checked_mul(3)? != rgb.len() {
            return None;
        }
        let rows = rgb.as_chunks::<3>().0.chunks(width).take(height.div_ceil(HEIGHT_DIVISOR));
        let columns = std::array::from_fn(|column| {
            let left = column * width / COLUMNS;
            let right = ((column + 1) * width / COLUMNS).max(left + 1);
            mean(rows.clone().flat_map(|row| &row[left..right]).map(|pixel| pixel.map(f32::from)))
        });
        (contrast(&columns) >= CONTRAST_MIN).then_some(Self(columns))
    }

    /// How this fits a remembered skyline, if it does.
    pub fn align(&self, then: &Self) -> Option<Alignment> {
        // Each shift is named by the first column of the overlap in each skyline.
        let starts = (0..=2 * SHIFT_MAX)
            .map(|shift| (shift.saturating_sub(SHIFT_MAX), SHIFT_MAX.saturating_sub(shift)));
        let overlap = |(start_now, start_then): (usize, usize)| {
            let length = COLUMNS - start_now - start_then;
            (&self.0[start_now..][..length], &then.0[start_then..][..length])
        };
        let fits = starts.map(|starts| (starts, mismatch(overlap(starts))));
        let (starts, mismatch) = fits.min_by(|a, b| a.1.total_cmp(&b.1))?;
        let (now, then) = overlap(starts);
        let leftwards =
            |start: usize, columns| 0.5 - (start as f32 + focus(columns)) / COLUMNS as f32;
        (mismatch <= MISMATCH_MAX)
            .then(|| Alignment { now: leftwards(starts.0, now), then: leftwards(starts.1, then) })
    }
}

/// What differs between two rows, as a share of what there is to see in them. It is 0 for rows that
/// differ only in brightness, since a camera sets its own exposure.
fn mismatch((now, then): (&[[f32; 3]], &[[f32; 3]])) -> f32 {
    let (contrast_now, contrast_then) = (contrast(now), contrast(then));
    if contrast_now.min(contrast_then) < CONTRAST_MIN {
        return f32::INFINITY;
    }
    let (now, then) = (now.as_flattened(), then.as_flattened());
    let gain = now.iter().sum::<f32>() / then.iter().sum::<f32>();
    let squares: f32 = now.iter().zip(then).map(|(now, then)| (now - gain * then).powi(2)).sum();
    squares / now.len() as f32 / (contrast_now + gain * gain * contrast_then)
}

/// The mean position of a row's edges, in columns from its left end. Sharp edges count most.
fn focus(columns: &[[f32; 3]]) -> f32 {
    let (mut sum, mut weights) = (0.0, 0.0);
    for (border, pair) in (1u8..).zip(columns.windows(2)) {
        let weight = squared_distance(pair[0], pair[1]);
        sum += weight * f32::from(border);
        weights += weight;
    }
    sum / weights
}

fn contrast(columns: &[[f32; 3]]) -> f32 {
    let mean = mean(columns.iter().copied());
    let squares: f32 = columns.iter().map(|&colour| squared_distance(colour, mean)).sum();
    squares / (3 * columns.len()) as f32
}

fn mean(colours: impl Iterator<Item = [f32; 3]>) -> [f32; 3] {
    let (mut sums, mut count) = ([0.0; 3], 0.0);
    for colour in colours {
        sums = std::array::from_fn(|channel| sums[channel] + colour[channel]);
        count += 1.0;
    }
    sums.map(|sum| sum / count)
}

fn squared_distance(a: [f32; 3], b: [f32; 3]) -> f32 {
    a.into_iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum()
}
