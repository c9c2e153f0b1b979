//! A folder for stores and their fleet, and the comparison of two stores.

use std::fs;
use std::path::{Path, PathBuf};

use dormouse::{Builder, Dreams, Filter, Memory, Metric, Step, Store};
use dormouse_fleet::{Fleet, Push, Pushed, Result};
use tempfile::TempDir;

/// A folder with stores, ledgers and a fleet in it.
pub struct Site(TempDir);

pub fn builder() -> Builder {
    Store::builder().background(false).indexes(false)
}

pub fn seen(value: impl Into<f64>) -> Memory {
    Memory::new().vector("visual", [value.into() as f32, 1.0])
}

pub fn fill(store: &Store, count: u32) -> Vec<dormouse::MemoryId> {
    store.remember_many((0..count).map(seen)).unwrap()
}

pub fn commit(store: &Store, fill: impl FnOnce(&mut dormouse::Transaction)) {
    let mut transaction = store.transaction();
    fill(&mut transaction);
    transaction.commit().unwrap();
}

impl Site {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn store(&self, name: &str) -> Store {
        let senses =
            builder().modality("visual", 2, Metric::L2).modality("Left ear", 3, Metric::Cosine);
        senses.open(self.path(name)).unwrap()
    }

    pub fn copy(&self, store: &Store, name: &str) -> Store {
        store.backup(self.path(name)).unwrap();
        self.store(name)
    }

    pub fn fleet(&self) -> Fleet {
        Fleet::at(format!("file://{}", self.path("fleet").display()))
    }

    pub fn options(&self) -> Push {
        let mut options = Push::default();
        options.ledger = Some(self.path("ledger"));
        options
    }

    pub fn push_as(&self, store: &Store, robot: &str) -> Result<Pushed> {
        let mut options = self.options();
        options.robot = Some(robot.into());
        self.fleet().push(store, &options)
    }

    pub fn push(&self, store: &Store) -> Pushed {
        self.push_as(store, "rover").unwrap()
    }

    pub fn push_whole(&self, store: &Store) -> Pushed {
        let mut options = self.options();
        (options.whole, options.robot) = (true, Some("rover".into()));
        self.fleet().push(store, &options).unwrap()
    }

    pub fn pull(&self, name: &str) -> Store {
        self.fleet().pull(self.path(name), Some("rover")).unwrap();
        builder().create(false).open(self.path(name)).unwrap()
    }

    /// The files that the robot `rover` has pushed, oldest first.
    pub fn pushes(&self) -> Vec<PathBuf> {
        files(&self.path("fleet/robot=rover"))
    }

    /// Asserts that a pull gives all that the store holds.
    #[track_caller]
    pub fn assert_holds(&self, store: &Store) {
        assert_same(&self.pull("check"), store);
        fs::remove_dir_all(self.path("check")).unwrap();
    }
}

pub fn files(folder: &Path) -> Vec<PathBuf> {
    let all = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    all.map(walkdir::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

/// All that a pull promises to bring back.
pub fn contents(store: &Store) -> impl PartialEq + std::fmt::Debug + use<> {
    let (snapshot, all) = (store.snapshot(), Filter::new().dreams(Dreams::With));
    let memories = snapshot.list(&all).unwrap().map(|memory| {
        (memory.id, memory.has_slept, memory.dreamt, snapshot.memory(memory.id).unwrap())
    });
    let names = snapshot.state_names().filter(|name| *name != "dormouse.fleet.origin");
    let states = names.map(|name| {
        (name.to_owned(), snapshot.state(name).unwrap(), snapshot.previous_state(name).unwrap())
    });
    let counts = (snapshot.stats().last_id, snapshot.stats().sleeps, snapshot.step_range());
    let schema = (snapshot.modalities().to_vec(), snapshot.settings().clone());
    (counts, schema, Vec::from_iter(memories), steps(&snapshot), Vec::from_iter(states))
}

#[track_caller]
pub fn assert_same(a: &Store, b: &Store) {
    assert_eq!(contents(a), contents(b));
}

pub fn steps(snapshot: &dormouse::Snapshot) -> Vec<Step> {
    let mut steps = vec![Step::default(); snapshot.stats().steps];
    snapshot.read_steps(snapshot.step_range().start, &mut steps).unwrap();
    steps
}
