//! Indexes beside damaged vectors and tables.

use std::time::{Duration, Instant};

use dormouse::disk::SimulatedDisk;
use dormouse::{Error, Memory, MemoryId, Metric, Query, Store};

use crate::sample::{CROWD, STORE, builder, disk_with, flip_in, image, sample};

/// Too wide for a tree, which would hold the vectors in RAM and never read a damaged one.
const WIDTH: usize = 40;

fn vector(number: usize) -> [f32; WIDTH] {
    let mut vector = [0.0; WIDTH];
    vector[..4].copy_from_slice(&[number as f32 + 0.5, (number % 7) as f32, 1.25, -3.0]);
    vector
}

/// A closed store of memories 1 to 3,000, of which the first 2,000 are in a table.
fn partly_indexed() -> SimulatedDisk {
    let disk = SimulatedDisk::new(0);
    let store = builder(&disk).modality("visual", WIDTH, Metric::L2).open(STORE).unwrap();
    let memory = |number| Memory::new().vector("visual", vector(number));
    store.remember_many((1..=2000).map(memory)).unwrap();
    store.compact().unwrap();
    store.remember_many((2001..=3000).map(memory)).unwrap();
    store.nrem().unwrap();
    disk
}

fn check_left_out(store: &Store, damaged: usize) {
    // An equal vector would be known by its fingerprint, and never read.
    let cue = vector(damaged).map(|value| value + 0.01);
    let query = Query::new("visual", &cue).limit(5);
    // The exact query comes first, since the damage is unknown until the vector has been read.
    for query in [query.clone().exact(), query.clone().score_weight(0.5), query.without_disk()] {
        let hits = store.recall(query).unwrap();
        assert_eq!(hits.len(), 5);
        let is_near = |id: MemoryId| (1..20).contains(&id.0.abs_diff(damaged as u64));
        assert!(hits.iter().all(|hit| is_near(hit.id)), "{hits:?}");
    }
    let read = store.snapshot().vector(MemoryId(damaged as u64), "visual");
    assert!(matches!(read, Err(Error::Damaged { .. })));
}

#[test]
fn recall_builds_and_dreams_go_on_without_a_damaged_vector() {
    for damaged in [77, 2077] {
        let disk = partly_indexed();
        flip_in(&disk, bytemuck::cast_slice(&vector(damaged)));
        check_left_out(&builder(&disk).read_only(true).open(STORE).unwrap(), damaged);
        builder(&disk).open(STORE).unwrap().compact().unwrap();

        let store = builder(&disk).open(STORE).unwrap();
        check_left_out(&store, damaged);
        let mut night = store.nrem().unwrap();
        assert!(night.unfinished().is_none());
        for _ in 0..20_000 {
            assert_ne!(night.draw().unwrap().unwrap().sources()[0].1.0, damaged as u64);
        }
    }
}

#[test]
fn a_reader_beside_a_damaged_table_reads_only_what_is_new() {
    let disk = partly_indexed();
    let writer = builder(&disk).open(STORE).unwrap();
    flip_in(&disk, &image(&disk, STORE)["graph-0-main"][1000..]);
    let reader = builder(&disk).read_only(true).open(STORE).unwrap();
    for number in 3001..3010 {
        // So large that some of these start a new log.
        let memory = Memory::new().vector("visual", vector(number)).payload("x", [0; 100_000]);
        let id = writer.remember(memory).unwrap();
        let before = disk.operations();
        reader.refresh().unwrap();
        assert!(disk.operations() - before < 100);
        let hits = reader.recall(Query::new("visual", &vector(number)).without_disk()).unwrap();
        assert_eq!(hits[0].id, id);
    }
}

#[test]
fn a_table_that_cannot_be_used_is_rebuilt_soon_after_opening() {
    let mut files = sample(CROWD).0;
    files.get_mut("graph-2-main").unwrap().truncate(1000);
    let disk = disk_with(&files);
    let _store = builder(&disk).background(true).open(STORE).unwrap();
    let deadline = Instant::now() + Duration::from_secs(600);
    while dormouse::disk::Disk::open(&disk, "/robot.mem/graph-2-main".as_ref(), false).is_err() {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(10));
    }
    assert_eq!(builder(&disk).verify(STORE).unwrap().damage, []);
}

#[test]
fn a_large_table_is_read_once_beside_the_log_and_only_used_if_sound() {
    let wide = |number| [vector(number); 50].concat();
    let disk = SimulatedDisk::new(0);
    let store = builder(&disk).modality("visual", 50 * WIDTH, Metric::L2).open(STORE).unwrap();
    let memory = |number| Memory::new().vector("visual", wide(number));
    store.remember_many((1..=2000).map(memory)).unwrap();
    store.compact().unwrap();
    store.forget(MemoryId(78)).unwrap();
    store.close().unwrap();
    let reads_to_open = |threads| {
        let before = disk.operations();
        let reader = builder(&disk).threads(threads).read_only(true).open(STORE).unwrap();
        let reads = disk.operations() - before;
        let hits = reader.recall(Query::new("visual", &wide(78)).limit(2).without_disk()).unwrap();
        let mut ids: Vec<_> = hits.iter().map(|hit| hit.id.0).collect();
        ids.sort_unstable();
        assert_eq!(ids, [77, 79]);
        reads
    };
    // The other thread first has to find the schema.
    let (alone, beside) = (reads_to_open(1), reads_to_open(2));
    assert!((alone + 1..alone + 10).contains(&beside), "{alone} and {beside}");

    flip_in(&disk, &image(&disk, STORE)["graph-0-main"][1000..2000]);
    assert!(reads_to_open(2) > 2000);
}
