//! Fine codes: each value of a rotated offset as a signed byte, times one step for the whole row.
//!
//! The step lets the largest value fill the range. The *extra bits* say where within its step each
//! value lay. They are stored apart, because most searches never read them.

use super::round;
use crate::index::kernel::{Buffer, Floats, LANES, Simd, Words};

/// The bytes that stand for one [`Floats`].
pub type Levels = [i8; LANES];

/// The standard deviation of a rounding error, in steps.
pub const ERROR: f32 = 0.289;

/// Keeps the inverse of a step finite.
const STEP_MIN: f32 = 1e-30;

/// Writes the code of `offset`, and returns its step.
#[inline(never)]
pub fn encode(simd: Simd, offset: &[Floats], levels: &mut [Levels]) -> f32 {
    simd.run(
        #[inline(always)]
        move |_| {
            let values = offset.as_flattened();
            let step = (peak(values) / 127.0).max(STEP_MIN);
            let gain = step.recip();
            for (level, value) in levels.as_flattened_mut().iter_mut().zip(values) {
                *level = round(value * gain) as i8;
            }
            step
        },
    )
}

/// A query's direction, prepared for dot products with fine codes. It is rounded to 16-bit
/// integers, which multiply more quickly than floats.
#[derive(Default)]
pub struct Multiplier {
    pub words: Buffer<Words>,
    /// The value of one level of the words.
    pub step: f32,
}

impl Multiplier {
    #[inline(always)]
    pub fn set(&mut self, direction: &[Floats]) {
        let values = direction.as_flattened();
        // The second limit keeps any dot product within 32 bits.
        let most = f32::from(i16::MAX).min(i32::MAX as f32 / 128.0 / values.len() as f32);
        self.step = (peak(values) / most).max(STEP_MIN);
        self.words.set_len(values.len() / 64);
        let gain = self.step.recip();
        for (word, value) in self.words.as_flattened_mut().iter_mut().zip(values) {
            *word = round(value * gain) as i16;
        }
    }
}

/// The largest absolute value.
#[inline(always)]
fn peak(values: &[f32]) -> f32 {
    // Magnitudes order as their bits do, and a maximum of integers vectorises.
    f32::from_bits(values.iter().fold(0, |peak, value| peak.max(value.abs().to_bits())))
}

/// Adds what a code stands for to `sum`.
#[inline(never)]
pub fn add_decoded(simd: Simd, levels: &[Levels], step: f32, sum: &mut [Floats]) {
    simd.run(
        #[inline(always)]
        move |simd| {
            for (sum, &levels) in sum.iter_mut().zip(levels) {
                *sum = simd.mul_add(simd.widen(levels), [step; LANES], *sum);
            }
        },
    );
}

/// Writes the extra bits of an offset that was encoded with `step`. With n bytes, byte i holds
/// the bits of values i, i + n, i + 2n and so on, which lets both directions vectorise.
#[inline(never)]
pub fn encode_extra(simd: Simd, offset: &[Floats], step: f32, extra: &mut [u8]) {
    simd.run(
        #[inline(always)]
        move |_| {
            let Some(bits) = bits_per_value(offset, extra) else { return };
            let (gain, parts) = (step.recip(), (1 << bits) as f32);
            extra.fill(0);
            for (index, values) in offset.as_flattened().chunks(extra.len()).enumerate() {
                for (byte, value) in extra.iter_mut().zip(values) {
                    let within_step = value * gain - round(value * gain) as f32 + 0.5;
                    let part = round(within_step * parts - 0.5).max(0).min((1 << bits) - 1);
                    *byte |= (part << (index * bits)) as u8;
                }
            }
        },
    );
}

/// Corrects a decoded `sum` by the extra bits, and returns the finer step that it then has.
#[inline(always)]
pub fn add_extra(extra: &[u8], step: f32, sum: &mut [Floats]) -> f32 {
    let Some(bits) = bits_per_value(sum, extra) else { return step };
    let (finer, mask) = (step / (1 << bits) as f32, (1 << bits) - 1);
    for (index, values) in sum.as_flattened_mut().chunks_mut(extra.len()).enumerate() {
        for (value, &byte) in values.iter_mut().zip(extra) {
            let part = i32::from(byte) >> (index * bits) & mask;
            *value += part as f32 * finer + (finer - step) / 2.0;
        }
    }
    finer
}

#[inline(always)]
fn bits_per_value(values: &[Floats], extra: &[u8]) -> Option<usize> {
    (!extra.is_empty()).then(|| 8 * extra.len() / (LANES * values.len()))
}
