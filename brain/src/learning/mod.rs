//! One update of the network, from replayed steps and from dreams.
//!
//! The network estimates each action's *value*: the discounted sum of the rewards that will follow
//! it. Q-learning moves that estimate towards a target that is made of the rewards which really
//! followed and of the estimate for a later step. An update, in [`QLearner::update`], goes like
//! this:
//!
//! 1. Draw windows of consecutive steps from the replay log. A step whose last error was large is
//!    drawn more often.
//! 2. Replace about a tenth of the windows by [rehearsals](rehearsal) of [dreamt](dreams) memories.
//! 3. Run the network over the steps before each window, only to set its recurrent state.
//! 4. Compute each step's [target](batch), and take one step of Adam on the errors.
//! 5. Give the steps their new priorities.
//!
//! Say that an action earned a reward of 1, the discount is 0.97, and what follows is worth 2. Its
//! target is then 2.94. If the network had said 2.5, the error is 0.44.
//!
//! These hold throughout:
//!
//! - An update depends only on the snapshot, the configuration and the [`QLearner`], all of which
//!   is in a checkpoint. So a seed repeats a run, across restarts too.
//! - Targets come from an older copy of the weights, so that they do not move with each update.
//! - A step or a memory that cannot be read is skipped. It never stops learning.
//!
//! [`training`](crate::training) decides when updates run, and on which thread.

mod batch;
mod dreams;
mod learner;
mod rehearsal;

pub(crate) use dreams::DreamQueue;
pub(crate) use learner::{LearnerState, QLearner};
pub(crate) use rehearsal::striking_outcome;
