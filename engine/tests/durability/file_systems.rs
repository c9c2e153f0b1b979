//! File systems that differ from a local one with blocks of 4 KiB.
#![allow(clippy::disallowed_types, reason = "a test plays another computer")]

use std::fs::File;

use dormouse::disk::{Disk, Fault, SimulatedDisk};
use dormouse::limits::BUDGET_BYTES_MIN;
use dormouse::{Error, Memory, Metric, Store};

use crate::sample::{STORE, builder};

fn moment(number: usize) -> Memory {
    Memory::new().vector("visual", [number as f32; 256])
}

/// Of another computer's two locks, NFS shows only the one on the file.
#[test]
fn a_writer_on_another_nfs_client_is_kept_out_and_keeps_us_out() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("dormouse.writer.lock");
    let store = Store::builder().open(&folder).unwrap();
    assert!(File::options().write(true).open(&path).unwrap().try_lock().is_err());
    store.close().unwrap();
    assert!(!path.exists());

    let theirs = File::create(&path).unwrap();
    theirs.lock().unwrap();
    assert!(matches!(Store::builder().open(&folder), Err(Error::Locked { .. })));
    assert!(path.exists());
    Store::builder().read_only(true).open(&folder).unwrap();
    // As after their crash.
    theirs.unlock().unwrap();
    Store::builder().open(&folder).unwrap();
}

#[test]
fn a_lock_file_that_a_crash_left_does_not_make_a_folder_foreign() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("dormouse.writer.lock"), "").unwrap();
    Store::builder().open(&folder).unwrap();
}

const LARGE_BLOCK_BYTES: usize = 16 << 10;

fn disk_with_large_blocks() -> SimulatedDisk {
    let disk = SimulatedDisk::new(0);
    disk.report_block_bytes(LARGE_BLOCK_BYTES as u64);
    disk
}

#[test]
fn no_commit_changes_a_large_block_that_holds_an_earlier_one() {
    // The store begins with small blocks, as one that was copied from another machine.
    let disk = SimulatedDisk::new(0);
    builder(&disk).modality("visual", 256, Metric::L2).open(STORE).unwrap();
    disk.report_block_bytes(LARGE_BLOCK_BYTES as u64);
    let store = builder(&disk).open(STORE).unwrap();
    let used_blocks = || {
        let log = disk.open(&std::path::Path::new(STORE).join("log"), false).unwrap();
        let mut bytes = vec![0; log.bytes().unwrap() as usize];
        log.read_at(0, &mut bytes).unwrap();
        let last = bytes.iter().rposition(|&byte| byte != 0).unwrap();
        bytes.resize((last + 1).next_multiple_of(LARGE_BLOCK_BYTES), 0);
        bytes
    };
    for number in 0..5 {
        let before = used_blocks();
        store.remember(moment(number)).unwrap();
        assert!(used_blocks().starts_with(&before), "commit {number}");
    }
}

#[test]
fn the_least_budget_and_a_full_disk_have_room_for_large_commits() {
    let disk = disk_with_large_blocks();
    let visual = builder(&disk).modality("visual", 256, Metric::L2);
    let store = visual.clone().bytes_max(BUDGET_BYTES_MIN).open("/small.mem").unwrap();
    for number in 0..600 {
        store.remember(moment(number)).unwrap();
        assert!(store.bytes().unwrap() <= BUDGET_BYTES_MIN);
    }
    assert!(store.snapshot().stats().memories > 100, "{:?}", store.snapshot().stats());

    let store = visual.open(STORE).unwrap();
    let ids = store.remember_many((0..20).map(moment)).unwrap();
    for id in ids {
        disk.set_capacity(disk.bytes_used());
        let mut transaction = store.transaction();
        transaction.forget(id);
        transaction.commit().unwrap();
    }
    store.nrem().unwrap();
}

#[test]
fn a_cut_tears_a_large_block_whole() {
    let tears_beside = |seed| {
        let (disk, path) = (SimulatedDisk::new(seed), std::path::Path::new("/file"));
        disk.report_block_bytes(LARGE_BLOCK_BYTES as u64);
        let file = disk.create(path).unwrap();
        file.write_at(0, &[1; 2 * LARGE_BLOCK_BYTES]).unwrap();
        file.sync().unwrap();
        disk.sync_folder("/".as_ref()).unwrap();
        file.write_at(0, &[2]).unwrap();
        disk.cut_power();
        disk.restart();
        let mut left = [0; 2 * LARGE_BLOCK_BYTES];
        disk.open(path, false).unwrap().read_at(0, &mut left).unwrap();
        assert_eq!(left[LARGE_BLOCK_BYTES..], [1; LARGE_BLOCK_BYTES]);
        left[4096..].iter().any(|&byte| byte != 1)
    };
    assert!((0..20).any(tears_beside));
}

#[test]
fn a_cut_in_a_large_block_loses_nothing_that_was_acknowledged() {
    for seed in 0..200 {
        let disk = SimulatedDisk::new(seed);
        disk.report_block_bytes(LARGE_BLOCK_BYTES as u64);
        let visual = builder(&disk).modality("visual", 256, Metric::L2).indexes(false);
        let store = visual.open(STORE).unwrap();
        disk.fail_after(seed, Fault::PowerCut);
        let acknowledged = (0..).map_while(|number| store.remember(moment(number)).ok()).count();
        drop(store);
        disk.restart();
        let snapshot = visual.open(STORE).unwrap().snapshot();
        for number in 0..acknowledged {
            let stored = snapshot.vector(dormouse::MemoryId(number as u64 + 1), "visual");
            assert_eq!(stored.unwrap(), Some(vec![number as f32; 256]), "seed {seed}");
        }
    }
}
