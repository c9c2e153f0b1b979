//! What the world gives the sonars, the camera and the microphone.
//!
//! Balls are too low for a sonar, and a cat's fur gives no echo: only sight and sound tell of them.

use std::f32::consts::{FRAC_PI_2, TAU};

use fastrand::Rng;

use super::plan::FURNITURE;
use super::world::{BALL_RADIUS, BUILD, CAT_RADIUS, World};
use crate::{Build, Frame};

pub(super) const SAMPLE_RATE: u32 = 8000;
const COLUMNS: usize = 60;
const ROWS: usize = 16;
const PIXEL_RADIANS: f32 = FRAC_PI_2 / COLUMNS as f32;
const CAMERA_HEIGHT: f32 = 0.1;
const FLOOR_COLOUR: [f32; 3] = [105.0, 92.0, 78.0];
const LOST_ECHO_CHANCE: f32 = 0.01;

/// An upright cylinder: where, its radius and height, and its colour.
type Thing = ([f32; 2], f32, f32, [f32; 3]);

impl World {
    /// The nearest echo in the cone of a sonar at this bearing, if one comes back.
    pub fn echo(&self, bearing: f32, rng: &mut Rng) -> Option<f32> {
        let sonar = self.pose.turned(bearing).ahead(BUILD.radius - 0.02);
        let rays = (-2..=2).map(|ray| sonar.turned(ray as f32 / 2.0 * Build::SONAR_SPREAD));
        let metres = rays.map(|ray| self.plan.cast(ray).metres).fold(f32::MAX, f32::min);
        let noise = (0.01 + 0.02 * metres) * (rng.f32() - rng.f32());
        (metres < 4.0 && rng.f32() > LOST_ECHO_CHANCE).then_some((metres + noise).max(0.02))
    }

    /// A strip of 90° by 24° around the horizon.
    pub fn render(&self, frame: &mut Frame, has_plain_walls: bool, rng: &mut Rng) {
        let balls = self.balls.iter().map(|&at| (at, BALL_RADIUS, 0.16, [40.0, 220.0, 40.0]));
        let cats = self.cats.iter().map(|&at| (at, CAT_RADIUS, 0.25, [235.0, 85.0, 25.0]));
        let beacon = (self.charger, 0.04, 0.3, [40.0, 60.0, 240.0]);
        let sighted = |thing: Thing| (self.pose.towards(thing.0), thing);
        let mut things: Vec<_> = balls.chain(cats).chain([beacon]).map(sighted).collect();
        things.retain(|&((metres, _), (_, radius, ..))| metres > radius);
        things.sort_by(|((a, _), _), ((b, _), _)| b.total_cmp(a));

        (frame.width, frame.height) = (COLUMNS, ROWS);
        frame.rgb.resize(3 * COLUMNS * ROWS, 0);
        for column in 0..COLUMNS {
            let angle = (COLUMNS as f32 / 2.0 - 0.5 - column as f32) * PIXEL_RADIANS;
            let mut pixels = [FLOOR_COLOUR; ROWS];
            let mut paint = |metres: f32, height: f32, colour: [f32; 3]| {
                let row =
                    |up: f32| ROWS as f32 / 2.0 - (up - CAMERA_HEIGHT) / metres / PIXEL_RADIANS;
                let [top, bottom] = [height, 0.0].map(|up| ((row(up) + 0.5) as usize).min(ROWS));
                pixels[top..bottom].fill(colour);
            };
            let wall = self.plan.cast(self.pose.turned(angle));
            let light = if wall.along_x { 1.0 } else { 0.85 } / (1.0 + 0.06 * wall.metres);
            let colour = self.paint_of(wall.cell, has_plain_walls);
            paint(wall.metres, 100.0, colour.map(|channel| channel * light));
            for &((metres, bearing), (_, radius, height, colour)) in &things {
                if metres < wall.metres && (bearing - angle).abs() * metres < radius {
                    paint(metres, height, colour);
                }
            }
            for (row, pixel) in pixels.iter().enumerate() {
                let grain = 4.0 * rng.f32();
                let bytes = pixel.map(|channel| (channel + grain) as u8);
                frame.rgb[3 * (row * COLUMNS + column)..][..3].copy_from_slice(&bytes);
            }
        }
    }

    /// A tenth of a second: the room, the charger's hum, a cat's hiss, and a bang with this peak.
    pub fn record(&self, bang: f32, samples: &mut Vec<f32>, rng: &mut Rng) {
        let nearness =
            |spot: [f32; 2], reach: f32| (1.0 - self.pose.towards(spot).0 / reach).max(0.0);
        let hiss = 0.15 * self.cats.iter().map(|&cat| nearness(cat, 1.0)).fold(0.0, f32::max);
        let hum = 0.05 * nearness(self.charger, 1.5);
        let (mut last, mut thump) = (0.0, bang);
        samples.clear();
        samples.extend((0..SAMPLE_RATE / 10).map(|at| {
            let noise = 2.0 * rng.f32() - 1.0;
            let shrill = noise - std::mem::replace(&mut last, noise);
            let wave = |hertz: f32| (TAU * hertz * at as f32 / SAMPLE_RATE as f32).cos();
            let mut sample = 0.003 * noise + hiss * shrill;
            if hum + bang > 0.0 {
                sample += hum * wave(200.0) + thump * wave(90.0);
                thump *= 0.995;
            }
            sample.clamp(-1.0, 1.0)
        }));
    }

    /// Muted, and different every few metres, so that places can be told apart.
    fn paint_of(&self, cell @ [x, y]: [i32; 2], has_plain_walls: bool) -> [f32; 3] {
        let (patch, base) = if self.plan.at(cell) == FURNITURE { (4, 60.0) } else { (10, 150.0) };
        if has_plain_walls {
            return [base; 3];
        }
        let [x, y] = [x, y].map(|at| at.div_euclid(patch) as u64);
        let mut rng = Rng::with_seed(self.seed ^ x.rotate_left(20) ^ y.rotate_left(40));
        [(); 3].map(|()| base + 55.0 * rng.f32())
    }
}
