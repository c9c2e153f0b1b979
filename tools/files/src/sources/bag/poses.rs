//! Where the robot was when.
//!
//! Poses of different topics are in different frames, so one topic gives all of a recording's
//! places: the best of those met by the time that the first place is needed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dormouse::{Time, limits};

use super::Topics;
use crate::ros::{Pose, Type};

/// The newest are kept: over twenty minutes at 50 Hz.
const POSES_MAX: usize = 1 << 16;
/// A pose that is more nanoseconds away says nothing of a message.
const GAP_MAX: u64 = 5_000_000_000;

#[derive(Default)]
pub struct Poses {
    folder: Option<PathBuf>,
    /// By type and topic, so the best first.
    tracks: BTreeMap<(Type, usize), BTreeMap<Time, Pose>>,
    /// The track that gave the last place.
    chosen: Option<(Type, usize)>,
    /// Whether that was in this file, and so holds to its end.
    is_chosen: bool,
    /// When the last message was logged, and whether that was in an earlier file.
    last_logged: Option<(Time, bool)>,
}

impl Poses {
    /// Begins a file. Returns whether it follows one of its folder, and so may be the next part of
    /// one recording.
    pub fn enter(&mut self, folder: Option<&Path>) -> bool {
        let follows = self.folder.as_deref() == folder;
        if !follows {
            *self = Self { folder: folder.map(Into::into), ..Self::default() };
        }
        self.is_chosen = false;
        self.last_logged = self.last_logged.map(|(time, _)| (time, true));
        follows
    }

    /// A file that does not go on where the last one ended is another recording, of other places.
    pub fn note_message(&mut self, logged: Time) {
        if let Some((last, true)) = self.last_logged.replace((logged, false))
            && last.0.abs_diff(logged.0) > GAP_MAX
        {
            (self.tracks, self.chosen) = Default::default();
        }
    }

    pub fn add(&mut self, topic: usize, kind: Type, time: Time, pose: Pose) {
        let place = pose.place;
        let coordinates = [place.x, place.y, place.z.unwrap_or(0.0)];
        let is_sound = coordinates.iter().all(|value| value.abs() <= limits::VALUE_MAX.into())
            && pose.frame.as_ref().is_none_or(|frame| frame.len() <= limits::NAME_BYTES_MAX);
        if is_sound && (!self.is_chosen || self.tracks.contains_key(&(kind, topic))) {
            let track = self.tracks.entry((kind, topic)).or_default();
            if track.len() == POSES_MAX {
                // The far end, also when the clock has been set back.
                let is_before = track.first_key_value().is_some_and(|(first, _)| time < *first);
                if is_before {
                    track.pop_last()
                } else {
                    track.pop_first()
                };
            }
            track.insert(time, pose);
        }
    }

    /// The pose nearest in time.
    pub fn nearest(&mut self, time: Time, topics: &mut Topics) -> Option<Pose> {
        let chosen = self.chosen.and_then(|key| self.tracks.get_key_value(&key));
        let (key, pose) =
            chosen.into_iter().chain(&self.tracks).find_map(|(key @ (kind, _), track)| {
                let (before, after) =
                    (track.range(..=time).next_back(), track.range(time..).next());
                let gap = |pose: &(&Time, _)| pose.0.0.abs_diff(time.0);
                // A localiser is silent while the robot stands still.
                let gap_max =
                    if *kind == Type::PoseWithCovarianceStamped { u64::MAX } else { GAP_MAX };
                let before = before.filter(|pose| gap(pose) <= gap_max);
                let near = before.into_iter().chain(after.filter(|pose| gap(pose) <= GAP_MAX));
                Some((*key, near.min_by_key(gap)?.1.clone()))
            })?;
        self.tracks.retain(|other, _| *other == key);
        (self.chosen, self.is_chosen) = (Some(key), true);
        topics.all[key.1].placed += 1;
        Some(pose)
    }
}
