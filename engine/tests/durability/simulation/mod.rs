//! A simulation that runs seeded workloads on a disk that fails, and compares the store with a model.
//!
//! A [`Workload`] is a list of turns. Each turn is one [`Action`], such as a commit or a backup, and
//! may have a fault that strikes after some of its disk operations. A [`Trial`] plays each turn:
//!
//! 1. It does the action, and lists its *outcomes*: each [`Model`] that the store may equal
//!    afterwards. A commit has two, the model before it and the model after it.
//! 2. It narrows them down. If the action succeeded, only the last one is allowed. If it was cleanly
//!    refused, only the first is. After a crash or a failed sync, any is.
//! 3. It opens the store again if that went down, and reads all of it. The store must equal one of
//!    the outcomes, which becomes the model for the next turn.
//!
//! The fuzzer uses this module too, and makes its workloads from raw bytes.

mod actions;
mod model;
mod trial;
mod workload;

pub use model::{Model, check_recall};
pub use trial::Trial;
pub use workload::{Action, FAULTS, METRICS, Workload};

/// A failed check is an error and not a panic, because one test expects checks to fail.
pub type Verdict<T = ()> = Result<T, Box<dyn std::error::Error>>;

macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+).into());
        }
    };
}
use ensure;
