//! What the handles and threads of one open store share.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Builder;
use super::alarm::Alarm;
use super::backlog::Backlog;
use crate::disk::Folder;
use crate::format::names;
use crate::indexing::{Indexer, Indexes, Lease, TableFiles};
use crate::lock::FairMutex;
use crate::log::Position;
use crate::model::Schema;
use crate::recovery::{self, Creation, Flaw, Recovered};
use crate::view::{Latest, View};
use crate::write::{self, Command, Missing, Writer};
use crate::{Committed, Error, Modality, Operation, Removals, Result, Settings, SettingsPatch};

/// The indexing thread is woken each time that this many memories have come or gone.
const CHANGES_PER_WAKING: usize = 1024;

enum Role {
    Reader(Position),
    Writer(Box<Writer>),
    Closed,
}

/// Is dropped only by a panic in the writer, after which the log may be ahead of what RAM holds.
/// Another commit would then reuse a commit's number, and the store would not open again.
struct FailOnPanic<'a>(&'a Folder);

impl Drop for FailOnPanic<'_> {
    fn drop(&mut self) {
        self.0.fail(Error::Invalid("the writer panicked".into()));
    }
}

pub(crate) struct Shared {
    pub options: Builder,
    pub folder: Arc<Folder>,
    pub latest: Arc<Latest>,
    pub store_id: u64,
    pub(super) backlog: Backlog,
    pub(super) indexer: Indexer,
    pub(super) index_alarm: Alarm,
    /// Fair, so that a loop of compaction steps cannot starve a commit.
    role: FairMutex<Role>,
    changes: AtomicUsize,
}

impl Shared {
    pub(super) fn open(options: Builder, folder: Arc<Folder>) -> Result<Self> {
        // Before anything is made, so that a wrong option leaves nothing behind.
        let first_schema = options.schema_over(Schema::default())?;
        let creates = options.create && !options.read_only;
        if creates {
            folder.make()?;
        }
        let lock = (!options.read_only).then(|| folder.lock()).transpose()?;
        if creates {
            let listing = folder.list()?;
            if !recovery::holds_store(&folder, &listing)? {
                Creation::start(&folder, listing)?.finish_empty(first_schema)?;
            }
        }
        let listing = recovery::require_store(&folder)?;
        let tables = TableFiles::open(&folder, &listing)?;
        let recovered = match lock {
            Some(_) => Recovered::read_for_writing(&folder),
            None => Recovered::read(&folder, None),
        };
        let Recovered { contents, position, flaws, .. } = recovered?.whole()?;
        contents.set_aside.start_logging();
        flaws.iter().for_each(Flaw::log);
        contents.recheck_known_damage(&folder, flaws.iter().any(Flaw::is_in_log));
        if options.read_only {
            let known =
                |modality: &Modality| contents.catalog.schema.number(&modality.name).map(drop);
            options.modalities.iter().try_for_each(known)?;
        }
        let schema = options.schema_over(contents.catalog.schema.live.clone())?;
        let schema_changes = schema != contents.catalog.schema.live;

        tables.warn_of_damaged_headers(position.store_id);
        let mut chains = tables.chains(position.store_id, &contents.catalog);
        let indexes = if options.indexes {
            Indexes::load(&contents, &mut chains)
        } else {
            Indexes::on_demand(folder.clone(), position.store_id)
        };
        let (latest, lease) = (Latest::new(View::new(contents, indexes)), Arc::<Lease>::default());
        let role = match lock {
            Some(lock) => {
                folder.count_files(listing.into_iter().filter(|(name, _)| names::is_ours(name)));
                chains.remove_other_files(&folder)?;
                let mut writer =
                    Writer::new(folder.clone(), lock, position, latest.clone(), lease.clone())?;
                writer.flawed_files = flaws.iter().map(|flaw| flaw.file).collect();
                Role::Writer(writer.into())
            }
            None => Role::Reader(position),
        };
        let shared = Self {
            backlog: Backlog::new(options.backlog_bytes_max),
            indexer: Indexer::new(folder.clone(), position.store_id, latest.clone(), lease),
            index_alarm: Alarm::new(),
            store_id: position.store_id,
            role: FairMutex::new(role),
            changes: AtomicUsize::new(0),
            options,
            folder,
            latest,
        };
        if schema_changes {
            let Schema { modalities, settings } = schema;
            let defines = modalities.into_iter().map(Operation::Define);
            let force = shared.options.force_settings;
            let configure = Operation::Configure { patch: Box::new(settings.into()), force };
            let commands: Vec<_> = defines.chain([configure]).map(Command::undated).collect();
            shared.commit(commands.iter(), Missing::Refuse)?;
        }
        Ok(shared)
    }

    pub(super) fn write<T>(&self, job: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        match &mut *self.role.lock() {
            Role::Writer(writer) => {
                let guard = FailOnPanic(&self.folder);
                let result = job(writer);
                std::mem::forget(guard);
                result
            }
            Role::Reader(_) => Err(Error::ReadOnly),
            Role::Closed => Err(Error::Closed),
        }
    }

    pub(super) fn commit<'a>(
        &self,
        mut commands: impl Iterator<Item = &'a Command<'a>> + Clone,
        missing: Missing,
    ) -> Result<Committed> {
        let rows = || self.latest.get().contents.catalog.rows.len();
        let rows_before = rows();
        let committed = self.write(|writer| {
            if !self.latest.get().indexes.are_in_ram() && commands.clone().any(Command::searches) {
                writer.load_indexes()?;
            }
            writer.commit(&mut commands, missing)
        })?;
        let changes =
            committed.remembered.len() + committed.updated + rows_before.saturating_sub(rows());
        let before = self.changes.fetch_add(changes, Relaxed);
        if before % CHANGES_PER_WAKING + changes >= CHANGES_PER_WAKING {
            self.index_after_writes();
        }
        Ok(committed)
    }

    pub(super) fn forecast_settings(&self, patch: SettingsPatch) -> Result<Removals> {
        let role = self.role.lock();
        let position = match &*role {
            Role::Reader(position) => *position,
            Role::Writer(writer) => writer.position(),
            Role::Closed => return Err(Error::Closed),
        };
        let view = self.latest.get();
        drop(role);
        write::rehearse(&self.folder, view, position, patch)
    }

    pub(super) fn refresh(&self) -> Result<()> {
        let mut role = self.role.lock();
        let position = match &mut *role {
            Role::Reader(position) => position,
            Role::Writer(_) => return Ok(()),
            Role::Closed => return Err(Error::Closed),
        };
        let old = self.latest.get();
        let tables = TableFiles::open(&self.folder, &recovery::require_store(&self.folder)?)?;
        let new =
            Recovered::read(&self.folder, Some((old.contents.clone(), *position)))?.whole()?;
        if new.position.store_id != self.store_id {
            return Err(Error::NotAStore {
                path: self.folder.path().into(),
                reason: "another has taken its place",
            });
        }
        new.flaws.iter().for_each(Flaw::log);
        let mut indexes = old.indexes.clone();
        if self.options.indexes {
            let (before, catalog) = (&old.contents.catalog, &new.contents.catalog);
            let touched = new.touched.map_or_else(|| catalog.touched_since(before), Vec::from_iter);
            let chains = tables.chains(self.store_id, catalog);
            indexes.follow(before, &new.contents, touched.into_iter(), &chains);
        }
        *position = new.position;
        self.latest.set(View::new(new.contents, indexes).into());
        Ok(())
    }

    pub(super) fn close(&self) -> Result<()> {
        let mut role = self.role.lock();
        match std::mem::replace(&mut *role, Role::Closed) {
            Role::Writer(writer) => writer.close(),
            Role::Reader(_) | Role::Closed => Ok(()),
        }
    }
}

impl Builder {
    fn schema_over(&self, mut schema: Schema) -> Result<Schema> {
        for modality in &self.modalities {
            schema.define(modality)?;
        }
        let settings = self.settings.applied_to(&schema.settings);
        schema.settings = Settings { bytes_max: self.bytes_max.or(settings.bytes_max), ..settings };
        schema.check_settings().map(|()| schema)
    }
}
