//! Seeded workloads, run on a disk that fails, beside a plain model. The fuzzer shares all this.

mod actions;
mod model;
mod trial;
mod workload;

pub use model::{Model, check_recall};
pub use trial::Trial;
pub use workload::{Action, FAULTS, METRICS, Workload};

/// What went wrong, as a value, because one test wants things to go wrong.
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
