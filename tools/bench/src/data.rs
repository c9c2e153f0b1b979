//! Reading a data set's matrices, and measuring time and RAM.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use dormouse::{Builder, Memory, Metric, Rows, Store, VISUAL};

pub struct Matrix {
    pub width: usize,
    pub values: Vec<f32>,
}

impl Matrix {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).with_context(|| path.display().to_string())?;
        let file = npyz::NpyFile::new(&bytes[..])?;
        Ok(Self { width: file.shape()[1] as usize, values: file.into_vec()? })
    }

    pub fn rows(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.width)
    }

    pub fn as_rows(&self) -> Rows<'_> {
        Rows::new(self.rows().len()).vectors(VISUAL, &self.values)
    }

    pub fn memories(&self) -> impl Iterator<Item = Memory> {
        self.rows().map(|row| Memory::new().vector(VISUAL, row))
    }

    /// For a store of these rows: cosine if they have unit length, and otherwise L2.
    pub fn builder(&self) -> Builder {
        let is_unit =
            |row: &[f32]| (row.iter().map(|value| value * value).sum::<f32>() - 1.0).abs() < 2e-3;
        let metric = if self.rows().all(is_unit) { Metric::Cosine } else { Metric::L2 };
        Store::builder().modality(VISUAL, self.width, metric)
    }
}

/// The job's result, and the seconds that it took.
pub fn timed<T, E: Into<anyhow::Error>>(job: impl FnOnce() -> Result<T, E>) -> Result<(T, f64)> {
    let start = Instant::now();
    let result = job().map_err(Into::into)?;
    Ok((result, start.elapsed().as_secs_f64()))
}

/// The quantile by nearest rank.
pub fn quantile(values: &mut [f64], share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() as f64 * share).ceil() as usize).max(1) - 1]
}

/// The most RAM that this process has held.
pub fn peak_ram_bytes() -> Result<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    Ok(1024 * line.trim_end_matches("kB").trim().parse::<u64>()?)
}
