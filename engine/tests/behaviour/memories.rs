//! Writing memories, states and steps, and reading them back.

use dormouse::{
    Dreams, End, Error, Memory, MemoryId, Metric, Modality, Place, Query, Rows, Settings, Step,
    Time,
};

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
fn every_field_comes_back_exactly_wherever_the_record_lies() {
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
fn a_known_key_replaces_the_given_fields_and_keeps_the_others() {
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
        let message = store.remember_rows(bad).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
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

#[test]
fn only_the_newest_steps_are_kept() {
    let mut settings = Settings::default();
    settings.steps_max = 5;
    let store = builder(1, Metric::L2).settings(settings).open(PATH).unwrap();
    let step = |action: u32| Step::new(vec![action as f32; 3], action, -1.0);
    for action in 0..8 {
        store.recorder().push_step(step(action)).unwrap();
        if action % 3 == 0 {
            store.recorder().flush().unwrap();
        }
    }
    store.recorder().flush().unwrap();
    let mut transaction = store.transaction();
    transaction.end_episode();
    transaction.commit().unwrap();

    let (snapshot, mut steps) = (store.snapshot(), vec![Step::default(); 5]);
    assert_eq!(snapshot.step_range(), 3..8);
    snapshot.read_steps(3, &mut steps).unwrap();
    assert_eq!(
        steps,
        [step(3), step(4), step(5), step(6), Step { end: Some(End::Truncated), ..step(7) }]
    );
    assert!(snapshot.read_steps(2, &mut steps).is_err());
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
fn recorded_writes_are_committed_in_order_when_the_store_is_dropped() {
    let builder = builder(1, Metric::L2).background(true).clock(|| Time(42));
    let recorder = builder.open(PATH).unwrap().recorder();
    for value in 0..100 {
        recorder.remember(seen([value as f32])).unwrap();
        recorder.reinforce(MemoryId(1_000)).unwrap();
    }
    drop(recorder);
    let snapshot = builder.open(PATH).unwrap().snapshot();
    for value in 0..100 {
        let memory = snapshot.memory(MemoryId(value + 1)).unwrap();
        assert_eq!(
            (memory.values("visual"), memory.time),
            (Some(&[value as f32][..]), Some(Time(42)))
        );
    }
}

#[test]
fn a_refused_recorded_write_is_reported_and_takes_no_other_with_it() {
    let store = store(1, Metric::L2);
    let recorder = store.recorder();
    for memory in [seen([1.0]), seen([2.0]), Memory::new().key("unknown"), seen([3.0])] {
        recorder.remember(memory).unwrap();
    }
    assert!(recorder.flush().unwrap_err().to_string().contains("no memory has the key"));
    assert_eq!((store.snapshot().stats().memories, recorder.backlog_bytes()), (3, 0));
    recorder.flush().unwrap();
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

#[test]
fn salvage_neither_hides_nor_reuses_the_ids_of_commits_that_left_no_trace() {
    use dormouse::disk::{Disk, SimulatedDisk};
    let disk = SimulatedDisk::new(0);
    let builder = builder(1, Metric::L2).disk(disk.clone());
    let store = builder.open(PATH).unwrap();
    let stored = [(); 5].map(|()| store.remember(seen([1.0])).unwrap());
    drop(store);
    let log = disk.open("/robot.mem/log".as_ref(), true).unwrap();
    log.truncate(log.bytes().unwrap() - 2 * 4096).unwrap();
    assert_eq!(builder.salvage(PATH, "/saved").unwrap().lost_memories, stored[3..]);
    assert!(builder.open("/saved").unwrap().remember(seen([1.0])).unwrap() > stored[4]);
}

#[test]
fn rows_that_are_stopped_are_not_stored() {
    let (store, stop) = (store(2, Metric::L2), std::sync::atomic::AtomicBool::new(true));
    let rows = Rows::new(2).vectors("visual", &[1.0, 2.0, 3.0, 4.0]).stop_on(&stop);
    assert!(matches!(store.remember_rows(rows.clone()), Err(Error::Interrupted)));
    stop.store(false, std::sync::atomic::Ordering::Relaxed);
    assert_eq!(store.remember_rows(rows).unwrap(), [MemoryId(1), MemoryId(2)]);
}

#[test]
fn many_memories_read_as_each_does_alone() {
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
