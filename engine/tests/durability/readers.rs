//! A writer, and readers beside it.

use std::path::Path;
use std::process::{Command, Stdio};

use dormouse::disk::{Fault, SimulatedDisk};
use dormouse::{Builder, Error, Memory, MemoryId, Metric, Snapshot, Store, Time};

use crate::sample::{STORE, builder, disk_with, sample};
use crate::simulation::{Model, check_recall};
use crate::support::KilledOnDrop;

/// How many memories [`churn`] keeps.
const KEPT: u64 = 6;

/// Adds a memory and forgets an old one, in a way that shows whether a reader saw a whole commit.
fn churn(store: &Store) {
    let id = store.snapshot().stats().last_id.0 + 1;
    let mut transaction = store.transaction();
    let memory = Memory::new().vector("visual", [id as f32, 1.0]).payload("x", [id as u8; 3000]);
    transaction.remember(memory).put_state("last", id.to_le_bytes());
    if id > KEPT {
        transaction.forget(MemoryId(id - KEPT));
    }
    transaction.commit().unwrap();
}

/// Returns the last id.
fn check_whole(snapshot: &Snapshot) -> u64 {
    let model = Model::read(snapshot).unwrap();
    let last = u64::from_le_bytes(model.states["last"][0][..].try_into().unwrap());
    assert!(model.memories.keys().map(|id| id.0).eq(last.saturating_sub(KEPT) + 1..=last));
    check_recall(snapshot, &model).unwrap();
    last
}

fn start(builder: &Builder, path: impl AsRef<Path>) -> Store {
    let store = builder.clone().modality("visual", 2, Metric::L2);
    // A budget keeps the log short.
    let store = store.bytes_max(500_000).open(path).unwrap();
    (0..KEPT).for_each(|_| churn(&store));
    store.compact().unwrap();
    (0..2).for_each(|_| churn(&store));
    store
}

#[test]
fn a_writer_may_act_between_any_two_reads_of_a_reader() {
    let writes: [fn(&Store); 5] = [
        churn,
        // Checkpoints twice, and so would write over the log that the reader has opened.
        |store| (0..14).for_each(|_| churn(store)),
        |store| store.compact().unwrap(),
        |store| (0..2).for_each(|_| _ = (churn(store), store.compact().unwrap(), churn(store))),
        |store| store.close().unwrap(),
    ];
    let reads: [fn(&Builder, &Store); 5] = [
        |builder, _| _ = check_whole(&builder.open(STORE).unwrap().snapshot()),
        |_, reader| _ = (reader.refresh().unwrap(), check_whole(&reader.snapshot())),
        |builder, _| assert_eq!(builder.verify(STORE).unwrap().damage, []),
        |builder, reader| {
            reader.backup("/copy").unwrap();
            check_whole(&builder.open("/copy").unwrap().snapshot());
        },
        |builder, _| {
            assert_eq!(builder.salvage(STORE, "/copy").unwrap().damage, []);
            check_whole(&builder.open("/copy").unwrap().snapshot());
        },
    ];
    for (write, read) in writes.into_iter().flat_map(|write| reads.map(|read| (write, read))) {
        for after in 0.. {
            let disk = SimulatedDisk::new(0);
            let (writer, reading) = (start(&builder(&disk), STORE), builder(&disk).read_only(true));
            let reader = reading.open(STORE).unwrap();
            churn(&writer);
            let (other, before) = (writer.clone(), disk.operations());
            disk.interrupt_after(after, move || write(&other));
            read(&reading, &reader);
            if disk.operations() - before <= after {
                disk.interrupt_after(0, || ());
                break;
            }
        }
    }
}

/// chroma-core/chroma#3792, and then ioBroker/ioBroker.js-controller#1993.
#[test]
fn another_process_reads_beside_the_writer_and_takes_over_when_it_is_killed() {
    const NAME: &str =
        "readers::another_process_reads_beside_the_writer_and_takes_over_when_it_is_killed";
    if let Some(path) = std::env::var_os("DORMOUSE_WRITER_AT") {
        let store = Store::open(path).unwrap();
        for turn in 0..100_000 {
            churn(&store);
            if turn % 5 == 0 {
                store.compact().unwrap();
            }
        }
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    drop(start(&Store::builder(), &folder));
    let reader = Store::builder().read_only(true).open(&folder).unwrap();
    let first = reader.snapshot();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", NAME]).env("DORMOUSE_WRITER_AT", folder.path());
    let mut writer = KilledOnDrop(command.stdout(Stdio::null()).spawn().unwrap());

    let mut last = 0;
    while last < 300 {
        assert_eq!(writer.0.try_wait().unwrap(), None);
        reader.refresh().unwrap();
        let seen = check_whole(&reader.snapshot());
        assert!(seen >= std::mem::replace(&mut last, seen));
        assert_eq!(Store::builder().verify(&folder).unwrap().damage, []);
    }
    assert_eq!(check_whole(&first), KEPT + 2, "a snapshot outlives its files");
    let refusal = Store::builder().exclusive(true).open(&folder).unwrap_err();
    assert!(matches!(refusal, Error::Locked { .. }), "{refusal}");

    drop(writer);
    let store = Store::builder().clock(|| Time(0)).open(&folder).unwrap();
    assert!(check_whole(&store.snapshot()) >= last);
    churn(&store);
}

#[test]
fn reading_changes_nothing_even_where_a_writer_would_tidy_up() {
    let (mut files, history) = sample(0);
    files.get_mut("log").unwrap().extend([7; 100]);
    files.insert("log.next".into(), vec![7; 100]);
    files.remove("receipt");
    let disk = disk_with(&files);
    disk.fail_after(0, Fault::PowerCut);

    let reader = builder(&disk).read_only(true).open(STORE).unwrap();
    reader.refresh().unwrap();
    history.last().unwrap().expect(&Model::read(&reader.snapshot()).unwrap()).unwrap();
    assert!(matches!(reader.compact(), Err(Error::ReadOnly)));
    assert_eq!(builder(&disk).verify(STORE).unwrap().damage, []);
    drop(reader);
    assert!(disk.cancel_fault(), "something was written");
}
