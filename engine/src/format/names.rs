//! What the files of a store are called.

/// The checkpoint and the commits since.
pub(crate) const LOG: &str = "log";
/// The next log, until it is whole. Between checkpoints it is the previous log, kept to be written
/// over.
pub(crate) const NEXT_LOG: &str = "log.next";
/// The first log, until it is whole. While this exists and `log` does not, there is no store.
pub(crate) const FIRST_LOG: &str = "log.first";
/// The number of the last acknowledged commit.
pub(crate) const RECEIPT: &str = "receipt";
/// Zeros that hold the space which forgetting needs on a full disk.
pub(crate) const RESERVE: &str = "reserve";
/// Which records were found damaged, as a hint for the next opening.
pub(crate) const SET_ASIDE: &str = "set-aside";
/// A table, until it is whole.
/// Index files have `graph` in their names, which is part of format 1.
pub(crate) const NEXT_TABLE: &str = "graph.next";

/// The claim that all writers share, unless one asks to be the only one.
pub(crate) const WRITER_CLAIM: &str = "writer";
/// The claim of whoever builds an index in the background.
pub(crate) const INDEXER_CLAIM: &str = "indexer";

pub(crate) fn segment(number: u32) -> String {
    format!("segment-{number:06}")
}

pub(crate) fn segment_number(name: &str) -> Option<u32> {
    name.strip_prefix("segment-")?.parse().ok().filter(|&number| segment(number) == name)
}

pub(crate) fn table(partition: usize, tier: usize) -> String {
    format!("graph-{partition}-{}", ["main", "recent"][tier])
}

pub(crate) fn is_table(name: &str) -> bool {
    let parts = name.strip_prefix("graph-").and_then(|rest| rest.split_once('-'));
    parts.is_some_and(|(partition, tier)| {
        partition.parse::<u8>().is_ok() && matches!(tier, "main" | "recent")
    })
}

/// Whether a store makes files of this name. It leaves all others alone.
pub(crate) fn is_ours(name: &str) -> bool {
    [LOG, NEXT_LOG, FIRST_LOG, RECEIPT, RESERVE, SET_ASIDE, NEXT_TABLE].contains(&name)
        || segment_number(name).is_some()
        || is_table(name)
}
