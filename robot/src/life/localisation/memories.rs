//! Landmarks as memories, in the frame of the home that they belong to.
//!
//! Each has a key that names the [home](super::home), so no night merges it and another robot's is
//! never taken for it. It has no vectors, so it stays out of the brain's recall and dreams. Seeing it
//! reinforces it, and one that is never seen again fades like any memory.

use dormouse::{Change, Memory, Snapshot, Transaction};
use dormouse_brain::senses::Pose;
use dormouse_brain::state::Plain;

use super::home::HomeFrame;
use super::kalman::Estimate;
use super::landmark::{LANDMARKS_MAX, Landmark, Landmarks, View, trusted};
use crate::Result;

const TAG: &str = "landmark";
const MEDIA_TYPE: &str = "application/vnd.dormouse.landmark";
/// The fields that hold the standard deviations of its pose.
const METRES_FIELD: &str = "error_metres";
const RADIANS_FIELD: &str = "error_radians";

/// Writes the trusted landmarks that are new or have moved, and reinforces those that were seen.
pub(super) fn write(
    home: &HomeFrame,
    landmarks: &Landmarks,
    snapshot: &Snapshot,
    transaction: &mut Transaction,
) {
    for (&number, landmark) in trusted(landmarks) {
        if let Some(id) = landmark.memory.filter(|_| landmark.was_seen) {
            transaction.reinforce(id);
        }
        if !landmark.needs_writing() {
            continue;
        }
        let Estimate { pose, metres, radians } = landmark.estimate;
        let errors = Memory::new()
            .field(METRES_FIELD, f64::from(metres))
            .field(RADIANS_FIELD, f64::from(radians));
        let memory = home.locate(errors, pose);
        if let Some(id) = landmark.memory {
            transaction.update(id, memory);
            continue;
        }
        // Writing a key again without a score reinforces the memory, and a correction must not.
        let (key, score) = (key(home, number), snapshot.settings().score_initial);
        let memory = memory.key(&key).tag(TAG).score(score);
        transaction.remember(memory.payload(MEDIA_TYPE, landmark.view.encode()));
        if home.frame().is_none() {
            // The key may have been that of a landmark which a user moved into a frame.
            transaction.update(key.as_str(), Change::new().unset("frame"));
        }
    }
}

/// A landmark that is damaged, or was edited into something else, is left out and noted afresh.
pub(super) fn read(home: &HomeFrame, snapshot: &Snapshot) -> Result<Landmarks> {
    let mut landmarks = Landmarks::new();
    for number in 0..LANDMARKS_MAX {
        let Some(id) = snapshot.find(&key(home, number))? else { continue };
        match snapshot.memory(id) {
            Ok(memory) => {
                if let Some(landmark) = parse(home, &memory) {
                    landmarks.insert(number, Landmark { memory: Some(id), ..landmark });
                }
            }
            Err(damage @ dormouse::Error::Damaged { .. }) => {
                log::warn!("landmark {number} is lost: {damage}");
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(landmarks)
}

fn parse(home: &HomeFrame, memory: &Memory) -> Option<Landmark> {
    let view = View::decode(&memory.payload.as_ref()?.bytes).ok()?;
    let place = memory.place.filter(|_| memory.frame == home.frame())?;
    let [x, y, heading] = [place.x, place.y, memory.orientation?.yaw()].map(|value| value as f32);
    let error = |field| Some((memory.fields.get(field)?.as_f64()? as f32).clamp(0.0, 1.0));
    let pose = Pose { x, y, heading };
    let estimate = Estimate { pose, metres: error(METRES_FIELD)?, radians: error(RADIANS_FIELD)? };
    Some(Landmark { is_trusted: true, saved: Some(pose), ..Landmark::new(view, estimate) })
}

fn key(home: &HomeFrame, number: usize) -> String {
    format!("{TAG}/{}/{number}", home.name())
}
