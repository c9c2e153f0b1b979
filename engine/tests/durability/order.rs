//! Writes take effect in the order in which they were made, and each caller hears of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};

use dormouse::disk::{Fault, SimulatedDisk};
use dormouse::{Condition, Error, Filter, Memory, Metric, Recorder, Store};

use crate::sample::{STORE, builder};

fn open(disk: &SimulatedDisk) -> Store {
    builder(disk).modality("visual", 2, Metric::L2).open(STORE).unwrap()
}

fn keyed(key: &str, note: &str) -> Memory {
    Memory::new().vector("visual", [1.0, 2.0]).key(key).note(note)
}

fn put_state(store: &Store, name: &str, bytes: &[u8]) -> dormouse::Transaction {
    let mut transaction = store.transaction();
    transaction.put_state(name, bytes);
    transaction
}

#[test]
fn a_queued_write_never_undoes_a_later_one() {
    let store = open(&SimulatedDisk::new(0));
    let (recorder, secret) = (store.recorder(), store.remember(keyed("secret", "")).unwrap());
    recorder.submit(put_state(&store, "map", b"old")).unwrap();
    put_state(&store, "map", b"new").commit().unwrap();
    recorder.remember(keyed("door", "old")).unwrap();
    let door = store.remember(keyed("door", "new")).unwrap();
    recorder.remember(keyed("secret", "private")).unwrap();
    store.forget(secret).unwrap();
    recorder.flush().unwrap();

    let snapshot = store.snapshot();
    assert_eq!(snapshot.state("map").unwrap().unwrap(), b"new");
    assert_eq!(snapshot.details(door).unwrap().note.unwrap(), "new");
    assert_eq!(snapshot.find("secret").unwrap(), None);
}

#[test]
fn on_a_full_disk_only_what_frees_space_goes_ahead_and_it_has_the_last_word() {
    let disk = SimulatedDisk::new(0);
    let store = open(&disk);
    let [secret, door] = ["secret", "door"].map(|key| store.remember(keyed(key, "")).unwrap());
    disk.set_capacity(disk.bytes_used() + 50_000);
    let recorder = store.recorder();
    recorder.submit(put_state(&store, "large", &[1; 1 << 20])).unwrap();
    recorder.submit(put_state(&store, "map", b"old")).unwrap();
    recorder.remember(keyed("secret", "private")).unwrap();
    recorder.remember(keyed("door", "queued").pinned(true)).unwrap();

    assert!(matches!(store.remember(keyed("door", "direct")), Err(Error::DiskFull { .. })));
    let mut freeing = store.transaction();
    freeing.forget(secret).unpin(door).remove_state("map");
    freeing.commit().unwrap();
    disk.set_capacity(u64::MAX);
    recorder.flush().unwrap();

    let snapshot = store.snapshot();
    assert!(snapshot.state_names().eq(["large"]) && snapshot.find("secret").unwrap().is_none());
    let door = snapshot.details(door).unwrap();
    assert_eq!((door.note.as_deref(), door.pinned), (Some("queued"), false));
}

#[test]
fn on_a_full_disk_queued_pins_and_forgets_go_ahead_of_sleep() {
    let disk = SimulatedDisk::new(0);
    let store = open(&disk);
    let [secret, door] = ["secret", "door"].map(|key| store.remember(keyed(key, "")).unwrap());
    disk.set_capacity(disk.bytes_used() + 50_000);
    let (recorder, mut freeing) = (store.recorder(), store.transaction());
    recorder.submit(put_state(&store, "large", &[1; 1 << 20])).unwrap();
    recorder.remember(keyed("secret", "private")).unwrap();
    freeing.forget(secret).pin(door);
    recorder.submit(freeing).unwrap();

    assert!(matches!(recorder.flush(), Err(Error::DiskFull { .. })));
    assert!(!store.snapshot().contains(secret));
    store.nrem_with_decay(100.0).unwrap();
    disk.set_capacity(u64::MAX);
    recorder.flush().unwrap();
    assert!(store.snapshot().contains(door) && store.snapshot().find("secret").unwrap().is_none());
}

#[test]
fn a_backup_and_a_compaction_come_after_what_is_queued() {
    let disk = SimulatedDisk::new(0);
    let store = open(&disk);
    store.recorder().remember(keyed("door", "")).unwrap();
    store.backup("/copy.mem").unwrap();
    assert_eq!(builder(&disk).open("/copy.mem").unwrap().snapshot().stats().memories, 1);
    store.recorder().remember(keyed("window", "")).unwrap();
    store.compact().unwrap();
    assert_eq!(store.snapshot().stats().memories, 2);
}

#[test]
fn each_recorder_hears_of_its_own_refusals() {
    let store = open(&SimulatedDisk::new(0));
    let no_vector = || Memory::new().key("unknown");
    let (mine, other) = (store.recorder(), store.recorder());
    mine.remember(no_vector()).unwrap();
    other.flush().unwrap();
    assert_eq!((mine.clone().refused(), other.refused()), (1, 0));
    assert!(matches!(mine.flush(), Err(Error::Invalid(_))));
    mine.flush().unwrap();

    // A recorder that is dropped leaves them to its thread, and else to whoever closes the store.
    store.recorder().remember(no_vector()).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| store.recorder().flush().unwrap());
    });
    mine.flush().unwrap();
    assert!(store.recorder().flush().is_err());
    mine.remember(no_vector()).unwrap();
    assert!(matches!(store.close(), Err(Error::Invalid(_))));
}

#[test]
fn a_write_that_races_with_closing_is_either_refused_or_committed() {
    for _ in 0..50 {
        let store = open(&SimulatedDisk::new(0));
        let recorder = store.recorder();
        let memory = || Memory::new().vector("visual", [1.0, 2.0]);
        let queued = std::thread::scope(|scope| {
            let writing = scope
                .spawn(|| (0..2000).take_while(|_| recorder.remember(memory()).is_ok()).count());
            while recorder.backlog_bytes() == 0 {
                std::thread::yield_now();
            }
            store.close().unwrap();
            writing.join().unwrap()
        });
        assert_eq!(store.snapshot().stats().memories, queued);
    }
}

#[test]
fn after_a_panic_at_any_operation_of_a_commit_the_store_takes_no_writes_until_reopened() {
    for after in 0.. {
        let disk = SimulatedDisk::new(0);
        let store = open(&disk);
        let first = store.remember(keyed("first", "")).unwrap();
        disk.fail_after(after, Fault::Panic);
        let commit = catch_unwind(AssertUnwindSafe(|| store.remember(keyed("second", ""))));
        if disk.cancel_fault() {
            // The write, the sync and the receipt.
            assert!(after >= 3);
            break;
        }
        assert!(commit.is_err());
        assert!(matches!(store.remember(keyed("third", "")), Err(Error::Failed { .. })));
        drop(store);
        let store = open(&disk);
        store.remember(keyed("third", "")).unwrap();
        assert!(store.snapshot().contains(first));
    }
}

#[test]
fn on_a_full_disk_sleep_spares_what_a_queued_write_would_save() {
    let disk = SimulatedDisk::new(0);
    let store = open(&disk);
    let [used, updated, unused] = ["used", "updated", "unused"]
        .map(|key| store.remember(keyed(key, "kept").score(0.01)).unwrap());
    disk.set_capacity(disk.bytes_used() + 50_000);
    let recorder = store.recorder();
    recorder.submit(put_state(&store, "large", &[1; 1 << 20])).unwrap();
    recorder.reinforce(used).unwrap();
    recorder.remember(Memory::new().key("updated").score(2.0)).unwrap();

    assert_eq!(store.nrem().unwrap().nrem().forgotten, [unused]);
    disk.set_capacity(u64::MAX);
    recorder.flush().unwrap();
    let scores = [used, updated].map(|id| store.snapshot().details(id).unwrap().score);
    assert_eq!(scores, [0.11, 2.0]);
}

#[test]
fn a_forget_that_joins_a_queue_long_stuck_still_goes_ahead() {
    let disk = SimulatedDisk::new(0);
    let store = open(&disk);
    let ids = ["a", "b", "c"].map(|key| store.remember(keyed(key, "")).unwrap());
    disk.set_capacity(disk.bytes_used() + 50_000);
    let recorder = store.recorder();
    for id in ids {
        recorder.submit(put_state(&store, "large", &[1; 1 << 20])).unwrap();
        (0..2).for_each(|_| assert!(recorder.flush().is_err()));
        let mut forget = store.transaction();
        forget.forget(id);
        recorder.submit(forget).unwrap();
        assert!(recorder.flush().is_err() && !store.snapshot().contains(id));
    }
    disk.set_capacity(u64::MAX);
}

#[test]
fn a_count_of_refusals_never_falls_and_the_store_hears_of_all() {
    let store = open(&SimulatedDisk::new(0));
    store.recorder().remember(Memory::new().key("unknown")).unwrap();
    assert!(store.flush().is_err());
    let heir = store.recorder();
    assert_eq!(heir.refused(), 1);
    heir.remember(Memory::new().key("unknown")).unwrap();
    assert_eq!(heir.refused(), 1);
    assert!(store.flush().is_err());
    assert_eq!(heir.refused(), 2);
}

/// A recorder whose queue is stuck, until the disk is given more room.
fn stuck_recorder(disk: &SimulatedDisk, store: &Store) -> Recorder {
    disk.set_capacity(disk.bytes_used() + 50_000);
    let recorder = store.recorder();
    recorder.submit(put_state(store, "large", &[1; 1 << 20])).unwrap();
    recorder
}

#[test]
fn a_pin_that_goes_ahead_outlasts_a_stuck_update_of_many() {
    let disk = SimulatedDisk::new(0);
    let store = open(&disk);
    let ids = ["a", "b"].map(|key| store.remember(keyed(key, "").pinned(true)).unwrap());
    let recorder = stuck_recorder(&disk, &store);
    recorder.update(ids.to_vec(), Memory::new().pinned(false)).unwrap();
    recorder.update(Filter::new(), Memory::new().pinned(false)).unwrap();
    store.pin(ids[0]).unwrap();
    disk.set_capacity(u64::MAX);
    recorder.flush().unwrap();
    assert_eq!(ids.map(|id| store.snapshot().details(id).unwrap().pinned), [true, false]);
}

#[test]
fn a_forget_that_goes_ahead_follows_a_stuck_change_of_key() {
    let disk = SimulatedDisk::new(0);
    let store = open(&disk);
    let secret = store.remember(keyed("old", "")).unwrap();
    let recorder = stuck_recorder(&disk, &store);
    recorder.update("old", Memory::new().key("new")).unwrap();
    recorder.remember(keyed("new", "private")).unwrap();
    recorder.remember(keyed("old", "another memory")).unwrap();
    store.forget(secret).unwrap();
    disk.set_capacity(u64::MAX);
    recorder.flush().unwrap();
    let found = ["old", "new"].map(|key| store.snapshot().find(key).unwrap().is_some());
    assert_eq!(found, [true, false]);
    assert_eq!(store.snapshot().stats().memories, 1);
}

#[test]
fn on_a_full_disk_sleep_spares_what_a_stuck_update_by_condition_would_save() {
    let disk = SimulatedDisk::new(0);
    let store = open(&disk);
    let [saved, other] = ["a", "b"].map(|tag| keyed(tag, "").tag(tag).score(0.01));
    let ids = store.remember_many([saved, other]).unwrap();
    let recorder = stuck_recorder(&disk, &store);
    recorder.update(Filter::new().tag("a"), Memory::new().pinned(true)).unwrap();
    assert_eq!(store.nrem().unwrap().nrem().forgotten, ids[1..]);
    disk.set_capacity(u64::MAX);
}

#[test]
fn the_parameters_of_a_queued_condition_count_towards_the_backlog() {
    let recorder = open(&SimulatedDisk::new(0)).recorder();
    let condition = Condition::new("note = :note", [("note", "x".repeat(100_000))]).unwrap();
    recorder.update(Filter::new().condition(condition), Memory::new().pinned(true)).unwrap();
    assert!(recorder.backlog_bytes() > 100_000);
}
