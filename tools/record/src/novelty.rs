//! Whether a sensor's reading is new, with no distance for the user to set.
//!
//! A reading is new unless one of the last few that were kept is like it. What "like it" means
//! must come from the stream, since encoders have different scales and sensors different noise.
//!
//! 1. The **step** is the usual distance from one reading to the next. While the robot stands still
//!    it is the sensor's noise, and noise hardly ever reaches three steps. While the robot moves,
//!    steps add up and soon do. So readings are alike within three steps.
//! 2. That fails if the scene changes wholly between readings, as with a scan every few seconds,
//!    because then nothing is three steps away. Order tells such a stream from loud noise. In noise,
//!    the previous reading is no nearer than any older one, so it beats half of them. In motion it
//!    beats most. While it does, a tenth of the vector's length is enough to be new.
//! 3. Unrelated scenes, as in a slide show, have no order either. But the built-in encoders of
//!    pictures and scans sum up hundreds of measurements, whose noise averages out. For those a
//!    fifth of the vector's length is always new. A neural network can make more than that of noise.
//! 4. A simulated sensor has no noise, so its step is zero. A change of under a fiftieth of the
//!    vector's length is therefore never new.
//!
//! For example, a parked camera's vectors of length 1 have a step of 0.015, so it keeps nothing
//! within 0.045 of its first picture. Carried through a room, its step is 0.03, and it keeps about
//! every fifth picture.

use std::collections::VecDeque;

const STEPS_TO_BE_NEW: f32 = 3.0;
/// As shares of the vector's length.
const ALWAYS_ALIKE: f32 = 0.02;
const NEW_IN_MOTION: f32 = 0.1;
const NEW_SCENE: f32 = 0.2;
/// The share of older readings that the previous one must beat. Noise gives 0.5, give or take 0.05.
const ORDER_IN_MOTION: f32 = 0.67;

/// How many readings the step and the order are measured over.
const WINDOW: usize = 32;
/// With fewer, the stream is taken to be in motion, since missing something is the worse mistake.
const ORDERS_MIN: usize = 8;
/// How many readings are compared with, of those that were seen and of those that were kept.
const COMPARED: usize = 16;

/// The recent past of one topic. Each queue has its newest entry first.
#[derive(Default)]
pub struct Novelty {
    averages_noise: bool,
    seen: VecDeque<Vec<f32>>,
    steps: VecDeque<f32>,
    orders: VecDeque<f32>,
    kept: VecDeque<Vec<f32>>,
}

impl Novelty {
    /// `averages_noise` says whether the third rule holds for the encoder.
    pub fn new(averages_noise: bool) -> Self {
        Self { averages_noise, ..Self::default() }
    }

    /// Whether a reading should be kept. It must be told of every reading, in order.
    pub fn is_new(&mut self, vector: &[f32]) -> bool {
        self.measure(vector);
        let alike = self.alike_within(vector);
        let is_new = self.kept.iter().all(|old| distance(old, vector) > alike);
        if is_new {
            push(&mut self.kept, vector.to_vec(), COMPARED);
        }
        is_new
    }

    fn measure(&mut self, vector: &[f32]) {
        let distances: Vec<f32> = self.seen.iter().map(|old| distance(old, vector)).collect();
        if let [step, older @ ..] = distances.as_slice() {
            push(&mut self.steps, *step, WINDOW);
            if !older.is_empty() {
                let beaten = older.iter().filter(|distance| *distance > step).count();
                push(&mut self.orders, beaten as f32 / older.len() as f32, WINDOW);
            }
        }
        push(&mut self.seen, vector.to_vec(), COMPARED);
    }

    fn alike_within(&self, vector: &[f32]) -> f32 {
        let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
        let mut steps = Vec::from(self.steps.clone());
        steps.sort_by(f32::total_cmp);
        let step = steps.get(steps.len() / 2).unwrap_or(&0.0);
        let mut alike = STEPS_TO_BE_NEW * step;
        let order = self.orders.iter().sum::<f32>() / self.orders.len() as f32;
        if self.orders.len() < ORDERS_MIN || order >= ORDER_IN_MOTION {
            alike = alike.min(NEW_IN_MOTION * length);
        } else if self.averages_noise {
            alike = alike.min(NEW_SCENE * length);
        }
        alike.max(ALWAYS_ALIKE * length)
    }
}

fn push<T>(queue: &mut VecDeque<T>, newest: T, length_max: usize) {
    queue.push_front(newest);
    queue.truncate(length_max);
}

fn distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f32>().sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The positions of the readings that are kept.
    fn kept(readings: impl Iterator<Item = Vec<f32>>) -> Vec<usize> {
        let mut novelty = Novelty::new(false);
        readings
            .enumerate()
            .filter(|(_, vector)| novelty.is_new(vector))
            .map(|(at, _)| at)
            .collect()
    }

    /// Every value is `level`, with bell-shaped noise whose standard deviation is `noise`.
    fn reading(rng: &mut fastrand::Rng, width: usize, level: f32, noise: f32) -> Vec<f32> {
        let mut value = || level + noise * ((0..12).map(|_| rng.f32()).sum::<f32>() - 6.0);
        (0..width).map(|_| value()).collect()
    }

    #[test]
    fn noise_of_any_size_adds_almost_nothing() {
        let mut rng = fastrand::Rng::with_seed(1);
        for width in [1, 6, 128] {
            for (level, noise) in [(1.0, 0.0), (1.0, 0.01), (1.0, 0.3), (0.0, 1.0), (1e4, 500.0)] {
                let kept = kept((0..2000).map(|_| reading(&mut rng, width, level, noise)));
                assert!(kept.len() <= 20, "width {width}, noise {noise}: {kept:?}");
            }
        }
    }

    #[test]
    fn motion_keeps_adding_and_stops_adding_when_it_stops() {
        let mut rng = fastrand::Rng::with_seed(2);
        let level = |at: usize| 2.0 + (at.clamp(300, 700) as f32 / 50.0).sin();
        let kept = kept((0..1000).map(|at| reading(&mut rng, 32, level(at), 0.005)));
        let within = |from, to| kept.iter().filter(|at| (from..to).contains(*at)).count();
        assert_eq!((within(0, 300), within(701, 1000)), (1, 0), "{kept:?}");
        assert!(within(300, 500) >= 15 && within(500, 700) >= 15, "{kept:?}");
        assert!(kept.len() < 150, "{kept:?}");
    }

    #[test]
    fn a_scene_that_changes_much_between_readings_is_not_taken_for_noise() {
        let mut rng = fastrand::Rng::with_seed(3);
        let mut scene = [0.0f32; 64];
        let kept = kept((0..300).map(|_| {
            scene = scene.map(|value| 0.8 * value + rng.f32() - 0.5);
            scene.to_vec()
        }));
        assert!(kept.len() > 280, "{}", kept.len());
    }

    #[test]
    fn unrelated_scenes_are_all_new() {
        let (mut rng, mut novelty) = (fastrand::Rng::with_seed(4), Novelty::new(true));
        for _ in 0..100 {
            let scene = reading(&mut rng, 96, 1.0, 0.3);
            assert!(novelty.is_new(&scene));
        }
    }
}
