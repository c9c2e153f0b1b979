//! WAV files: one memory for a clip, and one for each window of a longer recording.

use std::fs::File;
use std::io::{BufReader, Read};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use dormouse::{AUDIO, Memory, Time};
use dormouse_encoders::Sound;

use super::{Context, Input, Purpose, Recipe, Source, Work};
use crate::time;
use crate::wav::{self, Header};

const CLIP_SECONDS_MAX: u64 = 10;
/// Short enough to hold one event, such as a word or a knock.
const WINDOW_SECONDS: u64 = 2;
/// What is kept to listen to has about the band that the encoder hears.
const KEPT_RATE_MIN: u32 = 8000;

pub fn open(file: File, input: &Input, context: &mut Context<'_>) -> Result<Box<dyn Source>> {
    let modality = context.catalogue.home(Sound::modality(AUDIO), "sounds", Recipe::default())?;
    let modality = modality.with_context(|| context.catalogue.no_home("sounds"))?;
    Ok(Box::new(Recording::new(file, input, modality, context)?))
}

struct Recording {
    file: BufReader<File>,
    name: String,
    modality: String,
    header: Header,
    ear: Arc<Sound>,
    start: Time,
    next_frame: u64,
}

impl Recording {
    fn new(file: File, input: &Input, modality: String, context: &mut Context<'_>) -> Result<Self> {
        let (metadata, mut file) = (file.metadata()?, BufReader::new(file));
        let header = Header::read(&mut file, metadata.len())?;
        let ears = &mut context.ears;
        let ear = ears.get(&header.rate).cloned();
        let ear = ear.map_or_else(|| Sound::new(header.rate).map(Arc::new), Ok)?;
        ears.insert(header.rate, ear.clone());
        let length = header.nanoseconds(header.frames);
        if header.is_cut {
            let (path, seconds) = (input.path.display(), length as f64 / 1e9);
            log::warn!(
                "{path}: the recording was cut short; read the {seconds:.1} s before the cut"
            );
        }
        // A recorder writes to its file until the sound ends.
        let start = Time(time::modified(&metadata)?.0.saturating_sub(length));
        Ok(Self { file, name: input.name.clone(), modality, header, ear, start, next_frame: 0 })
    }
}

impl Source for Recording {
    fn read(&mut self, context: &mut Context<'_>) -> Result<Option<Work>> {
        let (header, first, rate) = (self.header, self.next_frame, u64::from(self.header.rate));
        let (left, window) = (header.frames - first, WINDOW_SECONDS * rate);
        let is_clip = header.frames <= CLIP_SECONDS_MAX * rate;
        let frames = if is_clip || left < window * 3 / 2 { left } else { window };
        if frames == 0 {
            return Ok(None);
        }
        self.next_frame += frames;
        let mut bytes = vec![0; frames as usize * header.frame_bytes()];
        self.file.read_exact(&mut bytes)?;

        let [from, to] = [first, self.next_frame].map(|frame| (frame * 1000 / rate) as f64 / 1e3);
        let name = &self.name;
        let source = if is_clip { name.clone() } else { format!("{name}#t={from},{to}") };
        let time = Time(self.start.0.saturating_add(header.nanoseconds(first)));
        let (ear, modality) = (self.ear.clone(), self.modality.clone());
        let is_kept = context.catalogue.purpose() == Purpose::Import;
        Ok(Some(Work::due(bytes.len(), move || {
            let samples = header.mono(&bytes);
            let memory = Memory::new().vector(modality, ear.encode(&samples));
            let memory = memory.encoder(Sound::ENCODER).time(time).source(source);
            Ok(if is_kept {
                memory.payload("audio/wav", kept(&samples, header.rate))
            } else {
                memory
            })
        })))
    }

    fn share(&self) -> f32 {
        self.next_frame as f32 / self.header.frames as f32
    }
}

fn kept(samples: &[f32], rate: u32) -> Vec<u8> {
    let factor = (rate / KEPT_RATE_MIN).max(1);
    let means = samples.chunks(factor as usize).map(|run| run.iter().sum::<f32>() / factor as f32);
    wav::write(means, rate / factor)
}
