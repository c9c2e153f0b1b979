//! A life of days and nights. [`Robot`] puts these parts together, and each owns its own state:
//!
//! | Module | Job |
//! | --- | --- |
//! | `navigator` | Keeps the pose and the map, with the help of `localisation` |
//! | `perception` | Turns the body's readings into the brain's senses |
//! | `reward` | Says what a tick earned, and hands that to the brain |
//! | `fear` | Learns what the robot was scolded for running into |
//! | `arbiter` | Chooses among the proposals of the brain and the small `learners` |
//! | `clock` | Says when the day is over |
//! | `waking` | Says what wakes the robot from its dreams |
//! | `record`, `decisions`, `today`, `days` | What is saved, beside the brain and the memories |
//! | `writer` | Takes that to the store without holding up a tick |

mod arbiter;
mod clock;
mod days;
mod decider;
mod decisions;
mod fear;
mod figures;
mod impasse;
mod learners;
mod localisation;
mod navigator;
mod options;
mod perception;
mod record;
mod report;
mod reward;
mod robot;
mod store;
mod tick;
mod today;
mod waking;
mod writer;

pub use days::PastDay;
pub use decider::Decider;
pub use decisions::decisions;
pub use figures::Figures;
pub(crate) use learners::reflexes;
pub use navigator::Whereabouts;
pub use options::{Options, Size};
pub use perception::BODY_ENCODER;
pub use report::{Report, Sleep};
pub use reward::reward;
pub use robot::Robot;
pub use store::{open_store, store_builder};
pub use tick::Tick;
pub use today::Today;
