//! The decoders of headers, frames, deltas, schemas and records, behind their checksums.
#![no_main]

use std::sync::LazyLock;

use dormouse_fuzz::forgery::{Forger, use_in_every_way};
use dormouse_fuzz::sample::sample;

static FORGER: LazyLock<Forger> = LazyLock::new(|| Forger::new(sample(0).0, |_| true));

libfuzzer_sys::fuzz_target!(|edits: &[u8]| {
    use_in_every_way(&FORGER.forge(edits));
});
