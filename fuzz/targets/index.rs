//! The decoder of indexes, behind its checksum, and every kind of search on what it accepts.
#![no_main]

use std::sync::LazyLock;

use dormouse_fuzz::forgery::{Forger, search_in_every_way};
use dormouse_fuzz::sample::{LINKED_CROWD, sample_under};
use dormouse_fuzz::simulation::METRICS;

static FORGERS: LazyLock<[Forger; METRICS.len()]> = LazyLock::new(|| {
    let image = |metric| sample_under(metric, LINKED_CROWD).0;
    METRICS.map(|metric| Forger::new(image(metric), |name| name.starts_with("graph")))
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let [metric, edits @ ..] = bytes {
        search_in_every_way(&FORGERS[usize::from(*metric) % FORGERS.len()].forge(edits));
    }
});
