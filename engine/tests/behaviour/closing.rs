//! What a store leaves behind when it is closed or lost, and how it reuses its log files.

use dormouse::disk::SimulatedDisk;
use dormouse::{Error, Metric};

use crate::support::*;

/// Another database had this fault: DenisovAV/flutter_gemma#492.
#[test]
fn what_was_written_needs_no_flush_or_close() {
    let disk = SimulatedDisk::new(4);
    let builder = builder(8, Metric::L2).disk(disk.clone());
    let store = builder.open(PATH).unwrap();
    for vector in World::new(4, 8).vectors(143) {
        store.remember(seen(vector)).unwrap();
    }
    std::mem::forget(store);
    disk.cut_power();
    disk.restart();
    assert_eq!(builder.open(PATH).unwrap().snapshot().stats().memories, 143);
}

#[test]
fn a_closed_store_frees_its_lock_and_refuses_writes() {
    let builder = builder(1, Metric::L2).exclusive(true);
    let store = builder.open(PATH).unwrap();
    assert!(matches!(builder.open(PATH), Err(Error::Locked { .. })));
    store.close().unwrap();
    assert!(matches!(store.remember(seen([1.0])), Err(Error::Closed)));
    assert!(matches!(store.recorder().remember(seen([1.0])), Err(Error::Closed)));
    builder.open(PATH).unwrap();
}

#[test]
#[cfg(target_os = "linux")]
fn a_log_file_is_written_over_only_when_nobody_reads_it() {
    let folder = tempfile::tempdir().unwrap();
    let builder = dormouse::Store::builder().modality("visual", 1, Metric::L2).background(false);
    let store = builder.open(folder.path()).unwrap();
    let log_file =
        || std::os::unix::fs::MetadataExt::ino(&folder.path().join("log").metadata().unwrap());
    let fill_a_log = || {
        let before = log_file();
        while log_file() == before {
            store.remember(seen([0.0]).note("x".repeat(20_000))).unwrap();
        }
        log_file()
    };
    let id = store.remember(seen([7.0])).unwrap();
    let (first, reader) = (log_file(), builder.read_only(true).open(folder.path()).unwrap());
    let files = [(); 4].map(|()| fill_a_log());
    assert!(!files.contains(&first));
    assert_eq!(reader.snapshot().vector(id, "visual").unwrap(), Some(vec![7.0]));
    assert!(folder.path().join("log.next").exists() && files[..2] == files[2..]);
    reader.refresh().unwrap();
    assert_eq!(reader.snapshot().stats(), store.snapshot().stats());
    store.close().unwrap();
    assert!(!folder.path().join("log.next").exists());
}
