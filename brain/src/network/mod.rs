//! A stacked LSTM with a linear head, usable without the rest of the brain.
//!
//! [`Weights`] are the master copy, in full precision. A [`Trainer`] improves them with dfdx, and a
//! [`Thinker`] runs a packed copy one step at a time.
//!
//! ```
//! use dormouse_brain::network::{Shape, Thinker, Weights};
//!
//! let shape = Shape { inputs: 3, hidden: 32, layers: 2, outputs: 4 };
//! let mut thinker = Thinker::new(&Weights::random(shape, 50, 7));
//! assert_eq!(thinker.think(&[0.0, 1.0, 0.5]).len(), 4);
//! thinker.prepare(); // After acting, while the robot has nothing else to do.
//! ```

mod exchange;
mod operation;
mod packed;
#[cfg(test)]
mod tests;
mod thinker;
mod trainer;
mod weights;

pub(crate) use packed::{LstmState, Packed};
pub use thinker::Thinker;
pub use trainer::{Goal, Trainer};
pub use weights::{Shape, Weights};
