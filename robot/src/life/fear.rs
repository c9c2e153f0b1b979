//! The inner voice's first rule: turn away from what the robot was once scolded for running into.
//!
//! The brain's own memories each say that one action went wrong in one view. Left at that, the
//! robot would try the next best, a gentle curve into the same cat. So a scolding also leaves a
//! memory of the one thing that loomed most before it. Recalling that forbids every way ahead, and
//! keeps the robot turning the same way until the sight is gone. This memory is not reinforced, so
//! a fear that is never borne out again fades.

use dormouse::{Memory, Query, SENSORY, Store};
use dormouse_brain::senses::Colours;
use dormouse_brain::{Rule, Situation};

use super::perception::{LOOMING, WHEELS};
use crate::Action;

const TAG: &str = "feared";
/// The thing must be about half of all that looms.
const DISTANCE_MAX: f32 = 0.35;
/// The share of a suspicion that is left after a tick.
const FADING: f32 = 0.75;
/// Less than this, and the thing was too far off or too long ago to have been the cause.
const SUSPICION_MIN: f32 = 0.6;
/// So that praise for long ago does not excuse a thing for ever.
const MERIT_MAX: f32 = 20.0;

/// For each hue, how much it has loomed lately, and what the buttons have said of it.
#[derive(Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Suspects {
    suspicions: [f32; Colours::HUES],
    merits: [f32; Colours::HUES],
}

impl Suspects {
    /// Takes in a tick and what its buttons earned, and returns any memory to fear by. A thing that
    /// has brought more praise than blame is not feared, as it may only have been in the way.
    pub fn judge(&mut self, looming: [f32; Colours::HUES], verdict: f32) -> Option<Memory> {
        self.suspicions = std::array::from_fn(|hue| FADING * self.suspicions[hue] + looming[hue]);
        let most = self.suspicions.into_iter().fold(SUSPICION_MIN, f32::max);
        let hue = self.suspicions.iter().position(|&suspicion| suspicion == most)?;
        self.merits[hue] = (self.merits[hue] + verdict).clamp(-MERIT_MAX, MERIT_MAX);
        let thing: [f32; Colours::HUES] = std::array::from_fn(|it| f32::from(it == hue));
        let memory =
            || Memory::new().vector(LOOMING, thing).tag(TAG).note("scolded for running into this");
        (verdict < 0.0 && self.merits[hue] < 0.0).then(memory)
    }
}

pub(super) struct Fear(pub Store);

impl Rule for Fear {
    fn veto(&mut self, now: &Situation, action: usize) -> Option<String> {
        let wheels = &now.sense(SENSORY)?[WHEELS];
        let turning = |backwards: usize| wheels[backwards] < wheels[1 - backwards].min(0.0) - 0.05;
        let turns_away = match Action::ALL[action] {
            Action::Left => !turning(1),
            Action::Right => !turning(0),
            _ => false,
        };
        if turns_away {
            return None;
        }
        let looming = now.sense(LOOMING).filter(|sizes| sizes.iter().any(|&size| size > 0.0))?;
        let query = Query::new(LOOMING, looming).tag(TAG).max_distance(DISTANCE_MAX).limit(1);
        let id = self.0.recall(query.without_disk()).ok()?.first()?.id;
        Some(format!("memory {id}: running into this was bad"))
    }
}
