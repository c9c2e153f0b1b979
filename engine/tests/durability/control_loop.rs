//! The control loop never waits for the disk. Nothing here is timed: the disk is held until the
//! loop is done, so a loop that waited for it would never end.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use dormouse::disk::{Fault, SimulatedDisk};
use dormouse::{Error, Memory, MemoryId, Metric, Query, Step, Store};

use crate::sample::{CROWD, STORE, builder, disk_with, sample};

fn moment(number: usize) -> Memory {
    Memory::new().vector("audio", [number as f32, -1.0])
}

/// Records and recalls on a thread of its own, and says whether that came to an end.
fn ticks_end(store: &Store, ticks: usize) -> bool {
    let (store, (done, wait)) = (store.clone(), mpsc::channel());
    std::thread::spawn(move || {
        let recorder = store.recorder();
        let mut new_log = store.transaction();
        new_log.clear_steps();
        recorder.submit(new_log).unwrap();
        for tick in 0..ticks {
            let query = Query::new("audio", &[3.0, 4.0]).without_disk();
            for query in [query.clone().score_weight(0.1), query.clone().tag("hall"), query] {
                let hits = store.recall(query).unwrap();
                store.snapshot().summary(hits[0].id).unwrap();
            }
            recorder.reinforce(MemoryId(1)).unwrap();
            recorder.remember(moment(tick)).unwrap();
            recorder.push_step(Step::default()).unwrap();
        }
        drop((store, recorder));
        done.send(()).unwrap();
    });
    wait.recv_timeout(Duration::from_secs(600)).is_ok()
}

#[test]
fn it_runs_while_the_commit_thread_hangs_in_a_stalled_disk() {
    let disk = disk_with(&sample(CROWD).0);
    let store = builder(&disk).background(true).open(STORE).unwrap();
    let before = store.snapshot().stats().memories;
    disk.set_stalled(true);
    store.recorder().remember(moment(0)).unwrap();
    while disk.waiting() == 0 {
        std::thread::sleep(Duration::from_millis(10));
    }
    let ended = ticks_end(&store, 50);
    disk.set_stalled(false);
    assert!(ended);

    store.recorder().flush().unwrap();
    disk.cut_power();
    drop(store);
    disk.restart();
    assert_eq!(builder(&disk).open(STORE).unwrap().snapshot().stats().memories, before + 51);
}

#[test]
fn it_runs_while_nrem_hangs_in_any_of_its_disk_operations() {
    fn tick_in_every_operation(disk: SimulatedDisk, store: Store, ticks: Arc<AtomicUsize>) {
        disk.clone().interrupt_after(0, move || {
            let before = disk.operations();
            assert!(ticks_end(&store, 1));
            assert_eq!(disk.operations(), before, "a tick used the disk");
            ticks.fetch_add(1, SeqCst);
            tick_in_every_operation(disk, store, ticks);
        });
    }
    let disk = disk_with(&sample(0).0);
    let (store, ticks) = (builder(&disk).open(STORE).unwrap(), Arc::<AtomicUsize>::default());
    let day =
        (0..CROWD + 200).map(|number| moment(number).score([0.01, 1.0][number.min(200) / 200]));
    store.remember_many(day).unwrap();

    tick_in_every_operation(disk.clone(), store.clone(), ticks.clone());
    let night = store.nrem().unwrap();
    disk.interrupt_after(0, || ());
    assert_eq!((night.nrem().forgotten.len(), night.unfinished().is_none()), (200, true));
    assert!(ticks.load(SeqCst) > CROWD);

    let before = store.snapshot().stats().memories;
    store.recorder().flush().unwrap();
    assert_eq!(store.snapshot().stats().memories, before + ticks.load(SeqCst));
}

#[test]
fn a_full_backlog_refuses_at_once_says_why_and_loses_nothing_that_it_took() {
    let disk = SimulatedDisk::new(0);
    let builder = builder(&disk).modality("audio", 2, Metric::L2).backlog_bytes_max(50_000);
    let store = builder.open(STORE).unwrap();
    let recorder = store.recorder();
    disk.set_capacity(disk.bytes_used());
    let taken = (0..).take_while(|&number| recorder.remember(moment(number)).is_ok()).count();
    assert!(taken > 30 && recorder.backlog_bytes() <= 50_000);
    assert!(matches!(recorder.flush(), Err(Error::DiskFull { .. })));
    let refusal = recorder.remember(moment(0)).unwrap_err();
    assert!(matches!(&refusal, Error::BacklogFull { cause, .. } if cause.contains("disk is full")));

    disk.set_capacity(u64::MAX);
    recorder.flush().unwrap();
    assert_eq!((store.snapshot().stats().memories, recorder.backlog_bytes()), (taken, 0));
    for number in 0..taken {
        let vector = store.snapshot().vector(MemoryId(number as u64 + 1), "audio").unwrap();
        assert_eq!(vector.unwrap()[0], number as f32);
    }
}

#[test]
fn the_loop_hears_of_a_failed_sync_at_its_next_write() {
    let files = sample(0).0;
    let fail_a_sync = |after| {
        let disk = disk_with(&files);
        let store = builder(&disk).open(STORE).unwrap();
        store.remember(moment(0)).unwrap();
        store.recorder().remember(moment(1)).unwrap();
        disk.fail_after(after, Fault::Io);
        let flushed = store.recorder().flush();
        assert_eq!(disk.take_syncs_after_failure()?, 0);
        assert!(flushed.is_err());
        Some(store)
    };
    let store = (0..20).find_map(fail_a_sync).unwrap();
    assert!(matches!(store.recorder().remember(moment(2)), Err(Error::Failed { .. })));
    assert_eq!(store.recall(Query::new("audio", &[0.0, -1.0])).unwrap().len(), 2);
}
