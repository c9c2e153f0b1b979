//! Four small ways to learn, behind one trait. Each works alone, with a store or without.
//!
//! | Module | Learns | From |
//! | --- | --- | --- |
//! | [`reflexes`] | What to do at an event, and what foretells one | A test of yours |
//! | [`teaching`] | What a teacher wants | "Good" and "bad" |
//! | [`habits`] | Chains of actions that meet a need | Its own experiments, or watching |
//! | [`planning`] | The odds of a world that it can imagine, and shortcuts | How each attempt ended |

pub mod habits;
pub mod planning;
pub mod reflexes;
pub mod teaching;

use dormouse::{Snapshot, Store, Transaction};
use fastrand::Rng;

use crate::Result;

/// Something that proposes an action at each tick, and learns from what follows.
///
/// Only [`restore`](Self::restore) and [`commit`](Self::commit) wait for the disk, so the rest may
/// run on a control loop. Several learners that save into one transaction agree with each other
/// after a power cut.
pub trait Learner<Situation> {
    /// What it proposes.
    type Action;

    /// Learns how the last action turned out, and proposes the next, if it has one.
    fn step(&mut self, now: Situation) -> Option<Self::Action>;

    /// Tells it what was really done. `None` breaks off whatever it has under way, and teaches it
    /// nothing. Without this call, its own proposal counts.
    fn acted(&mut self, action: Option<Self::Action>);

    /// Adds what it has learned to a transaction on the store that `snapshot` was just taken of.
    /// If that transaction fails or is dropped, the next save makes up for it.
    fn save(&mut self, snapshot: &Snapshot, transaction: &mut Transaction);

    /// Goes on from what the store holds under its name, if anything.
    ///
    /// # Errors
    /// The store's, or if a learner of another kind or size has that name.
    fn restore(&mut self, snapshot: &Snapshot) -> Result<()>;

    /// Saves it by itself, and returns once that is durable.
    ///
    /// # Errors
    /// The store's.
    fn commit(&mut self, store: &Store) -> Result<()> {
        let mut transaction = store.transaction();
        self.save(&store.snapshot(), transaction.skip_missing());
        Ok(transaction.commit().map(drop)?)
    }
}

/// Draws one of some things whose chances add up to 1. If rounding leaves a gap, it is the last.
pub(crate) fn draw<T>(chances: impl IntoIterator<Item = (T, f64)>, rng: &mut Rng) -> Option<T> {
    let (mut ticket, mut drawn) = (rng.f64(), None);
    for (thing, chance) in chances {
        (ticket, drawn) = (ticket - chance, Some(thing));
        if ticket < 0.0 {
            break;
        }
    }
    drawn
}
