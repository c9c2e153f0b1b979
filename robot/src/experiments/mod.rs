//! Experiments on the simulated body. [`dreams`] tries the whole robot. The others try one small
//! learner: given a store, each goes on from what it holds, and saves what it has learned.

mod collide;
mod dreams;
mod resume;
mod teach;

pub use collide::{Collisions, collide};
pub use dreams::{Arm, DreamTrials, dreams};
pub use resume::resumed;
pub use teach::{TRIALS_PER_ROUND, teach};
