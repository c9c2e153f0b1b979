//! Keeping the pose true by what the robot recognises.
//!
//! Wheels slip, so a pose that only counts their turns drifts without bound. As it goes, the robot
//! therefore notes landmarks: a view, and the pose from which it had that view. When it comes by
//! again, the way in which the view has shifted says how far it has drifted, and a
//! [Kalman filter](kalman) shares that error out between the pose and the landmarks.
//!
//! Only landmarks near the believed pose are looked for, so a look-alike elsewhere does no harm.
//! That leaves a robot that was carried off. Once it has reason to [doubt] its pose, it
//! [searches](search) among all its landmarks. What it noted while it was lost would be in the wrong
//! place. So a new landmark is trusted, and [saved](memories), only once older ones have confirmed the
//! pose, or the robot has gone on for some metres and found no reason for doubt.

mod doubt;
mod home;
mod kalman;
mod landmark;
mod memories;
mod search;
mod skyline;
mod track;

use std::collections::VecDeque;
use std::f32::consts::PI;

use dormouse::{Snapshot, Transaction};
use dormouse_brain::senses::{Map, Pose};

use crate::{Build, Readings, Result, state};
use doubt::{Doubt, contradictions};
pub(super) use home::HomeFrame;
use kalman::{Estimate, travel};
use landmark::{LANDMARKS_MAX, Landmark, Landmarks, View, trusted};
use search::Search;
use track::Track;

const CALIBRATION_STATE: &str = "robot/calibration";
/// While it charges, it cannot really be farther than this from where it first did.
const CHARGER_REACH: f32 = 0.5;
/// The standard deviations of a pose that is known only by the charger, or from before a restart.
const ROUGH_METRES: f32 = 0.2;
const ROUGH_RADIANS: f32 = 0.1;
/// A new landmark is due this far after the last one that was seen or noted.
const NOTE_AFTER_METRES: f32 = 0.4;
/// None is noted if there is one this near that faces nearly the same way.
const SPACING_METRES: f32 = 0.5;
const SPACING_RADIANS: f32 = 0.5;
/// After this far with none seen, nearby landmarks must be out of date, and no longer prevent it.
const OUT_OF_DATE_METRES: f32 = 6.0;
/// The map can contradict the pose only this near to a trusted landmark. Elsewhere it is too rough.
const KNOWN_METRES: f32 = 2.0;
/// Fewer landmarks than this could never confirm a pose, so they are trusted as they come.
const FIRST_LANDMARKS: usize = 10;
/// A landmark is also trusted once this many more have been noted, all without doubt.
const PROBATION_LANDMARKS: usize = 10;

pub(super) struct Localiser {
    home: HomeFrame,
    track: Track,
    landmarks: Landmarks,
    /// The latest landmarks that were noted without doubt, oldest first.
    on_probation: VecDeque<usize>,
    doubt: Doubt,
    search: Search,
    /// Where it believed itself to be when it found itself on a charger that it remembers
    /// elsewhere. Either the robot or the charger has been moved, and this is kept until it knows
    /// which.
    disputed: Option<[f32; 2]>,
}

impl Localiser {
    /// Starts at the pose that was saved. The robot may have been moved since, so it doubts that.
    pub fn open(snapshot: &Snapshot, home: HomeFrame, pose: Pose) -> Result<Self> {
        let landmarks = memories::read(&home, snapshot)?;
        // With no landmarks, this pose is what all later ones are measured from.
        let start = if landmarks.is_empty() {
            Estimate { pose, metres: 0.0, radians: 0.0 }
        } else {
            rough(pose)
        };
        let calibration = state::get(snapshot, CALIBRATION_STATE)?.unwrap_or_default();
        Ok(Self {
            home,
            track: Track::new(start, calibration),
            landmarks,
            on_probation: VecDeque::new(),
            doubt: Doubt::full(),
            search: Search::default(),
            disputed: None,
        })
    }

    pub fn home(&self) -> &HomeFrame {
        &self.home
    }

    /// Processes one tick's readings, and returns the pose. It sets `charger` when the robot first
    /// charges, and corrects it if the charger turns out to have been moved.
    pub fn follow(
        &mut self,
        readings: &Readings,
        build: &Build,
        map: &Map,
        charger: &mut Option<[f32; 2]>,
    ) -> Pose {
        // Standing still brings no new evidence, however long it looks.
        if travel(readings.rolled) > 0.0 {
            let view = View::new(readings);
            self.update_own_track(view.as_ref(), readings, build, map);
            if self.doubt.calls_for_search() {
                self.search.follow(
                    &self.track,
                    readings.rolled,
                    view.as_ref(),
                    &self.landmarks,
                    build,
                );
            } else {
                self.search = Search::default();
            }
            if let Some(winner) = self.search.take_winner(self.doubt.sightings_to_win()) {
                self.adopt_rival(winner, charger);
            }
            if let Some(view) = view.filter(View::is_memorable) {
                self.add_landmark(view);
            }
            self.end_probation();
        }
        if readings.is_charging() {
            let Pose { x, y, .. } = self.track.pose();
            self.dock(*charger.get_or_insert([x, y]));
        }
        self.track.pose()
    }

    /// Adds what has changed to a transaction, without waiting for the disk. The next save adds it
    /// again, unless this one is [marked](Self::mark_saved).
    pub fn save(&mut self, snapshot: &Snapshot, transaction: &mut Transaction) {
        state::put(transaction, CALIBRATION_STATE, &self.track.filter.calibration());
        self.home.save(transaction);
        self.landmarks.retain(|_, landmark| landmark.memory.is_none_or(|id| snapshot.contains(id)));
        memories::write(&self.home, &self.landmarks, snapshot, transaction);
    }

    /// Call this once the store has accepted the last save.
    pub fn mark_saved(&mut self) {
        for landmark in self.landmarks.values_mut() {
            if landmark.needs_writing() {
                landmark.saved = Some(landmark.estimate.pose);
            }
            // A sighting on its first day waits until the memory's id is known.
            landmark.was_seen &= landmark.memory.is_none();
        }
    }

    /// Reads the saved landmarks again, since a night or a user may have forgotten or moved some.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        let before = std::mem::replace(&mut self.landmarks, memories::read(&self.home, snapshot)?);
        for (number, landmark) in before {
            let stored = self.landmarks.get(&number);
            let is_unchanged = match (stored, landmark.saved) {
                (Some(stored), Some(saved)) => !stored.has_moved_from(saved),
                (stored, saved) => stored.is_none() && saved.is_none(),
            };
            if is_unchanged {
                let memory = stored.and_then(|stored| stored.memory);
                self.landmarks.insert(number, Landmark { memory, ..landmark });
            } else {
                self.track.filter.release(number);
            }
        }
        Ok(())
    }

    /// Moves the robot's own track on, and weighs what speaks for and against it.
    fn update_own_track(
        &mut self,
        view: Option<&View>,
        readings: &Readings,
        build: &Build,
        map: &Map,
    ) {
        let seen = self.track.follow(readings.rolled, view, self.landmarks.iter(), build);
        if !seen.is_empty() {
            for (number, estimate) in self.track.filter.landmarks() {
                self.landmarks.entry(number).and_modify(|landmark| landmark.estimate = estimate);
            }
        }
        let mut sightings = 0;
        for number in seen {
            self.landmarks.entry(number).and_modify(|landmark| {
                landmark.was_seen = true;
                sightings += usize::from(landmark.is_trusted);
            });
        }
        if sightings > 0 {
            self.search = Search::default();
        }

        let pose = self.track.pose();
        let is_known =
            trusted(&self.landmarks).any(|(_, near)| near.is_within(KNOWN_METRES, PI, pose));
        let contradictions = if is_known { contradictions(map, pose, readings, build) } else { 0 };
        let is_confirmed = self.doubt.update(travel(readings.rolled), contradictions, sightings);
        if is_confirmed || self.landmarks.len() < FIRST_LANDMARKS {
            (self.doubt, self.disputed) = (Doubt::default(), None);
            for landmark in self.landmarks.values_mut() {
                landmark.is_trusted = true;
            }
        }
    }

    fn adopt_rival(&mut self, winner: Track, charger: &mut Option<[f32; 2]>) {
        let (wrong, right) = (self.track.pose(), winner.pose());
        log::info!("the robot has found itself again, at {:.1}, {:.1}", right.x, right.y);
        // If this undoes the jump to the charger, it was the charger that had been moved.
        if let (Some([x, y]), Some([charger_x, charger_y])) = (self.disputed.take(), *charger) {
            let without_jump = [wrong.x + x - charger_x, wrong.y + y - charger_y];
            if right.towards(without_jump).0 < CHARGER_REACH {
                *charger = Some([x, y]);
            }
        }
        self.jump_to(winner, Doubt::default());
    }

    /// Makes the view a landmark, if one is wanted here.
    fn add_landmark(&mut self, view: View) {
        let (robot, metres) = (self.track.filter.robot(), self.track.metres_unmarked);
        let is_near =
            |other: &Landmark| other.is_within(SPACING_METRES, SPACING_RADIANS, robot.pose);
        if metres > NOTE_AFTER_METRES
            && (metres > OUT_OF_DATE_METRES || !self.landmarks.values().any(is_near))
            && let Some(number) = (0..LANDMARKS_MAX).find(|free| !self.landmarks.contains_key(free))
        {
            self.landmarks.insert(number, Landmark::new(view, robot));
            self.track.filter.add_landmark_here(number);
            self.track.mark(number);
            self.on_probation.push_back(number);
        }
    }

    /// Trusts the landmarks after which the robot has gone on for long enough without doubt.
    fn end_probation(&mut self) {
        if self.doubt.calls_for_search() {
            self.on_probation.clear();
        }
        if self.on_probation.len() > PROBATION_LANDMARKS
            && let Some(number) = self.on_probation.pop_front()
        {
            self.landmarks.entry(number).and_modify(|landmark| landmark.is_trusted = true);
        }
    }

    /// Switches to another track, and drops what it noted while it was on the wrong one.
    fn jump_to(&mut self, track: Track, doubt: Doubt) {
        (self.track, self.doubt) = (track, doubt);
        self.landmarks.retain(|_, landmark| landmark.is_trusted);
        self.on_probation.clear();
    }

    /// Moves the pose to the charger's place, if the robot is charging far from that.
    fn dock(&mut self, charger @ [x, y]: [f32; 2]) {
        let pose = self.track.pose();
        if pose.towards(charger).0 > CHARGER_REACH {
            let track = Track::new(rough(Pose { x, y, ..pose }), self.track.filter.calibration());
            self.jump_to(track, Doubt::full());
            self.disputed = Some([pose.x, pose.y]);
        }
    }
}

fn rough(pose: Pose) -> Estimate {
    Estimate { pose, metres: ROUGH_METRES, radians: ROUGH_RADIANS }
}
