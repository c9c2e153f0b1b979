//! Landmarks as memories, in the frame of the home that they belong to.
//!
//! Each has a key, so no night merges it and a copy from another robot is never taken for it. It
//! has no vectors, so it stays out of the brain's recall and dreams. Seeing it reinforces it, and
//! one that is never seen again fades like any memory.

use dormouse::{Filter, Memory, MemoryId, Orientation, Snapshot, Transaction};
use dormouse_brain::senses::Pose;
use dormouse_brain::state::Plain;

use super::kalman::Estimate;
use super::landmark::{LANDMARKS_MAX, Landmark, Landmarks, View};
use crate::Result;

const TAG: &str = "landmark";
const MEDIA_TYPE: &str = "application/vnd.dormouse.landmark";
/// The fields that hold the standard deviations of its pose.
const METRES_FIELD: &str = "error_metres";
const RADIANS_FIELD: &str = "error_radians";
/// A smaller correction is not worth a write.
const MOVED_METRES: f32 = 0.02;
const MOVED_RADIANS: f32 = 0.01;

/// The surroundings that the robot's poses are in.
pub(in crate::life) struct Home {
    name: String,
    has_frame: bool,
}

impl Home {
    /// Takes the number that [`Board::home`](crate::Board::home) gives.
    pub fn new(snapshot: &Snapshot, number: u64) -> Result<Self> {
        let name = if number == 0 { "home".into() } else { format!("home-{number:016x}") };
        let count = |frame: &str| snapshot.count(&Filter::new().frame(frame));
        // Where places have no frame, as release 0.1.0 left them, adding one would part the robot's
        // old memories from its new ones, and make every search by place ambiguous.
        let has_frame = count(&name)? > 0 || !snapshot.frames().any(str::is_empty);
        Ok(Self { name, has_frame })
    }

    pub fn frame(&self) -> Option<String> {
        self.has_frame.then(|| self.name.clone())
    }

    /// Gives a memory this pose.
    pub fn locate(&self, memory: Memory, pose: Pose) -> Memory {
        let orientation = Orientation::from_yaw(pose.heading.into()).ok();
        Memory { orientation, frame: self.frame(), ..memory.place(pose.x.into(), pose.y.into()) }
    }

    /// Writes the trusted landmarks that are new or have moved, and reinforces those that were seen.
    pub(super) fn write(
        &self,
        landmarks: &mut Landmarks,
        snapshot: &Snapshot,
        transaction: &mut Transaction,
    ) {
        landmarks.retain(|_, landmark| landmark.memory.is_none_or(|id| snapshot.contains(id)));
        for (&number, landmark) in landmarks.iter_mut().filter(|(_, one)| one.is_trusted) {
            if let Some(id) = landmark.memory
                && std::mem::take(&mut landmark.was_seen)
            {
                transaction.reinforce(id);
            }
            if landmark.saved.is_some_and(|saved| !has_moved(landmark, saved)) {
                continue;
            }
            let Estimate { pose, metres, radians } = landmark.estimate;
            let errors = Memory::new()
                .field(METRES_FIELD, f64::from(metres))
                .field(RADIANS_FIELD, f64::from(radians));
            let memory = self.locate(errors, pose);
            if let Some(id) = landmark.memory {
                transaction.update(id, memory);
            } else {
                // With no score, each correction on its first day would reinforce it.
                let score = snapshot.settings().score_initial;
                let memory = memory.key(self.key(number)).tag(TAG).score(score);
                transaction.remember(memory.payload(MEDIA_TYPE, landmark.view.encode()));
            }
            landmark.saved = Some(pose);
        }
    }

    /// A landmark that is damaged, or was edited into something else, is left out and noted afresh.
    pub(super) fn read(&self, snapshot: &Snapshot) -> Result<Landmarks> {
        let mut landmarks = Landmarks::new();
        for number in 0..LANDMARKS_MAX {
            let found = snapshot.find(&self.key(number));
            match found.and_then(|id| id.map(|id| Ok((id, snapshot.memory(id)?))).transpose()) {
                Ok(found) => {
                    let landmark = found.and_then(|(id, memory)| self.landmark(id, &memory));
                    landmarks.extend(landmark.map(|landmark| (number, landmark)));
                }
                Err(damage @ dormouse::Error::Damaged { .. }) => {
                    log::warn!("landmark {number} is lost: {damage}");
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(landmarks)
    }

    fn landmark(&self, id: MemoryId, memory: &Memory) -> Option<Landmark> {
        let view = View::decode(&memory.payload.as_ref()?.bytes).ok()?;
        let place = memory.place.filter(|_| memory.frame == self.frame())?;
        let [x, y, heading] =
            [place.x, place.y, memory.orientation?.yaw()].map(|value| value as f32);
        let error = |field| Some((memory.fields.get(field)?.as_f64()? as f32).clamp(0.0, 1.0));
        let pose = Pose { x, y, heading };
        let estimate =
            Estimate { pose, metres: error(METRES_FIELD)?, radians: error(RADIANS_FIELD)? };
        let landmark = Landmark::new(view, estimate);
        Some(Landmark { is_trusted: true, saved: Some(pose), memory: Some(id), ..landmark })
    }

    fn key(&self, number: usize) -> String {
        format!("{TAG}/{}/{number}", self.name)
    }
}

pub(super) fn has_moved(landmark: &Landmark, from: Pose) -> bool {
    !landmark.is_within(MOVED_METRES, MOVED_RADIANS, from)
}
