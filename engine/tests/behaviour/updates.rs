//! Poses, frames and updates.

use std::f64::consts::FRAC_PI_2;

use dormouse::disk::SimulatedDisk;
use dormouse::{
    Change, Error, Filter, Memory, MemoryId, Metric, Orientation, Place, Query, Store, Transform,
};

use crate::support::{PATH, World, assert_refused, builder, facing, ids, meeting, seen, store};

fn two_floors() -> Store {
    let store = store(1, Metric::L2);
    let at = |frame| seen([1.0]).place(2.0, 0.0).orientation(facing(0.5)).frame(frame);
    store.remember_many([at("floor1"), at("floor2"), seen([1.0]).frame("lift")]).unwrap();
    store
}

#[test]
fn a_place_that_could_be_in_several_frames_is_refused_with_their_names() {
    let store = two_floors();
    let near = || Query::new("visual", &[1.0]).near(2.0, 0.0, 1.0);
    let Err(Error::AmbiguousFrame { frames }) = store.recall(near()) else {
        panic!("the recall was not refused as ambiguous")
    };
    assert_eq!(frames, ["floor1", "floor2"]);
    let either = "frame = 'floor1' or frame = 'floor2'".parse().unwrap();
    assert_refused(store.recall(near().condition(either)), "several frames");
    for query in [near().frame("floor2"), near().condition("frame = 'floor2'".parse().unwrap())] {
        assert_eq!(ids(&store.recall(query).unwrap()), [MemoryId(2)]);
    }
    store.forget(MemoryId(1)).unwrap();
    assert_eq!(ids(&store.recall(near()).unwrap()), [MemoryId(2)]);
    store.remember(seen([1.0]).place(2.0, 0.0)).unwrap();
    assert_refused(store.recall(near()), "several frames");
    assert_eq!(ids(&store.recall(near().frame("")).unwrap()), [MemoryId(4)]);
}

#[test]
fn moving_a_frame_turns_about_its_origin_and_then_shifts() {
    let store = two_floors();
    let transform = Transform::planar(10.0, 20.0, FRAC_PI_2).unwrap();
    assert!(matches!(store.update(Filter::new(), transform), Err(Error::AmbiguousFrame { .. })));
    let change = Change::from(Memory::new().frame("floor2")).transform(transform);
    assert_eq!(store.update(Filter::new().frame("floor1"), change).unwrap(), 1);
    let moved = store.snapshot().details(MemoryId(1)).unwrap();
    assert!(moved.place.unwrap().distance(Place::new(10.0, 22.0)) < 1e-12);
    assert!((moved.orientation.unwrap().yaw() - 0.5 - FRAC_PI_2).abs() < 1e-12);
    let hits = store.recall(Query::new("visual", &[1.0]).near(10.0, 22.0, 0.1)).unwrap();
    assert_eq!(ids(&hits), [MemoryId(1)]);
}

#[test]
fn an_orientation_is_kept_as_given_or_scaled_or_refused() {
    let kept = |quaternion| Orientation::new(quaternion).map(Orientation::quaternion).ok();
    assert_eq!(kept([0.0, 0.0, 0.707, 0.707]), Some([0.0, 0.0, 0.707, 0.707]));
    assert_eq!(kept([0.0, 0.0, 0.0, 2.0]), Some([0.0, 0.0, 0.0, 1.0]));
    assert_eq!([kept([0.0; 4]), kept([f64::NAN; 4])], [None, None]);
}

#[test]
fn an_update_writes_no_vector_or_payload_and_leaves_the_index_alone() {
    let (disk, mut world) = (SimulatedDisk::new(0), World::new(1, 64));
    let store = builder(64, Metric::L2).disk(disk.clone()).open(PATH).unwrap();
    let vectors = world.vectors(4000);
    let stored = store
        .remember_many(vectors.iter().map(|vector| seen(vector).payload("image/png", [7; 1000])))
        .unwrap();
    store.compact().unwrap();
    let explain = || store.snapshot().explain(Query::new("visual", &vectors[0])).unwrap();
    let before = explain();
    let changes = [
        Memory::new().place(1.0, 2.0).orientation(facing(1.0)),
        Memory::new().note("seen").field("room", "hall"),
    ];
    for (set, bytes_max) in changes.into_iter().zip([200, 400]) {
        let written = || {
            let files = dormouse::disk::Disk::list(&disk, PATH.as_ref()).unwrap().into_iter();
            files.filter(|(name, _)| name != "reserve").map(|(_, bytes)| bytes).sum::<u64>()
        };
        let start = written();
        store.update(stored.clone(), set).unwrap();
        let each = (written() - start) / 4000;
        assert!(each < bytes_max, "{each} bytes for each");
    }
    assert_eq!(explain(), before);
    let memory = store.snapshot().memory(stored[9]).unwrap();
    assert_eq!(
        (memory.values("visual"), memory.note.as_deref()),
        (Some(&vectors[9][..]), Some("seen"))
    );
    assert_eq!(memory.payload.unwrap().bytes, [7; 1000]);
}

#[test]
fn each_update_sees_the_writes_before_it_and_all_happen_or_none() {
    let store = store(1, Metric::L2);
    let old = store.remember(seen([1.0]).key("old").note("door").tag("a").tag("b")).unwrap();
    let mut transaction = store.transaction();
    transaction
        .remember(Memory::new().note("a new door"))
        .update("old", Memory::new().note("wall"));
    transaction.update(meeting("note contains 'door'"), Memory::new().field("door", true));
    transaction.update(meeting("door"), Memory::new().key("door"));
    transaction.update(
        vec![old, old],
        Change::new().remove_tag("a").add_tag("b").add_tag("c").unset("key"),
    );
    assert_eq!(transaction.dry_run().unwrap().updated, 4);
    assert_eq!(transaction.commit_and_count().unwrap().updated, 4);
    let snapshot = store.snapshot();
    assert_eq!(["door", "old"].map(|key| snapshot.find(key).unwrap()), [Some(MemoryId(2)), None]);
    assert_eq!(snapshot.details(old).unwrap().tags, ["b", "c"]);

    let key = || Memory::new().key("door");
    let mut transaction = store.transaction();
    transaction.update(old, Memory::new().field("lost", 1)).update(old, key());
    assert!(transaction.commit().unwrap_err().to_string().contains("belongs to memory 2"));
    assert!(matches!(store.update("old", key()), Err(Error::UnknownKey(_))));
    assert!(matches!(store.update(MemoryId(9), Change::new()), Err(Error::UnknownId(_))));
    assert_refused(store.update(old, Change::new().unset("time")), "cannot be unset");
    assert_eq!(store.snapshot().stats().revision, snapshot.stats().revision);
}

#[test]
fn a_memory_without_a_vector_is_listed_and_fades_and_can_get_one_later() {
    let store = store(1, Metric::L2);
    let [id, faint] = [1.0, 0.01]
        .map(|score| store.remember(Memory::new().field("battery", 80).score(score)).unwrap());
    assert!(store.recall(Query::new("visual", &[1.0])).unwrap().is_empty());
    assert_eq!(store.snapshot().ids(&meeting("battery = 80").into()).unwrap(), [id, faint]);
    assert_eq!(store.nrem().unwrap().dream(|_| 0.0).unwrap(), None);
    assert!(!store.snapshot().contains(faint) && store.snapshot().summary(id).unwrap().has_slept);
    store.update(id, seen([1.0])).unwrap();
    assert_eq!(ids(&store.recall(Query::new("visual", &[1.0])).unwrap()), [id]);
    assert_eq!(store.snapshot().summary(id).unwrap().fields.get("battery"), Some(80.into()));
}

#[test]
fn an_update_that_would_copy_too_much_is_refused_before_it_is_copied() {
    let store = store(1, Metric::L2);
    store.remember_many(vec![seen([1.0]); 1100]).unwrap();
    let refusal = store.update(Filter::new(), Memory::new().note("x".repeat(1 << 20)));
    assert!(matches!(refusal, Err(Error::TooLarge { .. })), "{refusal:?}");
}

/// This would take quadratic time if each update worked out all the writes before it again.
#[test]
fn many_updates_by_condition_in_one_transaction_each_see_the_last() {
    let store = store(1, Metric::L2);
    let mut transaction = store.transaction();
    for number in 1..=10_000 {
        transaction.remember(seen([1.0]).key(format!("new {number}")));
        let last = meeting(&format!("key = 'new {number}' and time is not null"));
        transaction.update(last, Memory::new().key(format!("old {number}")).pinned(true));
        if number % 100 == 0 {
            transaction.forget(MemoryId(number));
        }
    }
    transaction.update(meeting("pinned and key contains 'old'"), Change::new().add_tag("seen"));
    assert_eq!(transaction.commit_and_count().unwrap().updated, 19_900);
}
