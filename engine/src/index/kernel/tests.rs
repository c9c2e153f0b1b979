use super::*;

/// Random bytes in `range`, or in the last rounds only its ends, where sums overflow first.
fn fill(bytes: &mut [u8], range: std::ops::RangeInclusive<i16>, round: u64) {
    let mut rng = fastrand::Rng::with_seed(round);
    bytes.fill_with(|| match round {
        0 => *range.start() as u8,
        1 => *range.end() as u8,
        _ => rng.i16(range.clone()) as u8,
    });
}

#[test]
fn every_kernel_scores_as_the_plain_one() {
    for (lines, round) in (1..=LINES_MAX).flat_map(|lines| (0..6).map(move |round| (lines, round)))
    {
        let mut rng = fastrand::Rng::with_seed(round);
        let mut codes = vec![[0; 64]; 50 * lines];
        fill(codes.as_flattened_mut(), 0..=255, round.max(1));
        for code in codes.chunks_mut(lines) {
            let [step, tail] = [rng.f32(), rng.f32()].map(Trailer::round);
            Trailer { bias: rng.f32(), step, tail }.store(code);
        }
        let mut probe =
            Probe { lines, gain: 0.5, offset: 3.0, constant: 9.0, tail: 0.3, ..Probe::default() };
        fill(bytemuck::bytes_of_mut(&mut probe.weights), -127..=127, round);
        let rows: Vec<[u32; GROUP]> =
            (0..round + 1).map(|_| std::array::from_fn(|_| rng.u32(..50))).collect();
        for (margin, rows) in [(None, &rows[..]), (Some(1.5), &rows[..]), (None, &[])] {
            let scores = |isa: Isa| {
                let mut out = vec![[0.0; GROUP]; rows.len()];
                isa.score(score::Job { codes: &codes, probe: &probe, rows, out: &mut out, margin });
                out
            };
            for isa in Isa::supported() {
                assert_eq!(scores(isa), scores(Isa::Scalar), "{isa:?}, {lines} lines, {round}");
            }
        }
    }
}

#[test]
fn every_kernel_multiplies_as_the_plain_one() {
    for (lines, round) in [1, 2, 7, 256].into_iter().flat_map(|n| (0..4).map(move |r| (n, r))) {
        let (mut matrix, mut vector) = (vec![[0; 64]; 3 * GROUP * lines], vec![[0; 64]; lines]);
        fill(matrix.as_flattened_mut(), 0..=127, round.max(1));
        fill(vector.as_flattened_mut(), -127..=127, round);
        let products = |isa: Isa| {
            let mut products = [[0; GROUP]; 3];
            isa.multiply(&matrix, &vector, &mut products);
            products
        };
        for isa in Isa::supported() {
            assert_eq!(products(isa), products(Isa::Scalar), "{isa:?}, {lines} lines, {round}");
        }
    }
}

#[test]
fn every_set_compares_and_sorts_as_the_plain_one() {
    let mut rng = fastrand::Rng::with_seed(0);
    for (isa, chunks) in Isa::supported().into_iter().flat_map(|isa| (0..40).map(move |n| (isa, n)))
    {
        let (simd, plain) = (Simd(isa), Simd(Isa::Scalar));
        // Whole numbers, so that sums are exact in any order, and there are ties.
        let mut values = [0.0; LANES].map(|_| f32::from(rng.i8(-9..9)));
        assert_eq!(simd.sum(values), plain.sum(values));
        let (bytes, words) = ([0; LANES].map(|_| rng.i8(..)), [0; LANES].map(|_| rng.i16(..)));
        let chain = |simd: Simd| simd.mul_add(values, simd.widen_i8(bytes), simd.widen_i16(words));
        assert_eq!(chain(simd), chain(plain));
        values[chunks % LANES] = f32::NAN;
        assert_eq!(simd.at_most(&values, 2.0), plain.at_most(&values, 2.0));

        let mut keys: Vec<_> = (0..chunks).map(|_| [0; LANES].map(|_| rng.u32(..))).collect();
        assert_eq!(simd.least(&keys, 1023), plain.least(&keys, 1023));
        keys.as_flattened_mut().sort_unstable();
        for key in [0, rng.u32(..), u32::MAX] {
            let mut expected = keys.clone();
            plain.insert(&mut expected, key);
            simd.insert(&mut keys, key);
            assert!(keys == expected && keys.as_flattened().is_sorted());
        }
    }
}
