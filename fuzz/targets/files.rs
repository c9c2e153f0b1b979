//! The decoders of headers, frames, deltas, schemas and records, behind their checksums.
#![no_main]

use std::sync::LazyLock;

use dormouse_fuzz::forgery::{Forger, use_in_every_way};
use dormouse_fuzz::sample::sample_under;
use dormouse_fuzz::simulation::METRICS;

static FORGERS: LazyLock<[Forger; METRICS.len()]> =
    LazyLock::new(|| METRICS.map(|metric| Forger::new(sample_under(metric, 0).0, |_| true)));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let [metric, edits @ ..] = bytes {
        use_in_every_way(&FORGERS[usize::from(*metric) % FORGERS.len()].forge(edits));
    }
});
