//! The replay log after damage and on a full disk.

use dormouse::disk::SimulatedDisk;
use dormouse::{Array, Error, Replay, Restore, Step, Store};

use crate::sample::{STORE, builder, disk_with, flip_in, image};

fn picture(mark: u8, bytes: usize) -> Step {
    Step::new(Array::new(&[bytes], &vec![mark; bytes]).named("front camera"), 0, 0.0)
}

fn push(store: &Store, step: Step) -> dormouse::Result<()> {
    let mut transaction = store.transaction();
    transaction.push_step(step);
    transaction.commit().map(drop)
}

/// Keeps steps 3 to 9. Step 5 has the priority 0.25, and the others have 1.
fn store_with_priorities(disk: &SimulatedDisk) -> Store {
    let store = builder(disk).open(STORE).unwrap();
    let mut settings = store.snapshot().settings().clone();
    settings.steps_max = 7;
    let mut transaction = store.transaction();
    transaction.configure(settings);
    transaction.commit().unwrap();
    (0..10).for_each(|mark| push(&store, picture(100 + mark, 40)).unwrap());
    let (mut replay, mut transaction) = (Replay::new(), store.transaction());
    replay.follow(&store.snapshot());
    replay.update(5, &[0.25]).unwrap();
    replay.save(&mut transaction, "priorities");
    transaction.put_state("notes", "pri1=dock, pri2=a charge");
    transaction.commit().unwrap();
    store
}

fn priorities(store: &Store) -> Vec<f32> {
    let snapshot = store.snapshot();
    let replay = Replay::load(&snapshot, "priorities").unwrap();
    snapshot.step_range().map(|number| replay.priority(number).unwrap()).collect()
}

fn import(from: &Store, into: &Store) {
    let mut restore = Restore::merge(into);
    from.snapshot().items().for_each(|item| restore.add(item.unwrap()).unwrap());
    restore.finish().unwrap();
}

#[test]
fn salvage_reads_later_steps_without_the_commit_that_set_their_layout() {
    let disk = SimulatedDisk::new(0);
    let store = builder(&disk).open(STORE).unwrap();
    (0..5).for_each(|mark| push(&store, picture(mark, 40)).unwrap());
    let mut files = image(&disk, STORE);
    let log = files.get_mut("log").unwrap();
    let layout = log.windows(12).position(|bytes| bytes == b"front camera").unwrap();
    log[layout - 20..layout + 20].fill(0xFF);
    let saved = builder(&disk_with(&files)).salvage(STORE, "/saved.mem").unwrap();
    assert_eq!((saved.steps, saved.lost_steps), (4, 1));
}

#[test]
fn a_saved_priority_stays_with_its_step_or_is_dropped() {
    for is_damaged in [false, true] {
        let disk = SimulatedDisk::new(0);
        let (builder, store) = (builder(&disk), store_with_priorities(&disk));
        let mut expected = vec![1.0, 1.0, 0.25, 1.0, 1.0, 1.0, 1.0];
        if is_damaged {
            flip_in(&disk, &[104; 40]);
            assert!(store.snapshot().steps(&[4]).is_err());
            expected = vec![1.0; 6];
        }
        let saved = builder.salvage(STORE, "/saved.mem").unwrap();
        assert_eq!(saved.lost_states, ["priorities"][..usize::from(is_damaged)]);
        assert_eq!(priorities(&builder.open("/saved.mem").unwrap()), expected);

        let [empty, other] = ["/empty.mem", "/other.mem"].map(|path| builder.open(path).unwrap());
        import(&store, &empty);
        assert_eq!(priorities(&empty), expected);
        push(&other, picture(0, 40)).unwrap();
        import(&store, &other);
        assert_eq!(priorities(&other), vec![1.0; expected.len() + 1]);
    }
}

#[test]
fn clearing_the_log_frees_a_full_disk_and_strikes_the_steps_that_wait() {
    for is_queued in [false, true] {
        let disk = SimulatedDisk::new(0);
        disk.set_capacity(6 << 20);
        let store = builder(&disk).open(STORE).unwrap();
        let recorder = store.recorder();
        let full = (0..).find_map(|mark| {
            recorder.push_step(picture(mark, 100_000)).and_then(|()| recorder.flush()).err()
        });
        assert!(matches!(full, Some(Error::DiskFull { .. })));

        let mut clear = store.transaction();
        clear.clear_steps();
        if is_queued {
            recorder.submit(clear).unwrap();
        } else {
            clear.commit().unwrap();
        }
        recorder.push_step(picture(7, 200_000)).unwrap();
        recorder.flush().unwrap();
        assert_eq!(store.snapshot().stats().steps, 1);
        assert!(disk.bytes_used() < 2 << 20);
    }
}
