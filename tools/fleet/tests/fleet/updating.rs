//! Updates of any memory, and modalities that are renamed or dropped.

use dormouse::{Change, Memory, MemoryId, Metric, Modality, Orientation, Store, Transform};

use crate::support::*;

fn update(store: &Store, id: u64, change: impl Into<Change>) {
    commit(store, |transaction| _ = transaction.update(MemoryId(id), change));
}

#[test]
fn corrected_poses_are_sent_and_nothing_else_is() {
    let site = Site::new();
    let store = site.store("robot");
    let posed = |frame| {
        seen(1).place(1.0, 2.0).orientation(Orientation::from_yaw(1.0).unwrap()).frame(frame)
    };
    store.remember_many(["floor1", "floor2", "floor1"].map(posed)).unwrap();
    site.push(&store);
    let transform = Transform::planar(0.1, 0.2, 0.3).unwrap();
    commit(&store, |transaction| _ = transaction.update(vec![MemoryId(1), MemoryId(3)], transform));
    let pushed = site.push(&store);
    assert_eq!((pushed.memories, pushed.whole, site.push(&store).bytes), (2, false, 0));
    site.assert_holds(&store);
}

#[test]
fn a_key_can_move_to_an_older_or_a_newer_memory() {
    let site = Site::new();
    let store = site.store("robot");
    store.remember_many([seen(1), seen(2).key("door"), seen(3)]).unwrap();
    site.push(&store);
    for (from, to) in [(2, 1), (1, 3), (3, 2)] {
        update(&store, from, Change::new().unset("key"));
        update(&store, to, Memory::new().key("door"));
        assert_eq!(site.push(&store).memories, 2);
        site.assert_holds(&store);
    }
}

#[test]
fn a_modality_can_be_renamed_dropped_and_defined_again() {
    let site = Site::new();
    let store = site.store("robot");
    fill(&store, 300);
    store.remember(seen(0).vector("Left ear", [1.0; 3])).unwrap();
    store.nrem().unwrap().dream(|_| 0.5).unwrap();
    store.compact().unwrap();
    site.push(&store);
    let assert_follows = || {
        assert!(site.push(&store).whole);
        assert_eq!(site.push(&store).bytes, 0);
        site.assert_holds(&store);
    };
    commit(&store, |transaction| _ = transaction.rename_modality("visual", "camera"));
    assert_follows();
    commit(&store, |transaction| _ = transaction.drop_modality("camera"));
    assert_follows();
    commit(&store, |transaction| {
        transaction.drop_modality("Left ear").define(Modality::new("Left ear", 1, Metric::L2));
    });
    update(&store, 1, Memory::new().vector("Left ear", [7.0]));
    assert_follows();
}

#[test]
fn a_rename_is_noticed_even_if_the_list_of_modalities_ends_up_the_same() {
    let site = Site::new();
    let both = builder().modality("current", 2, Metric::L2).modality("next", 2, Metric::L2);
    let store = both.open(site.path("robot")).unwrap();
    store.remember_many((0..5000).map(|x| Memory::new().vector("next", [x as f32, 1.0]))).unwrap();
    store.compact().unwrap();
    site.push(&store);
    commit(&store, |transaction| {
        transaction.drop_modality("current").rename_modality("next", "current");
        transaction.define(Modality::new("next", 2, Metric::L2));
    });
    assert!(site.push(&store).whole);
    assert!(contents(&site.pull("new")) == contents(&store));
}

#[test]
fn a_copy_cannot_push_a_renamed_modality_or_an_updated_memory() {
    let changes: [fn(&Store); 2] = [
        |store| commit(store, |transaction| _ = transaction.rename_modality("visual", "camera")),
        |store| update(store, 1, Memory::new().field("room", "hall")),
    ];
    for change in changes {
        let site = Site::new();
        let store = site.store("robot");
        fill(&store, 2);
        site.push(&store);
        let copy = site.copy(&store, "copy");
        change(&copy);
        let outcome = site.push_as(&copy, "rover");
        assert!(matches!(outcome, Err(dormouse_fleet::Error::OtherCopy { .. })), "{outcome:?}");
    }
}
