//! Picture files: one memory each.

use std::fs::File;
use std::io::Read;

use dormouse::Memory;
use dormouse_encoders::{PictureReader, pictures};

use super::context::ReadContext;
use super::input::Input;
use super::source::{Source, Work};
use crate::error::{Context, require};
use crate::{Result, time};

const FILE_BYTES_MAX: u64 = 512 << 20;
/// The size that is assumed for a file before it is opened. Two such files share a batch.
const TYPICAL_BYTES: usize = 64 << 10;

pub fn open(input: &Input) -> Box<dyn Source> {
    Box::new(Photo(Some(input.clone())))
}

/// The file, until it has been handed out.
struct Photo(Option<Input>);

impl Source for Photo {
    fn read(&mut self, context: &mut ReadContext<'_>) -> Result<Option<Work>> {
        let Some(input) = self.0.take() else { return Ok(None) };
        let reader = context.catalogue.reader_of_pictures()?;
        let reader = reader.with_context(|| context.catalogue.explain_missing("pictures"))?;
        Ok(Some(Work::deferred(TYPICAL_BYTES, move || decode_photo(input, &reader))))
    }
}

fn decode_photo(input: Input, reader: &PictureReader) -> Result<Memory> {
    let (mut file, mut bytes) = (File::open(&input.path)?, Vec::new());
    let metadata = file.metadata()?;
    require!(metadata.len() <= FILE_BYTES_MAX, "it is over the limit of {FILE_BYTES_MAX} bytes");
    file.read_to_end(&mut bytes)?;
    let (pixels, taken) = pictures::decode(&bytes, reader.side_min())?;
    let time = match input.taken.or(taken) {
        Some(time) => time,
        None => time::modified(&metadata)?,
    };
    let memory = reader.read(&pixels)?.time(time).source(input.name);
    Ok(if let Some(sensor) = input.sensor { sensor.describe(memory) } else { memory })
}
