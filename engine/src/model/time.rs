//! When something happened.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::Result;
use crate::error::require;

/// Nanoseconds since 1970 in UTC, which spans the years 1678 to 2261.
///
/// Times are stored as given and serve filters and ranking alone. Ids, decay and recovery never
/// read a clock, so one that jumps does no harm.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
pub struct Time(pub i64);

impl Time {
    /// What the system clock says.
    pub fn now() -> Self {
        Self(match SystemTime::now().duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as i64,
            Err(before) => -(before.duration().as_nanos() as i64),
        })
    }

    /// From Unix seconds, rounded to the microsecond: an `f64` holds no more of today's dates.
    ///
    /// # Errors
    /// If the time is not finite or is outside the span of this type.
    pub fn from_seconds(seconds: f64) -> Result<Self> {
        require!(
            seconds.abs() < 9.2e9,
            "time {seconds} is not Unix seconds in the years 1678 to 2261"
        );
        Ok(Self((seconds * 1e6).round() as i64 * 1000))
    }

    /// As Unix seconds.
    pub fn seconds(self) -> f64 {
        (self.0 / 1_000_000_000) as f64 + (self.0 % 1_000_000_000) as f64 / 1e9
    }
}
