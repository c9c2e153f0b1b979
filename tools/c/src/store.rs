//! Opening a store, single writes, and its care.

use std::mem::MaybeUninit;

use dormouse::{Builder, Modality, Result, SettingsPatch, Store, Target};
use serde::Deserialize;

use crate::input::{Text, duration, required};
use crate::model::{dormouse_memory, read_change};
use crate::output::{handle, output, set};
use crate::status::{dormouse_status, free, guard};

/// A robot's memory, in one folder. Any number of threads may use it at once.
pub struct dormouse_store(pub(crate) Store);

/// The JSON form of a [`Builder`]. What is left out keeps the builder's default.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
struct Options {
    modalities: Vec<Modality>,
    settings: SettingsPatch,
    force_settings: Option<bool>,
    create: Option<bool>,
    read_only: Option<bool>,
    exclusive: Option<bool>,
    /// In seconds.
    busy_timeout: Option<f64>,
    indexes: Option<bool>,
    background: Option<bool>,
    threads: Option<usize>,
    backlog_bytes_max: Option<usize>,
}

impl Options {
    fn into_builder(self) -> Result<Builder> {
        fn with<T>(builder: Builder, set: fn(Builder, T) -> Builder, value: Option<T>) -> Builder {
            if let Some(value) = value { set(builder, value) } else { builder }
        }
        let busy_timeout = self.busy_timeout.map(|seconds| duration(seconds, "busy_timeout"));
        let mut builder = Store::builder().settings(self.settings);
        builder = self.modalities.into_iter().fold(builder, Builder::define);
        builder = with(builder, Builder::force_settings, self.force_settings);
        builder = with(builder, Builder::create, self.create);
        builder = with(builder, Builder::read_only, self.read_only);
        builder = with(builder, Builder::exclusive, self.exclusive);
        builder = with(builder, Builder::busy_timeout, busy_timeout.transpose()?);
        builder = with(builder, Builder::indexes, self.indexes);
        builder = with(builder, Builder::background, self.background);
        builder = with(builder, Builder::threads, self.threads);
        Ok(with(builder, Builder::backlog_bytes_max, self.backlog_bytes_max))
    }
}

/// Opens the store in the folder `path`, or makes one. `options` is NULL, or JSON such as
/// {"modalities":[{"name":"visual","width":512,"metric":"cosine"}],"settings":{"bytes_max":2000000}}.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_open(
    path: Text,
    options: Text,
    store: Option<&mut MaybeUninit<*mut dormouse_store>>,
) -> dormouse_status {
    guard(|| {
        let store = output(store, "store")?;
        let builder = options.json_or_default::<Options>("options")?.into_builder()?;
        *store = handle(dormouse_store(builder.open(path.path()?)?));
        Ok(())
    })
}

/// Commits what the recorders hold, and reports any failure. The store then takes no writes. It can
/// still be read, and must still be freed.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_close(store: Option<&dormouse_store>) -> dormouse_status {
    guard(|| required(store, "store")?.0.close())
}

/// Frees the handle. The store closes once its transactions, recorders, nights and followers are
/// freed too.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_store_free(store: Option<Box<dormouse_store>>) {
    free(store);
}

/// Adds a memory, or updates the one that has its key. It returns once that would survive a power
/// cut. `id` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_remember(
    store: Option<&dormouse_store>,
    memory: Option<&dormouse_memory>,
    id: Option<&mut MaybeUninit<u64>>,
) -> dormouse_status {
    guard(|| {
        let store = &required(store, "store")?.0;
        let memory = required(memory, "memory")?.read(&store.snapshot())?;
        set(id, store.remember(memory)?.0);
        Ok(())
    })
}

/// Changes memories, durably, and tells how many. `target` is JSON: {"ids":[7]}, {"key":"door"} or
/// {"filter":{...}}. So is `change`, such as {"set":{"fields":{"open":true}},"unset":["note"]}.
/// `parts` can take the place of its "set", to give vectors or a payload. `change`, `parts` and
/// `updated` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_update(
    store: Option<&dormouse_store>,
    target: Text,
    change: Text,
    parts: Option<&dormouse_memory>,
    updated: Option<&mut MaybeUninit<usize>>,
) -> dormouse_status {
    guard(|| {
        let store = &required(store, "store")?.0;
        let change = read_change(&change, parts, &store.snapshot())?;
        set(updated, store.update(target.json::<Target>("target")?, change)?);
        Ok(())
    })
}

/// Commits any one operation, given as JSON, such as {"forget":7} or {"remove_state":"brain"}.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_apply(
    store: Option<&dormouse_store>,
    operation: Text,
) -> dormouse_status {
    guard(|| {
        let mut transaction = required(store, "store")?.0.transaction();
        transaction.push(operation.json("operation")?);
        transaction.commit().map(drop)
    })
}

/// Takes in all that other processes have committed. A store that is open for writing also does
/// that before each write, and by itself once a second.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_refresh(store: Option<&dormouse_store>) -> dormouse_status {
    guard(|| required(store, "store")?.0.refresh())
}

/// Builds the index now if many vectors are not indexed yet. Call it after a bulk load.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_reindex(store: Option<&dormouse_store>) -> dormouse_status {
    guard(|| required(store, "store")?.0.reindex())
}

/// Frees the space of all that is forgotten and rebuilds the indexes, with no decay.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_compact(store: Option<&dormouse_store>) -> dormouse_status {
    guard(|| required(store, "store")?.0.compact())
}

/// Copies the store into a new or empty folder, while others go on writing.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_backup(store: Option<&dormouse_store>, path: Text) -> dormouse_status {
    guard(|| required(store, "store")?.0.backup(path.path()?))
}
