//! NEON, as every 64-bit Raspberry Pi has it.
#![allow(unsafe_code, reason = "intrinsics, behind a token that proves the CPU has them")]

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};

use bytemuck::cast;

use super::simd::{LANES, Simd};

#[derive(Clone, Copy)]
pub(super) struct Neon(());

impl Neon {
    pub fn detect() -> Option<Self> {
        is_aarch64_feature_detected!("neon").then_some(Self(()))
    }

    // The intrinsics for half floats are newer than the oldest supported Rust.
    #[inline(always)]
    fn widen_eight(self, halves: uint16x8_t) -> [float32x4_t; 2] {
        let (low, high);
        // SAFETY: `self` comes from `detect`, and only the named registers are touched.
        unsafe {
            asm!(
                "fcvtl {low:v}.4s, {halves:v}.4h",
                "fcvtl2 {high:v}.4s, {halves:v}.8h",
                halves = in(vreg) halves,
                low = out(vreg) low,
                high = lateout(vreg) high,
                options(pure, nomem, nostack),
            );
        }
        [low, high]
    }

    #[inline(always)]
    fn narrow_eight(self, low: float32x4_t, high: float32x4_t) -> uint16x8_t {
        let halves;
        // SAFETY: `self` comes from `detect`, and only the named registers are touched.
        unsafe {
            asm!(
                "fcvtn {halves:v}.4h, {low:v}.4s",
                "fcvtn2 {halves:v}.8h, {high:v}.4s",
                low = in(vreg) low,
                high = in(vreg) high,
                halves = out(vreg) halves,
                options(pure, nomem, nostack),
            );
        }
        halves
    }
}

impl Simd for Neon {
    type Lanes = [float32x4_t; 4];

    #[inline(always)]
    fn splat(self, value: f32) -> Self::Lanes {
        // SAFETY: `self` comes from `detect`.
        [unsafe { vdupq_n_f32(value) }; 4]
    }

    #[inline(always)]
    fn widen(self, halves: &[u16; LANES]) -> Self::Lanes {
        let [low, high]: [uint16x8_t; 2] = cast(*halves);
        cast([self.widen_eight(low), self.widen_eight(high)])
    }

    #[inline(always)]
    fn narrow(self, [a, b, c, d]: Self::Lanes) -> [u16; LANES] {
        cast([self.narrow_eight(a, b), self.narrow_eight(c, d)])
    }

    #[inline(always)]
    fn mul_add(self, a: Self::Lanes, b: Self::Lanes, c: Self::Lanes) -> Self::Lanes {
        // SAFETY: `self` comes from `detect`.
        unsafe {
            [
                vfmaq_f32(c[0], a[0], b[0]),
                vfmaq_f32(c[1], a[1], b[1]),
                vfmaq_f32(c[2], a[2], b[2]),
                vfmaq_f32(c[3], a[3], b[3]),
            ]
        }
    }
}
