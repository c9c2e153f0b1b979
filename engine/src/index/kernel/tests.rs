//! Each instruction set's kernels, checked against the scalar ones.

use super::*;

const PLAIN: Simd = Simd(Isa::Scalar);

#[test]
fn every_set_looks_up_as_the_plain_one() {
    let mut rng = fastrand::Rng::with_seed(0);
    // With only the greatest entries, a sum that is too narrow overflows.
    for (pairs, entry_min) in [(0, 0), (1, 0), (2, 0), (7, 0), (LINE_PAIRS_MAX, ENTRY_MAX)] {
        let mut lines = vec![[[0; 64]; 2]; pairs];
        rng.fill(bytemuck::cast_slice_mut(&mut lines));
        let mut tables = vec![[[[0; 64]; 2]; 2]; pairs];
        bytemuck::cast_slice_mut(&mut tables).fill_with(|| rng.u8(entry_min..=ENTRY_MAX));
        for isa in Isa::supported() {
            let sums = Simd(isa).look_up(&lines, &tables);
            assert_eq!(sums, PLAIN.look_up(&lines, &tables), "{isa:?}, {pairs} pairs");
        }
    }
}

#[test]
fn every_set_shuffles_and_multiplies_as_the_plain_one() {
    let mut rng = fastrand::Rng::with_seed(0);
    for lines in [0, 1, 2, 7] {
        let bytes: Vec<Line> = (0..lines).map(|_| [(); 64].map(|()| rng.u8(..))).collect();
        let words: Vec<Words> = (0..lines).map(|_| [(); 64].map(|()| rng.i16(..))).collect();
        let [line, places] = [u8::MAX, 15].map(|most| [(); 64].map(|()| rng.u8(..=most)));
        for isa in Isa::supported() {
            let results = |simd: Simd| (simd.dot_words(&words, &bytes), simd.shuffle(line, places));
            assert_eq!(results(Simd(isa)), results(PLAIN), "{isa:?}, {lines} lines");
        }
    }
}

#[test]
fn every_set_calculates_as_the_plain_one() {
    let mut rng = fastrand::Rng::with_seed(0);
    for isa in Isa::supported() {
        for round in 0..40 {
            // Whole numbers, so that sums are exact in any order, and there are ties.
            let [mut a, b] = [(); 2].map(|()| [(); LANES].map(|()| f32::from(rng.i8(-9..9))));
            let bytes = [(); LANES].map(|()| rng.i8(..));
            let results = |simd: Simd| {
                let pairs = [
                    simd.add(a, b),
                    simd.sub(a, b),
                    simd.mul(a, b),
                    simd.min(a, b),
                    simd.max(a, b),
                    simd.sqrt(b.map(f32::abs)),
                ];
                (
                    pairs,
                    simd.mul_add(a, simd.widen(bytes), b),
                    simd.hadamard(a),
                    simd.sum(a),
                    simd.least(a),
                )
            };
            assert_eq!(results(Simd(isa)), results(PLAIN), "{isa:?}");
            a[round % LANES] = f32::NAN;
            assert_eq!(Simd(isa).at_most(&a, 2.0), PLAIN.at_most(&a, 2.0), "{isa:?}");
        }
    }
}

#[test]
fn every_set_packs_any_lanes() {
    let values: [u32; LANES] = std::array::from_fn(|lane| 0x0101_0101 * lane as u32 + 0x0a14_1e28);
    for isa in Isa::supported() {
        for lanes in 0..=u16::MAX {
            let mut out = [0; LANES];
            Simd(isa).pack(lanes, values, &mut out);
            let expected = (0..LANES).filter(|lane| lanes >> lane & 1 == 1);
            let expected: Vec<u32> = expected.map(|lane| values[lane]).collect();
            assert_eq!(out[..expected.len()], expected, "{isa:?}, {lanes:#b}");
        }
    }
}
