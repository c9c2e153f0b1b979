//! The samples of a WAV file.

use std::fs::File;
use std::io::{BufReader, Read};
use std::ops::Range;
use std::path::Path;

use super::samples::{Extent, Samples, Window};
use crate::Result;
use crate::wav::Header;

pub struct Wav {
    file: BufReader<File>,
    header: Header,
}

impl Wav {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        let mut file = BufReader::new(file);
        let header = Header::read(&mut file, length)?;
        Ok(Self { file, header })
    }
}

impl Samples for Wav {
    fn extent(&self) -> Extent {
        let Header { rate, frames, is_cut, .. } = self.header;
        Extent { rate, frames, is_cut }
    }

    fn read(&mut self, frames: Range<u64>) -> Result<Window> {
        let header = self.header;
        let mut bytes = vec![0; (frames.end - frames.start) as usize * header.frame_bytes()];
        self.file.read_exact(&mut bytes)?;
        Ok(Window { bytes: bytes.len(), decode: Box::new(move || Ok(header.mono(&bytes))) })
    }
}
