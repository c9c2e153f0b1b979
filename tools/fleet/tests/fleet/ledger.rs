//! The ledger is a local cache of what was pushed. Whatever happens to it, a memory is sent once.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use crate::support::*;

/// Pushes twice, lets `harm` happen, and pushes again. Returns whether the ledger was rebuilt.
fn push_after<T>(harm: impl FnOnce(&Site) -> T) -> bool {
    let site = Site::new();
    let store = site.store("robot");
    let ids = fill(&store, 1000);
    site.push(&store);
    for file in files(&site.path("ledger")) {
        fs::copy(&file, site.path(&file.file_name().unwrap().to_string_lossy())).unwrap();
    }
    commit(&store, |transaction| {
        _ = transaction.forget(ids[0]).reinforce(ids[1]).remember(seen(0))
    });
    site.push(&store);
    let _kept = harm(&site);
    commit(&store, |transaction| {
        _ = transaction.forget(ids[2]).reinforce(ids[3]).remember(seen(0))
    });
    let pushed = site.push(&store);
    assert_eq!((pushed.push, pushed.memories, pushed.scores, pushed.forgotten), (3, 1, 1, 1));
    site.assert_holds(&store);
    pushed.ledger_rebuilt
}

#[test]
fn an_intact_ledger_is_used() {
    assert!(!push_after(|_| ()));
}

#[test]
fn a_lost_ledger_is_rebuilt() {
    assert!(push_after(|site| fs::remove_dir_all(site.path("ledger")).unwrap()));
}

#[test]
fn a_damaged_ledger_is_rebuilt() {
    for name in ["db", "conf", "seal"] {
        assert!(push_after(|site| {
            let file =
                files(&site.path("ledger")).into_iter().find(|file| file.ends_with(name)).unwrap();
            let bytes = fs::read(&file).unwrap();
            fs::write(file, bytes.iter().map(|byte| byte ^ 0x10).collect::<Vec<_>>()).unwrap();
        }));
    }
}

#[test]
fn a_ledger_that_has_rolled_back_is_rebuilt() {
    assert!(push_after(|site| {
        for file in files(&site.path("ledger")) {
            let old = site.path(&file.file_name().unwrap().to_string_lossy());
            fs::copy(old, &file).map(drop).or_else(|_| fs::remove_file(&file)).unwrap();
        }
    }));
}

#[test]
fn a_push_does_without_a_ledger_that_is_locked_or_unwritable() {
    assert!(push_after(|site| {
        let lock = files(&site.path("ledger")).into_iter().find(|file| file.ends_with("lock"));
        let lock = File::open(lock.unwrap()).unwrap();
        lock.lock().map(|()| lock).unwrap()
    }));
    assert!(push_after(|site| {
        fs::remove_dir_all(site.path("ledger")).unwrap();
        fs::write(site.path("ledger"), "not a folder").unwrap();
    }));
}

#[test]
fn a_destination_that_has_lost_pushes_gets_them_again() {
    let site = Site::new();
    let store = site.store("robot");
    for _ in 0..3 {
        fill(&store, 5);
        site.push(&store);
    }
    fs::remove_file(&site.pushes()[2]).unwrap();
    assert_eq!(site.push(&store).memories, 5);
    fs::remove_file(&site.pushes()[1]).unwrap();
    assert_eq!(site.push(&store).memories, 15);
    site.assert_holds(&store);
    fs::remove_dir_all(site.path("fleet")).unwrap();
    assert_eq!(site.push(&store).memories, 15);
    site.assert_holds(&store);
}

#[test]
fn with_a_ledger_a_push_does_not_read_a_segment_again() {
    let site = Site::new();
    let store = site.store("robot");
    fill(&store, 5000);
    store.compact().unwrap();
    site.push(&store);
    let is_segment = |file: &PathBuf| file.to_string_lossy().contains("/segment-");
    let segment = files(&site.path("robot")).into_iter().find(is_segment).unwrap();
    // Only a push that reads the damage notices it.
    File::options().write(true).open(segment).unwrap().write_all_at(&[0xA5; 8], 50_000).unwrap();
    fill(&store, 1);
    let pushed = site.push(&store);
    assert_eq!((pushed.memories, pushed.damaged), (1, 0));
    fs::remove_dir_all(site.path("ledger")).unwrap();
    assert!(site.push(&store).damaged > 0);
}
