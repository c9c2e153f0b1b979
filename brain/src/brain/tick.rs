//! One waking tick, which is three calls.
//!
//! | Call | When | What it does |
//! | --- | --- | --- |
//! | `think` | The senses are read | Recalls, runs the network, adds what memory says or explores, and asks the inner voice |
//! | `acted` | The motors are set | Uses the idle time: takes newer weights, and prepares the network's next step |
//! | `outcome` | The reward is known | Updates the hormones, writes the step and any memories, and orders updates |
//!
//! Only `think` lies between the sensors and the motors, so all work that can wait is in the other
//! two. From `think` to `outcome`, the decision is kept as the one pending [`Moment`].

use std::time::{Duration, Instant};

use dormouse::{End, Step};

use super::{Brain, modalities};
use crate::argmax::argmax;
use crate::config::VALUE_MAX;
use crate::context::Context;
use crate::episodic::{Moment, Position};
use crate::error::require;
use crate::training::{CheckpointTrigger, Command};
use crate::{Association, Error, Event, Hormones, Result, Situation, Veto};

/// Updates are ordered once in this many ticks, since in lock-step each order costs a sync.
const TICKS_PER_CREDIT: u32 = 32;

/// What the brain chose.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Decision {
    /// The action to take.
    pub action: usize,
    /// Whether it is a random one, taken to find out.
    pub exploring: bool,
    /// What it would rather have done, best first, and why the inner voice forbade that.
    pub vetoes: Vec<Veto>,
    /// How long the network took, from its input to its values.
    pub reaction: Duration,
}

impl Brain {
    /// Chooses an action, given one vector for each sense in the configuration's order.
    ///
    /// If the last decision was given no [`outcome`](Self::outcome), its reward was zero.
    ///
    /// # Errors
    /// [`Error::Invalid`] names a sense that is missing, of the wrong width or not finite, and
    /// [`Error::ModalityGone`] a modality that was renamed or dropped. The brain is then as it was.
    pub fn think(&mut self, senses: &[&[f32]]) -> Result<Decision> {
        let (expected, found) = (self.config.senses.len(), senses.len());
        require!(found == expected, "the brain has {expected} senses, but was given {found}");
        for (sense, values) in self.config.senses.iter().zip(senses) {
            sense.check_values(values)?;
        }
        if self.feelings.is_some() {
            modalities::check(&self.store.snapshot(), &self.config)?;
        }
        if self.control.pending.is_some() {
            self.outcome(0.0, None)?;
        }

        let mut input = Vec::with_capacity(self.thinker.shape().inputs);
        for values in senses {
            input.extend_from_slice(values);
        }
        if let Some(feelings) = self.feelings.as_ref().filter(|_| self.config.recall.enabled) {
            self.association.recall(&self.store.snapshot(), feelings, &self.config, &input)?;
            let used = self
                .association
                .memories
                .iter()
                .filter(|&&id| self.control.moments.note_recalled(id));
            self.writer.reinforced.extend(used);
        }
        self.control.hormones.settle();
        self.control.hormones.stir(self.association.echo);
        self.add_inner_inputs(
            &mut input,
            self.control.hormones,
            &self.control.context,
            &self.association,
        );

        let started = Instant::now();
        self.values.copy_from_slice(self.thinker.think(&input));
        let reaction = started.elapsed();

        let decision = self.choose(&input, reaction);
        self.control.ticks += 1;
        self.control.pending = Some(Moment {
            input,
            action: decision.action,
            position: self.control.position,
            familiarity: self.association.familiarity,
            expected: self.association.outcomes.clone(),
            emotion: self.control.hormones,
            outcome: 0.0,
        });
        Ok(decision)
    }

    /// Why the inner voice would forbid `action` in the situation of the last
    /// [`think`](Self::think), if it would. Use it to check an action that something other than the
    /// brain proposes.
    pub fn objection(&mut self, action: usize) -> Option<String> {
        let Self { config, control, association, voice, .. } = self;
        let input = &control.pending.as_ref().filter(|_| action < config.actions)?.input;
        voice.objection(
            &Situation { config, input, hormones: control.hormones, association },
            action,
        )
    }

    /// Tells it what was really done, which a reflex may have changed, and has it use the idle time
    /// to get ready for the next tick. Without this call, its own decision counts.
    ///
    /// # Errors
    /// [`Error::Invalid`] if there is no such action, or no decision waits for its outcome.
    pub fn acted(&mut self, action: usize) -> Result<()> {
        let actions = self.config.actions;
        require!(action < actions, "there is no action {action}; the brain has {actions}, from 0");
        self.control.pending.as_mut().ok_or_else(|| out_of_turn("acted"))?.action = action;
        self.training.take_new_weights(&mut self.thinker);
        self.thinker.prepare();
        Ok(())
    }

    /// Tells it what the last action earned, and whether that ended the episode. Rewards of about
    /// ±1 for what matters suit the defaults.
    ///
    /// The network does not learn the reward of a step that ends with [`End::Truncated`], because
    /// nobody knows what that step led to. If the reward matters, end with [`End::Terminal`] or a
    /// tick later.
    ///
    /// # Errors
    /// [`Error::Invalid`] if the reward is not finite, or no decision waits for its outcome. After
    /// an error of the store, the step is lost and the brain can go on. A full backlog, or a write
    /// that is refused later, is no error: see [`Status::steps_lost`](crate::Status::steps_lost).
    pub fn outcome(&mut self, reward: f32, end: Option<End>) -> Result<()> {
        require!(
            reward.abs() <= VALUE_MAX,
            "a reward is {reward:e}, but must be within ±{VALUE_MAX:e}"
        );
        let moment = self.control.pending.take().ok_or_else(|| out_of_turn("outcome"))?;
        let Self { control, config, writer, .. } = self;
        control.hormones.feel(Event::Reward(reward));
        control.context.push(moment.action, reward);
        let (observation, action) = (moment.input.clone(), moment.action as u32);
        writer.push_step(Step { end, ..Step::new(observation, action, reward) });
        if self.feelings.is_some() {
            let novelty = 1.0 - moment.familiarity;
            if control.moments.push(moment, reward, control.hormones, config.recall.horizon) {
                control.hormones.feel(Event::Novelty(novelty));
            }
            writer.remember(control.moments.take(config, control.episode, end.is_some()));
        }
        if end.is_some() {
            self.start_episode();
        }

        self.control.ticks_uncredited += 1;
        if self.control.ticks_uncredited >= TICKS_PER_CREDIT {
            self.control.ticks_uncredited = 0;
            self.learn(TICKS_PER_CREDIT as f32 * self.config.learning.updates_per_tick)?;
        }
        self.writer.write_urgent()?;
        if self.saved_at.elapsed() >= self.config.checkpoint_period {
            self.offer_checkpoint(CheckpointTrigger::Periodic)?;
        }
        // Nothing is left to do if `acted` was called and the episode goes on.
        if !self.thinker.is_prepared() {
            self.training.take_new_weights(&mut self.thinker);
            self.thinker.prepare();
        }
        Ok(())
    }

    /// Sets where the robot is, with no heading, for the memories of the ticks that follow.
    ///
    /// # Errors
    /// [`Error::Invalid`] unless both are finite.
    pub fn set_place(&mut self, x: f64, y: f64) -> Result<()> {
        self.set_position(Position { x, y, heading: None })
    }

    /// As [`set_place`](Self::set_place), with a heading in radians counterclockwise from the x
    /// axis. The memories get it as their orientation.
    ///
    /// # Errors
    /// [`Error::Invalid`] unless all three are finite.
    pub fn set_pose(&mut self, x: f64, y: f64, heading: f64) -> Result<()> {
        require!(heading.is_finite(), "the heading is {heading}, but must be finite");
        self.set_position(Position { x, y, heading: Some(heading) })
    }

    fn set_position(&mut self, position: Position) -> Result<()> {
        let Position { x, y, .. } = position;
        let most = f64::from(dormouse::limits::VALUE_MAX);
        require!(x.abs() <= most && y.abs() <= most, "the place {x}, {y} must be within ±{most:e}");
        self.control.position = Some(position);
        Ok(())
    }

    /// Writes the waiting steps, and orders more updates.
    pub(super) fn learn(&mut self, updates: f32) -> Result<()> {
        self.writer.write()?;
        self.training.send(Command::Learn(updates), &mut self.thinker)
    }

    pub(super) fn start_episode(&mut self) {
        self.control.episode = self.control.episode.wrapping_add(1);
        self.control.context = Context::blank(self.config.actions);
        self.control.random_action.stop();
        self.thinker.reset();
    }

    /// Appends what follows the senses in [`Config::inputs`](crate::Config::inputs).
    pub(super) fn add_inner_inputs(
        &self,
        input: &mut Vec<f32>,
        hormones: Hormones,
        context: &Context,
        association: &Association,
    ) {
        if self.config.hormones {
            input.extend(hormones.excess());
        }
        if self.config.context {
            input.extend(context.values());
        }
        if self.config.has_cues() {
            input.extend(association.values());
        }
    }

    fn choose(&mut self, input: &[f32], reaction: Duration) -> Decision {
        let Self { config, control, association, scores, .. } = self;
        let mood = if config.hormones { control.hormones } else { Hormones::BASELINE };
        let steering = |action| association.steering(action, &config.recall, mood.caution());
        for (action, score) in scores.iter_mut().enumerate() {
            *score = self.values[action] + steering(action);
        }

        let mut rng = fastrand::Rng::with_seed(control.random);
        let chance = config.exploration.chance(control.ticks) * mood.curiosity();
        let random_action = control.random_action.next(
            chance,
            config.exploration.hold_max,
            config.actions,
            &mut rng,
        );
        control.random = rng.get_seed();
        // It does not explore an action that it remembers as bad here.
        let random_action = random_action.filter(|&action| steering(action) >= 0.0);

        let situation = Situation { config, input, hormones: control.hormones, association };
        let (action, vetoes) =
            self.voice.choose(&situation, random_action.unwrap_or_else(|| argmax(scores)), scores);
        let exploring = random_action.is_some() && vetoes.is_empty();
        if !exploring {
            control.random_action.stop();
        }
        Decision { action, exploring, vetoes, reaction }
    }
}

fn out_of_turn(call: &str) -> Error {
    Error::Invalid(format!("`{call}` needs a decision that has no outcome yet: call `think` first"))
}
