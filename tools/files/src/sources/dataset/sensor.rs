//! The sensor that a file of a data set comes from.

use std::sync::Arc;

use dormouse::Memory;
use dormouse_ros::Transform;

use super::ground_truth::GroundTruth;

/// A camera or another sensor of a data set.
pub struct Sensor {
    pub name: String,
    pub ground_truth: Option<Arc<GroundTruth>>,
    /// Its pose relative to the body whose poses the ground truth holds.
    pub mount: Transform,
}

impl Sensor {
    /// Tags the memory with the sensor's name, and gives it the pose at its time if that is known.
    pub fn describe(&self, mut memory: Memory) -> Memory {
        if let Some(ground_truth) = &self.ground_truth
            && let Some(pose) = memory.time.and_then(|time| ground_truth.pose_at(time))
        {
            let pose = pose * self.mount;
            memory.place = Some(pose.place());
            memory.orientation = Some(pose.orientation());
            memory.frame = Some(ground_truth.frame.clone());
        }
        memory.tag(&self.name)
    }
}
