//! One hypothesis of where the robot is, which is checked against the landmarks that it leads past.

use std::collections::VecDeque;

use dormouse_brain::senses::Pose;

use super::kalman::{Calibration, Estimate, Kalman, travel};
use super::landmark::{Landmark, View};
use crate::Build;

/// A landmark is looked for this near to its pose. Each limit grows by twice the robot's standard
/// deviation, up to the second value.
const REACH_METRES: [f32; 2] = [0.4, 1.4];
const REACH_RADIANS: [f32; 2] = [0.5, 1.0];
const RECENT_MAX: usize = 8;
/// The most pictures that a track compares in a tick. It takes those of the nearest landmarks.
const COMPARISONS_MAX: usize = 8;

pub(super) struct Track {
    pub filter: Kalman,
    /// The landmarks that it saw or noted last, newest first.
    recent: VecDeque<usize>,
    /// How many landmarks it has seen.
    pub sightings: u64,
    /// How far it has gone since it saw or noted one.
    pub metres_unmarked: f32,
}

impl Track {
    pub fn new(robot: Estimate, calibration: Calibration) -> Self {
        let filter = Kalman::new(robot, calibration);
        Self { filter, recent: VecDeque::new(), sightings: 0, metres_unmarked: 0.0 }
    }

    pub fn pose(&self) -> Pose {
        self.filter.robot().pose
    }

    /// Follows the wheels, and corrects itself by the landmarks nearby that are in view. Returns
    /// their numbers.
    pub fn follow<'a>(
        &mut self,
        rolled: [f32; 2],
        view: Option<&View>,
        landmarks: impl Iterator<Item = (&'a usize, &'a Landmark)>,
        build: &Build,
    ) -> Vec<usize> {
        self.filter.predict(rolled, build.wheel_base);
        self.metres_unmarked += travel(rolled);
        let mut seen = Vec::new();
        let Some(view) = view else { return seen };
        let robot = self.filter.robot();
        let widen = |[least, most]: [f32; 2], deviation: f32| (least + 2.0 * deviation).min(most);
        let (metres, radians) =
            (widen(REACH_METRES, robot.metres), widen(REACH_RADIANS, robot.radians));
        let is_candidate = |&(number, landmark): &(&usize, &Landmark)| {
            landmark.is_within(metres, radians, robot.pose)
                && !self.recent.contains(number)
                && view.has_ranges_like(&landmark.view)
        };
        let mut candidates: Vec<_> = landmarks.filter(is_candidate).collect();
        let distance = |landmark: &Landmark| {
            robot.pose.towards([landmark.estimate.pose.x, landmark.estimate.pose.y]).0
        };
        candidates.sort_by(|(_, a), (_, b)| distance(a).total_cmp(&distance(b)));
        for (&number, landmark) in candidates.into_iter().take(COMPARISONS_MAX) {
            if let Some(sighting) = view.recognise(&landmark.view, build)
                && self.filter.correct(number, landmark.estimate, &sighting)
            {
                self.mark(number);
                self.sightings += 1;
                seen.push(number);
            }
        }
        seen
    }

    /// Ignores a landmark until several others have been seen. The next tick would show it with the
    /// same error, and counting that again would make the filter sure of the error.
    pub fn mark(&mut self, number: usize) {
        self.recent.push_front(number);
        self.recent.truncate(RECENT_MAX);
        self.metres_unmarked = 0.0;
    }
}
