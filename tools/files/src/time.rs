//! Converting other libraries' times to the engine's.

use dormouse::Time;
use jiff::Timestamp;

use crate::Result;
use crate::error::Context;

/// In nanoseconds.
pub const SECOND: i64 = 1_000_000_000;

pub fn of_stamp(stamp: Timestamp) -> Result<Time> {
    let nanoseconds = i64::try_from(stamp.as_nanosecond()).ok();
    nanoseconds.map(Time).with_context(|| format!("time {stamp} is outside the years 1678 to 2261"))
}

/// How long this many frames of sound last.
pub fn nanoseconds(frames: u64, rate: u32) -> i64 {
    (u128::from(frames) * 1_000_000_000 / u128::from(rate)) as i64
}

/// When a file was last written.
pub fn modified(file: &std::fs::Metadata) -> Result<Time> {
    of_stamp(file.modified()?.try_into()?)
}
