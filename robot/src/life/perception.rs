//! Turns the body's readings into the brain's senses.

use dormouse::{AUDIO, Metric, Modality, SENSORY, VISUAL};
use dormouse_brain::Sense;
use dormouse_brain::senses::{Colours, Look, Picture, Sound, closeness};

use super::navigator::Whereabouts;
use crate::{Build, Readings, Result, TICK};

pub(super) const LOOMING: &str = "looming";
/// Scales the view down, or the network would learn views by heart. Recall by cosine is unaffected.
const LOOK_GAIN: f32 = 0.3;
/// The sonars are only three inputs among two hundred, but matter most, so they are scaled up.
const SONAR_GAIN: f32 = 3.0;
/// The encoder of the body's vectors. A store that has it was written by this robot.
pub const BODY_ENCODER: &str = "dormouse-body-1";
const BODY_WIDTH: usize = 12;
/// Where the wheels' speeds are in the body's vector.
pub(super) const WHEELS: std::ops::Range<usize> = 3..5;

/// The latest vector of each sense. One whose part is missing or broken is all zeros.
pub(super) struct Perception {
    ear: Sound,
    look: [f32; Look::WIDTH],
    pub colours: [f32; Colours::WIDTH],
    pub looming: [f32; Colours::HUES],
    sound: [f32; Sound::WIDTH],
    body: [f32; BODY_WIDTH],
    map: [f32; Whereabouts::WIDTH],
}

impl Perception {
    /// In the order of [`vectors`](Self::vectors). A view recalls only views that are nearly the
    /// same, which says whether a place is new. What looms recalls the same thing in any place.
    pub fn senses() -> [Sense; 6] {
        [
            Sense::remembered(Look::modality(VISUAL)).cue(0.04),
            Sense::remembered(Colours::bearings_modality("colours")),
            Sense::remembered(Colours::looming_modality(LOOMING)).cue(0.25),
            Sense::remembered(Sound::modality(AUDIO)),
            Sense::remembered(Modality::new(SENSORY, BODY_WIDTH, Metric::L2).encoder(BODY_ENCODER)),
            Sense::new("map", Whereabouts::WIDTH),
        ]
    }

    pub fn new(sample_rate: u32) -> Result<Self> {
        Ok(Self {
            ear: Sound::new(sample_rate)?,
            look: [0.0; _],
            colours: [0.0; _],
            looming: [0.0; _],
            sound: [0.0; _],
            body: [0.0; _],
            map: [0.0; _],
        })
    }

    pub fn vectors(&self) -> [&[f32]; 6] {
        [&self.look, &self.colours, &self.looming, &self.sound, &self.body, &self.map]
    }

    pub fn update(&mut self, readings: &Readings, whereabouts: &Whereabouts, build: &Build) {
        let picture =
            Picture::new(readings.frame.width, readings.frame.height, &readings.frame.rgb);
        self.look = picture.as_ref().map_or([0.0; _], Look::encode);
        self.look = self.look.map(|value| LOOK_GAIN * value);
        let colours = picture.as_ref().map(Colours::new).unwrap_or_default();
        (self.colours, self.looming) = (colours.bearings(), colours.looming());
        self.sound = self.ear.encode(&readings.sound);
        self.map = whereabouts.vector();

        let stride = build.speed * TICK.as_secs_f32();
        self.body[..WHEELS.start]
            .copy_from_slice(&readings.ranges.map(|range| SONAR_GAIN * closeness(range)));
        self.body[WHEELS]
            .copy_from_slice(&readings.rolled.map(|metres| (metres / stride).clamp(-2.0, 2.0)));
        let [left, right, rear] = readings.bumpers.map(|bumper| bumper.down);
        let flags =
            [left, right, rear, readings.good.fresh, readings.bad.fresh, readings.is_charging()];
        self.body[WHEELS.end..BODY_WIDTH - 1].copy_from_slice(&flags.map(f32::from));
        self.body[BODY_WIDTH - 1] = 1.0 - readings.battery;
    }
}
