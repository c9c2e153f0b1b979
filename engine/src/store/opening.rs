//! Opening a store, to read it or to write it.

use std::sync::Arc;

use super::Builder;
use super::connection::{Connection, Role};
use super::indexing::IndexRunner;
use super::sequencer::Sequencer;
use crate::creation::{self, Creation};
use crate::disk::{Folder, Sharing};
use crate::format::names;
use crate::indexing::{Indexes, Lease, Preloaded, TableFiles};
use crate::log::{Log, ReadScope};
use crate::model::Schema;
use crate::recovery::{Flaw, Recovered};
use crate::view::{Latest, View};
use crate::write::{Command, Committer, OnMissing, Turns, Writer, tables};
use crate::{Error, Modality, Operation, Result, SettingsPatch};

/// The parts of an open store. Each uses only those before it.
pub(super) struct Parts {
    pub options: Arc<Builder>,
    pub connection: Arc<Connection>,
    pub index_runner: Arc<IndexRunner>,
    pub sequencer: Arc<Sequencer>,
}

impl Parts {
    fn new(options: Builder, connection: Connection, lease: Arc<Lease>) -> Self {
        let options = Arc::new(options);
        let connection = Arc::new(connection);
        let index_runner = Arc::new(IndexRunner::new(connection.clone(), options.clone(), lease));
        let sequencer =
            Sequencer::new(connection.clone(), index_runner.clone(), options.backlog_bytes_max);
        Self { options, connection, index_runner, sequencer: Arc::new(sequencer) }
    }

    pub fn open(options: Builder, folder: Arc<Folder>) -> Result<Self> {
        // Check the options before anything is made, so that a wrong one leaves nothing behind.
        let first_schema = options.schema_over(Schema::default())?;
        if options.read_only {
            return Self::open_to_read(options, folder);
        }
        if options.create {
            folder.make()?;
        }
        let sharing = if options.exclusive { Sharing::Exclusive } else { Sharing::Shared };
        let turns = Turns::join(folder.clone(), sharing, options.busy_timeout)?;
        if options.create {
            let listing = folder.list()?;
            if !creation::holds_store(&folder, &listing)? {
                Creation::start(&folder, listing)?.finish_empty(first_schema)?;
            }
        }
        Self::open_to_write(options, folder, turns)
    }

    fn open_to_read(options: Builder, folder: Arc<Folder>) -> Result<Self> {
        let listing = creation::require_store(&folder)?;
        let tables = TableFiles::open(&folder, &listing)?;
        let read_log = || read(&folder, ReadScope::SEARCHED);
        let (recovered, preloaded) = if options.indexes && options.thread_count() > 1 {
            Preloaded::during(read_log, &tables, &folder, &listing)?
        } else {
            (read_log()?, Preloaded::default())
        };
        let Recovered { contents, position, .. } = recovered;
        let schema = &contents.catalog.schema;
        let store_id = position.store_id;
        let is_known = |modality: &Modality| schema.number(&modality.name).map(drop);
        options.modalities.iter().try_for_each(is_known)?;
        if options.schema_over(schema.live.clone())? != schema.live {
            return Err(Error::ReadOnly);
        }

        tables.warn_of_damaged_headers(store_id);
        let indexes = if options.indexes {
            Indexes::load(&contents, &tables.chains(store_id, &contents.catalog), &preloaded)
        } else {
            Indexes::on_demand(folder.clone(), store_id)
        };
        let latest = Latest::new(View::new(contents, indexes));
        let connection =
            Connection::new(folder, latest, store_id, options.busy_timeout, Role::Reader(position));
        Ok(Self::new(options, connection, Arc::default()))
    }

    fn open_to_write(options: Builder, folder: Arc<Folder>, mut turns: Turns) -> Result<Self> {
        let listing = creation::require_store(&folder)?;
        folder.count_files(listing.into_iter().filter(|(name, _)| names::is_ours(name)));
        // Open the log before reading it: a sync reports only the failures that follow the opening.
        let log = folder.open_needed(names::LOG, true)?;
        let Recovered { contents, position, flaws, .. } = read(&folder, ReadScope::RECOVERED)?;
        let schema = &contents.catalog.schema.live;
        let schema_changes = options.schema_over(schema.clone())? != *schema;

        let indexes = Indexes::on_demand(folder.clone(), position.store_id);
        let latest = Latest::new(View::new(contents, indexes));
        let lease = Arc::<Lease>::default();
        let log = Log::new(log.into(), position)?;
        let mut writer = Writer::new(Committer::new(log, latest.clone(), &flaws, lease.clone()))?;
        turns.open(&mut writer)?;
        // Loading takes most of the time of opening, so it comes after the turn.
        if options.indexes {
            writer.load_indexes()?;
        }
        let role = Role::Writer(writer.into(), turns);
        let connection =
            Connection::new(folder, latest, position.store_id, options.busy_timeout, role);
        let parts = Self::new(options, connection, lease);
        if !parts.connection.view().indexes.rejected_files().is_empty() {
            parts.connection.write(tables::remove_rejected)?;
        }
        if schema_changes {
            parts.sequencer.commit(parts.options.schema_commands().iter(), OnMissing::Refuse)?;
        }
        Ok(parts)
    }
}

/// Recovers the store, and sets aside the records that are known to be damaged.
fn read(folder: &Arc<Folder>, scope: ReadScope) -> Result<Recovered> {
    let recovered = Recovered::read(folder, None, scope)?.whole()?;
    let Recovered { contents, flaws, .. } = &recovered;
    contents.set_aside.start_logging();
    flaws.iter().for_each(Flaw::log);
    contents.recheck_known_damage(folder, flaws.iter().any(Flaw::is_in_log));
    Ok(recovered)
}

impl Builder {
    fn patch(&self) -> SettingsPatch {
        let bytes_max = self.bytes_max.map(Some).or(self.settings.bytes_max);
        SettingsPatch { bytes_max, ..self.settings.clone() }
    }

    /// `schema` with this builder's modalities and settings applied.
    fn schema_over(&self, mut schema: Schema) -> Result<Schema> {
        for modality in &self.modalities {
            schema.define(modality)?;
        }
        schema.settings = self.patch().applied_to(&schema.settings);
        schema.check_settings().map(|()| schema)
    }

    /// The commands that apply this builder's modalities and settings. They name only what was
    /// asked for, so they undo nothing that another writer has just set.
    fn schema_commands(&self) -> Vec<Command<'static>> {
        let defines = self.modalities.iter().cloned().map(Operation::Define);
        let configure =
            Operation::Configure { patch: self.patch().into(), force: self.force_settings };
        defines.chain([configure]).map(Command::undated).collect()
    }
}
