//! Writing memories, one by one or as rows, and reading them back.

use dormouse::{Error, Memory, MemoryId, Metric, Place, Query, Rows, Time};

use crate::support::*;

fn full_memory() -> Memory {
    let mut memory =
        seen([1.0, -2.5]).vector("audio", [0.1, 1e-30, 3.0]).key("door").time(Time(-5));
    memory.place = Some(Place { x: 5_400_000.123_456, y: -0.25, z: Some(1.0) });
    let memory =
        memory.episode(7).tag("hall").tag("naïve, \"quoted\"").note("=1+1\n").source("camera");
    memory.payload("image/png", vec![9; 3000]).score(2.345_678).pinned(true)
}

#[test]
fn every_part_comes_back_exactly_from_the_log_and_from_a_segment() {
    let builder = builder(2, Metric::L2).modality("audio", 3, Metric::Cosine);
    let store = builder.open(PATH).unwrap();
    let id = store.remember(full_memory()).unwrap();
    assert_eq!(store.snapshot().memory(id).unwrap(), full_memory());
    store.compact().unwrap();
    drop(store);
    let snapshot = builder.open(PATH).unwrap().snapshot();
    assert_eq!(snapshot.memory(id).unwrap(), full_memory());
    assert_eq!(snapshot.find("door").unwrap(), Some(id));
    let details = snapshot.details(id).unwrap();
    assert_eq!(details.modalities, ["visual", "audio"]);
    assert_eq!(details.media_type.as_deref(), Some("image/png"));
    assert_eq!(snapshot.summary(id).unwrap().place, full_memory().place);
}

#[test]
fn a_known_key_replaces_the_given_parts_and_keeps_the_others() {
    let store = builder(2, Metric::L2).modality("audio", 3, Metric::Cosine).open(PATH).unwrap();
    let id = store.remember(full_memory()).unwrap();
    assert_eq!(store.remember(seen([4.0, 4.0]).key("door").note("shut")).unwrap(), id);

    let mut expected = full_memory().note("shut");
    expected.score = expected.score.map(|score| score + 0.1);
    expected.vectors[0].values = vec![4.0, 4.0];
    assert_eq!(store.snapshot().memory(id).unwrap(), expected);
    let hits = store.recall(Query::new("visual", &[1.0, 0.0])).unwrap();
    assert_eq!(ids(&hits), [id]);
    assert!((hits[0].distance - 5.0).abs() < 0.05);
}

#[test]
fn rows_of_matrices_become_memories_all_or_none() {
    let store = builder(2, Metric::L2).modality("audio", 1, Metric::L2).open(PATH).unwrap();
    let details = [Memory::new().tag("a"), Memory::new().key("b").vector("audio", [9.0])];
    let rows = |values| Rows::new(2).vectors("visual", values);
    for (bad, cause) in [
        (rows(&[1.0, 2.0, 3.0, f32::NAN]), "row 1: "),
        (rows(&[1.0, 2.0, 3.0]), "do not make 2 rows"),
        (rows(&[1.0, 2.0]), "has width 1"),
        (rows(&[0.0; 4]).details(&details[..1]), "details for 1"),
        (rows(&[0.0; 4]).details(&details).vectors("audio", &[0.0; 2]), "two \"audio\" vectors"),
        (Rows::new(0).vectors("visual", &[1.0]), "do not make 0 rows"),
    ] {
        assert_refused(store.remember_rows(bad), cause);
    }
    let stored = store.remember_rows(rows(&[1.0, 2.0, 3.0, 4.0]).details(&details)).unwrap();
    let (snapshot, second) = (store.snapshot(), store.snapshot().memory(stored[1]).unwrap());
    assert_eq!(
        (stored[0], snapshot.details(stored[0]).unwrap().tags),
        (MemoryId(1), vec!["a".into()])
    );
    assert_eq!(
        (second.values("visual"), second.values("audio")),
        (Some(&[3.0, 4.0][..]), Some(&[9.0][..]))
    );
}

#[test]
fn ids_are_never_reused() {
    let builder = builder(1, Metric::L2);
    let store = builder.open(PATH).unwrap();
    let first = store.remember(seen([1.0]).key("a")).unwrap();
    store.forget(first).unwrap();
    store.compact().unwrap();
    drop(store);
    assert!(builder.open(PATH).unwrap().remember(seen([1.0]).key("a")).unwrap() > first);
}

#[test]
fn an_interrupted_write_of_rows_stores_nothing() {
    let (store, stop) = (store(2, Metric::L2), std::sync::atomic::AtomicBool::new(true));
    let rows = Rows::new(2).vectors("visual", &[1.0, 2.0, 3.0, 4.0]).stop_on(&stop);
    assert!(matches!(store.remember_rows(rows.clone()), Err(Error::Interrupted)));
    stop.store(false, std::sync::atomic::Ordering::Relaxed);
    assert_eq!(store.remember_rows(rows).unwrap(), [MemoryId(1), MemoryId(2)]);
}

#[test]
fn reading_many_memories_at_once_gives_the_same_as_one_by_one() {
    let store = store(2, Metric::L2);
    let memory = |n: u16| seen([n.into(), 0.0]).payload("a/b", vec![n as u8; n.into()]);
    let mut ids = store.remember_many((0..900).map(memory)).unwrap();
    store.forget(ids[5]).unwrap();
    ids.swap(20, 700);
    let snapshot = store.snapshot();
    let together: Vec<_> = snapshot.memories(ids.iter().copied()).map(Result::ok).collect();
    assert_eq!(together, Vec::from_iter(ids.iter().map(|id| snapshot.memory(*id).ok())));
    assert_eq!(together.iter().flatten().count(), 899);
}
