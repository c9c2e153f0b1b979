//! Teaching by the two buttons.
//!
//! "Bad" makes the robot try something else for two seconds, and each further "bad" something
//! wilder. "Good" in that time makes the try the lesson for the situation that was scolded. Praise
//! for what it did unprompted teaches nothing here, since there is nothing to overrule.

use dormouse::{Snapshot, Transaction};
use dormouse_brain::Result;
use dormouse_brain::learners::Learner;
use dormouse_brain::learners::teaching::{Lesson, Pupil, Verdict};
use dormouse_brain::senses::{Colours, closeness};

use super::input::LearnerInput;
use crate::Action;

const SENSES: usize = 3 + Colours::HUES;
const TRY_TICKS: u32 = 20;
/// A lesson that does not change the situation, such as "stop", lets go after so long.
const HOLD_TICKS_MAX: u32 = 50;

pub(super) struct LessonLearner {
    pupil: Pupil<SENSES>,
    /// What it sensed at the last tick, and what was done then.
    senses: [f32; SENSES],
    done: Option<Action>,
    attempt: Option<Attempt>,
    /// For how many ticks in a row it has known a lesson.
    held_ticks: u32,
}

struct Attempt {
    scolded_at: [f32; SENSES],
    action: Action,
    ticks_left: u32,
}

impl LessonLearner {
    pub fn new(seed: u64) -> Self {
        let pupil = Pupil::new("robot/lessons", Action::ALL.len(), seed);
        Self { pupil, senses: [0.0; _], done: None, attempt: None, held_ticks: 0 }
    }

    fn ask(&mut self, senses: [f32; SENSES], verdict: Option<Verdict>) -> Option<Action> {
        self.pupil.step(Lesson { senses, verdict }).map(|action| Action::ALL[action])
    }
}

impl Learner<LearnerInput<'_>> for LessonLearner {
    type Action = Action;

    fn step(&mut self, now: LearnerInput<'_>) -> Option<Action> {
        let senses = std::array::from_fn(|at| match now.readings.ranges.get(at) {
            Some(&range) => closeness(range),
            None => now.perception.looming[at - 3],
        });
        let before = std::mem::replace(&mut self.senses, senses);
        self.pupil.acted(self.done.map(|action| action as usize));
        if now.readings.bad.fresh {
            let scolded_at = self.attempt.take().map_or(before, |attempt| attempt.scolded_at);
            let action = self.ask(scolded_at, Some(Verdict::Bad))?;
            self.attempt = Some(Attempt { scolded_at, action, ticks_left: TRY_TICKS });
        }
        let is_praised = now.readings.good.fresh && !now.readings.bad.fresh;
        if let Some(attempt) =
            self.attempt.as_mut().filter(|attempt| attempt.ticks_left > 0 && !is_praised)
        {
            attempt.ticks_left -= 1;
            return Some(attempt.action);
        }

        // Praise counts only if the last action was the one that this learner proposed.
        let own = self.attempt.take().map(|attempt| attempt.action);
        let own = own.or((self.held_ticks > 0).then(|| Action::ALL[self.pupil.answer(&before)]));
        let verdict = (is_praised && own.is_some() && own == self.done).then_some(Verdict::Good);
        let answer = self.ask(senses, verdict);
        self.held_ticks =
            if self.pupil.is_sure(&senses) { self.held_ticks.saturating_add(1) } else { 0 };
        answer.filter(|_| (1..=HOLD_TICKS_MAX).contains(&self.held_ticks))
    }

    fn acted(&mut self, action: Option<Action>) {
        self.done = action;
        self.attempt.take_if(|_| action.is_none());
    }

    fn save(&mut self, snapshot: &Snapshot, transaction: &mut Transaction) {
        self.pupil.save(snapshot, transaction);
    }

    fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.pupil.restore(snapshot)
    }
}
