//! Sound files: one memory for a clip, and one for each window of a longer recording.

mod compressed;

use std::fs::File;
use std::io::{BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use compressed::Compressed;
use dormouse::{AUDIO, Memory, Time};
use dormouse_encoders::Sound;

use super::{Context, Input, Purpose, Recipe, Source, Work, extension};
use crate::time;
use crate::wav::{self, Header};

const CLIP_SECONDS_MAX: u64 = 10;
/// Short enough to hold one event, such as a word or a knock.
const WINDOW_SECONDS: u64 = 2;
/// What is kept to listen to has about the band that the encoder hears.
const KEPT_RATE_MIN: u32 = 8000;

pub fn open(file: File, input: &Input, context: &mut Context<'_>) -> Result<Box<dyn Source>> {
    let modality =
        context.catalogue.modality_for(Sound::modality(AUDIO), "sounds", Recipe::default())?;
    let modality = modality.with_context(|| context.catalogue.explain_missing("sounds"))?;
    Ok(Box::new(Recording::new(file, input, modality, context)?))
}

/// What is known of a sound before it is decoded.
#[derive(Clone, Copy)]
struct Extent {
    /// Frames a second.
    rate: u32,
    /// At least one.
    frames: u64,
    /// Whether the file promised more.
    is_cut: bool,
}

/// A part of a sound that has been read, and that any core can decode.
struct Window {
    bytes: usize,
    /// Gives the mean of the channels in each frame, with full scale at ±1.
    decode: Box<dyn FnOnce() -> Result<Vec<f32>> + Send>,
}

enum Samples {
    Wav(BufReader<File>, Header),
    Compressed(Compressed),
}

impl Samples {
    fn open(file: File, input: &Input) -> Result<(Self, Extent)> {
        if extension(&input.path) != "wav" {
            let (compressed, extent) = Compressed::open(&input.path)?;
            return Ok((Self::Compressed(compressed), extent));
        }
        let (length, mut file) = (file.metadata()?.len(), BufReader::new(file));
        let header = Header::read(&mut file, length)?;
        let Header { rate, frames, is_cut, .. } = header;
        Ok((Self::Wav(file, header), Extent { rate, frames, is_cut }))
    }

    /// Each range of frames must begin where the last one ended.
    fn read(&mut self, frames: Range<u64>) -> Result<Window> {
        match self {
            Self::Wav(file, header) => {
                let header = *header;
                let mut bytes =
                    vec![0; (frames.end - frames.start) as usize * header.frame_bytes()];
                file.read_exact(&mut bytes)?;
                Ok(Window { bytes: bytes.len(), decode: Box::new(move || Ok(header.mono(&bytes))) })
            }
            Self::Compressed(compressed) => compressed.read(frames),
        }
    }
}

struct Recording {
    samples: Samples,
    extent: Extent,
    name: String,
    modality: String,
    ear: Arc<Sound>,
    start: Time,
    next_frame: u64,
}

impl Recording {
    fn new(file: File, input: &Input, modality: String, context: &mut Context<'_>) -> Result<Self> {
        let modified = time::modified(&file.metadata()?)?;
        let (samples, extent) = Samples::open(file, input)?;
        let ear = context.ears.get(&extent.rate).cloned();
        let ear = ear.map_or_else(|| Sound::new(extent.rate).map(Arc::new), Ok)?;
        context.ears.insert(extent.rate, ear.clone());
        let length = time::nanoseconds(extent.frames, extent.rate);
        if extent.is_cut {
            let (path, seconds) = (input.path.display(), length as f64 / 1e9);
            log::warn!(
                "{path}: the recording was cut short; read the {seconds:.1} s before the cut"
            );
        }
        // A recorder writes to its file until the sound ends.
        let start = Time(modified.0.saturating_sub(length));
        Ok(Self { samples, extent, name: input.name.clone(), modality, ear, start, next_frame: 0 })
    }
}

impl Source for Recording {
    fn read(&mut self, context: &mut Context<'_>) -> Result<Option<Work>> {
        let (extent, first, rate) = (self.extent, self.next_frame, u64::from(self.extent.rate));
        let (left, window) = (extent.frames - first, WINDOW_SECONDS * rate);
        let is_clip = extent.frames <= CLIP_SECONDS_MAX * rate;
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
        let (ear, modality) = (self.ear.clone(), self.modality.clone());
        let is_kept = context.catalogue.purpose() == Purpose::Import;
        Ok(Some(Work::due(bytes, move || {
            let samples = decode().with_context(|| format!("from {from} s to {to} s"))?;
            let memory = Memory::new().vector(modality, ear.encode(&samples));
            let memory = memory.encoder(Sound::ENCODER).time(time).source(source);
            Ok(if is_kept {
                memory.payload("audio/wav", kept(&samples, extent.rate))
            } else {
                memory
            })
        })))
    }

    fn share(&self) -> f32 {
        self.next_frame as f32 / self.extent.frames as f32
    }
}

fn kept(samples: &[f32], rate: u32) -> Vec<u8> {
    let factor = (rate / KEPT_RATE_MIN).max(1);
    let means = samples.chunks(factor as usize).map(|run| run.iter().sum::<f32>() / factor as f32);
    wav::write(means, rate / factor)
}
