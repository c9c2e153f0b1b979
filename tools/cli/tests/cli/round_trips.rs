//! The store of [`crate::everything`] goes through each format, and must come back whole apart from
//! what that format is listed as losing.

use dormouse::{Header, Item, MemoryId};

use crate::everything::{items, make};
use crate::support::Shell;

/// Something that a format cannot hold.
#[derive(Clone, Copy)]
enum Loss {
    /// The settings, the counts, and the modalities' metrics and encoders.
    Header,
    Dreams,
    Steps,
    States,
    Ids,
    Payloads,
    /// Whether a memory has slept, and how often it was dreamt of.
    SleepHistory,
    /// That a memory had no source. An import gives it the file and the row.
    MissingSources,
}

impl Loss {
    /// Removes it from an item. Returns whether anything is left.
    fn remove_from(self, item: &mut Item) -> bool {
        match (self, item) {
            (Self::Header, Item::Header(header)) => *header = Header::default(),
            (Self::Dreams, Item::Memory { memory, .. }) => return memory.dream.is_none(),
            (Self::Steps, Item::Step(_)) | (Self::States, Item::State { .. }) => return false,
            (Self::Ids, Item::Memory { id, .. }) => *id = MemoryId(0),
            (Self::Payloads, Item::Memory { memory, .. }) => memory.payload = None,
            (Self::SleepHistory, Item::Memory { dreamt, has_slept, .. }) => {
                (*dreamt, *has_slept) = (0, false);
            }
            (Self::MissingSources, Item::Memory { memory, .. }) => {
                memory.source.take_if(|source| {
                    source.starts_with("s.csv") || source.starts_with("s.parquet")
                });
            }
            _ => {}
        }
        true
    }
}

fn without(losses: &[Loss], mut items: Vec<Item>) -> Vec<Item> {
    items.retain_mut(|item| losses.iter().all(|loss| loss.remove_from(item)));
    items
}

/// Runs commands that copy the store `s` to `copy`, and compares the two.
#[track_caller]
fn check(commands: &[&str], losses: &[Loss]) {
    let shell = Shell::new();
    make(&shell.path("s"));
    let original = items(&shell.path("s"));
    for command in commands {
        shell.ok(&command.replace("FOLDER", shell.path("fleet").to_str().unwrap()));
    }
    let copy = items(&shell.path("copy"));
    let (expected, found) = (without(losses, original), without(losses, copy));
    for (expected, found) in expected.iter().zip(&found) {
        assert_eq!(found, expected);
    }
    assert_eq!(found.len(), expected.len());
    shell.ok("verify copy");
}

#[test]
fn json_lines_hold_everything() {
    check(&["export s s.jsonl", "import copy s.jsonl"], &[]);
}

#[test]
fn a_backup_holds_everything() {
    check(&["backup s copy"], &[]);
}

#[test]
fn a_salvage_holds_everything() {
    check(&["salvage s copy"], &[]);
}

#[test]
fn compaction_keeps_everything() {
    check(&["compact s", "backup s copy"], &[]);
}

#[test]
#[cfg(feature = "fleet")]
fn parquet_in_a_fleet_holds_everything() {
    check(&["sync push s `file://FOLDER` --ledger ledger", "sync pull copy `file://FOLDER`"], &[]);
}

#[test]
#[cfg(feature = "fleet")]
fn an_exported_parquet_file_holds_memories() {
    let losses = [
        Loss::Header,
        Loss::Dreams,
        Loss::Steps,
        Loss::States,
        Loss::Ids,
        Loss::SleepHistory,
        Loss::MissingSources,
    ];
    check(&["export s s.parquet", "import copy s.parquet"], &losses);
}

#[test]
fn csv_holds_memories_without_their_payloads() {
    let losses = [
        Loss::Header,
        Loss::Dreams,
        Loss::Steps,
        Loss::States,
        Loss::Ids,
        Loss::Payloads,
        Loss::SleepHistory,
        Loss::MissingSources,
    ];
    check(&["export s s.csv", "import copy s.csv"], &losses);
}
