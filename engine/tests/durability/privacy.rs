//! A store is its owner's alone, and what is forgotten leaves the disk.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use dormouse::disk::{Disk, Fault, RealDisk, SimulatedDisk};
use dormouse::{Dreams, Filter, Memory, MemoryId, Metric, Store};

use crate::sample::{CROWD, Image, STORE, builder, disk_with, image};

const PICTURE: &[u8] = b"a picture of the bedroom";
const TAG: &str = "the bedroom's tag";
const VECTOR: [f32; 2] = [0.123_456, 7.654_321];

fn plain(number: usize) -> Memory {
    Memory::new().vector("visual", [number as f32, 1.0]).payload("x", [0; 300]).pinned(true)
}

fn secret() -> Memory {
    Memory::new().vector("visual", VECTOR).payload("image/png", PICTURE).tag(TAG).score(10.0)
}

/// The files that hold any part of the secret.
fn holders(disk: &SimulatedDisk, folder: &str) -> Vec<String> {
    let parts = [PICTURE, TAG.as_bytes(), bytemuck::cast_slice(&VECTOR)];
    let holds = |bytes: &[u8]| {
        parts.iter().any(|part| bytes.windows(part.len()).any(|window| window == *part))
    };
    image(disk, folder)
        .into_iter()
        .filter(|(_, bytes)| holds(bytes))
        .map(|(name, _)| name)
        .collect()
}

fn open(disk: &SimulatedDisk) -> Store {
    builder(disk).modality("visual", 2, Metric::L2).open(STORE).unwrap()
}

/// An indexed store, and the secret's id in the middle of it.
fn with_secret(disk: &SimulatedDisk, secret: Memory) -> (Store, MemoryId) {
    let store = open(disk);
    let memories = (0..CROWD).map(plain).chain([secret]).chain((0..CROWD).map(plain));
    let id = store.remember_many(memories).unwrap()[CROWD];
    store.compact().unwrap();
    (store, id)
}

fn tables(files: &Image) -> Vec<&Vec<u8>> {
    files.iter().filter(|(name, _)| name.starts_with("graph")).map(|(_, bytes)| bytes).collect()
}

#[test]
fn the_next_sleep_erases_a_forgotten_memory_and_rewrites_little_else() {
    for indexes in [true, false] {
        let disk = SimulatedDisk::new(0);
        let (store, id) = with_secret(&disk, secret());
        store.forget(id).unwrap();
        store.backup("/backup").unwrap();
        assert_eq!(holders(&disk, "/backup"), [""; 0]);
        assert!(tables(&image(&disk, "/backup")).is_empty());
        drop(store);

        let (before, store) =
            (image(&disk, STORE), builder(&disk).indexes(indexes).open(STORE).unwrap());
        assert!(holders(&disk, STORE).len() >= 2);
        assert!(store.nrem().unwrap().unfinished().is_none());
        assert_eq!(holders(&disk, STORE), [""; 0]);
        let after = image(&disk, STORE);
        assert!(tables(&after).len() == 1 && tables(&after) != tables(&before));
        assert_eq!(before.keys().filter(|name| !after.contains_key(*name)).count(), 1);

        store.nrem().unwrap();
        let later = image(&disk, STORE);
        assert!(later.keys().eq(after.keys()) && tables(&later) == tables(&after));
    }
}

#[test]
fn earlier_versions_and_earlier_logs_are_erased_too() {
    let disk = SimulatedDisk::new(0);
    let (store, id) = with_secret(&disk, secret().key("bedroom"));
    for _ in 0..12 {
        // So large that the log is replaced a few times.
        store.remember(secret().key("bedroom").note("x".repeat(100_000))).unwrap();
    }
    store.remember(plain(0).key("bedroom")).unwrap();
    store.forget(id).unwrap();
    store.nrem().unwrap();
    assert_eq!(holders(&disk, STORE), [""; 0]);
}

#[test]
fn a_recent_table_that_is_too_small_to_rebuild_is_dropped() {
    let disk = SimulatedDisk::new(0);
    let store = open(&disk);
    store.remember_many((0..4 * CROWD).map(plain)).unwrap();
    store.compact().unwrap();
    let recent = store.remember_many((0..CROWD).map(plain)).unwrap();
    store.nrem().unwrap();
    let before = image(&disk, STORE);
    recent[..20].iter().for_each(|id| store.forget(*id).unwrap());
    store.nrem().unwrap();
    assert_eq!(tables(&before).len(), 2);
    assert_eq!(tables(&image(&disk, STORE)), tables(&before)[..1]);
}

#[test]
fn dreams_go_with_the_memory_that_they_were_made_from() {
    let disk = SimulatedDisk::new(0);
    let store = open(&disk);
    let [other, spare] = [1, 2].map(|number| store.remember(plain(number).score(10.0)).unwrap());
    let id = store.remember(secret()).unwrap();
    let mut night = store.nrem().unwrap();
    // More than the cap, so that some are garbage in the files already.
    for number in 0..300 {
        night.dream(|_| 0.0).unwrap();
        if number == 250 {
            store.forget(spare).unwrap();
        }
    }
    let scene = std::iter::repeat_with(|| night.draw().unwrap().unwrap())
        .find(|scene| scene.sources()[0].1 == id);
    store.forget(id).unwrap();
    let late = night.keep(scene.unwrap(), 0.0).unwrap();

    let (snapshot, dreams) = (store.snapshot(), Filter::new().dreams(Dreams::Only));
    assert!(!snapshot.contains(late) && snapshot.stats().dreams > 10);
    for dream in snapshot.list(&dreams).unwrap() {
        assert_eq!(snapshot.details(dream.id).unwrap().dream.unwrap().sources[0].1, other);
    }
    store.nrem().unwrap();
    assert_eq!(holders(&disk, STORE), [""; 0]);
}

#[test]
fn a_night_that_is_cut_short_leaves_the_erasing_to_the_next() {
    let disk = SimulatedDisk::new(0);
    let (store, id) = with_secret(&disk, secret());
    store.forget(id).unwrap();
    drop(store);
    let before = image(&disk, STORE);
    for after in 0.. {
        let disk = disk_with(&before);
        let store = open(&disk);
        disk.fail_after(after, Fault::PowerCut);
        drop(store.nrem());
        if disk.cancel_fault() {
            break;
        }
        drop(store);
        disk.restart();
        open(&disk).nrem().unwrap();
        assert_eq!(holders(&disk, STORE), [""; 0], "cut after {after}");
        assert!(tables(&image(&disk, STORE)) != tables(&before), "cut after {after}");
    }
}

#[test]
fn stores_and_their_copies_are_private_until_their_folder_is_shared() {
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let set_mode = |path: &Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode));
    let root = tempfile::tempdir().unwrap();
    let [path, backup, saved] = ["store", "backup", "saved"].map(|name| root.path().join(name));
    let store = Store::builder().modality("visual", 2, Metric::L2).open(&path).unwrap();
    store.remember(secret()).unwrap();
    // As `mkdir` leaves it under the usual umask.
    RealDisk.create_folder(&backup).and_then(|()| set_mode(&backup, 0o755)).unwrap();
    store.backup(&backup).unwrap();
    Store::builder().salvage(&path, &saved).unwrap();
    for folder in [&path, &backup, &saved] {
        assert_eq!(mode(folder), 0o700);
        folder.read_dir().unwrap().for_each(|file| assert_eq!(mode(&file.unwrap().path()), 0o600));
    }

    set_mode(&path, 0o770).unwrap();
    store.compact().unwrap();
    assert_eq!([mode(&path.join("log")), mode(&path.join("segment-000001"))], [0o660; 2]);

    // An open folder does not open a store whose files were closed.
    set_mode(&path, 0o755).and_then(|()| set_mode(&path.join("log"), 0o600)).unwrap();
    store.remember(secret()).unwrap();
    store.compact().unwrap();
    assert_eq!(mode(&path.join("log")), 0o600);
}
