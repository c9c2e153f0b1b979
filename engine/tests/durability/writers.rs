//! Several writers in one store.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::ops::ControlFlow;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use dormouse::disk::{Disk, Fault, RealDisk, SimulatedDisk};
use dormouse::{Builder, Error, Memory, MemoryId, Metric, Query, Restore, Store};

use crate::sample::{STORE, builder, image};
use crate::simulation::{FAULTS, Model, check_recall};
use crate::support::KilledOnDrop;

const BUDGET: u64 = 500_000;

/// A writer in a process of its own, which does not wait for its turn.
fn writer(disk: &SimulatedDisk) -> Builder {
    builder(&disk.other_process()).modality("visual", 2, Metric::L2).busy_timeout(Duration::ZERO)
}

fn note_only() -> Memory {
    Memory::new().note("The door is open.")
}

/// Commits two memories, so that half a transaction would show.
fn write_pair(store: &Store, name: &str) -> dormouse::Result<()> {
    let half = |half| Memory::new().key(format!("{name}/{half}")).vector("visual", [1.0, 2.0]);
    store.remember_many(["left", "right"].map(|side| half(side).payload("x", [7; 1500]))).map(drop)
}

/// The names of the pairs, all of which must be whole.
fn pairs(store: &Store) -> BTreeSet<String> {
    let snapshot = store.snapshot();
    let model = Model::read(&snapshot).unwrap();
    check_recall(&snapshot, &model).unwrap();
    let keys = model.memories.values().map(|memory| memory.key.as_ref().unwrap());
    let names: BTreeSet<_> = keys.map(|key| key.split('/').next().unwrap().to_owned()).collect();
    assert_eq!(2 * names.len(), model.memories.len(), "a transaction is torn");
    names
}

/// Writes pairs, and notes which were acknowledged and which were refused, in that order.
#[derive(Clone, Default)]
struct Outcomes(Arc<Mutex<[BTreeSet<String>; 2]>>);

impl Outcomes {
    fn write(&self, store: &Store, name: &str) {
        let result = write_pair(store, name);
        let [acknowledged, refused] = &mut *self.0.lock().unwrap();
        match result {
            Ok(()) => acknowledged.insert(name.into()),
            Err(Error::Busy { .. }) => refused.insert(name.into()),
            Err(Error::Io { .. } | Error::DiskFull { .. } | Error::Failed { .. }) => false,
            Err(error) => panic!("{error}"),
        };
    }

    fn check(&self, store: &Store, case: &str) {
        let (found, [acknowledged, refused]) = (pairs(store), &*self.0.lock().unwrap());
        assert!(found.is_superset(acknowledged) && found.is_disjoint(refused), "{case}: {found:?}");
    }
}

/// The second writer acts at each point of the first's work, above all between its frame and its
/// sync. A fault then strikes at each later operation of either, and the power is cut.
#[test]
fn a_fault_at_any_point_of_two_overlapping_writers_loses_nothing() {
    type Work = fn(&Store, &Outcomes);
    let works: [Work; 2] = [
        |store, outcomes| outcomes.write(store, "b"),
        |store, outcomes| {
            outcomes.write(store, "b");
            let _ = store.compact();
            outcomes.write(store, "c");
        },
    ];
    let mut overlaps = 0;
    for (work, fault) in works.into_iter().flat_map(|work| FAULTS.map(|fault| (work, fault))) {
        'points: for point in 0.. {
            for after in 0.. {
                let case = format!("{fault:?} {after} after point {point}");
                let (disk, outcomes) =
                    (SimulatedDisk::new(point * 1000 + after), Outcomes::default());
                let [first, second, third] = [(); 3].map(|()| writer(&disk).open(STORE).unwrap());
                [&third, &second, &first, &first]
                    .iter()
                    .for_each(|store| outcomes.write(store, "old"));
                let (shared_disk, shared_outcomes, before) =
                    (disk.clone(), outcomes.clone(), disk.operations());
                disk.interrupt_after(point, move || {
                    shared_disk.fail_after(after, fault);
                    work(&second, &shared_outcomes);
                });
                outcomes.write(&first, "a");
                if disk.operations() - before <= point {
                    disk.interrupt_after(0, || ());
                    break 'points;
                }
                let has_struck = !disk.cancel_fault();
                overlaps += usize::from(outcomes.0.lock().unwrap()[0].contains("b"));
                if fault != Fault::PowerCut {
                    // The idle third writer can still write, and sees the right data.
                    write_pair(&third, "last").unwrap_or_else(|error| panic!("{case}: {error}"));
                    outcomes.0.lock().unwrap()[0].insert("last".into());
                    outcomes.check(&third, &case);
                }
                if matches!(first.pin(MemoryId(0)), Err(Error::Failed { .. })) {
                    // A failed writer sees no more commits, so its follower must fail too.
                    first.follow().wait(Duration::ZERO).expect_err(&case);
                }
                disk.cut_power();
                disk.restart();
                outcomes.check(&writer(&disk).open(STORE).expect(&case), &case);
                if !has_struck {
                    break;
                }
            }
        }
    }
    assert!(overlaps > 100, "{overlaps}");
}

/// Neither commit was acknowledged, so a whole commit after a torn one is no sign of damage.
#[test]
fn a_cut_may_tear_one_unsynced_commit_and_spare_the_next() {
    fn log_holds(disk: &SimulatedDisk, key: &[u8]) -> bool {
        image(disk, STORE)["log"].windows(key.len()).any(|bytes| bytes == key)
    }
    let mut spared = 0;
    for seed in 0..4000 {
        let disk = SimulatedDisk::new(seed);
        let [first, second] = [(); 2].map(|()| writer(&disk).open(STORE).unwrap());
        for store in [&first, &first, &first, &first, &second, &first] {
            write_pair(store, "old").unwrap();
        }
        let shared_disk = disk.clone();
        // One of these points lies between the first writer's turn and its sync.
        disk.interrupt_after(seed % 16, move || {
            if log_holds(&shared_disk, b"a/right") {
                shared_disk.fail_after(seed / 16 % 8, Fault::PowerCut);
                let _ = write_pair(&second, "b");
            }
            shared_disk.cut_power();
        });
        if write_pair(&first, "a").is_ok() {
            disk.interrupt_after(0, || ());
            continue;
        }
        disk.restart();
        let has_b = log_holds(&disk, b"b/right");
        let found = pairs(&writer(&disk).open(STORE).unwrap());
        assert!(found.contains("old") && (found.contains("a") || !found.contains("b")));
        spared += usize::from(has_b && !found.contains("a"));
    }
    assert!(spared > 0);
}

/// A failed sync can lose one writer's frame and save another's after it. The test gets the two
/// frames from a copy of the store.
#[test]
fn a_commit_does_not_revive_the_frame_beyond_a_hole() {
    let [folder, twin_folder] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let builder = Store::builder().modality("visual", 2, Metric::L2).background(false);
    let store = builder.open(&folder).unwrap();
    (0..4).for_each(|_| write_pair(&store, "old").unwrap());
    for entry in folder.path().read_dir().unwrap().map(Result::unwrap) {
        std::fs::copy(entry.path(), twin_folder.path().join(entry.file_name())).unwrap();
    }
    let twin = builder.open(&twin_folder).unwrap();
    let [hole, both] = ["lost", "left"].map(|name| {
        write_pair(&twin, name).unwrap();
        std::fs::read(twin_folder.path().join("log")).unwrap()
    });
    let log = RealDisk.open(&folder.path().join("log"), true).unwrap();
    log.write_at(hole.len() as u64, &both[hole.len()..]).unwrap();

    write_pair(&store, "next").unwrap();
    let found = pairs(&builder.read_only(true).open(&folder).unwrap());
    assert!(found.iter().eq(["next", "old"]), "{found:?}");
}

#[test]
fn compacting_erases_what_another_writer_has_forgotten() {
    let disk = SimulatedDisk::new(0);
    let [first, second] = [(); 2].map(|()| writer(&disk).open(STORE).unwrap());
    second.forget(second.remember(note_only()).unwrap()).unwrap();
    first.compact().unwrap();
    let mut files = image(&disk, STORE).into_values();
    assert!(!files.any(|bytes| bytes.windows(8).any(|bytes| bytes == b"The door")));
}

#[test]
fn a_stopped_writer_gives_a_clear_error_and_the_recorder_keeps_its_writes() {
    let disk = SimulatedDisk::new(0);
    let patient = writer(&disk).busy_timeout(Duration::from_millis(30));
    let [stopped, other] = [(); 2].map(|()| patient.open(STORE).unwrap());
    write_pair(&stopped, "old").unwrap();
    let waiting = other.clone();
    // After the first look at the notice, and the lock.
    disk.interrupt_after(2, move || {
        waiting.recorder().remember(note_only()).unwrap();
        let start = Instant::now();
        let refusals = [waiting.flush(), waiting.pin(MemoryId(1)), patient.open(STORE).map(drop)];
        assert!(start.elapsed() >= Duration::from_millis(90));
        for refusal in refusals.map(Result::unwrap_err) {
            assert!(refusal.to_string().contains("has not ended its commit in 30ms"), "{refusal}");
        }
        assert_eq!(waiting.recall(Query::new("visual", &[1.0, 2.0])).unwrap().len(), 2);
    });
    write_pair(&stopped, "new").unwrap();
    assert!(other.recorder().backlog_bytes() > 0);
    other.flush().unwrap();
    assert_eq!(other.snapshot().stats().memories, 5);
}

#[test]
fn a_writer_can_ask_to_be_the_only_one() {
    let folder = tempfile::tempdir().unwrap();
    let (sharing, alone) = (Store::builder(), Store::builder().exclusive(true));
    let is_locked = |builder: &Builder| matches!(builder.open(&folder), Err(Error::Locked { .. }));
    let [first, second] = [(); 2].map(|()| sharing.open(&folder).unwrap());
    drop(first);
    assert!(is_locked(&alone));
    drop(second);
    let only = alone.open(&folder).unwrap();
    assert!(is_locked(&alone) && is_locked(&sharing));
    sharing.clone().read_only(true).open(&folder).unwrap();
    drop(only);
    sharing.open(&folder).unwrap();
    let mut names = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    assert!(!names.any(|name| name.to_string_lossy().ends_with(".lock")));
}

#[test]
fn a_claim_has_one_holder_who_sees_what_the_last_one_wrote() {
    let folder = tempfile::tempdir().unwrap();
    let open = |()| Store::builder().background(false).open(&folder).unwrap();
    let [first, second] = [(); 2].map(open);
    let claim = first.claim("map").unwrap();
    assert!(matches!(second.claim("map"), Err(Error::Claimed { .. })));
    drop(second.claim("brain").unwrap());
    first.remember(note_only()).unwrap();
    drop(claim);
    let _claim = second.claim("map").unwrap();
    assert_eq!(second.snapshot().stats().memories, 1);
    for name in ["", "../map", "writer"] {
        assert!(matches!(first.claim(name), Err(Error::Invalid(_))), "{name}");
    }
}

#[test]
fn writers_keep_to_a_budget_that_one_of_them_has_set() {
    let disk = SimulatedDisk::new(0);
    let early = writer(&disk).open(STORE).unwrap();
    let stores = [early, writer(&disk).bytes_max(BUDGET).open(STORE).unwrap()];
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..600 {
        let memory = Memory::new().vector("visual", [rng.f32(), rng.f32()]).payload("x", [1; 3000]);
        stores[rng.usize(..2)].remember(memory).unwrap();
        let files = disk.list(STORE.as_ref()).unwrap();
        assert!(files.iter().map(|(_, bytes)| bytes.next_multiple_of(4096)).sum::<u64>() < BUDGET);
    }
    stores.iter().for_each(|store| store.refresh().unwrap());
    let stats = stores[0].snapshot().stats();
    assert!(stats.memories > 80 && stats.memories as u64 + stats.evicted == 600, "{stats:?}");
    assert!(disk.bytes_used() <= BUDGET, "a writer that has refreshed holds no removed file");
}

fn fill_for_a_table(store: &Store) -> Vec<MemoryId> {
    let mut rng = fastrand::Rng::with_seed(2);
    store
        .remember_many((0..5000).map(|_| Memory::new().vector("visual", [rng.f32(), rng.f32()])))
        .unwrap()
}

#[test]
fn a_writer_takes_up_the_table_that_another_has_built() {
    let disk = SimulatedDisk::new(0);
    let builds = writer(&disk).open(STORE).unwrap();
    let never_builds = writer(&disk).progress(|_, _| ControlFlow::Break(())).open(STORE).unwrap();
    fill_for_a_table(&builds);
    assert!(matches!(never_builds.reindex(), Err(Error::Interrupted)));
    builds.reindex().unwrap();
    never_builds.reindex().unwrap();
    let snapshot = never_builds.snapshot();
    check_recall(&snapshot, &Model::read(&snapshot).unwrap()).unwrap();
}

#[test]
fn a_table_that_was_begun_before_another_writers_erasure_is_not_stored() {
    let disk = SimulatedDisk::new(0);
    let eraser = writer(&disk).open(STORE).unwrap();
    let secret = fill_for_a_table(&eraser)[7];
    let (shared_disk, erased) = (disk.clone(), Arc::new(Mutex::new(None)));
    let shared_erased = erased.clone();
    let builds = writer(&disk).progress(move |_, _| {
        shared_erased.lock().unwrap().get_or_insert_with(|| {
            eraser.forget(secret).and_then(|()| eraser.compact()).unwrap();
            image(&shared_disk, STORE)["graph-0-main"].clone()
        });
        ControlFlow::Continue(())
    });
    builds.open(STORE).unwrap().reindex().unwrap();
    assert!(erased.lock().unwrap().as_ref() == Some(&image(&disk, STORE)["graph-0-main"]));
}

#[test]
fn a_follower_hears_what_was_added_changed_and_removed() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::builder().open(&folder).unwrap();
    let ids = store.remember_many(vec![note_only(); 200]).unwrap();
    let others =
        [true, false].map(|is_reader| Store::builder().read_only(is_reader).open(&folder).unwrap());
    let mut followers = [&store, &others[0], &others[1]].map(Store::follow);
    let mut expect = |added: &[MemoryId], changed: &[MemoryId], removed: &[MemoryId]| {
        for follower in &mut followers {
            let changes = follower.wait(Duration::MAX).unwrap().unwrap();
            assert_eq!(
                [changes.added, changes.changed, changes.removed],
                [added, changed, removed]
            );
            assert_eq!(follower.wait(Duration::from_millis(1)).unwrap(), None);
        }
    };
    let new = store.remember(note_only()).unwrap();
    store.update(ids[70], Memory::new().place(1.0, 2.0)).unwrap();
    store.pin(ids[3]).unwrap();
    store.forget(ids[150]).unwrap();
    store.forget(store.remember(note_only()).unwrap()).unwrap();
    expect(&[new], &[ids[3], ids[70]], &[ids[150]]);

    store.nrem().unwrap();
    store.compact().unwrap();
    expect(&[], &[], &[]);

    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(Duration::from_millis(20));
            store.reinforce(new).unwrap();
        });
        expect(&[], &[new], &[]);
    });
}

#[test]
fn real_processes_that_are_killed_at_any_moment_lose_nothing_and_block_nobody() {
    const NAME: &str =
        "writers::real_processes_that_are_killed_at_any_moment_lose_nothing_and_block_nobody";
    let builder = Store::builder().modality("visual", 2, Metric::L2);
    if let Some(path) = std::env::var_os("DORMOUSE_WRITER_AT") {
        let store = builder.open(path).unwrap();
        for number in 0..100_000 {
            let name = format!("{}-{number}", std::process::id());
            write_pair(&store, &name).unwrap();
            println!("\nacknowledged {name}");
            if number % 10 == 9 {
                store.compact().unwrap();
            }
        }
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let write_until_killed = |pairs: usize| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", NAME, "--nocapture"]).env("DORMOUSE_WRITER_AT", folder.path());
        let mut child = KilledOnDrop(command.stdout(Stdio::piped()).spawn().unwrap());
        let lines = BufReader::new(child.0.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut names =
            lines.filter_map(|line| line.strip_prefix("acknowledged ").map(String::from));
        let mut heard: Vec<_> = names.by_ref().take(pairs).collect();
        assert_eq!(heard.len(), pairs, "a writer has failed");
        drop(child);
        heard.extend(names);
        heard
    };
    let acknowledged = std::thread::scope(|scope| {
        let spawn = |first| {
            scope.spawn(move || {
                (first..14).step_by(3).flat_map(write_until_killed).collect::<Vec<_>>()
            })
        };
        [2, 3, 4].map(spawn).map(|thread| thread.join().unwrap()).concat()
    });
    let found = pairs(&builder.open(&folder).unwrap());
    assert!(acknowledged.iter().all(|name| found.contains(name)));
    assert_eq!(builder.verify(&folder).unwrap().damage, []);
}

#[test]
fn a_restore_beside_another_writer_keeps_its_dreams_with_their_sources() {
    let disk = SimulatedDisk::new(0);
    let source = writer(&disk).open("/source.mem").unwrap();
    let moment = |x: f32| Memory::new().vector("visual", [x, 0.0]).payload("x", [1; 6000]);
    source.remember_many((1..=12).map(|x| moment(x as f32))).unwrap();
    let mut night = source.nrem().unwrap();
    (0..6).for_each(|_| _ = night.dream(|_| 0.0).unwrap());

    // The budget keeps the batches small.
    let [target, robot] = [(); 2].map(|()| writer(&disk).bytes_max(BUDGET).open(STORE).unwrap());
    let (mut restore, mut own) = (Restore::merge(&target), 0);
    for item in source.snapshot().items() {
        restore.add(item.unwrap()).unwrap();
        robot.remember(Memory::new().vector("visual", [-1.0, 0.0])).unwrap();
        own += 1;
    }
    assert_eq!(restore.finish().unwrap().added, 18);
    let memories = Model::read(&target.snapshot()).unwrap().memories;
    assert_eq!(memories.len(), own + 18);
    for dream in memories.values().filter(|memory| memory.dream.is_some()) {
        let lender = dream.dream.as_ref().unwrap().sources[0].1;
        assert_eq!(memories[&lender].vectors, dream.vectors);
    }
}

#[test]
fn a_transaction_can_skip_what_another_writer_has_removed() {
    let disk = SimulatedDisk::new(0);
    let [first, second] = [(); 2].map(|()| writer(&disk).open(STORE).unwrap());
    let ids = first.remember_many(vec![note_only(); 2]).unwrap();
    second.forget(ids[0]).unwrap();
    let mut transaction = first.transaction();
    transaction.skip_missing().reinforce(ids[0]).update(ids[0], Memory::new().tag("x")).pin(ids[1]);
    transaction.commit().unwrap();
    assert!(first.snapshot().summary(ids[1]).unwrap().pinned);
    assert!(matches!(first.pin(ids[0]), Err(Error::UnknownId(_))));
}
