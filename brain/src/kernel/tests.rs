use super::multiply::Product;
use super::scalar::Scalar;
use super::simd::{Kernel, LANES, Simd};
use super::*;

/// Runs the body once for each instruction set of this CPU.
macro_rules! on_every_instruction_set {
    (|$run:ident| $body:block) => {{
        {
            let $run = |kernel| Kernel::run(kernel, Scalar);
            $body
        }
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = x86::Avx2::detect() {
            let $run = |kernel| simd.run(kernel);
            $body
        }
        {
            let $run = |kernel| Dispatch::dispatch(kernel);
            $body
        }
    }};
}

fn random(rng: &mut fastrand::Rng, count: usize) -> Vec<f32> {
    (0..count).map(|_| rng.f32() * 2.0 - 1.0).collect()
}

fn products_match_the_definition<L: Line>(round: fn(f32) -> f32) {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut panels = Panels::<L>::default();
    for _ in 0..200 {
        let (rows, depth, columns) = (rng.usize(0..20), rng.usize(1..40), rng.usize(1..150));
        let left = random(&mut rng, rows * depth);
        let right = random(&mut rng, depth * columns);
        let start = random(&mut rng, rows * columns);
        panels.pack(&right, columns);
        on_every_instruction_set!(|run| {
            let mut out = start.clone();
            run(Product { left: &left, right: &panels, out: &mut out });
            for (at, got) in out.iter().enumerate() {
                let (row, column) = (at / columns, at % columns);
                let term = |k| left[row * depth + k] * round(right[k * columns + column]);
                let expected = start[at] + (0..depth).map(term).sum::<f32>();
                assert!((got - expected).abs() < 1e-5, "{rows}×{depth}×{columns} at {at}");
            }
        });
    }
}

#[test]
fn single_products_match_the_definition() {
    products_match_the_definition::<Single>(|value| value);
}

#[test]
fn half_products_match_the_definition() {
    products_match_the_definition::<Half>(|value| half::f16::from_f32(value).to_f32());
}

#[test]
fn every_instruction_set_rounds_to_the_same_halves() {
    struct Narrow<'a>(&'a [f32; LANES], &'a mut [u16; LANES]);
    impl Kernel for Narrow<'_> {
        #[inline(always)]
        fn run<S: Simd>(self, simd: S) {
            *self.1 = simd.narrow(simd.load(self.0));
        }
    }
    let mut rng = fastrand::Rng::with_seed(2);
    for exponent in -30..18 {
        let values = std::array::from_fn(|_| (rng.f32() - 0.5) * 2f32.powi(exponent));
        on_every_instruction_set!(|run| {
            let mut halves = [0; LANES];
            run(Narrow(&values, &mut halves));
            assert_eq!(halves, Scalar.narrow(values));
        });
    }
}

#[test]
fn tanh_is_within_a_millionth() {
    let near = (-200_000..200_000).map(|step| step as f32 * 1e-4);
    for x in near.chain([f32::MAX, f32::MIN, f32::INFINITY]) {
        assert!((cell::tanh(x) - x.tanh()).abs() < 1e-6, "{x}");
        assert!(cell::tanh(x).abs() <= 1.0, "{x}");
    }
}
