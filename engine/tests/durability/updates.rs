//! Updates under a full budget, on a full disk, and in a damaged store.

use dormouse::disk::SimulatedDisk;
use dormouse::{Change, Error, Filter, Memory, MemoryId, Metric, Store};

use crate::sample::{STORE, builder, disk_with, image};

const BUDGET: u64 = 1_000_000;

fn open(disk: &SimulatedDisk, budget: Option<u64>) -> Store {
    let builder = builder(disk).modality("visual", 2, Metric::L2).modality("wide", 64, Metric::L2);
    budget.into_iter().fold(builder, |builder, bytes| builder.bytes_max(bytes)).open(STORE).unwrap()
}

fn narrow() -> Memory {
    Memory::new().vector("visual", [1.0, 2.0])
}

/// Writes until the budget has evicted a memory, or refuses one.
fn fill(store: &Store, memory: &Memory) {
    while store.snapshot().stats().evicted == 0
        && store.remember_many(vec![memory.clone(); 20]).is_ok()
    {}
}

fn count(store: &Store) -> usize {
    store.snapshot().stats().memories
}

/// RAM and the checkpoint hold them once for all memories, but each head would repeat them.
fn many_tags() -> Change {
    (0..20).fold(Change::new(), |change, number| change.add_tag(format!("{number:0100}")))
}

fn assert_forgets_and_erases(store: &Store) {
    let ids = store.snapshot().ids(&Filter::new().into()).unwrap();
    ids.iter().step_by(ids.len() / 8).for_each(|id| store.forget(*id).unwrap());
    let night = store.nrem().unwrap();
    assert!(night.unfinished().is_none(), "{:?}", night.unfinished());
}

#[test]
fn heads_that_would_grow_neither_jam_a_budget_nor_crowd_memories_out() {
    let store = open(&SimulatedDisk::new(0), Some(BUDGET));
    fill(&store, &narrow());
    let before = count(&store);
    store.update(Filter::new(), many_tags()).unwrap();
    assert_forgets_and_erases(&store);
    store.compact().unwrap();
    (0..50).for_each(|_| drop(store.remember_many(vec![narrow(); 20]).unwrap()));
    assert!(count(&store) > before * 2 / 3, "{} of {before}", count(&store));
}

#[test]
fn heads_that_would_grow_do_not_keep_a_full_disk_from_erasing() {
    let disk = SimulatedDisk::new(0);
    let store = open(&disk, None);
    store.remember_many(vec![narrow(); 900]).unwrap();
    store.update(Filter::new(), many_tags()).unwrap();
    disk.set_capacity(disk.bytes_used());
    assert_forgets_and_erases(&store);
    store.compact().unwrap();
}

#[test]
fn a_backup_of_updated_memories_fits_their_budget() {
    let disk = SimulatedDisk::new(0);
    let store = open(&disk, Some(BUDGET));
    store.remember_many(vec![narrow().pinned(true); 900]).unwrap();
    store.update(Filter::new(), many_tags()).unwrap();
    store.backup("/copy").unwrap();
    let copy = builder(&disk).open("/copy").unwrap();
    copy.remember(narrow()).unwrap();
    assert_eq!(copy.snapshot().details(MemoryId(900)).unwrap().tags.len(), 20);
}

#[test]
fn new_tags_count_against_a_budget() {
    let store = open(&SimulatedDisk::new(0), Some(BUDGET));
    let tagged = |number: usize| narrow().tag(number.to_string()).pinned(true);
    (0..).find(|number| store.remember(tagged(*number)).is_err());
    let change = Change::new().add_tag("x".repeat(40));
    let refusal = store.update(Filter::new(), change);
    assert!(matches!(refusal, Err(Error::BudgetFull { .. })), "{refusal:?}");
    for id in 1..=count(&store) as u64 / 4 {
        store.forget(MemoryId(id)).unwrap();
    }
    store.compact().unwrap();
    for length in [200, 100, 50, 20, 10] {
        drop(store.update(Filter::new(), Change::new().add_tag("x".repeat(length))));
        store.compact().unwrap();
    }
    assert_forgets_and_erases(&store);
}

#[test]
fn a_large_update_evicts_no_more_than_it_needs_room_for() {
    let set = Memory::new().field("text", "x".repeat(60));
    let [updated, written] = [(); 2].map(|()| open(&SimulatedDisk::new(0), Some(BUDGET)));
    fill(&updated, &narrow());
    updated.update(Filter::new(), set.clone()).unwrap();
    fill(&written, &Memory { vectors: narrow().vectors, ..set });
    let counts = [&updated, &written].map(count);
    assert!(counts[0] > counts[1] * 9 / 10, "{counts:?}");
}

#[test]
fn dropping_a_modality_works_under_a_full_budget_and_evicts_nothing() {
    for pinned in [false, true] {
        let disk = SimulatedDisk::new(0);
        let store = open(&disk, Some(BUDGET));
        fill(&store, &narrow().vector("wide", [1.0; 64]).pinned(pinned));
        let (before, mut transaction) = (count(&store), store.transaction());
        transaction.drop_modality("wide");
        transaction.commit().unwrap();
        store.remember_many(vec![narrow(); 100]).unwrap();
        assert_eq!(count(&store), before + 100);
        assert!(disk.take_bytes_peak() <= BUDGET);
    }
}

#[test]
fn salvage_does_not_serve_the_head_that_a_damaged_amendment_replaced() {
    let disk = SimulatedDisk::new(0);
    let store = open(&disk, None);
    let ids = store.remember_many([narrow(), narrow().key("door")]).unwrap();
    store.update(ids[1], Memory::new().key("window").note("a new note")).unwrap();
    store.update(ids[0], Memory::new().key("door")).unwrap();
    drop(store);
    let mut files = image(&disk, STORE);
    for bytes in files.values_mut() {
        if let Some(at) = bytes.windows(10).position(|window| window == b"a new note") {
            bytes[at..at + 10].fill(0);
        }
    }
    let disk = disk_with(&files);
    let report = builder(&disk).salvage(STORE, "/saved").unwrap();
    let saved = builder(&disk).open("/saved").unwrap().snapshot();
    assert_eq!((saved.find("door").unwrap(), &report.lost_memories[..]), (Some(ids[0]), &ids[1..]));
}
