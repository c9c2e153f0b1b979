//! `sensor_msgs/LaserScan` and `sensor_msgs/Range`, whose special values REP 117 defines.

use super::fields::{FieldReader, Values};
use crate::Result;

/// In metres. It is assumed for a sensor that gives no upper limit.
const RANGE_MAX: f32 = 100.0;

/// A laser's sweep.
pub struct Scan<'a> {
    /// The direction of the first beam, in radians.
    pub angle_min: f32,
    /// The angle from one beam to the next.
    pub angle_step: f32,
    /// The least that the sensor measures, in metres.
    pub range_min: f32,
    /// The most that it measures. It is finite, and at least `range_min`.
    pub range_max: f32,
    ranges: Values<'a, 4>,
}

impl<'a> Scan<'a> {
    pub(super) fn read(fields: &mut FieldReader<'a>) -> Result<Self> {
        let [angle_min, _, angle_step, _, _, least, most] = fields.f32s()?;
        let ((range_min, range_max), beams) = (limits(least, most), fields.u32()?);
        let ranges = fields.values(beams as usize)?;
        Ok(Self { angle_min, angle_step, range_min, range_max, ranges })
    }

    /// Each beam as the sensor gave it.
    pub fn raw_ranges(&self) -> impl ExactSizeIterator<Item = f32> + Clone {
        self.ranges.little_endian().map(f32::from_le_bytes)
    }

    /// Each beam within the sensor's limits. Minus infinity is too near to measure. All else
    /// outside the limits is no return, which is what lasers mean by 0 too.
    pub fn ranges(&self) -> impl ExactSizeIterator<Item = f32> + Clone {
        self.raw_ranges().map(|range| match range {
            f32::NEG_INFINITY => self.range_min,
            _ if (self.range_min..=self.range_max).contains(&range) => range,
            _ => self.range_max,
        })
    }
}

/// `None` for NaN or a number below the sensor's limit, which ROS says to discard.
pub(super) fn read_range(fields: &mut FieldReader<'_>) -> Result<Option<f32>> {
    let _radiation = fields.u8()?;
    let [_field_of_view, least, most, range] = fields.f32s()?;
    let (least, most) = limits(least, most);
    Ok(match range {
        // A switch has equal limits, and must not read the same for an obstacle as for none.
        f32::NEG_INFINITY if least == most => Some(0.0),
        f32::NEG_INFINITY => Some(least),
        _ => (range >= least).then(|| range.min(most)),
    })
}

fn limits(least: f32, most: f32) -> (f32, f32) {
    let most = if most.is_normal() && most > 0.0 { most } else { RANGE_MAX };
    (least.max(0.0).min(most), most)
}
