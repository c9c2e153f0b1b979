//! Prioritised replay (Schaul et al. 2016) of windows of steps.
//!
//! Every step has a priority. A step is drawn in proportion to it, a window is laid over the step
//! at a random offset, and the window is slid until it lies within the step's episode. A window's
//! importance weight corrects for its priorities. Sliding covers the ends of episodes, and short
//! episodes, less often than the rest, so each step's weight corrects for that too. With windows
//! of 3:
//!
//! ```text
//! steps    a a a a a|b b|c c c c
//! drawn        ^     ^         ^
//! window     [a a a][b b] [c c c]
//! ```
//!
//! This file keeps the priorities. [`links`] knows which step follows which when streams are
//! interleaved, [`draw`] and [`window`] choose the steps, and [`gather`] reads them with their
//! returns, through the [`cache`].

mod batch;
mod cache;
mod coverage;
mod draw;
mod gather;
mod links;
mod records;
mod sampling;
mod steps;
mod threads;
mod tree;
mod window;

use std::fmt;

pub use batch::Batch;
use cache::StepCache;
use links::{Links, slots_for};
pub use sampling::Sampling;
pub use steps::Steps;
use threads::ThreadTuner;
use tree::SumTree;
pub use window::Window;

use crate::catalog::Catalog;
use crate::error::require;
use crate::format::step::plain_width;
use crate::index::prefetch;
use crate::{Error, Result, Snapshot, StepLayout, Transaction};

/// Priorities are kept as integers, so that their sums are exact.
const UNITS_PER_PRIORITY: f32 = (1 << 20) as f32;
/// The first bytes of saved priorities. Then come the first step's number (`u64`), the priority of
/// new steps (`u32`), and the priority of each step (`u32`), all little-endian.
const MAGIC: &[u8; 4] = b"pri1";

/// The priorities that one learner gives to a store's steps. It takes 30 to 60 bytes of RAM a step,
/// and [`batch`](Self::batch) adds a [cache](Self::with_cache_bytes).
///
/// ```
/// # use dormouse::{Batch, Replay, Sampling, Step, Store};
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
///
/// // Or single steps as columns, with their next observations and 3-step returns.
/// let mut batch = Batch::default();
/// replay.batch(&snapshot, &Sampling::new(256, 1).returns(3, 0.99), 7, &mut batch)?;
/// replay.update_each(&batch.steps.numbers, &[0.5; 256])?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Replay {
    links: Links,
    /// Each step's priority, indexed by its slot in `links`. The trees' leaves are indexed likewise.
    priorities: Vec<u32>,
    /// The priorities of the steps that a window can cover, and zeros for the rest.
    usable: SumTree,
    /// The priorities of the steps whose next observations are known, and zeros for the rest.
    transitions: SumTree,
    /// The greatest priority so far. New steps get it, so that each is soon drawn.
    priority_new: u32,
    /// A log of plain steps from release 0.1.0 may mix widths. Only steps of this one are drawn.
    width: Option<usize>,
    cache_bytes: usize,
    /// The cache, and the layout of the steps that it holds.
    cache: Option<(StepLayout, StepCache)>,
    threads: ThreadTuner,
}

impl Default for Replay {
    fn default() -> Self {
        Self::new()
    }
}

/// The clone starts with an empty cache.
impl Clone for Replay {
    fn clone(&self) -> Self {
        let (links, priorities) = (self.links.clone(), self.priorities.clone());
        let (usable, transitions) = (self.usable.clone(), self.transitions.clone());
        Self { links, priorities, usable, transitions, cache: None, ..*self }
    }
}

impl fmt::Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay").field("steps", &self.links.steps).finish_non_exhaustive()
    }
}

impl Replay {
    /// The greatest priority. The least, apart from zero, is about a millionth.
    pub const PRIORITY_MAX: f32 = 4000.0;

    /// An empty replay. It knows no step until it has [followed](Self::follow) a snapshot.
    pub fn new() -> Self {
        Self {
            links: Links::with_room_for(&(0..0)),
            priorities: vec![0],
            usable: SumTree::new(vec![0]),
            transitions: SumTree::new(vec![0]),
            priority_new: UNITS_PER_PRIORITY as u32,
            width: None,
            cache_bytes: 256 << 20,
            cache: None,
            threads: ThreadTuner::new(),
        }
    }

    /// The most RAM that [`batch`](Self::batch) may keep steps in. Default: 256 MiB.
    #[must_use]
    pub fn with_cache_bytes(self, cache_bytes: usize) -> Self {
        Self { cache_bytes, ..self }
    }

    /// The most threads that fill a large [`batch`](Self::batch), with the caller's. Default: one
    /// for each core, up to 4. They are used only while that turns out to be faster.
    #[must_use]
    pub fn with_threads(mut self, threads: usize) -> Self {
        self.threads.threads_max = threads.max(1);
        self
    }

    /// Takes in the snapshot's new steps, and drops those that it no longer has. From then on no
    /// window covers a step that is known to be damaged.
    pub fn follow(&mut self, snapshot: &Snapshot) {
        let (catalog, old, new) =
            (snapshot.catalog(), self.links.steps.clone(), snapshot.step_range());
        if slots_for(&new) != self.links.slots()
            || !(old.start..=old.end).contains(&new.start)
            || new.end < old.end
            || newest_width(catalog) != self.width
        {
            let known: Vec<_> =
                old.clone().map(|step| self.priorities[self.links.slot(step)]).collect();
            self.rebuild(catalog, old.start, &known);
        } else {
            self.advance(catalog);
        }
        for step in snapshot.damaged_steps() {
            // It becomes an episode of its own, which is never drawn.
            self.links.get_mut(step).is_usable = false;
            self.set_priority(step, 0);
            self.refresh_previous(step);
        }
    }

    /// Sets the priorities of step `first` and those after it in its stream, such as a
    /// [`Window`]'s. If that step is gone by now, it sets none. A step of priority zero is never
    /// drawn, though a neighbour's window may cover it.
    ///
    /// # Errors
    /// [`Error::Invalid`] unless each is from 0 to [`Self::PRIORITY_MAX`]. Then none is set.
    pub fn update(&mut self, first: u64, priorities: &[f32]) -> Result<()> {
        check_priorities(priorities.iter())?;
        let mut next = Some(first).filter(|first| self.links.steps.contains(first));
        for &priority in priorities {
            let Some(step) = next else { break };
            self.update_one(step, priority);
            next = self.links.next_in_stream(step);
        }
        Ok(())
    }

    /// Sets the priorities of the steps with these numbers, such as a [`Batch`]'s. Padding and
    /// steps that are gone by now are skipped.
    ///
    /// # Errors
    /// As for [`update`](Self::update), and if the two lengths differ.
    pub fn update_each(&mut self, numbers: &[u64], priorities: &[f32]) -> Result<()> {
        let (steps, given) = (numbers.len(), priorities.len());
        require!(steps == given, "there are {steps} steps, but {given} priorities");
        let pairs = || numbers.iter().zip(priorities).filter(|(step, _)| **step != Steps::PADDING);
        check_priorities(pairs().map(|(_, priority)| priority))?;
        for (&step, &priority) in pairs() {
            if self.links.steps.contains(&step) {
                self.update_one(step, priority);
            }
        }
        Ok(())
    }

    /// A step's priority, if the step is known.
    pub fn priority(&self, step: u64) -> Option<f32> {
        let units = self.priorities[self.links.slot(step)];
        self.links.steps.contains(&step).then_some(units as f32 / UNITS_PER_PRIORITY)
    }

    /// Puts the priorities into the state `name`, to be durable with the rest of the transaction.
    pub fn save(&self, transaction: &mut Transaction, name: &str) {
        let steps = self.links.steps.clone();
        let mut bytes =
            [MAGIC, &steps.start.to_le_bytes()[..], &self.priority_new.to_le_bytes()].concat();
        bytes.extend(steps.flat_map(|step| self.priorities[self.links.slot(step)].to_le_bytes()));
        transaction.put_state(name, bytes);
    }

    /// Reads what [`Self::save`] wrote, if anything, and follows the snapshot.
    ///
    /// # Errors
    /// [`Error::Damaged`], or [`Error::Invalid`] if the state holds something else.
    pub fn load(snapshot: &Snapshot, name: &str) -> Result<Self> {
        let mut replay = Self::new();
        if let Some(bytes) = snapshot.state(name)? {
            let (first, priority_new, units) = parse_saved(&bytes)
                .ok_or_else(|| Error::Invalid(format!("state {name:?} holds no priorities")))?;
            let known: Vec<_> = units.iter().copied().map(u32::from_le_bytes).collect();
            replay.priority_new = priority_new;
            replay.rebuild(snapshot.catalog(), first, &known);
        }
        replay.follow(snapshot);
        Ok(replay)
    }

    /// Whether the bytes of a state are priorities that [`Self::save`] wrote. They refer to steps
    /// by number, so a program that renumbers steps must leave them out.
    pub fn is_saved_state(state: &[u8]) -> bool {
        parse_saved(state).is_some()
    }

    /// Starts afresh, with the `known` priorities for the steps from `first_known` on.
    fn rebuild(&mut self, catalog: &Catalog, first_known: u64, known: &[u32]) {
        self.links =
            Links::with_room_for(&(catalog.counters.first_step..catalog.counters.next_step));
        self.width = newest_width(catalog);
        let zeros = vec![0; self.links.slots()];
        self.priorities = zeros.clone();
        (self.usable, self.transitions) = (SumTree::new(zeros.clone()), SumTree::new(zeros));
        self.add_new_steps(catalog, |step| {
            known.get(step.checked_sub(first_known)? as usize).copied()
        });
    }

    /// Drops the expired steps and adds the new ones, in a ring that keeps its length.
    fn advance(&mut self, catalog: &Catalog) {
        let first = catalog.counters.first_step;
        for step in self.links.steps.start..first {
            self.set_priority(step, 0);
        }
        self.links.expire(first);
        // The step that was last in a stream may since have been made the end of its episode.
        for step in self.links.newest.values().copied().collect::<Vec<_>>() {
            self.links.get_mut(step).end = catalog.steps.get(step).and_then(|entry| entry.end);
        }
        self.add_new_steps(catalog, |_| None);
    }

    fn add_new_steps(&mut self, catalog: &Catalog, known: impl Fn(u64) -> Option<u32>) {
        for step in self.links.steps.end..catalog.counters.next_step {
            let entry = catalog.steps.get(step);
            let fits = |entry| self.width.is_none_or(|width| width == plain_width(entry));
            self.links.push(&entry.copied().unwrap_or_default(), entry.is_some_and(fits));
            self.set_priority(step, known(step).unwrap_or(self.priority_new));
            self.refresh_previous(step);
        }
    }

    fn update_one(&mut self, step: u64, priority: f32) {
        let units = ((priority * UNITS_PER_PRIORITY) as u32).max(u32::from(priority > 0.0));
        self.set_priority(step, units);
        self.priority_new = self.priority_new.max(units);
    }

    fn set_priority(&mut self, step: u64, units: u32) {
        let slot = self.links.slot(step);
        // Otherwise this cache miss would wait for the one in the links.
        prefetch(self.transitions.leaves(), slot);
        self.priorities[slot] = units;
        self.usable.set(slot, if self.links.get(step).is_usable { units } else { 0 });
        self.transitions.set(slot, if self.links.has_next(step) { units } else { 0 });
    }

    /// Updates the trees for the step before this one, which has gained or lost its next
    /// observation.
    fn refresh_previous(&mut self, step: u64) {
        if let Some(previous) = self.links.previous_in_stream(step) {
            self.set_priority(previous, self.priorities[self.links.slot(previous)]);
        }
    }
}

/// The number of the first step, the priority of new steps, and that of each step.
fn parse_saved(state: &[u8]) -> Option<(u64, u32, &[[u8; 4]])> {
    // The top byte of a step's number is zero, so no text is mistaken for priorities.
    let (first @ [.., 0], rest) = state.strip_prefix(MAGIC)?.split_first_chunk::<8>()? else {
        return None;
    };
    let ([priority_new, units @ ..], []) = rest.as_chunks() else { return None };
    Some((u64::from_le_bytes(*first), u32::from_le_bytes(*priority_new), units))
}

/// The width of the newest step, if the log is one of plain steps.
fn newest_width(catalog: &Catalog) -> Option<usize> {
    let (_, newest) = catalog.newest_steps().next()?;
    catalog.schema.step_layout.is_none().then(|| plain_width(newest))
}

fn check_priorities<'a>(priorities: impl Iterator<Item = &'a f32>) -> Result<()> {
    let most = Replay::PRIORITY_MAX;
    for priority in priorities {
        require!(
            (0.0..=most).contains(priority),
            "a priority is {priority}, but must be from 0 to {most}"
        );
    }
    Ok(())
}
