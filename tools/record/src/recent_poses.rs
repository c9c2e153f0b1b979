//! Where a sensor's latest memories were made. A reading from elsewhere is worth keeping however it
//! looks, as along a bare corridor.

use std::collections::VecDeque;

use dormouse::{Memory, Orientation, Place};

const POSES_MAX: usize = 16;
const NEAR_METRES: f64 = 1.0;
const NEAR_RADIANS: f64 = std::f64::consts::FRAC_PI_4;

#[derive(Default)]
pub struct RecentPoses(VecDeque<Pose>);

struct Pose {
    frame: Option<String>,
    place: Option<Place>,
    orientation: Option<Orientation>,
}

impl RecentPoses {
    pub fn add(&mut self, memory: &Memory) {
        let (frame, place, orientation) = (memory.frame.clone(), memory.place, memory.orientation);
        self.0.push_front(Pose { frame, place, orientation });
        self.0.truncate(POSES_MAX);
    }

    /// A memory with a place is never near one without, so that a parked robot's view is kept again
    /// once poses arrive.
    pub fn has_one_near(&self, memory: &Memory) -> bool {
        self.0.iter().any(|pose| {
            let has_moved = match (pose.place, memory.place) {
                (Some(old), Some(new)) => old.distance(new) > NEAR_METRES,
                (old, new) => old.is_some() != new.is_some(),
            };
            let turn = pose.orientation.zip(memory.orientation).map(|(old, new)| old.angle_to(new));
            pose.frame == memory.frame && !has_moved && turn.is_none_or(|turn| turn <= NEAR_RADIANS)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spot_is_new_after_a_move_a_turn_or_a_change_of_frame() {
        let at = |frame, x, yaw| {
            Memory::new()
                .frame(frame)
                .place(x, 0.0)
                .orientation(Orientation::from_yaw(yaw).unwrap())
        };
        let mut recent_poses = RecentPoses::default();
        recent_poses.add(&Memory::new());
        assert!(
            recent_poses.has_one_near(&Memory::new())
                && !recent_poses.has_one_near(&at("map", 0.0, 0.0))
        );
        recent_poses.add(&at("map", 0.0, 0.0));
        assert!(recent_poses.has_one_near(&at("map", 0.9, 0.7)));
        for new in [at("map", 1.1, 0.0), at("map", 0.0, 0.9), at("odom", 0.0, 0.0)] {
            assert!(!recent_poses.has_one_near(&new), "{new:?}");
        }
    }
}
