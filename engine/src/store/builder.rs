//! Choosing how a store is opened.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::Store;
use super::opening::Parts;
use crate::disk::{Disk, Folder, RealDisk};
use crate::{Error, Metric, Modality, Result, SettingsPatch, Time};

const THREADS_MAX: usize = 256;

pub(crate) type Clock = Arc<dyn Fn() -> Time + Send + Sync>;
type ProgressCallback = Arc<dyn Fn(&str, f32) -> ControlFlow<()> + Send + Sync>;

/// Opens a store, or makes one. Start from [`Store::builder`].
#[derive(Clone)]
#[must_use]
pub struct Builder {
    pub(super) modalities: Vec<Modality>,
    pub(super) settings: SettingsPatch,
    pub(super) bytes_max: Option<u64>,
    pub(super) force_settings: bool,
    pub(super) create: bool,
    pub(crate) read_only: bool,
    pub(super) exclusive: bool,
    pub(super) busy_timeout: Duration,
    pub(super) indexes: bool,
    pub(super) background: bool,
    pub(super) threads: Option<usize>,
    pub(super) backlog_bytes_max: usize,
    pub(super) clock: Clock,
    pub(crate) disk: Arc<dyn Disk>,
    progress: Option<ProgressCallback>,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            modalities: Vec::new(),
            settings: SettingsPatch::default(),
            bytes_max: None,
            force_settings: false,
            create: true,
            read_only: false,
            exclusive: false,
            busy_timeout: Duration::from_secs(10),
            indexes: true,
            background: true,
            threads: None,
            backlog_bytes_max: 64 << 20,
            clock: Arc::new(Time::now),
            disk: Arc::new(RealDisk),
            progress: None,
        }
    }
}

impl Builder {
    /// Adds a modality if the store lacks it, and otherwise checks that it is the same.
    pub fn modality(self, name: impl Into<String>, width: usize, metric: Metric) -> Self {
        self.define(Modality::new(name, width, metric))
    }

    /// As [`modality`](Self::modality), for one that names its encoder.
    pub fn define(mut self, modality: Modality) -> Self {
        self.modalities.push(modality);
        self
    }

    /// Changes the settings that a patch names, or all of them if given whole settings. Default:
    /// those that the store has.
    pub fn settings(self, settings: impl Into<SettingsPatch>) -> Self {
        Self { settings: settings.into(), ..self }
    }

    /// Sets [`Settings::bytes_max`](crate::Settings::bytes_max) alone. Default: the budget that the
    /// store has, if any.
    pub fn bytes_max(self, bytes: u64) -> Self {
        Self { bytes_max: Some(bytes), ..self }
    }

    /// Whether [`settings`](Self::settings) and [`bytes_max`](Self::bytes_max) may remove at once
    /// what no longer fits. Default: false, so that opening fails with [`Error::WouldRemove`].
    /// Passing the limits that the store already has never needs this.
    pub fn force_settings(self, force_settings: bool) -> Self {
        Self { force_settings, ..self }
    }

    /// Whether a store is made where there is none, in a new or empty folder. Default: true.
    pub fn create(self, create: bool) -> Self {
        Self { create, ..self }
    }

    /// Takes no lock and writes nothing, so it works beside a writer and on a read-only mount.
    /// [`Store::refresh`] shows later commits. Default: false.
    pub fn read_only(self, read_only: bool) -> Self {
        Self { read_only, ..self }
    }

    /// Whether this must be the only writer. Opening then fails with [`Error::Locked`] if another
    /// writer has the store open, and other writers fail to open it while this one has. Default:
    /// false, so writers take turns.
    pub fn exclusive(self, exclusive: bool) -> Self {
        Self { exclusive, ..self }
    }

    /// How long to wait for another process's commit, before [`Error::Busy`]. A
    /// [`Recorder`](crate::Recorder) keeps its writes and tries again. Default: 10 seconds.
    pub fn busy_timeout(self, busy_timeout: Duration) -> Self {
        Self { busy_timeout, ..self }
    }

    /// Whether the indexes are held in RAM. Without them a store opens at once and recall reads
    /// every original, which suits a program that only writes or lists. A budget that is nearly
    /// full, and merging, load them all the same. Default: true.
    pub fn indexes(self, indexes: bool) -> Self {
        Self { indexes, ..self }
    }

    /// Whether the store has threads of its own. Without them the recorder commits only in
    /// `flush` and before a direct write, and indexes are built only by sleep, `reindex` and
    /// `compact`, so a run repeats exactly. Other writers' commits then show only at a write or a
    /// [`refresh`](Store::refresh). Default: true.
    pub fn background(self, background: bool) -> Self {
        Self { background, ..self }
    }

    /// How many threads build or load an index, or check a store, while the caller waits. Default:
    /// one for each core. At most 256 are used.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads.clamp(1, THREADS_MAX)), ..self }
    }

    /// How much the [`Recorder`](crate::Recorder) may hold in RAM. Default: 64 MiB.
    pub fn backlog_bytes_max(self, backlog_bytes_max: usize) -> Self {
        Self { backlog_bytes_max, ..self }
    }

    /// The clock that dates a memory which has no time of its own. Default: the system clock.
    pub fn clock(self, clock: impl Fn() -> Time + Send + Sync + 'static) -> Self {
        Self { clock: Arc::new(clock), ..self }
    }

    /// Where the files are. Default: [`RealDisk`].
    pub fn disk(self, disk: impl Disk + 'static) -> Self {
        Self { disk: Arc::new(disk), ..self }
    }

    /// A callback for long work that a caller waits for. It is given the name of the work and the
    /// share done, from any thread. Returning `Break` stops the work with [`Error::Interrupted`],
    /// and loses nothing.
    pub fn progress(
        self,
        progress: impl Fn(&str, f32) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        Self { progress: Some(Arc::new(progress)), ..self }
    }

    /// Opens the store in the folder `path`, at its last commit however it was left.
    ///
    /// # Errors
    /// [`Error::NotAStore`], [`Error::Locked`], [`Error::Busy`], [`Error::NewerFormat`],
    /// [`Error::Damaged`] or [`Error::WouldRemove`], or one that says how a modality differs from
    /// the store's.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Store> {
        Store::start(Parts::open(self.clone(), self.folder(path.as_ref())?)?)
    }

    pub(crate) fn folder(&self, path: &Path) -> Result<Arc<Folder>> {
        Folder::new(self.disk.clone(), path)
    }

    pub(crate) fn report(&self, work: &str, share: f32) -> Result<()> {
        let stop = self.progress.as_ref().is_some_and(|progress| progress(work, share).is_break());
        if stop { Err(Error::Interrupted) } else { Ok(()) }
    }

    pub(crate) fn thread_count(&self) -> usize {
        self.threads.unwrap_or_else(crate::parallel::cores)
    }
}
