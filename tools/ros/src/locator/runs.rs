//! Where odometry starts afresh.
//!
//! By REP 105 a robot's pose in `odom` is continuous, and starts from the origin at each boot. So a
//! jump means that the robot or its driver was restarted. The places before and after the jump
//! cannot be compared, so each *run* between two restarts gets a frame name of its own.
//!
//! A step counts as a restart if no robot could have driven it, or if it shows two of three signs:
//! it is sudden, it ends at the origin, or it follows a long silence.

use std::sync::Arc;

use dormouse::Time;
use xxhash_rust::xxh3::Xxh3;

use super::times::{MessageTimes, gap, seconds};
use crate::Transform;

/// After this many seconds of silence, odometry that has moved may have been restarted meanwhile.
const SILENCE_MAX: f64 = 30.0;
/// In metres, and in metres a second. No robot makes a longer and faster step.
const STEP_MAX: f64 = 5.0;
const SPEED_MAX: f64 = 50.0;
/// A step this many times as large as the one before it is sudden.
const SUDDEN_FACTOR: f64 = 4.0;
/// In metres and in radians: how near two poses are if the robot has not moved between them.
const STILL: f64 = 0.05;

/// The life of an `odom` frame, from one restart to the next.
#[derive(PartialEq)]
pub struct Run {
    /// Such as `2026-01-31T08:30:00Z-3f2a`.
    pub name: String,
    /// The log time of its first pose, if it followed another run.
    pub restarted: Option<Time>,
}

impl Run {
    /// The run that begins with this pose, if one does. `earlier` are the poses before it, and
    /// `last` is the time of the last of them.
    pub fn beginning_with(
        times: &MessageTimes,
        pose: Transform,
        last: Option<&MessageTimes>,
        earlier: &[Transform],
    ) -> Option<Arc<Self>> {
        let begins = last.is_none_or(|last| is_restart(last, times, earlier, pose));
        begins
            .then(|| Self { name: name(times, pose), restarted: last.map(|_| times.logged) }.into())
    }
}

fn is_restart(
    last: &MessageTimes,
    times: &MessageTimes,
    earlier: &[Transform],
    pose: Transform,
) -> bool {
    let Some((&last_pose, earlier)) = earlier.split_last() else { return true };
    let change = |from: Transform, to| from.distance(to) + from.angle(to);
    if change(last_pose, pose) <= STILL {
        return false;
    }
    let last_change = earlier.last().map_or(f64::INFINITY, |&before| change(before, last_pose));
    let is_sudden = change(last_pose, pose) > SUDDEN_FACTOR * (last_change + STILL);
    // The height and the heading may come from other sensors, which do not start at zero.
    let [x, y, _] = pose.position();
    let is_at_origin = x.hypot(y) <= STILL;
    // Either clock may have stepped. A reboot steps one, or takes time on both.
    let [stamped, logged] = [gap(last, times), seconds(last.logged, times.logged)].map(f64::abs);
    let follows_silence = stamped.max(logged) > SILENCE_MAX;
    let is_impossible = last_pose.distance(pose) > STEP_MAX + SPEED_MAX * stamped.min(logged);
    let signs = [is_sudden, is_at_origin, follows_silence];
    is_impossible || signs.into_iter().filter(|sign| *sign).count() >= 2
}

/// It depends on the first pose alone, so that a recording keeps the name as it grows. The hash
/// tells apart the boots of a robot whose clock starts the same.
fn name(times: &MessageTimes, pose: Transform) -> String {
    let (date, mut hash) = (times.date(), Xxh3::new());
    hash.update(&date.0.to_le_bytes());
    hash.update(pose.position().map(f64::to_le_bytes).as_flattened());
    let second = Time(date.0 / 1_000_000_000 * 1_000_000_000);
    format!("{second}-{:04x}", hash.digest() as u16)
}
