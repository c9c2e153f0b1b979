//! A robot's brain on the Dormouse store: an LSTM that learns awake, dreams asleep, and outlives a
//! power cut.
//!
//! ```
//! use dormouse::{Metric, Modality, Store};
//! use dormouse_brain::{Brain, Config, Sense, Situation};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("robot.mem");
//! const FORWARD: usize = 1;
//! let store = Store::builder().open(path)?;
//! let sight = Sense::remembered(Modality::new("visual", 3, Metric::Cosine)).cue(0.1);
//! let mut brain = Brain::open(&store, Config::new([sight, Sense::new("sonar", 1)], 4).small())?;
//! brain.add_rule(|now: &Situation, action| {
//!     (action == FORWARD && now.sense("sonar")?[0] < 0.2).then(|| "too close".into())
//! });
//!
//! for _ in 0..100 {
//!     let decision = brain.think(&[&[0.9, 0.1, 0.3], &[0.15]])?;
//!     assert_ne!(decision.action, FORWARD);
//!     brain.acted(decision.action)?; // After setting the motors.
//!     brain.outcome(0.0, None)?; // At the start of the next tick.
//! }
//!
//! brain.fall_asleep()?;
//! store.nrem()?.dream(|scene| brain.react(scene))?;
//! brain.wake(false);
//! brain.close()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod argmax;
mod brain;
mod checkpoint;
mod config;
mod context;
mod control_state;
mod episodic;
mod error;
pub mod experiments;
mod exploration;
mod hormones;
mod kernel;
pub mod learners;
mod learning;
pub mod network;
pub mod senses;
pub mod state;
mod training;
mod voice;

pub use brain::{Brain, Decision};
pub use checkpoint::Checkpoint;
pub use config::{Config, Exploration, Learning, Pace, Recall, Sense};
pub use episodic::{Association, RememberedOutcome};
pub use error::{Error, Result};
pub use hormones::{Event, Hormones};
pub use training::Status;
pub use voice::{Dread, Rule, Situation, Veto};
