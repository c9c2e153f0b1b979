//! How a robot that doubts its pose finds another.
//!
//! One view proves nothing, since many corners look alike. So each landmark that fits the view,
//! wherever it is, starts a rival track there. A false rival leads past landmarks that fail to
//! appear, and is dropped. The true one goes on finding them, in the right order and directions.
//!
//! A tick compares only so many pictures. If more landmarks may fit, they take turns.

use super::kalman::Estimate;
use super::landmark::{Landmark, Landmarks, View, trusted};
use super::track::Track;
use crate::Build;

const RIVALS_MAX: usize = 24;
/// The most pictures that a tick compares in looking for new rivals.
const COMPARISONS_MAX: usize = 100;
const METRES_UNMARKED_MAX: f32 = 5.0;
/// The standard deviations of a pose that is guessed from one view. A track within twice these
/// stands for the same guess.
const GUESS_METRES: f32 = 0.3;
const GUESS_RADIANS: f32 = 0.25;

#[derive(Default)]
pub(super) struct Search {
    /// Oldest first.
    rivals: Vec<Track>,
    /// The number of the landmark whose turn is next.
    next: usize,
}

impl Search {
    /// Moves the rivals on by one tick, and starts new ones away from the robot's `own` track.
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
        let in_turn = landmarks.range(self.next..).chain(landmarks.range(..self.next));
        let may_fit = |(_, landmark): &(_, &Landmark)| {
            landmark.is_trusted && view.has_ranges_like(&landmark.view)
        };
        for (&number, landmark) in in_turn.filter(may_fit).take(COMPARISONS_MAX) {
            self.next = number + 1;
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

#[cfg(test)]
mod tests {
    use dormouse_brain::senses::Pose;

    use super::super::kalman::Calibration;
    use super::super::landmark::LANDMARKS_MAX;
    use super::*;
    use crate::{Frame, Readings};

    /// Each seed gives another picture, and all have the same ranges.
    fn view(seed: usize) -> View {
        let mut rng = fastrand::Rng::with_seed(seed as u64);
        let frame = Frame { width: 32, height: 1, rgb: (0..96).map(|_| rng.u8(..)).collect() };
        View::new(&Readings { frame, ranges: [1.0; 3], ..Readings::default() }).unwrap()
    }

    fn at(x: f32) -> Estimate {
        Estimate { pose: Pose { x, y: 0.0, heading: 0.0 }, metres: 0.1, radians: 0.1 }
    }

    fn landmark(seed: usize, x: f32) -> Landmark {
        Landmark { is_trusted: true, ..Landmark::new(view(seed), at(x)) }
    }

    #[test]
    fn landmarks_take_turns_and_the_last_has_one_too() {
        let landmarks =
            (0..LANDMARKS_MAX).map(|number| (number, landmark(number, number as f32))).collect();
        let (own, last) = (Track::new(at(-5.0), Calibration::default()), LANDMARKS_MAX - 1);
        let mut search = Search::default();
        let ticks = (1..=100).find(|_| {
            search.follow(&own, [0.0; 2], Some(&view(last)), &landmarks, &Build::default());
            !search.rivals.is_empty()
        });
        assert_eq!(ticks, Some(LANDMARKS_MAX / COMPARISONS_MAX));
        assert_eq!(search.rivals[0].pose().x.round(), last as f32);
    }

    #[test]
    fn a_track_in_a_heap_of_landmarks_tries_only_the_nearest() {
        let heap: Landmarks =
            (0..100).map(|number| (number, landmark(0, 0.001 * (100 - number) as f32))).collect();
        let mut track = Track::new(at(0.0), Calibration::default());
        let seen = track.follow([0.0; 2], Some(&view(0)), heap.iter(), &Build::default());
        assert_eq!(seen, [99, 98, 97, 96, 95, 94, 93, 92]);
    }
}
