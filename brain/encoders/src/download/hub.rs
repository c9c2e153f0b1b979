//! Downloads from the Hugging Face hub.

use std::env;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hf_hub::HFClientSync;
use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};

use super::Downloaded;

const MEGABYTE: u64 = 1_000_000;
/// A smaller file arrives too quickly to need reports on the way.
const REPORTED_BYTES_MIN: u64 = 10 * MEGABYTE;

/// The path of a model's file in the cache that all of Hugging Face's clients share.
pub fn download(model: &str, file: &str) -> Downloaded {
    let (owner, name) = model.split_once('/').ok_or("a hub name has the form OWNER/NAME")?;
    let repository = HFClientSync::new()?.model(owner, name);
    let request = || repository.download_file().filename(file);
    // The cache comes first, so that a robot needs no network and the weights never change.
    if let Ok(path) = request().local_files_only(true).send() {
        return Ok(path);
    }
    if env::var("HF_HUB_OFFLINE").is_ok_and(|value| !matches!(&*value, "" | "0")) {
        return Err("it is not in the cache, and HF_HUB_OFFLINE is set".into());
    }
    log::info!("downloading {file} of {model}");
    Ok(request().progress(ProgressLog::default()).send()?)
}

/// Logs a line for each tenth of a large file that has arrived.
#[derive(Default)]
struct ProgressLog {
    tenths_logged: AtomicU64,
}

impl ProgressLog {
    /// The line to log, if another tenth has arrived since the last one.
    fn line(&self, bytes_done: u64, bytes: u64) -> Option<String> {
        if bytes < REPORTED_BYTES_MIN {
            return None;
        }
        let tenths = bytes_done.saturating_mul(10) / bytes;
        let is_new = self.tenths_logged.fetch_max(tenths, Relaxed) < tenths;
        is_new.then(|| format!("downloaded {} of {} MB", bytes_done / MEGABYTE, bytes / MEGABYTE))
    }
}

impl ProgressHandler for ProgressLog {
    fn on_progress(&self, event: &ProgressEvent) {
        let ProgressEvent::Download(event) = event else { return };
        let line = match event {
            DownloadEvent::Progress { files } => {
                files.first().and_then(|file| self.line(file.bytes_completed, file.total_bytes))
            }
            DownloadEvent::AggregateProgress { bytes_completed, total_bytes, .. } => {
                self.line(*bytes_completed, *total_bytes)
            }
            _ => None,
        };
        if let Some(line) = line {
            log::info!("{line}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tenth_of_a_large_file_is_logged_once() {
        let log = ProgressLog::default();
        assert_eq!([log.line(0, 0), log.line(500, 500)], [None, None]);
        let lines = (0..=800).filter_map(|done| log.line(done * MEGABYTE, 800 * MEGABYTE));
        let lines: Vec<_> = lines.collect();
        assert_eq!((lines.len(), lines[0].as_str()), (10, "downloaded 80 of 800 MB"));
    }
}
