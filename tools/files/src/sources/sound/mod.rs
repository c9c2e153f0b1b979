//! Sound files: one memory for a clip, and one for each window of a longer recording.

#[cfg(feature = "compressed-sound")]
mod compressed;
mod samples;
mod wav;

use std::path::Path;
use std::sync::Arc;

use dormouse::{AUDIO, Memory, Time};
use dormouse_encoders::{Recipe, Sound};
use samples::{Extent, Samples, Window};

use super::context::ReadContext;
use super::input::Input;
use super::source::{Source, Work};
use crate::error::Context;
use crate::text::{extension, shown};
use crate::{Error, Result, time};

/// A sound of up to this length is one memory.
const CLIP_SECONDS_MAX: u64 = 10;
/// Short enough to hold one event, such as a word or a knock.
const WINDOW_SECONDS: u64 = 2;
/// The copy that is kept for listening has about this rate, which covers all that the encoder
/// hears.
const KEPT_RATE_MIN: u32 = 8000;

pub fn open(input: &Input, context: &mut ReadContext<'_>) -> Result<Box<dyn Source>> {
    let modality =
        context.catalogue.modality_for(Sound::modality(AUDIO), "sounds", Recipe::default());
    let modality = modality?.with_context(|| context.catalogue.explain_missing("sounds"))?;
    Ok(Box::new(SoundFile::new(input, modality, context)?))
}

fn open_samples(path: &Path) -> Result<Box<dyn Samples>> {
    if extension(path) == "wav" {
        return Ok(Box::new(wav::Wav::open(path)?));
    }
    #[cfg(feature = "compressed-sound")]
    return Ok(Box::new(compressed::Compressed::open(path)?));
    #[cfg(not(feature = "compressed-sound"))]
    Err(Error::bad_input("this build lacks the Cargo feature `compressed-sound`"))
}

struct SoundFile {
    samples: Box<dyn Samples>,
    extent: Extent,
    name: String,
    modality: String,
    encoder: Arc<Sound>,
    start: Time,
    next_frame: u64,
}

impl SoundFile {
    fn new(input: &Input, modality: String, context: &mut ReadContext<'_>) -> Result<Self> {
        let modified = time::modified(&input.path.metadata()?)?;
        let samples = open_samples(&input.path)?;
        let extent = samples.extent();
        let encoder = match context.sound_encoders.get(&extent.rate) {
            Some(encoder) => encoder.clone(),
            None => Arc::new(Sound::new(extent.rate).map_err(Error::bad_input)?),
        };
        context.sound_encoders.insert(extent.rate, encoder.clone());
        let length = time::nanoseconds(extent.frames, extent.rate);
        if extent.is_cut {
            let (path, seconds) = (shown(&input.path), length as f64 / 1e9);
            log::warn!(
                "{path}: the recording was cut short; read the {seconds:.1} s before the cut"
            );
        }
        // A recorder writes to its file until the sound ends, so that is the time of the last
        // change.
        let start = Time(modified.0.saturating_sub(length));
        Ok(Self {
            samples,
            extent,
            name: input.name.clone(),
            modality,
            encoder,
            start,
            next_frame: 0,
        })
    }
}

impl Source for SoundFile {
    fn read(&mut self, context: &mut ReadContext<'_>) -> Result<Option<Work>> {
        let (extent, first, rate) = (self.extent, self.next_frame, u64::from(self.extent.rate));
        let (left, window) = (extent.frames - first, WINDOW_SECONDS * rate);
        let is_clip = extent.frames <= CLIP_SECONDS_MAX * rate;
        // A remainder of under half a window joins the last window.
        let frames = if is_clip || left < window * 3 / 2 { left } else { window };
        if frames == 0 {
            return Ok(None);
        }
        self.next_frame += frames;
        let Window { bytes, decode } = self.samples.read(first..self.next_frame)?;

        let [from, to] = [first, self.next_frame].map(|frame| (frame * 1000 / rate) as f64 / 1e3);
        let name = &self.name;
        let source = if is_clip { name.clone() } else { format!("{name}#t={from},{to}") };
        let time = Time(self.start.0.saturating_add(time::nanoseconds(first, extent.rate)));
        let (encoder, modality) = (self.encoder.clone(), self.modality.clone());
        let is_kept = context.is_import();
        Ok(Some(Work::deferred(bytes, move || {
            let samples = decode().with_context(|| format!("from {from} s to {to} s"))?;
            let memory = Memory::new().vector(modality, encoder.encode(&samples));
            let memory = memory.encoder(Sound::ENCODER).time(time).source(source);
            Ok(if is_kept {
                memory.payload("audio/wav", payload(&samples, extent.rate))
            } else {
                memory
            })
        })))
    }

    fn progress(&self) -> f32 {
        self.next_frame as f32 / self.extent.frames as f32
    }
}

/// A small WAV file of the samples, to keep as the payload.
fn payload(samples: &[f32], rate: u32) -> Vec<u8> {
    let factor = (rate / KEPT_RATE_MIN).max(1);
    let means = samples.chunks(factor as usize).map(|run| run.iter().sum::<f32>() / factor as f32);
    crate::wav::write(means, rate / factor)
}
