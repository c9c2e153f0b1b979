//! How a robot that doubts its pose finds another.
//!
//! One view proves nothing, since many corners look alike. So each landmark that fits the view,
//! wherever it is, starts a rival track there. A false rival leads past landmarks that fail to
//! appear, and is dropped. The true one goes on finding them, in the right order and directions.

use super::kalman::Estimate;
use super::landmark::{Landmarks, View, trusted};
use super::track::Track;
use crate::Build;

const RIVALS_MAX: usize = 24;
const METRES_UNMARKED_MAX: f32 = 5.0;
/// The standard deviations of a pose that is guessed from one view. A track within twice these
/// stands for the same guess.
const GUESS_METRES: f32 = 0.3;
const GUESS_RADIANS: f32 = 0.25;

#[derive(Default)]
pub(super) struct Search {
    /// Oldest first.
    rivals: Vec<Track>,
}

impl Search {
    /// Takes in a tick, with the robot's `own` track.
    pub fn follow(
        &mut self,
        own: &Track,
        rolled: [f32; 2],
        view: Option<&View>,
        landmarks: &Landmarks,
        build: &Build,
    ) {
        for rival in &mut self.rivals {
            rival.follow(rolled, view, trusted(landmarks), build);
        }
        self.rivals.retain(|rival| rival.metres_unmarked < METRES_UNMARKED_MAX);
        if let Some(view) = view {
            self.guess(own, view, landmarks, build);
        }
    }

    /// Ends the search, if a rival has seen so many landmarks after the one that started it.
    pub fn take_winner(&mut self, sightings_min: u64) -> Option<Track> {
        let winner = self.rivals.iter().position(|rival| rival.sightings >= sightings_min)?;
        Some(std::mem::take(&mut self.rivals).swap_remove(winner))
    }

    fn guess(&mut self, own: &Track, view: &View, landmarks: &Landmarks, build: &Build) {
        for (&number, landmark) in trusted(landmarks) {
            let Some(sighting) = view.recognise(&landmark.view, build) else { continue };
            let is_there = |track: &Track| {
                landmark.is_within(2.0 * GUESS_METRES, 2.0 * GUESS_RADIANS, track.pose())
            };
            if self.rivals.iter().chain([own]).any(is_there) {
                continue;
            }
            let pose = landmark.estimate.pose.turned(sighting.bearing_then - sighting.bearing_now);
            let guess = Estimate { pose, metres: GUESS_METRES, radians: GUESS_RADIANS };
            let mut rival = Track::new(guess, own.filter.calibration());
            rival.filter.correct(number, landmark.estimate, &sighting);
            rival.mark(number);
            if self.rivals.len() == RIVALS_MAX
                && let Some(weakest) = (0..RIVALS_MAX).min_by_key(|&at| self.rivals[at].sightings)
            {
                self.rivals.remove(weakest);
            }
            self.rivals.push(rival);
        }
    }
}
