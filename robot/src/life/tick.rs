//! One waking tick.

use std::time::Duration;

use dormouse_brain::{Event, Veto};

use super::reward::verdict;
use super::{Decider, Robot, reward};
use crate::{Action, Board, Result, TICK};

/// The map, the landmarks, the day's clock and the small learners are saved after so many ticks.
const SAVE_TICKS: u64 = 300;
/// What the brain alone feels when a reflex takes over. Without it, the network would learn to drive
/// at walls and leave them to the reflex.
const FLINCH: f32 = -1.0;

/// What happened in a waking tick.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tick {
    /// What the tick before earned.
    pub reward: f32,
    /// Whether that one ended in a collision.
    pub collided: bool,
    /// What the motors now do.
    pub action: Action,
    /// Who chose that.
    pub decider: Decider,
    /// What the inner voice forbade.
    pub vetoes: Vec<Veto>,
    /// The network's time from input to action.
    pub reaction: Duration,
    /// From when the tick was due until the motors were set. In lock-step, time stands still.
    pub lag: Duration,
}

impl Tick {
    /// Whether the motors were set more than half a tick after they were due.
    pub fn is_late(&self) -> bool {
        self.lag > TICK / 2
    }
}

impl<B: Board> Robot<B> {
    /// Waits for the next tick, senses, decides and drives. In real time it never waits for the
    /// disk or the learner.
    ///
    /// # Errors
    /// The brain's or the store's. The motors are then off.
    pub fn tick(&mut self) -> Result<Tick> {
        self.try_tick().inspect_err(|_| self.body.rest())
    }

    fn try_tick(&mut self) -> Result<Tick> {
        self.body.sense(true);
        let (readings, build) = (self.body.readings(), self.body.build());
        let (reward, collided) = (reward(&self.body), readings.collided);
        if let Some(flinch) = self.pending.take() {
            self.brain.outcome(reward + flinch, None)?;
        }
        if self.is_startled() {
            self.brain.feel(Event::Startle(readings.loudness()));
        }

        let whereabouts = &mut self.record.whereabouts;
        whereabouts.update(&mut self.localiser, readings, build);
        self.perception.update(readings, whereabouts, build);
        let pose = whereabouts.pose;
        let [x, y, heading] = [pose.x, pose.y, pose.heading].map(f64::from);
        self.brain.set_pose(x, y, heading)?;
        if let Some(memory) = self.record.suspects.judge(self.perception.looming, verdict(readings))
        {
            let mut transaction = self.store.transaction();
            transaction.remember(self.locate(memory));
            self.write(transaction)?;
        }
        let decision = self.brain.think(&self.perception.vectors())?;

        let claim = self.arbitrate(&decision);
        let emergency = self.body.drive(claim.0);
        let (action, decider) =
            emergency.map_or(claim, |why| (Action::Stop, Decider::Emergency(why)));
        let lag = self.body.lag();

        self.brain.acted(action as usize)?;
        self.learners.acted(emergency.is_none().then_some(action));
        let was_reflex = std::mem::replace(&mut self.is_reflex, decider == Decider::Reflex);
        self.pending = Some(if self.is_reflex && !was_reflex { FLINCH } else { 0.0 });
        self.decisions.push(decider);
        let (vetoes, reaction) = (decision.vetoes, decision.reaction);
        let tick = Tick { reward, collided, action, decider, vetoes, reaction, lag };
        self.today.add(&tick, self.body.readings());
        self.record.ticks_awake += 1;
        if self.record.ticks_awake.is_multiple_of(SAVE_TICKS) {
            self.save_record()?;
        }
        Ok(tick)
    }
}
