//! Learning from replayed steps and from dreams, beside the control loop or in lock-step with it.

mod batch;
mod dreams;
mod learner;
mod rehearsal;
mod study;
mod tutor;
mod wear;

pub(crate) use dreams::Dreams;
pub(crate) use learner::{Learner, Progress};
pub(crate) use rehearsal::striking_lesson;
pub use study::Status;
pub(crate) use study::{Order, Study};
pub(crate) use tutor::Tutor;
pub(crate) use wear::Occasion;
