//! What a sound is like: its timbre, and how that moves from start to end.
//!
//! Each 25 ms frame gives mel cepstral coefficients. The vector holds their means, their spreads,
//! and two cosine terms over time: the trend and the arch. Frames count by their loudness, so
//! silence around a sound changes little. Frames and bands are set in seconds and hertz, below what
//! a telephone carries, so the sample rate does not matter.

use std::f32::consts::{PI, SQRT_2};
use std::sync::Arc;

use dormouse::{Error, Metric, Modality, Result};
use realfft::{RealFftPlanner, RealToComplex};

const BANDS: usize = 32;
const COEFFICIENTS: usize = 12;
const HERTZ_MAX: f32 = 3800.0;
/// The power of a band that counts as silence: about the rounding noise of 16 bits.
const POWER_MIN: f32 = 1e-10;
/// What lies 50 dB under the loudest band is masked.
const MASKING: f32 = 1e-5;

/// The built-in encoder of sounds, set up for one sample rate.
#[derive(Clone)]
pub struct Sound {
    rate: u32,
    window: Vec<f32>,
    transform: Arc<dyn RealToComplex<f32>>,
    /// For each frequency, the band edge below it and how far it is towards the next.
    places: Vec<(usize, f32)>,
    cosines: [[f32; BANDS]; COEFFICIENTS],
}

impl Sound {
    /// The encoder's name.
    pub const ENCODER: &str = "dormouse-sound-1";
    /// The values in a vector.
    pub const WIDTH: usize = 4 * COEFFICIENTS;

    /// A modality for its vectors.
    pub fn modality(name: &str) -> Modality {
        Modality::new(name, Self::WIDTH, Metric::L2).encoder(Self::ENCODER)
    }

    /// An encoder for so many samples a second.
    ///
    /// # Errors
    /// [`Error::Invalid`] unless the rate is from 1 to 768 kHz.
    pub fn new(rate: u32) -> Result<Self> {
        if !(1000..=768_000).contains(&rate) {
            let message = format!("the sample rate is {rate} Hz, but must be from 1000 to 768000");
            return Err(Error::Invalid(message));
        }
        let length = rate as usize / 40;
        let padded = length.next_power_of_two();
        // A Hann window, scaled so that a band's power is the same at every rate.
        let scale = (0.375 * (length * padded / 2) as f32).sqrt().recip();
        let hann = |at| scale * (PI * (at as f32 + 0.5) / length as f32).sin().powi(2);
        let mel = |hertz: f32| (hertz / 700.0).ln_1p();
        let hertz = (0..=padded / 2).map(|bin| bin as f32 * rate as f32 / padded as f32);
        let edges = hertz.map(|hertz| mel(hertz) / mel(HERTZ_MAX) * (BANDS + 1) as f32);
        let places = edges.map(|edge| (edge as usize, edge.fract()));
        // Higher coefficients are smaller by nature, and are raised to have their say.
        let cosine = |order: f32, band: f32| {
            (PI * order * (band + 0.5) / BANDS as f32).cos() * (1.0 + 0.2 * order) / 256.0
        };
        Ok(Self {
            rate,
            window: (0..length).map(hann).collect(),
            transform: RealFftPlanner::new().plan_fft_forward(padded),
            places: places.take_while(|&(edge, _)| edge <= BANDS).collect(),
            cosines: std::array::from_fn(|order| {
                std::array::from_fn(|band| cosine(order as f32, band as f32))
            }),
        })
    }

    /// The vector of a clip of one channel, with full scale at ±1. Silence gives zeros, and a
    /// sample that is not finite counts as silence.
    pub fn encode(&self, samples: &[f32]) -> [f32; Self::WIDTH] {
        let frames = self.band_powers(samples);
        let floor = MASKING * frames.iter().flatten().fold(0.0f32, |most, &power| most.max(power));
        let loudness = |frame: &[f32; BANDS]| (frame.iter().sum::<f32>() + POWER_MIN).sqrt().sqrt();
        let total: f64 = frames.iter().map(|frame| f64::from(loudness(frame))).sum();

        let (mut moments, mut elapsed) = ([[0.0f64; COEFFICIENTS]; 4], 0.0);
        for frame in &frames {
            let weight = f64::from(loudness(frame)) / total;
            let phase = PI * (elapsed + weight / 2.0) as f32;
            elapsed += weight;
            let [trend, arch] = [phase, 2.0 * phase].map(|angle| f64::from(SQRT_2 * angle.cos()));
            let levels = frame.map(|power| (1.0 + (power + floor) / POWER_MIN).ln());
            for (order, cosines) in self.cosines.iter().enumerate() {
                let value = f64::from(cosines.iter().zip(levels).map(|(a, b)| a * b).sum::<f32>());
                for (moment, factor) in moments.iter_mut().zip([1.0, value, trend, arch]) {
                    moment[order] += weight * value * factor;
                }
            }
        }
        let [means, squares, trends, arches] = &mut moments;
        for (square, mean) in squares.iter_mut().zip(means) {
            *square = (*square - *mean * *mean).max(0.0).sqrt();
        }
        if frames.len() < 3 {
            (*trends, *arches) = Default::default();
        }
        std::array::from_fn(|at| moments.as_flattened()[at] as f32)
    }

    /// One frame every 10 ms, and at least one.
    fn band_powers(&self, samples: &[f32]) -> Vec<[f32; BANDS]> {
        let (mut frame, mut spectrum) =
            (self.transform.make_input_vec(), self.transform.make_output_vec());
        let mut scratch = self.transform.make_scratch_vec();
        let last = samples.len().saturating_sub(self.window.len());
        let starts = (0..).map(|number| number * self.rate as usize / 100);
        let powers = starts.take_while(|&start| start <= last).map(|start| {
            frame.fill(0.0);
            for ((value, sample), weight) in
                frame.iter_mut().zip(&samples[start..]).zip(&self.window)
            {
                *value = if sample.is_finite() { sample.clamp(-1e6, 1e6) * weight } else { 0.0 };
            }
            let done = self.transform.process_with_scratch(&mut frame, &mut spectrum, &mut scratch);
            done.expect("the transform made the buffers");
            let mut edges = [0.0; BANDS + 2];
            for (&(edge, share), bin) in self.places.iter().zip(&spectrum) {
                edges[edge] += (1.0 - share) * bin.norm_sqr();
                edges[edge + 1] += share * bin.norm_sqr();
            }
            std::array::from_fn(|band| edges[band + 1])
        });
        powers.collect()
    }
}
