//! The robot's habits: how to steer at the sight of a thing, so as to be praised.
//!
//! Its one need is for praise: a level that grows with time, falls with each praise, and ideally is
//! zero. It does not know what a ball is. It watches what the brain does, finds which sights came
//! just before praise, and chains back from those to sights of the same thing from afar.

use dormouse::{Snapshot, Transaction};
use dormouse_brain::Result;
use dormouse_brain::learners::Learner;
use dormouse_brain::learners::habits::{Habits, Percept, Temper};
use dormouse_brain::senses::Colours;

use super::input::LearnerInput;
use crate::Action;

const ACTIONS: [Action; 3] = [Action::Forward, Action::VeerLeft, Action::VeerRight];
const SECTORS: usize = Colours::WIDTH / Colours::HUES;
/// What is added to the need by a tick, by praise, by a scolding and by a collision.
const TICK: f32 = 0.002;
const PRAISE: f32 = -0.1;
const SCOLDING: f32 = 0.3;
const COLLISION: f32 = 0.04;
const NEED_AT_START: f32 = 1.0;
/// With an obstacle nearer than this it proposes nothing, and leaves the steering to others.
const ROOM_METRES: f32 = 0.2;
/// Sizes, as [`Colours::bearings`] gives them, below which a thing is unseen, far, and midway.
const SIZES: [f32; 3] = [0.5, 1.3, 1.8];

pub(super) struct HabitLearner {
    habits: Habits<3, 1>,
    need: f32,
    /// The hue of the last cue.
    hue: Option<i16>,
}

impl HabitLearner {
    pub fn new() -> Self {
        let settings = Temper { curious: false, tries: 3, variety: 0.25, patience: 0.95, seed: 0 };
        Self {
            habits: Habits::new("habit", ACTIONS.len(), [0.0], settings),
            need: NEED_AT_START,
            hue: None,
        }
    }
}

/// The hue, bearing and size of the most vivid thing in sight.
fn cue(colours: &[f32; Colours::WIDTH]) -> Option<[i16; 3]> {
    let (at, size) = colours.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1))?;
    let size = SIZES.iter().rposition(|least| size >= least)?;
    Some([at / SECTORS, at % SECTORS, size].map(|part| part as i16))
}

impl Learner<LearnerInput<'_>> for HabitLearner {
    type Action = Action;

    fn step(
        &mut self,
        LearnerInput { readings, perception, .. }: LearnerInput<'_>,
    ) -> Option<Action> {
        let events = [
            (readings.good.fresh, PRAISE),
            (readings.bad.fresh, SCOLDING),
            (readings.collided, COLLISION),
        ];
        let change: f32 = events.iter().map(|&(came, change)| f32::from(came) * change).sum();
        self.need = (self.need + TICK + change).max(0.0);
        let has_room = readings.ranges.iter().all(|&range| range > ROOM_METRES);
        // What is in sight just after an event did not cause it, so the chain ends there.
        let cue = cue(&perception.colours).filter(|_| has_room && change == 0.0);
        // It also ends when the hue changes, so that one thing does not get the credit for another.
        let hue = std::mem::replace(&mut self.hue, cue.map(|[hue, ..]| hue));
        if hue != self.hue {
            self.habits.step(Percept { cue: None, levels: [self.need] });
        }
        self.habits.step(Percept { cue, levels: [self.need] }).map(|way| ACTIONS[way])
    }

    fn acted(&mut self, action: Option<Action>) {
        self.habits.acted(ACTIONS.iter().position(|&way| Some(way) == action));
    }

    fn save(&mut self, snapshot: &Snapshot, transaction: &mut Transaction) {
        self.habits.save(snapshot, transaction);
    }

    fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.need = NEED_AT_START;
        self.habits.restore(snapshot)
    }
}
