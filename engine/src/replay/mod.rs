//! Prioritised replay (Schaul et al. 2016) of windows of steps.
//!
//! Every step has a priority. A step is drawn in proportion to it, a window is laid over the step
//! at a random offset, and the window is slid until it lies within the step's episode. A window's
//! importance weight undoes its priorities, and each step's undoes the sliding as well, which
//! covers endings and short episodes less often than the rest. With windows of 3:
//!
//! ```text
//! steps    a a a a a|b b|c c c c
//! drawn        ^     ^         ^
//! window     [a a a][b b] [c c c]
//! ```
//!
//! Steps are numbered, and slots are only where their priorities lie. So the oldest and the newest
//! step are never neighbours, however often the log has wrapped.

mod coverage;
#[cfg(test)]
mod tests;
mod tree;

use std::ops::Range;

use coverage::Coverage;
use tree::SumTree;

use crate::error::require;
use crate::{Error, Result, Snapshot, Step, Transaction};

/// Priorities count in these parts of 1.
const UNIT: f32 = (1 << 20) as f32;
/// Starts a saved state, before the first step's number and the priority of new steps.
const MARK: &[u8; 4] = b"pri1";

/// What to draw from a [`Replay`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Sampling {
    windows: usize,
    length: u64,
    context: u64,
    correction: f32,
    bootstrap: bool,
}

impl Sampling {
    /// So many windows, of `length` steps each unless the episode is shorter.
    pub fn new(windows: usize, length: usize) -> Self {
        Self {
            windows,
            length: (length as u64).max(1),
            context: 0,
            correction: 0.5,
            bootstrap: false,
        }
    }

    /// Also offers up to this many steps before each window, as for a burn-in. Default: 0.
    pub fn context(self, steps: usize) -> Self {
        Self { context: steps as u64, ..self }
    }

    /// How far the weights undo the bias of the priorities (β), from 0 to 1. Default: 0.5.
    pub fn correction(self, correction: f32) -> Self {
        Self { correction, ..self }
    }

    /// For a learner to which a window's last step only lends its value, if the episode goes on.
    /// That step then weighs nothing, and more in its other windows.
    pub fn bootstrap(self) -> Self {
        Self { bootstrap: true, ..self }
    }
}

/// Consecutive steps of one episode.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Window {
    /// Their numbers.
    pub steps: Range<u64>,
    /// How many steps before them are offered as context.
    pub context: usize,
    /// The importance weight for its priorities. The greatest of a sample is 1.
    pub weight: f32,
    coverage: Coverage,
}

impl Window {
    /// The weight of each step in a loss. With these, steps of equal priority are trained equally,
    /// wherever they lie in an episode and however long it is.
    pub fn step_weights(&self) -> impl Iterator<Item = f32> {
        let steps = self.steps.end - self.steps.start;
        (0..steps).map(move |at| self.weight * self.coverage.factor(at, steps))
    }

    /// Reads the context and then the steps into `steps`, reusing its buffers.
    ///
    /// # Errors
    /// As for [`Snapshot::read_steps`].
    pub fn read(&self, snapshot: &Snapshot, steps: &mut Vec<Step>) -> Result<()> {
        let first = self.steps.start - self.context as u64;
        steps.resize_with((self.steps.end - first) as usize, Step::default);
        snapshot.read_steps(first, steps)
    }
}

/// The priorities that one learner gives to a store's steps. It takes 6 to 11 bytes of RAM a step.
///
/// ```
/// # use dormouse::{Replay, Sampling, Step, Store};
/// # let folder = tempfile::tempdir()?;
/// # let store = Store::builder().open(folder.path().join("robot.mem"))?;
/// # let mut transaction = store.transaction();
/// # (0..100).for_each(|_| _ = transaction.push_step(Step::default()));
/// # transaction.commit()?;
/// let (mut replay, snapshot, mut steps) = (Replay::new(), store.snapshot(), Vec::new());
/// replay.follow(&snapshot);
/// for window in replay.sample(&Sampling::new(16, 32), 7) {
///     window.read(&snapshot, &mut steps)?;
///     replay.update(window.steps.start, &[0.5; 32])?;
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Replay {
    steps: Range<u64>,
    /// A step's slot is its number modulo the length, which is a power of two.
    priorities: SumTree,
    ends_episode: Vec<bool>,
    /// The greatest so far, which new steps get so that each is soon drawn.
    priority_new: u32,
}

impl Default for Replay {
    fn default() -> Self {
        Self::new()
    }
}

impl Replay {
    /// The greatest priority. The least, apart from zero, is about a millionth.
    pub const PRIORITY_MAX: f32 = 4000.0;

    /// Knows no step until it has [followed](Self::follow) a snapshot.
    pub fn new() -> Self {
        let priorities = SumTree::new(vec![0]);
        Self { steps: 0..0, priorities, ends_episode: vec![false], priority_new: UNIT as u32 }
    }

    /// Takes in the snapshot's new steps, and drops those that it no longer has. From then on no
    /// window covers a step that is known to be damaged.
    pub fn follow(&mut self, snapshot: &Snapshot) {
        self.follow_steps(snapshot);
        for step in snapshot.damaged_steps() {
            // It becomes an episode of its own, which is never drawn.
            self.priorities.set(self.slot(step), 0);
            for end in step.saturating_sub(1).max(self.steps.start)..=step {
                let slot = self.slot(end);
                self.ends_episode[slot] = true;
            }
        }
    }

    fn follow_steps(&mut self, snapshot: &Snapshot) {
        let (old, new) = (self.steps.clone(), snapshot.step_range());
        if slots_for(&new) != self.ends_episode.len()
            || !(old.start..=old.end).contains(&new.start)
            || new.end < old.end
        {
            let known =
                |step| old.contains(&step).then(|| self.priorities.leaves()[self.slot(step)]);
            *self = Self::build(snapshot, self.priority_new, known);
            return;
        }
        for step in old.start..new.start {
            self.priorities.set(self.slot(step), 0);
        }
        for step in old.end..new.end {
            self.priorities.set(self.slot(step), self.priority_new);
        }
        // The step that was last may since have been made the end of its episode.
        for step in old.end.saturating_sub(1).max(new.start)..new.end {
            let slot = self.slot(step);
            self.ends_episode[slot] = snapshot.step_end(step).is_some();
        }
        self.steps = new;
    }

    /// Draws windows, one from each equal share of the total priority. The seed decides which.
    /// There are none if no step has a priority.
    pub fn sample(&self, sampling: &Sampling, seed: u64) -> Vec<Window> {
        let (mut rng, total) = (fastrand::Rng::with_seed(seed), self.priorities.total());
        let count = if total == 0 { 0 } else { sampling.windows as u128 };
        let draw = |share: u128| {
            let mass = (share * u128::from(total) + u128::from(rng.u64(..total))) / count;
            let slot = self.priorities.find(mass as u64) as u64;
            let step = self.steps.start + self.slot(slot.wrapping_sub(self.steps.start)) as u64;
            self.window_over(step, rng.u64(..sampling.length), sampling)
        };
        let mut windows: Vec<Window> = (0..count).map(draw).collect();
        let least = windows.iter().map(|window| window.weight).fold(f32::INFINITY, f32::min);
        for window in &mut windows {
            window.weight = (least / window.weight).powf(sampling.correction);
        }
        windows
    }

    /// Sets the priorities of the steps from `first` on. Steps that are gone by now are skipped.
    /// A step of priority zero is never drawn, though a neighbour's window may cover it.
    ///
    /// # Errors
    /// [`Error::Invalid`] unless each is from 0 to [`Self::PRIORITY_MAX`]. Then none is set.
    pub fn update(&mut self, first: u64, priorities: &[f32]) -> Result<()> {
        for priority in priorities {
            let most = Self::PRIORITY_MAX;
            require!(
                (0.0..=most).contains(priority),
                "a priority is {priority}, but must be from 0 to {most}"
            );
        }
        for (step, &priority) in (first..self.steps.end).zip(priorities) {
            if step >= self.steps.start {
                let units = ((priority * UNIT) as u32).max(u32::from(priority > 0.0));
                self.priorities.set(self.slot(step), units);
                self.priority_new = self.priority_new.max(units);
            }
        }
        Ok(())
    }

    /// A step's priority, if the step is known.
    pub fn priority(&self, step: u64) -> Option<f32> {
        self.steps.contains(&step).then(|| self.priorities.leaves()[self.slot(step)] as f32 / UNIT)
    }

    /// Puts the priorities into the state `name`, to be durable with the rest of the transaction.
    pub fn save(&self, transaction: &mut Transaction, name: &str) {
        let mut bytes =
            [MARK, &self.steps.start.to_le_bytes()[..], &self.priority_new.to_le_bytes()].concat();
        let units = |step| self.priorities.leaves()[self.slot(step)].to_le_bytes();
        bytes.extend(self.steps.clone().flat_map(units));
        transaction.put_state(name, bytes);
    }

    /// Reads what [`Self::save`] wrote, if anything, and follows the snapshot.
    ///
    /// # Errors
    /// [`Error::Damaged`], or [`Error::Invalid`] if the state holds something else.
    pub fn load(snapshot: &Snapshot, name: &str) -> Result<Self> {
        let Some(bytes) = snapshot.state(name)? else {
            return Ok(Self::build(snapshot, UNIT as u32, |_| None));
        };
        let parse = || {
            let (first, rest) = bytes.strip_prefix(MARK)?.split_first_chunk()?;
            let ([priority_new, units @ ..], []) = rest.as_chunks() else { return None };
            Some((u64::from_le_bytes(*first), u32::from_le_bytes(*priority_new), units))
        };
        let (first, priority_new, units) =
            parse().ok_or_else(|| Error::Invalid(format!("state {name:?} holds no priorities")))?;
        let known =
            |step: u64| Some(u32::from_le_bytes(*units.get(step.checked_sub(first)? as usize)?));
        Ok(Self::build(snapshot, priority_new, known))
    }

    fn build(snapshot: &Snapshot, priority_new: u32, known: impl Fn(u64) -> Option<u32>) -> Self {
        let steps = snapshot.step_range();
        let slots = slots_for(&steps);
        let (mut leaves, mut ends_episode) = (vec![0; slots], vec![false; slots]);
        for step in steps.clone() {
            leaves[step as usize % slots] = known(step).unwrap_or(priority_new);
            ends_episode[step as usize % slots] = snapshot.step_end(step).is_some();
        }
        Self { steps, priorities: SumTree::new(leaves), ends_episode, priority_new }
    }

    /// The window that starts `offset` steps before `step` if it can, weighing its mean priority.
    fn window_over(&self, step: u64, offset: u64, sampling: &Sampling) -> Window {
        let &Sampling { length, context, .. } = sampling;
        let ends = |step: &u64| self.ends_episode[self.slot(*step)];
        // The episode, as far as a window and those that overlap it could reach.
        let earliest =
            step.saturating_sub(context.max(length).saturating_add(length)).max(self.steps.start);
        let latest = step.saturating_add(length.saturating_mul(2)).min(self.steps.end);
        let first = (earliest..step).rfind(ends).map_or(earliest, |end| end + 1);
        let limit = (step..latest - 1).find(ends).map_or(latest, |end| end + 1);

        let start = step.saturating_sub(offset).min(limit.saturating_sub(length)).max(first);
        let steps = start..start.saturating_add(length).min(limit);
        let coverage =
            Coverage { sampling: *sampling, before: start - first, after: limit - steps.end };
        let (mut sum, mut count) = (0.0, 0.0);
        for step in steps.clone() {
            let offsets = coverage.offsets(step - start) as f32;
            sum += offsets * self.priorities.leaves()[self.slot(step)] as f32;
            count += offsets;
        }
        Window {
            steps,
            context: context.min(start - first) as usize,
            weight: sum / count,
            coverage,
        }
    }

    fn slot(&self, step: u64) -> usize {
        step as usize & (self.ends_episode.len() - 1)
    }
}

/// This depends on nothing else, so that a loaded replay draws just as the saved one would.
fn slots_for(steps: &Range<u64>) -> usize {
    ((steps.end - steps.start) as usize).next_power_of_two()
}
