//! Choosing the instruction set at run time.

#[cfg(target_arch = "aarch64")]
use super::neon;
use super::scalar;
use super::simd::Kernel;
#[cfg(target_arch = "x86_64")]
use super::x86;

impl<K: Kernel> Dispatch for K {}

pub(crate) trait Dispatch: Kernel {
    /// Runs on the widest vectors that this CPU has.
    fn dispatch(self) {
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = x86::Avx512::detect() {
            return simd.run(self);
        } else if let Some(simd) = x86::Avx2::detect() {
            return simd.run(self);
        }
        #[cfg(target_arch = "aarch64")]
        if let Some(simd) = neon::Neon::detect() {
            return self.run(simd);
        }
        self.run(scalar::Scalar)
    }
}
