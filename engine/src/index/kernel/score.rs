//! What the kernels share: the layout of a coarse code, and the way from dot products to distances.

use super::{GROUP, Line};

/// The most cache lines in a coarse code.
pub const LINES_MAX: usize = 8;

/// The share of a row's tail energy that counts towards its distance. Near rows have tails that
/// point somewhat the same way, so the whole would be too much.
pub const TAIL_WEIGHT: f32 = 0.7;

/// The last eight bytes of a coarse code.
#[derive(Clone, Copy)]
pub struct Trailer {
    /// The part of the squared distance that does not depend on the query.
    pub bias: f32,
    /// The distance between two levels of the code. Only its upper 16 bits are kept.
    pub step: f32,
    /// The length of what the projection lost. Only its upper 16 bits are kept.
    pub tail: f32,
}

impl Trailer {
    pub const BYTES: usize = 8;

    /// The nearest value that `step` and `tail` can hold.
    pub fn round(value: f32) -> f32 {
        f32::from_bits((value.to_bits() + 0x8000) & 0xffff_0000)
    }

    #[inline(always)]
    pub fn of(code: &[Line]) -> Self {
        let words: [u32; 16] = bytemuck::must_cast(code[code.len() - 1]);
        Self::unpack(words[14], words[15])
    }

    #[inline(always)]
    pub(super) fn unpack(bias: u32, halves: u32) -> Self {
        let [bias, step, tail] = [bias, halves << 16, halves & 0xffff_0000].map(f32::from_bits);
        Self { bias, step, tail }
    }

    pub fn store(self, code: &mut [Line]) {
        let words = [self.bias.to_bits(), self.step.to_bits() >> 16 | self.tail.to_bits()];
        code[code.len() - 1][64 - Self::BYTES..].copy_from_slice(bytemuck::bytes_of(&words));
    }
}

/// A query, laid out to meet coarse codes. With `dot` the sum of weights times nibbles, the
/// squared distance to a row is about `bias + step * (gain * dot + offset) + constant`.
#[derive(Clone, Default)]
#[repr(C, align(64))]
pub struct Probe {
    /// Signed weights of the low and the high nibbles of each line; zero over the trailer.
    pub weights: [[[i8; 32]; 4]; LINES_MAX],
    /// The lines in a code.
    pub lines: usize,
    pub gain: f32,
    pub offset: f32,
    pub constant: f32,
    /// The length of what the projection lost of the query.
    pub tail: f32,
}

/// The weights of one line's low nibbles and of its high nibbles.
pub(super) type Weights = [Line; 2];

pub(super) struct Job<'a> {
    pub codes: &'a [Line],
    pub probe: &'a Probe,
    pub rows: &'a [[u32; GROUP]],
    pub out: &'a mut [[f32; GROUP]],
    /// Asks for lower bounds in place of estimates.
    pub margin: Option<f32>,
}

/// What a kernel reads from a group of codes.
pub(super) struct Sums {
    pub dots: [i32; GROUP],
    /// The two words of each trailer.
    pub trailers: [[u32; GROUP]; 2],
}

impl Sums {
    /// Adds the trailers to `dots`, for kernels that have no quicker way to collect them.
    #[inline(always)]
    pub fn with_trailers(dots: [i32; GROUP], codes: [&[Line]; GROUP]) -> Self {
        let mut trailers = [[0; GROUP]; 2];
        for (lane, code) in codes.iter().enumerate() {
            let words: [u32; 16] = bytemuck::must_cast(code[code.len() - 1]);
            [trailers[0][lane], trailers[1][lane]] = [words[14], words[15]];
        }
        Self { dots, trailers }
    }
}

impl Job<'_> {
    #[inline(always)]
    pub fn run(self, sums: impl Fn([&[Line]; GROUP], &[Weights]) -> Sums) {
        // The usual widths get loops of their own, unrolled and with the weights in registers.
        match self.probe.lines {
            1 => self.run_lines(1, sums),
            2 => self.run_lines(2, sums),
            lines => self.run_lines(lines, sums),
        }
    }

    #[inline(always)]
    fn run_lines(self, lines: usize, sums: impl Fn([&[Line]; GROUP], &[Weights]) -> Sums) {
        const GROUPS: usize = 8;
        let weights: &[Weights] = bytemuck::cast_slice(&self.probe.weights[..lines]);
        let count = self.codes.len() / lines;
        // In one loop, the long chain of float operations would hold up the next rows' loads.
        let (mut biases, mut halves) = ([[0; GROUP]; GROUPS], [[0; GROUP]; GROUPS]);
        for (rows, out) in self.rows.chunks(GROUPS).zip(self.out.chunks_mut(GROUPS)) {
            for (group, (rows, out)) in rows.iter().zip(&mut *out).enumerate() {
                let mut codes: [&[Line]; GROUP] = [&[]; GROUP];
                for (code, &row) in codes.iter_mut().zip(rows) {
                    let row = row as usize;
                    assert!(row < count);
                    // SAFETY: `codes` has `lines` lines for each of `count` rows.
                    *code = unsafe { self.codes.get_unchecked(row * lines..row * lines + lines) };
                }
                let Sums { dots, trailers } = sums(codes, weights);
                [biases[group], halves[group]] = trailers;
                *out = bytemuck::must_cast(dots);
            }
            for ((out, biases), halves) in out.iter_mut().zip(&biases).zip(&halves).take(rows.len())
            {
                *out = self.probe.finish(bytemuck::must_cast(*out), biases, halves, self.margin);
            }
        }
    }
}

impl Probe {
    #[inline(always)]
    fn finish(
        &self,
        dots: [i32; GROUP],
        biases: &[u32; GROUP],
        halves: &[u32; GROUP],
        margin: Option<f32>,
    ) -> [f32; GROUP] {
        let trailer = |lane: usize| Trailer::unpack(biases[lane], halves[lane]);
        let mut scores = [0.0; GROUP];
        for (lane, score) in scores.iter_mut().enumerate() {
            let Trailer { bias, step, .. } = trailer(lane);
            *score = bias + step * (self.gain * dots[lane] as f32 + self.offset) + self.constant;
        }
        if let Some(margin) = margin {
            for (lane, score) in scores.iter_mut().enumerate() {
                let Trailer { step, tail, .. } = trailer(lane);
                // Two tails are at least as far apart as their lengths differ.
                let least = *score - TAIL_WEIGHT * tail * tail + (tail - self.tail).powi(2);
                // Solves distance² + 2 · error · distance = least.
                let error = margin * step;
                *score = (not_negative(least) + error * error).sqrt() - error;
            }
        }
        for score in &mut scores {
            *score = not_negative(*score);
        }
        scores
    }
}

/// Scores then order as their bits do. NaN, which only a damaged file gives, becomes zero too.
#[inline(always)]
fn not_negative(value: f32) -> f32 {
    if value > 0.0 { value } else { 0.0 }
}

/// Feeds `dots` with the rows of `matrix`, a group at a time.
#[inline(always)]
pub(super) fn multiply(
    matrix: &[Line],
    vector: &[Line],
    products: &mut [[i32; GROUP]],
    dots: impl Fn([&[Line]; GROUP], &[Line]) -> [i32; GROUP],
) {
    let lines = vector.len();
    for (group, products) in matrix.chunks_exact(GROUP * lines).zip(products) {
        *products = dots(std::array::from_fn(|row| &group[row * lines..][..lines]), vector);
    }
}
