//! Picture files: one memory each.

use std::fs::File;
use std::io::Read;

use anyhow::{Context as _, Result, ensure};
use dormouse::Memory;
use dormouse_encoders::{PictureReader, pictures};

use super::{Context, Input, Source, Work};
use crate::time;

const FILE_BYTES_MAX: u64 = 512 << 20;
/// Counted for a file whose size is not known yet, so that two share a batch.
const TYPICAL_BYTES: usize = 64 << 10;

pub fn open(input: &Input) -> Box<dyn Source> {
    Box::new(Photo(Some(input.clone())))
}

/// The file, until it has been handed out.
struct Photo(Option<Input>);

impl Source for Photo {
    fn read(&mut self, context: &mut Context<'_>) -> Result<Option<Work>> {
        let Some(input) = self.0.take() else { return Ok(None) };
        let reader = context
            .catalogue
            .reader_of_pictures()?
            .with_context(|| context.catalogue.explain_missing("pictures"))?;
        Ok(Some(Work::due(TYPICAL_BYTES, move || remember(input, &reader))))
    }
}

fn remember(input: Input, reader: &PictureReader) -> Result<Memory> {
    let (mut file, mut bytes) = (File::open(&input.path)?, Vec::new());
    let metadata = file.metadata()?;
    ensure!(metadata.len() <= FILE_BYTES_MAX, "it is over the limit of {FILE_BYTES_MAX} bytes");
    file.read_to_end(&mut bytes)?;
    let (pixels, taken) = pictures::decode(&bytes, reader.side_min())?;
    let time = input.taken.or(taken).map_or_else(|| time::modified(&metadata), Ok)?;
    let memory = reader.read(&pixels)?.time(time).source(input.name);
    Ok(if let Some(sensor) = input.sensor { sensor.describe(memory) } else { memory })
}
