//! The robot's reflexes. It is born with the events and the acts, and finds out which go together.

use dormouse::{Snapshot, Transaction};
use dormouse_brain::Result;
use dormouse_brain::learners::Learner;
use dormouse_brain::learners::reflexes::{Act, Foresight, Reflex, Reflexes};

use super::graze::Graze;
use super::input::LearnerInput;
use crate::{Action, Readings};

pub(crate) const BUMP: &str = "bump";
pub(crate) const NEAR: &str = "near";
const ACT_TICKS: u32 = 4;
/// An echo is up to a tick old, the wheels take another to stop, and one is to spare.
const WARNING_TICKS: usize = 3;
/// A swerve has worked if nothing is near again for so long.
const CLEAR_TICKS: u32 = 8;
/// Enough to turn out of a corner.
const SWERVE_TICKS_MAX: u32 = 24;
const ROOM_METRES: f32 = 0.3;

/// What a reflex feels.
pub(crate) struct Touch {
    ranges: [f32; 3],
    advancing: bool,
    hit_ahead: bool,
    hit_behind: bool,
    is_free: bool,
}

impl Touch {
    pub fn new(readings: &Readings, doing: Action) -> Self {
        let (ahead, behind) = (readings.blocked_ahead(), readings.blocked_behind());
        Self {
            ranges: readings.ranges,
            advancing: doing.advances(),
            hit_ahead: readings.collided && ahead,
            hit_behind: readings.collided && behind,
            is_free: !ahead && !behind,
        }
    }

    fn nearest(&self) -> f32 {
        self.ranges.into_iter().fold(f32::INFINITY, f32::min)
    }
}

fn hold(name: &str, action: Action) -> Act<Touch, Action> {
    Act::hold(name, action, ACT_TICKS)
}

fn bumper(name: &str, event: fn(&Touch) -> bool) -> Reflex<Touch, Action> {
    let backward = || hold("backward", Action::Backward);
    let (left, right) = (|| hold("left", Action::Left), || hold("right", Action::Right));
    let acts = [
        backward(),
        Act::named("backward_left").then(backward()).then(left()),
        Act::named("backward_right").then(backward()).then(right()),
        hold("forward", Action::Forward),
        left(),
        right(),
        hold("stop", Action::Stop),
    ];
    Reflex::new(name, event, acts, |touch, _| Some(touch.is_free))
}

/// Answers a bump ahead. An act has worked if no bumper is down after it.
pub(crate) fn bump() -> Reflex<Touch, Action> {
    bumper(BUMP, |touch| touch.hit_ahead)
}

/// Answers the sonar distance that has come before bumps.
pub(crate) fn near() -> Reflex<Touch, Action> {
    let reading = |touch: &Touch| touch.advancing.then(|| touch.nearest());
    let event = Foresight::new(reading, |touch| touch.hit_ahead, WARNING_TICKS);
    let acts = [
        swerve(),
        hold("backward", Action::Backward),
        hold("left", Action::Left),
        hold("right", Action::Right),
        hold("stop", Action::Stop),
    ];
    Reflex::new(NEAR, event, acts, |_, ticks| (ticks >= CLEAR_TICKS).then_some(true))
}

/// Turns to the more open side until there is room.
fn swerve() -> Act<Touch, Action> {
    let mut turn = Action::Left;
    Act::new("swerve", move |touch: &Touch, tick| {
        if tick == 0 {
            turn = if touch.ranges[0] > touch.ranges[2] { Action::Left } else { Action::Right };
        }
        (tick < SWERVE_TICKS_MAX && touch.nearest() < ROOM_METRES).then_some(turn)
    })
}

pub(super) struct ReflexLearner {
    learned: Reflexes<Touch, Action>,
    graze: Graze,
}

impl ReflexLearner {
    pub fn new(seed: u64) -> Self {
        let behind = bumper("bump behind", |touch| touch.hit_behind);
        let learned = Reflexes::new("robot/reflexes", [bump(), behind, near()], seed);
        Self { learned, graze: Graze::default() }
    }
}

impl Learner<LearnerInput<'_>> for ReflexLearner {
    type Action = Action;

    fn step(&mut self, now: LearnerInput<'_>) -> Option<Action> {
        let learned = self.learned.step(&Touch::new(now.readings, now.doing));
        self.graze.step(now.readings).or(learned)
    }

    fn acted(&mut self, action: Option<Action>) {
        self.learned.acted(action);
    }

    fn save(&mut self, snapshot: &Snapshot, transaction: &mut Transaction) {
        self.learned.save(snapshot, transaction);
    }

    fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.learned.restore(snapshot)
    }
}
