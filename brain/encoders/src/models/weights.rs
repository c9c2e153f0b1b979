//! A `model.safetensors` file, read one tensor at a time so that only the needed ones take RAM.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use xxhash_rust::xxh3::Xxh3;

use super::files::Files;
use crate::error::{fail, require};
use crate::{Error, Result};

const FILE: &str = "model.safetensors";
/// The format's own limit.
const HEADER_BYTES_MAX: u64 = 100_000_000;
/// How much of each end of a tensor goes into the fingerprint.
const SAMPLE_BYTES: usize = 2048;
const CHUNK_BYTES: usize = 1 << 18;

pub struct Weights {
    file: File,
    header: Metadata,
    /// Where the tensors start in the file.
    start: u64,
}

impl Weights {
    pub fn open(files: &Files<'_>) -> Result<Self> {
        let file = File::open(files.path(FILE)?).map_err(Error::in_file(FILE))?;
        Self::read_header(file).map_err(|cause| {
            Error::Model(format!(
                "{FILE} is damaged, cut short or only a Git LFS pointer; download it again: {cause}"
            ))
        })
    }

    /// The file is the header's length in 8 bytes, the header in JSON, and then the tensors.
    fn read_header(file: File) -> io::Result<Self> {
        let mut length = [0; 8];
        file.read_exact_at(&mut length, 0)?;
        let length = u64::from_le_bytes(length);
        if length > HEADER_BYTES_MAX {
            return Err(io::Error::other("it has no header"));
        }
        let mut header = vec![0; length as usize];
        file.read_exact_at(&mut header, 8)?;
        let header: Metadata = serde_json::from_slice(&header)?;
        let start = 8 + length;
        let expected = start.saturating_add(header.data_len() as u64);
        let found = file.metadata()?.len();
        if found != expected {
            return Err(io::Error::other(format!("it has {found} bytes, not {expected}")));
        }
        Ok(Self { file, header, start })
    }

    pub fn has(&self, name: &str) -> bool {
        self.header.info(name).is_some()
    }

    /// The shape of a tensor that has `N` dimensions.
    pub fn shape<const N: usize>(&self, name: &str) -> Result<[usize; N]> {
        let shape = &self.info(name)?.shape;
        match shape[..].try_into() {
            Ok(sizes) if !shape.contains(&0) => Ok(sizes),
            _ => fail!(Model, "{name} in {FILE} has the shape {shape:?}, which is not supported"),
        }
    }

    /// The values of a tensor, which must have this shape.
    pub fn read(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let info = self.info(name)?;
        require!(
            info.shape == shape,
            Model,
            "{name} in {FILE} has the shape {:?}, but the model needs {shape:?}",
            info.shape
        );
        let (from, to) = info.data_offsets;
        let mut values = Vec::with_capacity(shape.iter().product());
        self.for_each_chunk(self.start + from as u64, to - from, |bytes| {
            let (halves, singles) = (bytes.as_chunks().0.iter(), bytes.as_chunks().0.iter());
            match info.dtype {
                Dtype::F32 => values.extend(singles.map(|&bytes| f32::from_le_bytes(bytes))),
                Dtype::F16 => {
                    values.extend(halves.map(|&bytes| f16::from_le_bytes(bytes).to_f32()))
                }
                Dtype::BF16 => {
                    values.extend(halves.map(|&bytes| bf16::from_le_bytes(bytes).to_f32()))
                }
                other => fail!(Model, "{name} in {FILE} is {other}, but must be F32, F16 or BF16"),
            }
            Ok(())
        })?;
        Ok(values)
    }

    /// A hash of the whole file.
    pub fn hash(&self, seed: u64) -> Result<u64> {
        let mut hasher = Xxh3::with_seed(seed);
        self.for_each_chunk(0, self.start as usize + self.header.data_len(), |bytes| {
            hasher.update(bytes);
            Ok(())
        })?;
        Ok(hasher.digest())
    }

    /// A hash of `settings` and of both ends of every tensor. Training changes a tensor throughout,
    /// so this tells models apart without reading hundreds of megabytes for each query.
    pub fn fingerprint(&self, settings: &[u8]) -> Result<u64> {
        let mut hasher = Xxh3::new();
        hasher.update(settings);
        let mut names = self.header.offset_keys();
        names.sort();
        for name in names {
            let (from, to) = self.info(&name)?.data_offsets;
            let mut sample = vec![0; SAMPLE_BYTES.min(to - from)];
            for offset in [from, to - sample.len()] {
                self.file
                    .read_exact_at(&mut sample, self.start + offset as u64)
                    .map_err(Error::in_file(FILE))?;
                hasher.update(&sample);
            }
        }
        Ok(hasher.digest())
    }

    fn info(&self, name: &str) -> Result<&TensorInfo> {
        self.header.info(name).ok_or_else(|| Error::Model(format!("{FILE} has no tensor {name}")))
    }

    fn for_each_chunk(
        &self,
        offset: u64,
        length: usize,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut buffer = vec![0; CHUNK_BYTES.min(length)];
        for done in (0..length).step_by(CHUNK_BYTES) {
            let chunk = &mut buffer[..CHUNK_BYTES.min(length - done)];
            self.file.read_exact_at(chunk, offset + done as u64).map_err(Error::in_file(FILE))?;
            take(chunk)?;
        }
        Ok(())
    }
}
