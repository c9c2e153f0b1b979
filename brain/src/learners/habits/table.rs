//! What each action did at each cue, and the value that follows from that.
//!
//! An action's value is its mean relief, plus the discounted values of the cues that it led to. A
//! cue's value is that of its best trusted action. Say that "up" at cue B gives a relief of 1, and
//! "up" at cue A gives none but always leads to B. With a discount of 0.9, A has the value 0.9.
//!
//! A new try marks only its own row stale. [`HabitTable::propagate`] then passes each change on to
//! the rows that lead there, so the work goes with what changed and not with the table's size.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};

use dormouse::MemoryId;
use fastrand::Rng;

use super::settings::Temper;

/// Means are over about this many of the latest tries, so that habits follow a changing world.
const TRIES_MAX: u16 = 256;
/// A result that has become rarer than this is dropped.
const SHARE_MIN: f64 = 1e-3;
/// A smaller change of value, relative to it, is not passed on.
const TOLERANCE: f64 = 1e-6;
/// One call updates each row at most this often on average, and leaves the rest to the next.
const SWEEPS_MAX: usize = 8;

/// The record of one action at one cue. `Cue` names where it led.
#[derive(Clone, Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct ActionStats<Cue> {
    pub tries: u16,
    pub relief: f64,
    /// With the share of the tries that did so. The rest ended the chain.
    pub led_to: Vec<(Cue, f64)>,
}

pub(super) struct CueRow<const CUE: usize> {
    pub cue: [i16; CUE],
    /// One for each action, or none if the cue is known only as where another once led.
    pub stats: Vec<ActionStats<usize>>,
    pub memory: Option<MemoryId>,
    /// Whether it has changed, and whether its habit was followed, since the last save.
    pub changed: bool,
    pub used: bool,
    /// The value of its best action.
    value: f64,
    /// The rows that have led here.
    predecessors: Vec<usize>,
    is_stale: bool,
}

pub(super) struct HabitTable<const CUE: usize> {
    pub actions: usize,
    pub settings: Temper,
    pub rows: Vec<CueRow<CUE>>,
    /// The rows in the last save.
    pub saved_rows: Vec<usize>,
    /// The store's revision before that save.
    pub saved_after: u64,
    by_cue: HashMap<[i16; CUE], usize>,
    /// The rows whose value must be worked out again.
    stale: VecDeque<usize>,
    /// How many actions, over all rows, have not been tried often enough to be trusted.
    untrusted: usize,
}

impl<const CUE: usize> HabitTable<CUE> {
    pub fn new(actions: usize, mut settings: Temper) -> Self {
        settings.tries = settings.tries.clamp(1, TRIES_MAX - 1);
        let (rows, saved_rows, by_cue, stale) = Default::default();
        Self { actions, settings, rows, saved_rows, saved_after: 0, by_cue, stale, untrusted: 0 }
    }

    pub fn find(&self, cue: [i16; CUE]) -> Option<usize> {
        self.by_cue.get(&cue).copied()
    }

    /// The row of a cue. A new one has no statistics yet.
    pub fn row_of(&mut self, cue: [i16; CUE]) -> usize {
        *self.by_cue.entry(cue).or_insert_with(|| {
            let (stats, predecessors) = (Vec::new(), Vec::new());
            let (changed, used, is_stale) = (false, false, false);
            let row = CueRow {
                cue,
                stats,
                memory: None,
                changed,
                used,
                value: 0.0,
                predecessors,
                is_stale,
            };
            self.rows.push(row);
            self.rows.len() - 1
        })
    }

    /// The row of a cue that the actor is at. It gets blank statistics if it has none.
    pub fn visit(&mut self, cue: [i16; CUE]) -> usize {
        let row = self.row_of(cue);
        if self.rows[row].stats.is_empty() {
            self.fill(row, vec![ActionStats::default(); self.actions]);
            self.rows[row].changed = true;
        }
        row
    }

    /// Sets the statistics of a row that has none.
    pub fn fill(&mut self, row: usize, stats: Vec<ActionStats<usize>>) {
        self.untrusted += stats.iter().filter(|action_stats| !self.trusts(action_stats)).count();
        for &(next, _) in stats.iter().flat_map(|action_stats| &action_stats.led_to) {
            self.link(row, next);
        }
        self.rows[row].stats = stats;
        self.mark_stale(row);
    }

    /// Adds one try of an action to its statistics.
    pub fn count(&mut self, row: usize, action: usize, relief: f64, next: Option<usize>) {
        self.rows[row].used |= self.habit(row) == Some(action);
        self.rows[row].changed = true;
        let action_stats = &mut self.rows[row].stats[action];
        self.untrusted -= usize::from(action_stats.tries == self.settings.tries - 1);
        action_stats.tries = action_stats.tries.min(TRIES_MAX - 1) + 1;
        let rate = f64::from(action_stats.tries).recip();
        action_stats.relief += rate * (relief - action_stats.relief);
        let new = next.filter(|&next| action_stats.led_to.iter().all(|&(known, _)| known != next));
        action_stats.led_to.extend(new.map(|next| (next, 0.0)));
        action_stats.led_to.retain_mut(|(known, share)| {
            *share += rate * (f64::from(next == Some(*known)) - *share);
            *share >= SHARE_MIN
        });
        if let Some(next) = new {
            self.link(row, next);
        }
        self.mark_stale(row);
    }

    /// Passes changes of value on to the cues that lead there, and from those to theirs.
    pub fn propagate(&mut self) {
        for _ in 0..SWEEPS_MAX * self.rows.len() {
            let Some(row) = self.stale.pop_front() else { return };
            self.rows[row].is_stale = false;
            let value = self.best(row).map_or(0.0, |(_, value)| value);
            if (value - self.rows[row].value).abs() > TOLERANCE * value {
                self.rows[row].value = value;
                for at in 0..self.rows[row].predecessors.len() {
                    self.mark_stale(self.rows[row].predecessors[at]);
                }
            }
        }
    }

    pub fn habit(&self, row: usize) -> Option<usize> {
        self.best(row).map(|(action, _)| action)
    }

    /// The habit, unless another action is due for a try.
    pub fn vary(&self, row: usize, habit: usize) -> usize {
        let tries = |action: usize| self.rows[row].stats[action].tries;
        let due =
            self.settings.variety * f32::from((0..self.actions).map(tries).max().unwrap_or(0));
        let least = (0..self.actions).min_by_key(|&action| tries(action));
        least.filter(|&action| f32::from(tries(action)) < due).unwrap_or(habit)
    }

    /// The shortest known way to an action that is not trusted yet, with that action. Its steps are
    /// pairs of a row and an action, last first.
    pub fn route_to_untried(&self, from: usize, rng: &mut Rng) -> Vec<(usize, usize)> {
        if !self.settings.curious || self.untrusted == 0 {
            return Vec::new();
        }
        let (mut reached_by, mut queue) = (HashMap::from([(from, None)]), VecDeque::from([from]));
        while let Some(row) = queue.pop_front() {
            let stats = &self.rows[row].stats;
            let untried = (0..stats.len()).filter(|&action| !self.trusts(&stats[action]));
            if let Some(action) = rng.choice(untried.collect::<Vec<_>>()) {
                return std::iter::successors(Some((row, action)), |(row, _)| reached_by[row])
                    .collect();
            }
            for (action, action_stats) in stats.iter().enumerate() {
                for &(next, _) in &action_stats.led_to {
                    if let Entry::Vacant(entry) = reached_by.entry(next) {
                        entry.insert(Some((row, action)));
                        queue.push_back(next);
                    }
                }
            }
        }
        Vec::new()
    }

    /// The trusted action that promises most, if any promises relief at all.
    fn best(&self, row: usize) -> Option<(usize, f64)> {
        let value = |action_stats: &ActionStats<usize>| {
            let later =
                action_stats.led_to.iter().map(|&(next, share)| share * self.rows[next].value);
            action_stats.relief + self.settings.patience * later.sum::<f64>()
        };
        let trusted = self.rows[row]
            .stats
            .iter()
            .enumerate()
            .filter(|(_, action_stats)| self.trusts(action_stats));
        let values = trusted.map(|(action, action_stats)| (action, value(action_stats)));
        values.filter(|&(_, value)| value > 0.0).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn trusts(&self, action_stats: &ActionStats<usize>) -> bool {
        action_stats.tries >= self.settings.tries
    }

    fn link(&mut self, row: usize, next: usize) {
        if !self.rows[next].predecessors.contains(&row) {
            self.rows[next].predecessors.push(row);
        }
    }

    fn mark_stale(&mut self, row: usize) {
        if !std::mem::replace(&mut self.rows[row].is_stale, true) {
            self.stale.push_back(row);
        }
    }
}
