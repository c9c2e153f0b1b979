//! What the poses of a track cover, which shows whether they are positions at all.

use crate::Transform;

/// In metres. A robot that stays within this of its start may only be jittering.
const MOVE_MIN: f64 = 0.5;

#[derive(Default)]
pub struct Coverage {
    first: Option<Transform>,
    /// Whether any pose differed from the first.
    pub has_changed: bool,
    /// Whether x or y was ever other than zero.
    pub has_position: bool,
    /// Whether x and y went well away from the first.
    pub has_moved: bool,
    pub has_height: bool,
    pub has_changed_height: bool,
    /// Whether any orientation differed from that of its frame.
    pub has_turned: bool,
}

impl Coverage {
    pub fn add(&mut self, pose: Transform) {
        let first = *self.first.get_or_insert(pose);
        let ([x, y, z], [first_x, first_y, first_z]) = (pose.position(), first.position());
        self.has_changed |= pose != first;
        self.has_position |= x != 0.0 || y != 0.0;
        self.has_moved |= (x - first_x).abs().max((y - first_y).abs()) > MOVE_MIN;
        self.has_height |= z != 0.0;
        self.has_changed_height |= z != first_z;
        self.has_turned |= pose.orientation().quaternion()[..3] != [0.0; 3];
    }
}
