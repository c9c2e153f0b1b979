//! Two stores that push under one robot's name: unrelated ones, copies, and restored backups.

use std::fs;

use dormouse::{MemoryId, Step, Store, Time};
use dormouse_fleet::Error;

use crate::support::*;

#[track_caller]
fn assert_refused(site: &Site, store: &Store) {
    let before = site.pushes();
    let outcome = site.push_as(store, "rover");
    let is_refused = matches!(outcome, Err(Error::Diverged { .. } | Error::OtherCopy { .. }));
    assert!(is_refused, "{outcome:?}");
    assert_eq!(site.pushes(), before);
}

#[test]
fn another_store_cannot_take_a_name() {
    let site = Site::new();
    let (store, other) = (site.store("robot"), site.store("other"));
    site.push(&store);
    fill(&other, 3);
    assert_refused(&site, &other);
}

#[test]
fn a_copy_may_push_if_nothing_was_pushed_since_it_was_made() {
    let site = Site::new();
    let store = site.store("robot");
    fill(&store, 3);
    commit(&store, |transaction| {
        _ = transaction.push_step(Step::default()).put_state("brain", [1])
    });
    site.push(&store);
    let copy = site.copy(&store, "copy");
    assert_eq!(site.push(&copy).bytes, 0);
    fill(&copy, 2);
    assert_eq!(site.push(&copy).memories, 2);
    assert_refused(&site, &store);
}

#[test]
fn copies_that_have_diverged_never_overwrite_each_other() {
    /// Changes a store in a way that depends on `who`, which is 1 in the original and 2 in a copy.
    type Divergence = fn(&Store, u8);
    let divergences: [Divergence; 12] = [
        |store, who| _ = store.remember(seen(who).time(Time(0))).unwrap(),
        |store, who| _ = store.remember(seen(0).key(who.to_string())).unwrap(),
        |store, who| _ = store.remember(seen(who).key("shared")).unwrap(),
        |store, who| store.forget(MemoryId(who.into())).unwrap(),
        |store, who| {
            commit(store, |transaction| {
                _ = transaction.push_step(Step::new(vec![0.0], u32::from(who), 0.0))
            })
        },
        |store, who| {
            (0..who).for_each(|_| store.reinforce(MemoryId(3)).unwrap());
            store.remember(seen(who)).unwrap();
        },
        |store, who| store.reinforce(MemoryId(who.into())).unwrap(),
        |store, who| store.pin(MemoryId(who.into())).unwrap(),
        |store, who| _ = store.nrem_with_decay(0.1 * f64::from(who)).unwrap(),
        |store, who| commit(store, |transaction| _ = transaction.put_state("brain", [who])),
        |store, who| (0..who).for_each(|_| _ = store.remember(seen(who).key("shared")).unwrap()),
        |store, who| {
            let step = |action: u8| Step::new(vec![0.0], u32::from(action), 0.0);
            commit(store, |transaction| _ = transaction.push_step(step(who)).push_step(step(0)))
        },
    ];
    for (diverge, is_pulled) in
        divergences.into_iter().flat_map(|diverge| [(diverge, false), (diverge, true)])
    {
        let site = Site::new();
        let store = site.store("robot");
        fill(&store, 3);
        store.remember(seen(0).key("shared")).unwrap();
        site.push(&store);
        let copy = if is_pulled { site.pull("copy") } else { site.copy(&store, "copy") };
        diverge(&store, 1);
        site.push(&store);
        assert_refused(&site, &copy);
        diverge(&copy, 2);
        assert_refused(&site, &copy);
        (0..5).for_each(|_| drop(fill(&copy, 1)));
        assert_refused(&site, &copy);

        site.assert_holds(&store);
        assert!(site.push_as(&copy, "twin").unwrap().whole);
    }
}

#[test]
fn a_store_that_was_moved_takes_over_when_told_to() {
    let site = Site::new();
    let store = site.store("robot");
    fill(&store, 3);
    site.push(&store);
    drop(store);
    fs::rename(site.path("robot"), site.path("renamed")).unwrap();
    let store = site.store("renamed");
    store.nrem().unwrap();
    assert!(!site.push(&store).whole);

    let (moved, mut options) = (site.copy(&store, "moved"), site.options());
    moved.pin(MemoryId(1)).unwrap();
    assert_refused(&site, &moved);
    options.whole = true;
    site.fleet().push(&moved, &options).unwrap();
    moved.pin(MemoryId(2)).unwrap();
    assert_eq!(site.push(&moved).scores, 1);
    (0..9).for_each(|_| store.reinforce(MemoryId(3)).unwrap());
    assert_refused(&site, &store);
    site.assert_holds(&moved);
}

/// The folder and the ledger are the same, and so are all counters and the newest memories.
#[test]
fn a_backup_put_back_in_place_cannot_pass_off_a_new_memory_as_an_update() {
    let site = Site::new();
    let store = site.store("robot");
    let first = store.remember(seen(0)).unwrap();
    store.backup(site.path("backup")).unwrap();
    store.remember(seen(1)).unwrap();
    site.push(&store);
    drop(store);
    fs::remove_dir_all(site.path("robot")).unwrap();
    fs::rename(site.path("backup"), site.path("robot")).unwrap();
    let store = site.store("robot");
    (0..9).for_each(|_| store.reinforce(first).unwrap());
    store.remember(seen(2)).unwrap();
    let refusal = site.push_as(&store, "rover").unwrap_err().to_string();
    assert!(refusal.contains("memory 2 differs"), "{refusal}");
}

#[test]
fn a_backup_put_back_in_place_cannot_hide_an_update() {
    for (is_compacted, has_ledger) in [(false, true), (true, true), (true, false)] {
        let site = Site::new();
        let live = |who: u8| {
            let store = site.store("robot");
            store.remember(seen(who).key("door")).unwrap();
            store.remember_many((0..200).map(|number| seen(number).time(Time(0)))).unwrap();
            if is_compacted {
                store.compact().unwrap();
            }
            store
        };
        site.store("robot").remember(seen(0).key("door")).unwrap();
        site.copy(&site.store("robot"), "backup");
        let put_back = || {
            files(&site.path("robot")).iter().for_each(|file| fs::remove_file(file).unwrap());
            for file in files(&site.path("backup")) {
                fs::copy(&file, site.path("robot").join(file.file_name().unwrap())).unwrap();
            }
        };
        put_back();
        site.push(&live(1));
        put_back();
        if !has_ledger {
            fs::remove_dir_all(site.path("ledger")).unwrap();
        }
        let store = live(2);
        let pulled = site.fleet().pull(site.path("robot"), None);
        assert!(matches!(pulled, Err(Error::Occupied { .. })), "{pulled:?}");
        fill(&store, 1);
        let refusal = site.push_as(&store, "rover").unwrap_err().to_string();
        assert!(refusal.contains("memory 1 differs"), "{refusal}");
    }
}
