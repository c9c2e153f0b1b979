//! The brain as a whole: opening, saving and closing. See `tick` for waking, and `sleep` for nights.

mod mind;
mod modalities;
mod scribe;
mod sleep;
mod tick;

use std::sync::Arc;
use std::time::Instant;

use dormouse::{Claim, Filter, Snapshot, Store};
use parking_lot::Mutex;

pub(crate) use mind::Mind;
use scribe::Scribe;
pub use tick::Decision;

use crate::episodic::Feelings;
use crate::learning::{Learner, Occasion, Order, Study, Tutor};
use crate::network::{Thinker, Weights};
use crate::voice::Voice;
use crate::{
    Association, Checkpoint, Config, Error, Event, Hormones, Lesson, Result, Rule, Status,
    checkpoint,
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
    mind: Mind,
    thinker: Thinker,
    voice: Voice,
    association: Association,
    /// None if no sense is remembered.
    feelings: Option<Feelings>,
    scribe: Scribe,
    tutor: Tutor,
    status: Arc<Mutex<Status>>,
    values: Vec<f32>,
    scores: Vec<f32>,
    saved_at: Instant,
    /// Last, so that they outlast the learner's thread.
    _claims: [Claim; 2],
}

impl Brain {
    /// Restores the store's brain, or starts a new one. The store gains the remembered senses'
    /// modalities and `emotion`.
    ///
    /// If the newest checkpoint is damaged, the one before is used, and [`Status::fallback`] says so.
    ///
    /// # Errors
    /// [`Error::Invalid`] names a bad setting. After [`Error::OtherShape`], [`Error::OtherInputs`],
    /// [`Error::ModalityRenamed`] or [`Error::Checkpoint`] the store is as it was. So it is if its
    /// budget is too small for both the checkpoints and memories, or if a brain is open on it in any
    /// process, which gives [`dormouse::Error::Claimed`].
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
        let (mut learner, mind) = if let Some(checkpoint) = Checkpoint::read(&snapshot)? {
            status.fallback = checkpoint.fallback().map(String::from);
            status.ticks_saved = Some(checkpoint.ticks());
            checkpoint.restore(&snapshot, &config)?
        } else {
            status.fallback = Checkpoint::loss(&snapshot);
            let weights = Weights::random(config.shape(), config.learning.window, rng.u64(..));
            (Learner::new(weights, rng.u64(..)), None)
        };
        let has_lived = mind.is_some();
        let mind = mind.unwrap_or_else(|| Mind::newborn(&config, rng.u64(..)));
        checkpoint::check_room(&snapshot, &mut learner)?;
        let mut feelings = None;
        if config.senses.iter().any(|sense| sense.modality.is_some()) {
            modalities::define(store, &config, has_lived)?;
            feelings = Some(Feelings::open(&store.snapshot(), config.pace)?);
        }

        let mut thinker = Thinker::new(learner.trainer.weights());
        thinker.states_mut().clone_from_slice(&mind.states);
        let status = Arc::new(Mutex::new(status));
        let recorder = store.recorder();
        let study =
            Study::new(store.clone(), recorder.clone(), &config, learner, Arc::clone(&status));
        let mut brain = Self {
            store: store.clone(),
            tutor: Tutor::start(study, config.pace, &mut thinker)?,
            scribe: Scribe::new(store, recorder, config.pace),
            association: Association::blank(config.actions),
            values: vec![0.0; config.actions],
            scores: vec![0.0; config.actions],
            voice: Voice::default(),
            saved_at: Instant::now(),
            _claims: claims,
            config,
            mind,
            thinker,
            feelings,
            status,
        };
        // Life went on after the checkpoint, so its train of thought is no longer the robot's.
        let closed = std::mem::take(&mut brain.mind.closed);
        if !closed || brain.mind.next_step != brain.scribe.next_step {
            brain.mind.episode = brain.mind.episode.max(last_episode(&snapshot)?);
            brain.mind.pending = None;
            brain.mind.diary.clear();
            brain.scribe.break_off();
            brain.start_episode();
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
        self.mind.hormones.feel(event);
    }

    /// How it feels.
    pub fn hormones(&self) -> Hormones {
        self.mind.hormones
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
        Status { ticks: self.mind.ticks, steps_lost: self.scribe.steps_lost(), ..status }
    }

    /// Writes a checkpoint, and returns once it is durable. It changes nothing of what follows.
    ///
    /// # Errors
    /// [`Error::Diverged`], or the store's error. The last checkpoint then stays. Also why the
    /// recorder has refused one of the brain's writes since the last call, if it has; the
    /// checkpoint is then written all the same, as [`Status::ticks_saved`] shows.
    pub fn save(&mut self) -> Result<()> {
        let (reply, result) = crossbeam_channel::bounded(1);
        let mind = self.mind_to_save()?;
        self.tutor.order(Order::Save(mind, reply), &mut self.thinker)?;
        result.recv().map_err(|_| Error::LearnerGone)?
    }

    /// Saves it, and ends its threads. The store stays open.
    ///
    /// # Errors
    /// As for [`Self::save`].
    pub fn close(mut self) -> Result<()> {
        self.mind.closed = true;
        self.save()
    }

    fn offer_checkpoint(&mut self, occasion: Occasion) -> Result<()> {
        let mind = self.mind_to_save()?;
        self.tutor.order(Order::Offer(mind, occasion), &mut self.thinker)
    }

    fn mind_to_save(&mut self) -> Result<Box<Mind>> {
        self.saved_at = Instant::now();
        self.scribe.write()?;
        self.mind.next_step = self.scribe.next_step;
        self.mind.states.clone_from_slice(self.thinker.states());
        Ok(Box::new(self.mind.clone()))
    }
}

/// The highest episode of any memory that holds a lesson, or 0.
fn last_episode(snapshot: &Snapshot) -> Result<u64> {
    let facts = Filter::new();
    let lessons = snapshot.list(&facts)?.filter(|memory| Lesson::of(snapshot, memory).is_some());
    Ok(lessons.filter_map(|memory| memory.episode).max().unwrap_or(0))
}
