//! Stores of other releases and other machines.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use dormouse::disk::{Disk, Fault, RealDisk, SimulatedDisk};
use dormouse::{Error, FORMAT_VERSION, Filter, Memory, MemoryId, Store};
use xxhash_rust::xxh3::xxh3_64;

use crate::sample::{
    LINKED_CROWD, STORE, builder, disk_with, image, sample, sample_of_format, write_image,
};
use crate::simulation::{Model, check_recall};

pub fn fixture(version: u64) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../fixtures/format-{version}"))
}

#[test]
fn the_stored_example_of_every_format_opens_whole() {
    for format in 1..=FORMAT_VERSION {
        let (path, whole) =
            (fixture(format), sample_of_format(format, LINKED_CROWD).1.pop().unwrap());
        assert_eq!(Store::builder().verify(&path).unwrap().damage, []);
        let snapshot = Store::builder().read_only(true).open(&path).unwrap().snapshot();
        whole.expect(&Model::read(&snapshot).unwrap()).unwrap();
        check_recall(&snapshot, &whole).unwrap();

        // A writer removes an index of an older layout, and nothing else.
        let files = image(&RealDisk, &path);
        let disk = disk_with(&files);
        let store = builder(&disk).open(STORE).unwrap();
        let kept = files.keys().filter(|name| format > 1 || *name != "graph-2-main");
        assert!(files.contains_key("graph-2-main") && image(&disk, STORE).keys().eq(kept));
        check_recall(&store.snapshot(), &whole).unwrap();
        store.remember(Memory::new().key("cat").note("Awake.")).unwrap();
        assert!(store.nrem().unwrap().unfinished().is_none());
        assert!(image(&disk, STORE).contains_key("graph-2-main"));
    }
}

/// A store of format 1 on a disk of its own, and what it holds.
fn old_store() -> (SimulatedDisk, Model) {
    (disk_with(&image(&RealDisk, fixture(1))), sample_of_format(1, LINKED_CROWD).1.pop().unwrap())
}

fn log_format(disk: &SimulatedDisk) -> u8 {
    image(disk, STORE)["log"][8]
}

#[test]
fn a_reader_leaves_an_old_store_as_it_is_and_can_ask_about_its_episodes() {
    let (disk, _) = old_store();
    let before = image(&disk, STORE);
    let snapshot = builder(&disk).read_only(true).open(STORE).unwrap().snapshot();
    let filter = Filter::new().condition("episode = 9 and note contains 'creaks'".parse().unwrap());
    assert_eq!(snapshot.ids(&filter.into()).unwrap(), [MemoryId(1)]);
    assert!(image(&disk, STORE) == before);
}

#[test]
fn a_cut_at_any_point_of_the_migration_loses_nothing() {
    for after in 0.. {
        let (disk, whole) = old_store();
        let builder = builder(&disk).indexes(false);
        disk.fail_after(after, Fault::PowerCut);
        let update = |store: &Store| store.update("door", Memory::new().field("room", "hall"));
        let store = builder.open(STORE);
        let is_acknowledged = store.as_ref().is_ok_and(|store| update(store).is_ok());
        drop(store);
        let is_done = disk.cancel_fault();
        disk.restart();
        let mut found = Model::read(&builder.open(STORE).unwrap().snapshot()).unwrap();
        let door = Arc::make_mut(found.memories.get_mut(&MemoryId(1)).unwrap());
        assert!(door.fields.remove("room").is_some() || !is_acknowledged, "cut after {after}");
        whole.expect(&found).unwrap();
        if is_done {
            assert!(after > 10 && log_format(&disk) == 2);
            break;
        }
    }
}

#[test]
fn an_old_store_on_a_full_disk_can_forget_and_migrates_when_there_is_room() {
    let (disk, mut whole) = old_store();
    let store = builder(&disk).open(STORE).unwrap();
    disk.set_capacity(disk.bytes_used());
    store.forget(MemoryId(4)).unwrap();
    drop(store);
    whole.memories.remove(&MemoryId(4));
    for (capacity, format) in [(disk.bytes_used(), 1), (u64::MAX, 2)] {
        disk.set_capacity(capacity);
        let store = builder(&disk).open(STORE).unwrap();
        whole.expect(&Model::read(&store.snapshot()).unwrap()).unwrap();
        drop(store);
        assert_eq!(log_format(&disk), format);
    }
}

#[test]
#[ignore = "writes fixtures/format-N, which must not exist"]
fn store_an_example_of_this_format() {
    let mut files = sample(LINKED_CROWD).0;
    files.get_mut("reserve").unwrap().truncate(4096);
    write_image(&RealDisk, fixture(FORMAT_VERSION), &files);
}

#[test]
fn a_newer_format_is_refused_by_name_and_left_untouched() {
    let (sample, _) = sample(0);
    for newer in [&["log"][..], &["log", "receipt", "segment-000002"]] {
        let mut files = sample.clone();
        files.insert("log.next".into(), vec![1]);
        for name in newer {
            let header = files.get_mut(*name).unwrap();
            header[8..16].copy_from_slice(&(FORMAT_VERSION + 1).to_le_bytes());
            let sum = xxh3_64(&header[..56]);
            header[56..64].copy_from_slice(&sum.to_le_bytes());
        }
        let disk = disk_with(&files);
        let refusals = [
            builder(&disk).open(STORE).map(drop),
            builder(&disk).read_only(true).open(STORE).map(drop),
            builder(&disk).verify(STORE).map(drop),
            builder(&disk).salvage(STORE, "/saved").map(drop),
        ];
        for refusal in refusals.map(Result::unwrap_err) {
            assert!(matches!(refusal, Error::NewerFormat { .. }), "{refusal}");
            assert!(refusal.to_string().contains(&format!("has format {}", FORMAT_VERSION + 1)));
        }
        assert!(image(&disk, STORE) == files && disk.list("/".as_ref()).unwrap().len() == 1);
    }
}

#[test]
fn a_file_of_another_store_is_noticed() {
    let (mut files, other) = (sample(0).0, sample(0).0);
    files.insert("segment-000002".into(), other["segment-000002"].clone());
    let refusal = builder(&disk_with(&files)).open(STORE).unwrap_err();
    assert!(refusal.to_string().contains("belongs to another store"), "{refusal}");
}

/// qdrant/qdrant#3831. A page's size matters only to one who maps files or bypasses the cache.
#[test]
#[cfg(target_os = "linux")]
fn an_open_store_maps_no_file_and_so_assumes_no_page_size() {
    let folder = tempfile::tempdir().unwrap();
    let (path, (files, history)) = (folder.path().join("robot.mem"), sample(crate::sample::CROWD));
    write_image(&RealDisk, &path, &files);
    let store = Store::open(&path).unwrap();
    check_recall(&store.snapshot(), history.last().unwrap()).unwrap();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert!(maps.contains("[stack]") && !maps.contains(path.to_str().unwrap()));
}
