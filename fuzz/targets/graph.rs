//! The decoder of graphs, behind its checksum, and every kind of search on what it accepts.
#![no_main]

use std::sync::LazyLock;

use dormouse_fuzz::forgery::{Forger, search_in_every_way};
use dormouse_fuzz::sample::{LINKED_CROWD, sample};

static FORGER: LazyLock<Forger> =
    LazyLock::new(|| Forger::new(sample(LINKED_CROWD).0, |name| name.starts_with("graph")));

libfuzzer_sys::fuzz_target!(|edits: &[u8]| {
    search_in_every_way(&FORGER.forge(edits));
});
