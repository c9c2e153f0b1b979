//! The brain's part of a night. The store does the sorting and the forgetting, and makes the scenes.

use dormouse::{EMOTION, End, MemoryId, Scene, Snapshot};

use super::Brain;
use crate::argmax::argmax;
use crate::context::Context;
use crate::episodic::feelings;
use crate::learning::striking_outcome;
use crate::training::{CheckpointTrigger, Command};
use crate::{Association, Event, RememberedOutcome, Result};

/// The weight of a scene's feeling in the reaction to it.
const MOOD_SHARE: f32 = 0.1;

impl Brain {
    /// Ends the day's episode, and has a checkpoint written. Call it before the store's NREM.
    ///
    /// # Errors
    /// The store's.
    pub fn fall_asleep(&mut self) -> Result<()> {
        if self.control.pending.is_some() {
            self.outcome(0.0, Some(End::Truncated))?;
        } else {
            self.writer.end_episode();
            self.writer.remember(self.control.moments.take(
                &self.config,
                self.control.episode,
                true,
            ));
            self.start_episode();
        }
        self.control.moments.clear();
        self.offer_checkpoint(CheckpointTrigger::Bedtime)
    }

    /// Reacts to a dream, from -1 for a nightmare to 1 for a delight.
    ///
    /// The dreamer repeats the most striking action among the memories that gave it a cue, or else
    /// takes the network's best. The inner voice is not asked. The reaction is the mean of how the
    /// network rates that action here and how it once turned out, plus a share of the scene's
    /// feeling.
    ///
    /// The striking memories that were made around the scene's sources go to the learner. Its next
    /// updates rehearse those that show something which the replay log lacks.
    pub fn react(&mut self, scene: &Scene) -> f32 {
        let actions = self.config.actions;
        let feeling = scene.vector(EMOTION).and_then(feelings::from_vector).unwrap_or_default();
        let mut input = Vec::new();
        for sense in &self.config.senses {
            let end = input.len() + sense.width;
            input.extend(sense.remembered_values(scene.vector(&sense.name)).unwrap_or_default());
            input.resize(end, 0.0);
        }
        self.add_inner_inputs(
            &mut input,
            feeling,
            &Context::blank(actions),
            &Association::blank(actions),
        );

        let waking = self.thinker.states().to_vec();
        self.thinker.reset();
        let values = self.thinker.think(&input).to_vec();
        self.thinker.states_mut().clone_from_slice(&waking);

        let snapshot = self.store.snapshot();
        let is_cue = |name: &str| {
            self.config.senses.iter().any(|sense| sense.name == name && sense.radius.is_some())
        };
        let sources = scene.sources().iter().filter(|(modality, _)| is_cue(modality));
        let remembered = sources
            .filter_map(|&(_, id)| RememberedOutcome::of(&snapshot, &snapshot.summary(id).ok()?))
            .filter(|remembered| remembered.action < actions)
            .max_by(|a, b| a.outcome.abs().total_cmp(&b.outcome.abs()));
        let action = remembered.map_or_else(|| argmax(&values), |remembered| remembered.action);
        let rating = values[action] - values.iter().sum::<f32>() / actions as f32;
        let outcome = remembered.map_or(rating, |remembered| remembered.outcome);
        let reaction = ((rating + outcome) / 2.0 + MOOD_SHARE * feeling.valence()).tanh();

        if self.config.learning.dream_weight > 0.0 {
            let memories = self.striking_memories_around(&snapshot, scene);
            // A learner that is gone is reported by the next call that can fail.
            _ = self.training.send(Command::Dream(memories), &mut self.thinker);
        }
        reaction
    }

    /// An event leaves a run of memories, one for each tick that led up to it. The earliest teach
    /// the most, since they come in time to turn away, so drawing any brings back the whole run.
    fn striking_memories_around(&self, snapshot: &Snapshot, scene: &Scene) -> Vec<MemoryId> {
        let reach = self.config.recall.horizon as u64 - 1;
        let around =
            |&(_, MemoryId(id)): &(_, _)| id.saturating_sub(reach)..=id.saturating_add(reach);
        let nearby = scene.sources().iter().flat_map(around).map(MemoryId);
        nearby.filter(|&id| striking_outcome(snapshot, &self.config, id).is_some()).collect()
    }

    /// Orders extra updates from its steps and latest dreams: now in lock-step, and
    /// otherwise in the background, where [`Status::updates_due`](crate::Status) counts them down.
    ///
    /// # Errors
    /// The store's.
    pub fn rehearse(&mut self, updates: u16) -> Result<()> {
        self.learn(updates.into())
    }

    /// Starts the day rested, or grouchy if something `disturbed` its dreams.
    pub fn wake(&mut self, disturbed: bool) {
        self.control.hormones.feel(if disturbed { Event::RudeAwakening } else { Event::Rest });
        self.training.take_new_weights(&mut self.thinker);
        self.thinker.prepare();
    }
}
