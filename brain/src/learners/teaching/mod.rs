//! Teaching: a small feed-forward network that learns from "good" and "bad" alone.
//!
//! After "bad" its output is mutated, and by more the longer it stays bad. What is then called
//! "good" enters a queue of recent memory, and each step trains the network a little on that.
//!
//! ```
//! use dormouse_brain::learners::Learner;
//! use dormouse_brain::learners::teaching::{Lesson, Pupil, Verdict};
//!
//! // The teacher wants action 2 in the light, and action 0 in the dark.
//! let (mut pupil, mut verdict) = (Pupil::new("lamp", 3, 7), None);
//! for turn in 0..300 {
//!     let (light, wanted) = if turn / 10 % 2 == 0 { (1.0, 2) } else { (0.0, 0) };
//!     let action = pupil.step(Lesson { senses: [light], verdict });
//!     verdict = Some(if action == Some(wanted) { Verdict::Good } else { Verdict::Bad });
//! }
//! assert_eq!([pupil.answer(&[1.0]), pupil.answer(&[0.0])], [2, 0]);
//! ```

mod network;

use std::collections::VecDeque;

use dormouse::{Snapshot, Transaction};
use fastrand::Rng;

use super::Learner;
use crate::argmax::argmax;
use crate::error::require;
use crate::{Result, state};
use network::Network;

/// The length of the queue of good pairs.
const PAIRS_MAX: usize = 512;
const UPDATES_PER_STEP: usize = 2;
/// What each "bad" in a row adds to the noise on outputs, which lie between 0 and 1.
const MUTATION: f32 = 0.25;
/// Senses that are nearer to each other than this are the same situation.
const DISTANCE_MAX: f32 = 0.5;
/// How often an action must be praised before the pupil is sure of it. A single "good" may have
/// been meant for something else.
const PRAISES_MIN: usize = 2;
/// How many good pairs one "bad" takes back.
const RETRACTIONS: usize = 4;

/// What a teacher says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Do that again.
    Good,
    /// Try something else.
    Bad,
}

/// One step of teaching.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lesson<const SENSES: usize> {
    /// What the pupil senses now, as values of about ±1. It proposes nothing unless all are finite.
    pub senses: [f32; SENSES],
    /// What the teacher said of the last action. Silence ends a run of mutations.
    pub verdict: Option<Verdict>,
}

/// Senses, and the action that was taken there.
type Pair = (Vec<f32>, u32);

#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
struct PupilKnowledge {
    network: Network,
    good: VecDeque<Pair>,
}

/// A network with `SENSES` inputs and an output for each action, and its recent memory.
pub struct Pupil<const SENSES: usize> {
    name: String,
    knowledge: PupilKnowledge,
    rng: Rng,
    senses: Option<[f32; SENSES]>,
    action: Option<usize>,
    scoldings: u16,
}

impl<const SENSES: usize> Pupil<SENSES> {
    /// One that knows nothing, with actions numbered from 0. In a store it is the state `name`.
    pub fn new(name: &str, actions: usize, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let network = Network::random(SENSES, actions, &mut rng);
        let (name, knowledge) = (name.into(), PupilKnowledge { network, good: VecDeque::new() });
        Self { name, knowledge, rng, senses: None, action: None, scoldings: 0 }
    }

    /// The network's action, unmutated.
    pub fn answer(&self, senses: &[f32; SENSES]) -> usize {
        argmax(&self.knowledge.network.outputs(senses))
    }

    /// Whether that answer has been praised more than once in situations like this. A network has
    /// an answer everywhere, so ask this before letting it overrule another learner.
    pub fn is_sure(&self, senses: &[f32; SENSES]) -> bool {
        self.praises(senses, self.answer(senses)).len() >= PRAISES_MIN
    }

    /// The positions in the queue of the pairs with this action and similar senses, nearest first.
    fn praises(&self, senses: &[f32; SENSES], action: usize) -> Vec<usize> {
        let pairs = self.knowledge.good.iter().enumerate();
        let alike = pairs.filter(|(_, pair)| pair.1 as usize == action).filter_map(|(at, pair)| {
            let square: f32 = pair.0.iter().zip(senses).map(|(a, b)| (a - b).powi(2)).sum();
            (square < DISTANCE_MAX * DISTANCE_MAX).then_some((square, at))
        });
        let mut alike: Vec<_> = alike.collect();
        alike.sort_by(|a, b| a.0.total_cmp(&b.0));
        alike.into_iter().map(|(_, at)| at).collect()
    }

    fn take_verdict(&mut self, verdict: Verdict, senses: &[f32; SENSES], action: usize) {
        let mut praises = self.praises(senses, action);
        let is_known = praises.len() >= PRAISES_MIN && self.answer(senses) == action;
        let good = &mut self.knowledge.good;
        match verdict {
            // More of what it does anyway would only push the corrections out of the queue.
            Verdict::Good if is_known => {}
            Verdict::Good => {
                good.truncate(PAIRS_MAX - 1);
                good.push_front((senses.to_vec(), action as u32));
            }
            // The teacher may have had a change of mind, so the praise most like this is taken back.
            Verdict::Bad => {
                praises.truncate(RETRACTIONS);
                praises.sort_unstable();
                for at in praises.into_iter().rev() {
                    good.remove(at);
                }
            }
        }
    }

    fn train(&mut self) {
        let PupilKnowledge { network, good } = &mut self.knowledge;
        for _ in 0..UPDATES_PER_STEP {
            if let Some((senses, action)) = self.rng.choice(&*good) {
                network.train(senses, *action as usize);
            }
        }
    }
}

impl<const SENSES: usize> Learner<Lesson<SENSES>> for Pupil<SENSES> {
    type Action = usize;

    fn step(&mut self, Lesson { senses, verdict }: Lesson<SENSES>) -> Option<usize> {
        let last = self.action.take();
        if let (Some(verdict), Some(senses), Some(action)) = (verdict, self.senses, last) {
            self.take_verdict(verdict, &senses, action);
        }
        let is_bad = verdict == Some(Verdict::Bad);
        self.scoldings = if is_bad { self.scoldings.saturating_add(1) } else { 0 };
        self.train();

        self.senses = senses.iter().all(|value| value.is_finite()).then_some(senses);
        let mut outputs = self.knowledge.network.outputs(&self.senses?);
        let noise = MUTATION * f32::from(self.scoldings);
        outputs.iter_mut().for_each(|output| *output += noise * self.rng.f32());
        if let Some(scolded) = last.filter(|_| is_bad) {
            outputs[scolded] = 0.0;
        }
        self.action = (!outputs.is_empty()).then(|| argmax(&outputs));
        self.action
    }

    fn acted(&mut self, action: Option<usize>) {
        self.action = action.filter(|&action| action < self.knowledge.network.actions());
    }

    fn save(&mut self, _: &Snapshot, transaction: &mut Transaction) {
        state::put(transaction, &self.name, &self.knowledge);
    }

    fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        let Some(stored) = state::get::<PupilKnowledge>(snapshot, &self.name)? else {
            return Ok(());
        };
        let (name, actions) = (&self.name, self.knowledge.network.actions());
        let fits = |(senses, action): &Pair| senses.len() == SENSES && (*action as usize) < actions;
        require!(
            stored.network.has_shape(SENSES, actions) && stored.good.iter().all(fits),
            "the store's {name:?} is not a pupil with {SENSES} senses and {actions} actions"
        );
        self.knowledge = stored;
        Ok(())
    }
}
