//! AVX-512 and AVX2.
#![allow(unsafe_code, reason = "intrinsics, behind tokens that prove the CPU has them")]

use std::arch::x86_64::*;

use bytemuck::cast;

use super::simd::{Kernel, LANES, Simd};

#[derive(Clone, Copy)]
pub(super) struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        is_x86_feature_detected!("avx512f").then_some(Self(()))
    }

    pub fn run(self, kernel: impl Kernel) {
        #[target_feature(enable = "avx512f")]
        fn compiled(simd: Avx512, kernel: impl Kernel) {
            kernel.run(simd)
        }
        // SAFETY: `self` comes from `detect`.
        unsafe { compiled(self, kernel) }
    }
}

impl Simd for Avx512 {
    const WIDE: bool = true;
    type Lanes = __m512;

    #[inline(always)]
    fn splat(self, value: f32) -> __m512 {
        // SAFETY: `self` comes from `detect`.
        unsafe { _mm512_set1_ps(value) }
    }

    #[inline(always)]
    fn widen(self, halves: &[u16; LANES]) -> __m512 {
        // SAFETY: `self` comes from `detect`.
        unsafe { _mm512_cvtph_ps(cast(*halves)) }
    }

    #[inline(always)]
    fn narrow(self, lanes: __m512) -> [u16; LANES] {
        // SAFETY: `self` comes from `detect`.
        cast(unsafe { _mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(lanes) })
    }

    #[inline(always)]
    fn mul_add(self, a: __m512, b: __m512, c: __m512) -> __m512 {
        // SAFETY: `self` comes from `detect`.
        unsafe { _mm512_fmadd_ps(a, b, c) }
    }

    #[inline(always)]
    fn prefetch<T>(self, address: *const T) {
        prefetch(address);
    }
}

#[derive(Clone, Copy)]
pub(super) struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c");
        present.then_some(Self(()))
    }

    pub fn run(self, kernel: impl Kernel) {
        #[target_feature(enable = "avx2,fma,f16c")]
        fn compiled(simd: Avx2, kernel: impl Kernel) {
            kernel.run(simd)
        }
        // SAFETY: `self` comes from `detect`.
        unsafe { compiled(self, kernel) }
    }
}

impl Simd for Avx2 {
    type Lanes = [__m256; 2];

    #[inline(always)]
    fn splat(self, value: f32) -> Self::Lanes {
        // SAFETY: `self` comes from `detect`.
        [unsafe { _mm256_set1_ps(value) }; 2]
    }

    #[inline(always)]
    fn widen(self, halves: &[u16; LANES]) -> Self::Lanes {
        let [low, high]: [__m128i; 2] = cast(*halves);
        // SAFETY: `self` comes from `detect`.
        unsafe { [_mm256_cvtph_ps(low), _mm256_cvtph_ps(high)] }
    }

    #[inline(always)]
    fn narrow(self, [low, high]: Self::Lanes) -> [u16; LANES] {
        const NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT;
        // SAFETY: `self` comes from `detect`.
        cast(unsafe { [_mm256_cvtps_ph::<NEAREST>(low), _mm256_cvtps_ph::<NEAREST>(high)] })
    }

    #[inline(always)]
    fn mul_add(self, a: Self::Lanes, b: Self::Lanes, c: Self::Lanes) -> Self::Lanes {
        // SAFETY: `self` comes from `detect`.
        unsafe { [_mm256_fmadd_ps(a[0], b[0], c[0]), _mm256_fmadd_ps(a[1], b[1], c[1])] }
    }

    #[inline(always)]
    fn prefetch<T>(self, address: *const T) {
        prefetch(address);
    }
}

#[inline(always)]
fn prefetch<T>(address: *const T) {
    // SAFETY: every x86-64 CPU has SSE, and a prefetch never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}
