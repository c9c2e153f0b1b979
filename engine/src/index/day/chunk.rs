//! Up to 64 rows of the day.

use crate::MemoryId;
use crate::index::codes::fine::{Format, Measure};
use crate::index::codes::{Projection, Projector, coarse};
use crate::index::kernel::{Aligned, Line, Simd, Trailer};
use crate::index::metric::Point;

/// The rows in a full chunk, so that one word tells which are live.
pub const ROWS: usize = 64;

/// Fine codes about the chunk's first point. That centre needs no fitting, follows the robot into a
/// new room, and makes the codes of a run of near-copies very precise.
#[derive(Clone)]
pub struct Chunk {
    pub len: usize,
    pub ids: [MemoryId; ROWS],
    pub centre: Vec<f32>,
    gains: [f32; ROWS],
    codes: Vec<u8>,
}

impl Chunk {
    pub fn new(format: &Format, first: Point<'_>) -> Self {
        let mut centre = vec![0.0; format.width()];
        first.offset_from(&centre.clone(), &mut centre);
        let codes = vec![0; ROWS * format.bytes()];
        Self { len: 0, ids: [MemoryId(0); ROWS], centre, gains: [0.0; ROWS], codes }
    }

    /// Sets `offset` to what [`Chunk::push`] and [`Chunk::measure`] take for a point.
    pub fn aim(&self, format: &Format, point: Point<'_>, offset: &mut Vec<f32>) {
        offset.resize(format.columns(), 0.0);
        offset[format.width()..].fill(0.0);
        point.offset_from(&self.centre, offset);
    }

    pub fn push(&mut self, format: &Format, id: MemoryId, offset: &[f32]) {
        let code = &mut self.codes[self.len * format.bytes()..][..format.bytes()];
        self.gains[self.len] = format.encode(offset, code);
        self.ids[self.len] = id;
        self.len += 1;
    }

    #[inline(always)]
    pub fn measure(
        &self,
        simd: Simd,
        format: &Format,
        offset: &[f32],
        row: usize,
        sure: bool,
    ) -> Measure {
        let code = &self.codes[row * format.bytes()..][..format.bytes()];
        format.measure(simd, offset, code, self.gains[row], sure)
    }

    /// The coarse codes of a full chunk, made from its fine ones.
    pub fn coarse_codes(&self, format: &Format, projection: &Projection) -> Aligned<Line> {
        let mut coarse = Aligned::zeroed(ROWS * projection.lines);
        let (mut offset, mut projector) = (vec![0.0; format.columns()], Projector::default());
        let fine = self.codes.chunks(format.bytes()).zip(self.gains);
        for (code, (fine, gain)) in coarse.chunks_mut(projection.lines).zip(fine) {
            format.decode(fine, gain, &mut offset);
            for ((value, own), new) in offset.iter_mut().zip(&self.centre).zip(&projection.centre) {
                *value += own - new;
            }
            let sketch = projection.project(&offset[..format.width()], &mut projector);
            coarse::encode(sketch, code);
            // Far from the chunk's centre, a fine code is too rough to stand in for the vector.
            // Such a row gets the lowest bound.
            let trailer = Trailer::of(code);
            if f64::from(trailer.step) * f64::from(projection.unit) * f64::from(gain) < 2.0 {
                Trailer { bias: f32::MIN, ..trailer }.store(code);
            }
        }
        coarse
    }
}
