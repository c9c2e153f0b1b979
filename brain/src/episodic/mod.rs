//! Episodic control: acting on memories of single moments (Blundell et al. 2016).
//!
//! A network needs hundreds of updates to learn what one memory says at once. So each memory holds
//! the action that was taken and the outcome that followed, and similar moments vote on the actions
//! before the network has learned anything.
//!
//! 1. Each tick waits in the [`MomentBuffer`] until its outcome is known. It becomes a memory if it
//!    was new or surprising.
//! 2. At a later tick, each cue recalls its nearest memories. Their *likeness* falls from 1 at
//!    distance zero to 0 at the cue's radius.
//! 3. An action's remembered outcome is the mean of its memories' outcomes, weighted by likeness,
//!    times the greatest likeness. So distant memories count for little, however many there are.
//! 4. As far as that exceeds `recall.indifference`, it is added to the network's value.
//!
//! Say that "forward" has two memories: outcome -2 at likeness 0.75, and 0 at likeness 0.25. Their
//! weighted mean is -1.5, and times 0.75 that is -1.125. With the default indifference of 0.25, a
//! calm brain takes 0.875 from the value of "forward".
//!
//! All that a decision needs from a memory is in its fields, which the store keeps in RAM. So a
//! tick in real time never waits for the disk, and a user's edit counts from the next tick on.

mod association;
pub(crate) mod feelings;
mod moments;
mod outcome;
mod position;

pub use association::Association;
pub(crate) use feelings::FeelingSource;
pub(crate) use moments::{Moment, MomentBuffer};
pub use outcome::RememberedOutcome;
pub(crate) use position::Position;
