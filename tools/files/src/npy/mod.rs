//! NumPy's `.npy` format, which is also what the arrays in a `.npz` file have.

mod dtype;
mod header;

pub(crate) use dtype::{Dtype, Element};
pub use header::header_for;
pub(crate) use header::{Header, Matrix};
