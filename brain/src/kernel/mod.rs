//! SIMD kernels, each written once over sixteen lanes and compiled for every instruction set.
//!
//! An implementation of [`Simd`] is a token that only exists once the CPU is known to have its
//! instructions, so the kernels themselves are safe code.

mod cell;
mod dispatch;
mod multiply;
#[cfg(target_arch = "aarch64")]
mod neon;
mod panels;
mod scalar;
mod simd;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(crate) use cell::{CellBackward, CellForward};
pub(crate) use dispatch::Dispatch;
pub(crate) use multiply::multiply_add;
pub(crate) use panels::{Half, Line, Panels, Single};
