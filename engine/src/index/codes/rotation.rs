//! A random rotation that takes n log n steps.
//!
//! It is a Walsh-Hadamard transform, done about twice over, with random signs before each pass. A
//! pass mixes the four quarters of the vector and interleaves the results, as an FFT in Pease's
//! form does, so the length need not be a power of two. Two of the passes also mix the 16 lanes.

use crate::index::kernel::{Buffer, Floats, LANES, Simd};

/// Short vectors need more passes than their length alone asks for, to look random.
const PASSES_MIN: u32 = 4;

pub struct Rotation {
    /// Plus or minus a half, which also keeps a pass from changing the length. Each pass starts
    /// one chunk later than the one before, so that no two have the same signs.
    signs: Buffer<Floats>,
    passes: usize,
}

impl Rotation {
    /// `dimensions` is a multiple of 64.
    pub fn new(dimensions: usize) -> Self {
        // The signs are part of the file format, so they come from a hash whose output is
        // specified.
        let chunk = |chunk: u64| {
            let bits = twox_hash::XxHash3_64::oneshot(&chunk.to_le_bytes());
            std::array::from_fn(|lane| if bits >> lane & 1 == 0 { 0.5 } else { -0.5 })
        };
        let mut signs = Buffer::default();
        let chunks = dimensions / LANES;
        let passes = chunks.next_power_of_two().ilog2().max(PASSES_MIN) as usize;
        for number in 0..chunks + passes {
            signs.extend_from_slice(&[chunk(number as u64)]);
        }
        Self { signs, passes }
    }

    /// `spare` is scratch space.
    #[inline(always)]
    pub fn apply(&self, simd: Simd, vector: &mut Buffer<Floats>, spare: &mut Buffer<Floats>) {
        spare.set_len(vector.len());
        for pass in 0..self.passes {
            if pass == 0 || pass == self.passes / 2 {
                Self::pass::<true>(simd, &self.signs[pass..], vector, spare);
            } else {
                Self::pass::<false>(simd, &self.signs[pass..], vector, spare);
            }
            std::mem::swap(vector, spare);
        }
    }

    #[inline(always)]
    fn pass<const MIXES_LANES: bool>(
        simd: Simd,
        signs: &[Floats],
        from: &[Floats],
        to: &mut [Floats],
    ) {
        let to = to.as_chunks_mut::<4>().0;
        let signs = signs.as_chunks::<4>().0;
        let (first, second) = from.split_at(2 * to.len());
        let (a, b) = first.split_at(to.len());
        let (c, d) = second.split_at(to.len());
        let fours = a.iter().zip(b).zip(c.iter().zip(d));
        for ((to, signs), ((&a, &b), (&c, &d))) in to.iter_mut().zip(signs).zip(fours) {
            let mut four = [a, b, c, d];
            for part in 0..4 {
                four[part] = simd.mul(four[part], signs[part]);
                if MIXES_LANES {
                    four[part] = simd.mul(simd.hadamard(four[part]), [0.25; LANES]);
                }
            }
            let [a, b, c, d] = four;
            let [a, b, c, d] = [simd.add(a, b), simd.sub(a, b), simd.add(c, d), simd.sub(c, d)];
            *to = [simd.add(a, c), simd.add(b, d), simd.sub(a, c), simd.sub(b, d)];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index::kernel::{ZEROS, vectorised};

    #[test]
    fn keeps_lengths_and_turns_plain_patterns_into_noise() {
        for dimensions in [64, 128, 192, 384, 512, 832, 2048] {
            let rotation = Rotation::new(dimensions);
            // One column, a few, a long run, and all of them.
            for run in [1, 3, 40, dimensions] {
                let (mut absolute, mut fourth) = (0.0, 0.0);
                for start in 0..24 {
                    let mut vector = Buffer::<Floats>::default();
                    vector.extend_from_slice(&vec![ZEROS; dimensions / LANES]);
                    let value = (dimensions as f32 / run as f32).sqrt();
                    for column in 7 * start..7 * start + run {
                        vector.as_flattened_mut()[column % dimensions] = value;
                    }
                    vectorised(|simd| rotation.apply(simd, &mut vector, &mut Buffer::default()));
                    let mean = |power: i32| {
                        let values = vector.as_flattened().iter();
                        values.map(|x| x.abs().powi(power)).sum::<f32>() / dimensions as f32
                    };
                    assert!((mean(2) - 1.0).abs() < 1e-4);
                    absolute += mean(1) / 24.0;
                    fourth += mean(4) / 24.0;
                }
                // A normal distribution has 0.8 and 3.
                assert!(
                    absolute > 0.74 && fourth < 4.0,
                    "{dimensions}, {run}: {absolute}, {fourth}"
                );
            }
        }
    }
}
