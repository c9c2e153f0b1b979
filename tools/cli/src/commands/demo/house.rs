//! The made-up world of the demo.

use dormouse::{AUDIO, Memory, VISUAL};
use fastrand::Rng;

const ROOMS: [&str; 4] = ["hall", "kitchen", "study", "garden"];
const ROOM_METRES: f32 = 5.0;
pub const VIEW_WIDTH: usize = 128;
pub const SOUND_WIDTH: usize = 32;

/// A row of rooms. Each value of a view or a sound is a wave over place and heading, plus noise.
pub struct House {
    waves: Vec<[f32; 5]>,
    rng: Rng,
}

impl House {
    pub fn new() -> Self {
        let mut rng = Rng::with_seed(1);
        let mut wave = || [1.5, 1.5, 1.0, 1.0, 3.0].map(|most| most * (2.0 * rng.f32() - 1.0));
        Self { waves: (0..VIEW_WIDTH + SOUND_WIDTH).map(|_| wave()).collect(), rng }
    }

    pub fn moment(&mut self) -> Memory {
        let room = self.rng.usize(..ROOMS.len());
        let (x, y) = ((room as f32 + self.rng.f32()) * ROOM_METRES, self.rng.f32() * ROOM_METRES);
        let (sin, cos) = (self.rng.f32() * std::f32::consts::TAU).sin_cos();
        let sense = |[a, b, c, d, phase]: &[f32; 5]| {
            (a * x + b * y + c * sin + d * cos + phase).sin() + 0.2 * (self.rng.f32() - 0.5)
        };
        let values: Vec<_> = self.waves.iter().map(sense).collect();
        let (view, sound) = values.split_at(VIEW_WIDTH);
        let memory = Memory::new().vector(VISUAL, view).vector(AUDIO, sound);
        memory.place(x.into(), y.into()).tag(ROOMS[room])
    }
}
