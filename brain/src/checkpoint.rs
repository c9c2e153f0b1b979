//! A whole brain as one state of the store, written in one transaction with its priorities.
//!
//! ```text
//! "brain" | format, u8 | length of the header, u32 | header (rkyv)
//!         | weights, f32 | Adam's moments, f32 | target network, packed f16
//! ```
//!
//! All is little-endian. The arrays lie outside the header so that they are copied only once.

use dormouse::{Replay, Snapshot, Store};
use rkyv::rancor;
use rkyv::util::AlignedVec;

use crate::control_state::ControlState;
use crate::learning::{DreamQueue, LearnerState, QLearner};
use crate::network::{Shape, Weights};
use crate::{Config, Error, Result};

const STATE: &str = "brain";
/// Held by whoever may write that state.
pub(crate) const CLAIM: &str = "brain";
const PRIORITIES_STATE: &str = "brain.priorities";
const MARK: &[u8] = b"brain";
const FORMAT: u8 = 2;
/// A weight and its two moments.
const ARRAY_BYTES_PER_PARAMETER: usize = 3 * size_of::<f32>();

#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
struct Header<D = DreamQueue> {
    shape: Shape,
    updates: u64,
    state: LearnerState<D>,
    /// None for imported weights that have not lived yet.
    control: Option<ControlState>,
}

/// Format 1 kept whole scenes in place of memory ids: an input, an action and a reaction, and how
/// often each had been learned from.
type ScenesOfFormat1 = Vec<((Vec<f32>, usize, f32), u8)>;

impl Header {
    fn parse(format: u8, bytes: &[u8]) -> Option<Self> {
        let mut aligned = AlignedVec::<16>::new();
        aligned.extend_from_slice(bytes);
        if format == FORMAT {
            return rkyv::from_bytes::<_, rancor::Failure>(&aligned).ok();
        }
        let Header::<ScenesOfFormat1> { shape, updates, state, control } =
            rkyv::from_bytes::<_, rancor::Failure>(&aligned).ok()?;
        let LearnerState { credit, random, .. } = state;
        let state = LearnerState { credit, random, dreams: DreamQueue::default() };
        Some(Self { shape, updates, state, control })
    }
}

/// The brain that a store holds: the one that [`Brain::open`](crate::Brain::open) would restore.
pub struct Checkpoint {
    learner: QLearner,
    control: Option<ControlState>,
    fallback: Option<String>,
}

impl Checkpoint {
    /// Reads the newest checkpoint that is whole, if the store has any. If all fail the store's
    /// checksums it has none, so that the robot can start afresh.
    ///
    /// # Errors
    /// [`Error::Checkpoint`] if the state holds something else, cannot be read from the disk, or is
    /// from a later release; or the store's error.
    pub fn read(snapshot: &Snapshot) -> Result<Option<Self>> {
        let damage = match Self::decode(snapshot.state(STATE))? {
            Ok(checkpoint) => return Ok(checkpoint),
            Err(damage) => damage,
        };
        match Self::decode(snapshot.previous_state(STATE))? {
            Ok(Some(mut previous)) => {
                previous.learner.fell_back = true;
                log::warn!(
                    "using the brain's previous checkpoint, as the newest is lost: {damage}"
                );
                Ok(Some(Self { fallback: Some(damage), ..previous }))
            }
            _ if Self::loss(snapshot).is_some() => {
                log::warn!("the brain starts afresh, as every checkpoint is lost: {damage}");
                Ok(None)
            }
            Ok(None) | Err(_) => Err(Error::Checkpoint(format!(
                "{damage}, and no earlier one is whole; use a backup, or discard it to start afresh"
            ))),
        }
    }

    /// Describes the damage, if every version of the checkpoint fails its checksum. An I/O error
    /// does not count: the next read may work, and a new brain would write over the old one.
    pub(crate) fn loss(snapshot: &Snapshot) -> Option<String> {
        match snapshot.sound_state(STATE) {
            Err(damage @ dormouse::Error::Damaged { .. }) => Some(damage.to_string()),
            _ => None,
        }
    }

    /// Removes the store's brain for good, so that the next one starts afresh. Memories and steps
    /// stay.
    ///
    /// # Errors
    /// The store's, such as that a brain is open on it.
    pub fn discard(store: &Store) -> Result<()> {
        let _claim = store.claim(CLAIM)?;
        let mut transaction = store.transaction();
        transaction.remove_state(STATE).remove_state(PRIORITIES_STATE);
        Ok(transaction.commit().map(drop)?)
    }

    /// Makes `weights` the store's brain, with a fresh optimiser. Its age and hormones stay.
    /// It is refused while a [`Brain`](crate::Brain) is open, whose next checkpoint would win.
    ///
    /// # Errors
    /// [`Error::OtherShape`] if the store has a brain of another size; or as for [`Self::read`].
    pub fn import(store: &Store, weights: Weights) -> Result<()> {
        let _claim = store.claim(CLAIM)?;
        let old = Self::read(&store.snapshot())?;
        if let Some(old) = &old {
            old.check_shape(weights.shape())?;
        }
        let fell_back = old.as_ref().is_some_and(|old| old.learner.fell_back);
        let control = old.and_then(|old| old.control);
        save(store, &mut QLearner { fell_back, ..QLearner::new(weights, 0) }, control).map(drop)
    }

    /// The network's weights.
    pub fn weights(&self) -> &Weights {
        self.learner.trainer.weights()
    }

    /// How many decisions the brain had made.
    pub fn ticks(&self) -> u64 {
        self.control.as_ref().map_or(0, |control| control.ticks)
    }

    /// How many updates its weights had had.
    pub fn updates(&self) -> u64 {
        self.learner.trainer.updates()
    }

    /// If this is the previous checkpoint, what is wrong with the newest.
    pub fn fallback(&self) -> Option<&str> {
        self.fallback.as_deref()
    }

    pub(crate) fn restore(
        mut self,
        snapshot: &Snapshot,
        config: &Config,
    ) -> Result<(QLearner, Option<ControlState>)> {
        self.check_shape(config.shape())?;
        let wanted = config.describe_inputs();
        if let Some(control) = self.control.as_ref().filter(|control| control.inputs != wanted) {
            return Err(Error::OtherInputs { stored: control.inputs.clone(), wanted });
        }
        match Replay::load(snapshot, PRIORITIES_STATE) {
            Ok(replay) => self.learner.replay = replay,
            Err(error) => log::warn!("every step starts with the same priority again: {error}"),
        }
        Ok((self.learner, self.control))
    }

    fn check_shape(&self, wanted: Shape) -> Result<()> {
        let stored = self.weights().shape();
        if stored == wanted { Ok(()) } else { Err(Error::OtherShape { stored, wanted }) }
    }

    /// The inner error is damage, after which an older version is worth trying. The outer is not.
    fn decode(state: dormouse::Result<Option<Vec<u8>>>) -> Result<Result<Option<Self>, String>> {
        let bytes = match state {
            Ok(Some(bytes)) => bytes,
            Ok(None) => return Ok(Ok(None)),
            Err(error) if error.is_damage() => return Ok(Err(error.to_string())),
            Err(error) => return Err(error.into()),
        };
        let parsed = match bytes.strip_prefix(MARK) {
            Some([format @ 1..=FORMAT, rest @ ..]) => Self::parse(*format, rest),
            Some([format, ..]) if *format > FORMAT => {
                return Err(Error::Checkpoint(format!(
                    "it has the later format {format}; upgrade Dormouse"
                )));
            }
            _ => None,
        };
        Ok(parsed.map(Some).ok_or_else(|| format!("state {STATE:?} holds no whole brain")))
    }

    fn parse(format: u8, bytes: &[u8]) -> Option<Self> {
        let (length, mut rest) = bytes.split_first_chunk()?;
        let header = rest.split_off(..u32::from_le_bytes(*length) as usize)?;
        let Header { shape, updates, state, control } = Header::parse(format, header)?;
        if !shape.fits(rest.len() / ARRAY_BYTES_PER_PARAMETER)
            || control.as_ref().is_some_and(|control| !control.fits(shape))
        {
            return None;
        }
        let mut whole = true;
        let mut fill = |out: &mut [u8]| match rest.split_off(..out.len()) {
            Some(bytes) => out.copy_from_slice(bytes),
            None => whole = false,
        };
        let weights = Weights::from_fn(shape, |count| {
            let mut values = vec![0.0; count];
            fill(bytemuck::cast_slice_mut(&mut values));
            values
        });
        let mut learner = QLearner { state, ..QLearner::new(weights, 0) };
        learner.trainer.updates = updates;
        for moment in learner.trainer.moments_mut() {
            fill(bytemuck::cast_slice_mut(moment));
        }
        learner.target.visit_bytes(fill);
        let sound = whole && rest.is_empty() && learner.trainer.weights().is_finite();
        sound.then_some(Self { learner, control, fallback: None })
    }
}

/// Refuses a budget in which this learner's checkpoints would crowd the memories out.
pub(crate) fn check_room(snapshot: &Snapshot, learner: &mut QLearner) -> Result<()> {
    Ok(snapshot.check_room_for_state(STATE, array_bytes(learner) as u64)?)
}

/// The bytes of the weights, Adam's two moments and the target network.
fn array_bytes(learner: &mut QLearner) -> usize {
    let mut bytes = ARRAY_BYTES_PER_PARAMETER * learner.trainer.weights().shape().parameters();
    learner.target.visit_bytes(|part| bytes += part.len());
    bytes
}

/// Writes a checkpoint, and returns its size once it is durable.
pub(crate) fn save(
    store: &Store,
    learner: &mut QLearner,
    control: Option<ControlState>,
) -> Result<usize> {
    if !learner.trainer.weights().is_finite() {
        return Err(Error::Diverged);
    }
    // Makes room for the bytes, so that saving does not raise the peak of RAM.
    learner.trainer.release();
    let (shape, updates) = (learner.trainer.weights().shape(), learner.trainer.updates());
    let header = Header { shape, updates, state: learner.state.clone(), control };
    let header = rkyv::to_bytes::<rancor::Error>(&header).expect("encoding into RAM cannot fail");

    let mut bytes = [MARK, &[FORMAT], &(header.len() as u32).to_le_bytes(), &header].concat();
    bytes.reserve_exact(array_bytes(learner));
    learner.trainer.weights().visit(|values| bytes.extend_from_slice(bytemuck::cast_slice(values)));
    for moment in learner.trainer.moments_mut() {
        bytes.extend_from_slice(bytemuck::cast_slice(moment));
    }
    learner.target.visit_bytes(|part| bytes.extend_from_slice(part));

    let steps = store.snapshot().step_range();
    // The priorities take 4 bytes a step.
    let size = bytes.len() + 4 * (steps.end - steps.start) as usize;
    let mut transaction = store.transaction();
    // The store keeps the two newest versions. If the newest is damaged, the good one before it is
    // written again first, so that it is the damaged one that goes.
    if learner.fell_back {
        match store.snapshot().previous_state(STATE) {
            Ok(Some(good)) => _ = transaction.put_state(STATE, good),
            Err(error) if !error.is_damage() => return Err(error.into()),
            _ => {}
        }
    }
    transaction.put_state(STATE, bytes);
    learner.replay.save(&mut transaction, PRIORITIES_STATE);
    transaction.commit()?;
    learner.fell_back = false;
    Ok(size)
}
