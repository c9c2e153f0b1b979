//! Picture files: one memory each.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use dormouse::Memory;
use dormouse_encoders::{Eye, pictures};

use super::{Context, Input, Source, Work};
use crate::time;

const FILE_BYTES_MAX: u64 = 512 << 20;
/// Counted for a file whose size is not known yet, so that two share a batch.
const TYPICAL_BYTES: usize = 64 << 10;

pub fn open(input: &Input) -> Box<dyn Source> {
    Box::new(Photo(Some((input.path.clone(), input.name.clone()))))
}

/// Its path and name, until it has been handed out.
struct Photo(Option<(PathBuf, String)>);

impl Source for Photo {
    fn read(&mut self, context: &mut Context<'_>) -> Result<Option<Work>> {
        let Some((path, name)) = self.0.take() else { return Ok(None) };
        let eye =
            context.catalogue.eye()?.with_context(|| context.catalogue.no_home("pictures"))?;
        Ok(Some(Work::due(TYPICAL_BYTES, move || Ok(remember(&path, &eye)?.source(name)))))
    }
}

fn remember(path: &Path, eye: &Eye) -> Result<Memory> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    let metadata = file.metadata()?;
    ensure!(metadata.len() <= FILE_BYTES_MAX, "it is over the limit of {FILE_BYTES_MAX} bytes");
    file.read_to_end(&mut bytes)?;
    let (pixels, taken) = pictures::decode(&bytes, eye.side_min())?;
    Ok(eye.see(&pixels)?.time(taken.map_or_else(|| time::modified(&metadata), Ok)?))
}
