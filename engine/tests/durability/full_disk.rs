//! A disk with no space left, and a store that takes no more than its data needs.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use dormouse::disk::{Disk, File, RealDisk, SimulatedDisk};
use dormouse::{Builder, Error, Memory, MemoryId, Metric, Store};

use crate::sample::{STORE, builder, image};
use crate::simulation::{Model, check_recall};

/// A small disk, with a store and another program's file on it.
struct SmallDisk {
    disk: Arc<dyn Disk>,
    builder: Builder,
    folder: PathBuf,
    ballast: Box<dyn File>,
}

impl SmallDisk {
    /// Runs the test on a simulated disk, and on the real one that `DORMOUSE_SMALL_DISK` names.
    fn on_each(test: impl Fn(&Self, &Store)) {
        let run = |disk: Arc<dyn Disk>, builder: Builder, root: &Path| {
            let (ballast, folder) =
                (disk.create(&root.join("ballast")).unwrap(), root.join("robot.mem"));
            let builder = builder.modality("visual", 256, Metric::L2);
            let store = builder.open(&folder).unwrap();
            test(&Self { disk, builder, folder, ballast }, &store);
        };
        let disk = SimulatedDisk::new(0);
        disk.set_capacity(6 << 20);
        run(Arc::new(disk.clone()), builder(&disk), "/".as_ref());
        match std::env::var_os("DORMOUSE_SMALL_DISK") {
            Some(root) => {
                let root = tempfile::tempdir_in(root).unwrap();
                run(Arc::new(RealDisk), Store::builder().background(false), root.path());
            }
            None => eprintln!("DORMOUSE_SMALL_DISK is not set, so no real disk is filled"),
        }
    }

    /// The other program takes all that is free.
    fn fill(&self) {
        let mut end = self.ballast.bytes().unwrap();
        while self.ballast.write_at(end, &[1; 4096]).is_ok() {
            end += 4096;
        }
    }

    fn store_bytes(&self) -> u64 {
        self.disk.list(&self.folder).unwrap().iter().map(|(_, bytes)| bytes).sum()
    }
}

fn moment(number: usize) -> Memory {
    Memory::new().vector("visual", [number as f32; 256])
}

/// Writes until the disk is full, and returns what was acknowledged.
fn write_until_full(store: &Store, batch: usize) -> Vec<MemoryId> {
    let mut ids = Vec::new();
    loop {
        match store.remember_many((ids.len()..).take(batch).map(moment)) {
            Ok(new) => ids.extend(new),
            Err(Error::DiskFull { .. }) => return ids,
            Err(error) => panic!("{error}"),
        }
    }
}

fn forget(store: &Store, ids: impl Iterator<Item = MemoryId>) {
    let mut transaction = store.transaction();
    ids.fold(&mut transaction, |all, id| all.forget(id));
    transaction.commit().unwrap();
}

#[test]
fn a_write_fails_cleanly_and_the_store_still_opens_and_sleeps() {
    SmallDisk::on_each(|small_disk, store| {
        let ids = [300, 20, 1].map(|batch| write_until_full(store, batch)).concat();
        assert!(ids.len() > 3000);
        small_disk.fill();
        store.close().unwrap();
        small_disk.fill();
        let store = small_disk.builder.open(&small_disk.folder).unwrap();
        assert!(matches!(
            store.backup(small_disk.folder.with_extension("copy")),
            Err(Error::DiskFull { .. })
        ));
        store.nrem().unwrap();
        let model = Model::read(&store.snapshot()).unwrap();
        assert!(model.memories.keys().eq(&ids));
        check_recall(&store.snapshot(), &model).unwrap();
        assert_eq!(small_disk.builder.verify(&small_disk.folder).unwrap().damage, []);
    });
}

/// qdrant/qdrant#7813
#[test]
fn forgetting_a_third_works_and_the_space_comes_back() {
    SmallDisk::on_each(|small_disk, store| {
        let ids = write_until_full(store, 50);
        small_disk.fill();
        let before = small_disk.store_bytes();
        forget(store, ids.iter().copied().step_by(3));
        assert!(small_disk.store_bytes() < before * 3 / 4);
        assert!(write_until_full(store, 50).len() > ids.len() / 4);
    });
}

#[test]
fn forgetting_a_little_makes_room_for_a_little() {
    SmallDisk::on_each(|small_disk, store| {
        let ids = write_until_full(store, 50);
        small_disk.fill();
        forget(store, ids.iter().copied().step_by(25));
        assert!(write_until_full(store, 1).len() > ids.len() / 50);
    });
}

#[test]
fn forgetting_one_at_a_time_goes_on_while_another_program_takes_all_that_it_frees() {
    SmallDisk::on_each(|small_disk, store| {
        let ids = write_until_full(store, 50);
        let before = small_disk.store_bytes();
        for number in 0..400 {
            small_disk.fill();
            store
                .forget(ids[number * 37 % ids.len()])
                .unwrap_or_else(|error| panic!("{number}: {error}"));
        }
        assert!(small_disk.store_bytes() < before);
    });
}

/// lancedb/lancedb#3086
#[test]
fn size_and_file_count_follow_the_data_and_not_the_commits() {
    let [singly, at_once] = [1, 5000].map(|batch| {
        let disk = SimulatedDisk::new(0);
        let store = builder(&disk).modality("visual", 256, Metric::L2).open(STORE).unwrap();
        for first in (0..5000).step_by(batch) {
            store.remember_many((first..first + batch).map(moment)).unwrap();
        }
        let peak = disk.take_bytes_peak();
        drop(store);
        (peak, disk.bytes_used(), image(&disk, STORE).len())
    });
    println!("peak bytes, bytes and files: {singly:?} singly, {at_once:?} at once");
    assert!(singly.0 < at_once.0 * 3 / 2 && singly.1 < at_once.1 * 9 / 8 && singly.2 < 32);
}

#[test]
fn compacting_never_gives_the_reserve_to_a_table() {
    SmallDisk::on_each(|small_disk, store| {
        let ids = write_until_full(store, 50);
        let reserve = || {
            let files = small_disk.disk.list(&small_disk.folder).unwrap();
            files.into_iter().find(|(name, _)| name == "reserve").unwrap().1
        };
        let before = reserve();
        // Somewhere on the way there is room for the table or for the reserve, but not for both.
        for part in ids.chunks(ids.len() / 30).take(12) {
            forget(store, part.iter().copied());
            let _ = store.compact();
            assert!(reserve() > before / 2, "{} bytes are left of {before}", reserve());
        }
    });
}

#[test]
fn forgetting_works_while_a_table_is_being_built() {
    let disk = SimulatedDisk::new(0);
    disk.set_capacity(6 << 20);
    let (opened, has_run) = (Arc::new(OnceLock::<Store>::new()), Arc::new(AtomicBool::new(false)));
    let (store, flag) = (Arc::downgrade(&opened), has_run.clone());
    let forget_in_mid_build = move |work: &str, _| {
        if work.starts_with("indexing") && !flag.swap(true, SeqCst) {
            let store = store.upgrade().unwrap();
            for id in (1..3000).step_by(7) {
                store.get().unwrap().forget(MemoryId(id)).unwrap();
            }
        }
        ControlFlow::Continue(())
    };
    let builder = builder(&disk).modality("visual", 256, Metric::L2).progress(forget_in_mid_build);
    let store = opened.get_or_init(|| builder.open(STORE).unwrap());
    write_until_full(store, 50);
    assert!(matches!(store.reindex(), Err(Error::DiskFull { .. })) && has_run.load(SeqCst));
    store.nrem().unwrap();
}
