//! Transactions, snapshots and states.

use dormouse::{Dreams, Error, Memory, MemoryId, Metric, Modality, Query, SettingsPatch, Step};

use crate::support::*;

#[test]
fn each_write_of_a_transaction_sees_those_before_it() {
    let store = store(1, Metric::L2);
    let old = store.remember(seen([1.0]).key("a").note("old")).unwrap();
    let mut transaction = store.transaction();
    transaction.reinforce(old).forget(old).remember(seen([2.0]).key("a"));
    transaction.remember(Memory::new().key("a").tag("new")).reinforce(MemoryId(2));
    assert_eq!(transaction.commit().unwrap(), [MemoryId(2); 2]);

    let details = store.snapshot().details(MemoryId(2)).unwrap();
    assert_eq!((details.note, details.tags, details.score), (None, vec!["new".to_owned()], 1.2));
    assert_eq!(listed(&store, Dreams::With), [MemoryId(2)]);
}

#[test]
fn a_transaction_that_fails_or_is_dropped_leaves_nothing() {
    let store = store(1, Metric::L2);
    let started = || {
        let mut transaction = store.transaction();
        transaction.define(Modality::new("smell", 1, Metric::L2)).remember(seen([1.0]));
        transaction.put_state("brain", [1]).push_step(Step::default());
        transaction
    };
    let before = store.snapshot().stats();
    drop(started());
    let mut failing = started();
    failing.forget(MemoryId(99));
    assert!(matches!(failing.commit(), Err(Error::UnknownId(MemoryId(99)))));
    let snapshot = store.snapshot();
    assert_eq!(
        (snapshot.stats(), snapshot.modalities().len(), snapshot.state_names().count()),
        (before, 1, 0)
    );
}

#[test]
fn patches_of_different_settings_do_not_undo_each_other() {
    let store = store(1, Metric::L2);
    let (mut first, mut second) = (store.transaction(), store.transaction());
    first.configure(SettingsPatch { decay: Some(0.5), ..SettingsPatch::default() });
    second.configure(SettingsPatch { steps_max: Some(7), ..SettingsPatch::default() });
    first.commit().and_then(|_| second.commit()).unwrap();
    let snapshot = store.snapshot();
    assert_eq!((snapshot.settings().decay, snapshot.settings().steps_max), (0.5, 7));
}

#[test]
fn a_snapshot_on_another_thread_outlasts_forgetting_and_compaction() {
    let store = store(8, Metric::L2);
    let model = fill(&store, World::new(1, 8).vectors(200));
    let snapshot = store.snapshot();
    store.nrem_with_decay(1.0).unwrap();
    store.compact().unwrap();
    assert_eq!(store.snapshot().stats().memories, 0);
    let check = move || {
        for (id, vector) in model {
            assert_eq!(snapshot.recall(Query::new("visual", &vector)).unwrap()[0].id, id);
            assert_eq!(snapshot.vector(id, "visual").unwrap(), Some(vector));
        }
    };
    std::thread::spawn(check).join().unwrap();
}

#[test]
fn the_last_two_versions_of_a_state_are_kept() {
    let store = store(1, Metric::L2);
    let versions = || {
        let snapshot = store.snapshot();
        (snapshot.state("brain").unwrap(), snapshot.previous_state("brain").unwrap())
    };
    for version in 1..=3 {
        let mut transaction = store.transaction();
        transaction.put_state("brain", vec![version; 300_000]);
        transaction.commit().unwrap();
    }
    assert_eq!(versions(), (Some(vec![3; 300_000]), Some(vec![2; 300_000])));
    let mut transaction = store.transaction();
    transaction.remove_state("brain").put_state("brain", []);
    transaction.commit().unwrap();
    assert_eq!(versions(), (Some(vec![]), None));
}
