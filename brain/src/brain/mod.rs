//! The brain as a whole: opening, saving and closing. See `tick` for waking, and `sleep` for nights.

mod modalities;
mod sleep;
mod tick;
mod writer;

use std::sync::Arc;
use std::time::Instant;

use dormouse::{Claim, Filter, Snapshot, Store};
use parking_lot::Mutex;

pub use tick::Decision;
use writer::ExperienceWriter;

use crate::control_state::ControlState;
use crate::episodic::FeelingSource;
use crate::learning::QLearner;
use crate::network::{Thinker, Weights};
use crate::training::{CheckpointTrigger, Command, TrainingRunner, TrainingSession};
use crate::voice::Voice;
use crate::{
    Association, Checkpoint, Config, Error, Event, Hormones, RememberedOutcome, Result, Rule,
    Status, checkpoint,
};

/// Chooses actions, learns from what follows, and keeps all of that in a store.
///
/// A tick is [`think`](Self::think), [`acted`](Self::acted) and [`outcome`](Self::outcome). A night
/// is [`fall_asleep`](Self::fall_asleep), [`react`](Self::react) to each dream, and
/// [`wake`](Self::wake). A store has one brain. Dropping it is like a power cut: what came after
/// the last checkpoint is lost, so [`close`](Self::close) it.
pub struct Brain {
    store: Store,
    config: Config,
    control: ControlState,
    thinker: Thinker,
    voice: Voice,
    association: Association,
    /// None if no sense is remembered.
    feelings: Option<FeelingSource>,
    writer: ExperienceWriter,
    training: TrainingRunner,
    status: Arc<Mutex<Status>>,
    /// The network's value of each action at the last tick.
    values: Vec<f32>,
    /// The same, with what memory added.
    scores: Vec<f32>,
    saved_at: Instant,
    /// They keep other brains off the store. They come last, so that they outlast the learner's
    /// thread.
    _claims: [Claim; 2],
}

impl Brain {
    /// Restores the store's brain, or starts a new one. The store gains the remembered senses'
    /// modalities and `emotion`.
    ///
    /// If the newest checkpoint is damaged, the one before is used, and [`Status::fallback`] says so.
    ///
    /// # Errors
    /// After any of these, the store is as it was:
    ///
    /// - [`Error::Invalid`] names a bad setting.
    /// - [`Error::OtherShape`], [`Error::OtherInputs`], [`Error::ModalityRenamed`] or
    ///   [`Error::Checkpoint`], if the store's brain cannot be restored with this configuration.
    /// - [`dormouse::Error::Claimed`], if a brain is open on the store in any process.
    /// - The store's error, if its budget is too small for both the checkpoints and memories.
    pub fn open(store: &Store, config: Config) -> Result<Self> {
        config.check()?;
        let claims = [store.claim(checkpoint::CLAIM)?, store.claim(Claim::STEPS)?];
        let snapshot = store.snapshot();
        if let Some(layout) = snapshot.step_layout().filter(|layout| !layout.is_plain()) {
            let cause = format!(
                "the replay log's steps have {layout}, which a brain cannot add to; use \
                 another store, or remove them with clear_steps"
            );
            return Err(dormouse::Error::Invalid(cause).into());
        }
        let mut rng = fastrand::Rng::with_seed(config.seed);
        let mut status = Status::default();
        let (mut learner, control) = if let Some(checkpoint) = Checkpoint::read(&snapshot)? {
            status.fallback = checkpoint.fallback().map(String::from);
            status.ticks_saved = Some(checkpoint.ticks());
            checkpoint.restore(&snapshot, &config)?
        } else {
            status.fallback = Checkpoint::loss(&snapshot);
            let weights = Weights::random(config.shape(), config.learning.window, rng.u64(..));
            (QLearner::new(weights, rng.u64(..)), None)
        };
        let has_lived = control.is_some();
        let control = control.unwrap_or_else(|| ControlState::newborn(&config, rng.u64(..)));
        checkpoint::check_room(&snapshot, &mut learner)?;
        let mut feelings = None;
        if config.senses.iter().any(|sense| sense.modality.is_some()) {
            modalities::define(store, &config, has_lived)?;
            feelings = Some(FeelingSource::open(&store.snapshot(), config.pace)?);
        }

        let mut thinker = Thinker::new(learner.trainer.weights());
        thinker.states_mut().clone_from_slice(&control.states);
        let status = Arc::new(Mutex::new(status));
        let recorder = store.recorder();
        let session = TrainingSession::new(
            store.clone(),
            recorder.clone(),
            &config,
            learner,
            Arc::clone(&status),
        );
        let mut brain = Self {
            store: store.clone(),
            training: TrainingRunner::start(session, config.pace, &mut thinker)?,
            writer: ExperienceWriter::new(store, recorder, config.pace),
            association: Association::blank(config.actions),
            values: vec![0.0; config.actions],
            scores: vec![0.0; config.actions],
            voice: Voice::default(),
            saved_at: Instant::now(),
            _claims: claims,
            config,
            control,
            thinker,
            feelings,
            status,
        };
        let was_closed = std::mem::take(&mut brain.control.closed);
        if !was_closed || brain.control.next_step != brain.writer.next_step {
            brain.abandon_episode(&snapshot)?;
        }
        brain.thinker.prepare();
        Ok(brain)
    }

    /// Adds a rule to the inner voice. Rules are code, so add them after each opening.
    pub fn add_rule(&mut self, rule: impl Rule + 'static) {
        self.voice.rules.push(Box::new(rule));
    }

    /// Lets an event act on the hormones.
    pub fn feel(&mut self, event: Event) {
        self.control.hormones.feel(event);
    }

    /// Its hormone levels.
    pub fn hormones(&self) -> Hormones {
        self.control.hormones
    }

    /// What the last tick reminded it of.
    pub fn association(&self) -> &Association {
        &self.association
    }

    /// What the network alone thought each action worth at the last tick.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The network as it thinks now. A clone can be tried out without touching the brain.
    pub fn thinker(&self) -> &Thinker {
        &self.thinker
    }

    /// What it was opened with.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Its counters, and anything that has gone wrong in the background.
    pub fn status(&self) -> Status {
        let status = self.status.lock().clone();
        Status { ticks: self.control.ticks, steps_lost: self.writer.steps_lost(), ..status }
    }

    /// Writes a checkpoint, and returns once it is durable. It changes nothing of what follows.
    ///
    /// # Errors
    /// [`Error::Diverged`], or the store's error. The last checkpoint then stays.
    ///
    /// If the recorder has refused one of the brain's writes since the last call, this returns that
    /// error. The checkpoint is written all the same, as [`Status::ticks_saved`] shows.
    pub fn save(&mut self) -> Result<()> {
        let (reply, result) = crossbeam_channel::bounded(1);
        let control = self.control_to_save()?;
        self.training.send(Command::Save(control, reply), &mut self.thinker)?;
        result.recv().map_err(|_| Error::LearnerGone)?
    }

    /// Saves it, and ends its threads. The store stays open.
    ///
    /// # Errors
    /// As for [`Self::save`].
    pub fn close(mut self) -> Result<()> {
        self.control.closed = true;
        self.save()
    }

    /// Starts a new episode, because the robot lived on after the checkpoint. The recurrent state
    /// and the waiting moments that were restored belong to a situation that is long past.
    fn abandon_episode(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.control.episode = self.control.episode.max(last_episode(snapshot)?);
        self.control.pending = None;
        self.control.moments.clear();
        self.writer.end_episode();
        self.start_episode();
        Ok(())
    }

    /// Has a checkpoint written, unless the day's budget of writes is used up.
    fn offer_checkpoint(&mut self, trigger: CheckpointTrigger) -> Result<()> {
        let control = self.control_to_save()?;
        self.training.send(Command::Offer(control, trigger), &mut self.thinker)
    }

    fn control_to_save(&mut self) -> Result<Box<ControlState>> {
        self.saved_at = Instant::now();
        self.writer.write()?;
        self.control.next_step = self.writer.next_step;
        self.control.states.clone_from_slice(self.thinker.states());
        Ok(Box::new(self.control.clone()))
    }
}

/// The highest episode of any memory that holds a remembered outcome, or 0.
fn last_episode(snapshot: &Snapshot) -> Result<u64> {
    let everything = Filter::new();
    let steering = snapshot
        .list(&everything)?
        .filter(|memory| RememberedOutcome::of(snapshot, memory).is_some());
    Ok(steering.filter_map(|memory| memory.episode).max().unwrap_or(0))
}
