//! Finding a store in a folder, making one, and reading it up to its last commit. Reading changes
//! no file, so it serves a writer after a crash and a reader beside a live writer alike.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use crate::catalog::Catalog;
use crate::contents::Contents;
use crate::disk::{Folder, Handle, Lock, Sharing};
use crate::format::{self, Delta, Header, LOG_FILE, Labels, Wanted, names};
use crate::log::{self, Log, Position, Reach, receipt};
use crate::model::{NumberedSchema, Schema};
use crate::reader::Files;
use crate::{Error, MemoryId, Result, segment};

/// Whether the folder holds a store, whole or not.
pub(crate) fn holds_store(folder: &Arc<Folder>, listing: &[(String, u64)]) -> Result<bool> {
    let has = |wanted: &str| listing.iter().any(|(name, _)| name == wanted);
    let has_data = listing.iter().any(|(name, _)| names::segment_number(name).is_some());
    if !has(names::LOG) {
        return Ok(!has(names::FIRST_LOG) && (has_data || receipt::read(folder)?.is_some()));
    }
    // Other programs have files called `log` too.
    let looks_ours =
        |log: Handle| Header::glimpse(&log).map(|glimpse| glimpse.is_some_and(|it| it.looks_ours));
    let has_parts = has_data || has(names::RECEIPT) || has(names::RESERVE);
    Ok(has_parts || folder.open(names::LOG, false)?.map_or(Ok(false), looks_ours)?)
}

pub(crate) fn require_store(folder: &Arc<Folder>) -> Result<Vec<(String, u64)>> {
    let listing = folder.list()?;
    if holds_store(folder, &listing)? {
        return Ok(listing);
    }
    let reason = if listing.is_empty() { "the folder is empty" } else { "it has no Dormouse log" };
    Err(Error::NotAStore { path: folder.path().into(), reason })
}

/// A store that is being made. Until it is finished there is none, whenever the power fails.
pub(crate) struct Creation {
    first_log: Handle,
}

impl Creation {
    /// Makes and locks a folder that must not hold a store yet.
    pub fn claim(folder: &Arc<Folder>) -> Result<(Self, Lock)> {
        folder.make()?;
        let lock = folder.lock()?;
        // A tuple drops its first part first.
        let lock = Box::new((folder.claim(names::WRITER_CLAIM, Sharing::Exclusive)?, lock));
        let listing = folder.list()?;
        if holds_store(folder, &listing)? {
            return Err(Error::Invalid(format!(
                "{} holds a store already",
                folder.path().display()
            )));
        }
        Ok((Self::start(folder, listing)?, lock))
    }

    /// The folder is locked and holds no store.
    pub fn start(folder: &Arc<Folder>, listing: Vec<(String, u64)>) -> Result<Self> {
        let unfinished = listing.iter().any(|(name, _)| name == names::FIRST_LOG);
        let is_leftover = |name: &str| unfinished && names::is_ours(name) && name != names::LOG;
        if !listing.iter().all(|(name, _)| is_leftover(name) || name == "lost+found") {
            return Err(Error::NotAStore {
                path: folder.path().into(),
                reason: "it holds other files",
            });
        }
        folder.make_private()?;
        // Or a cut could take the whole store with its folder's name.
        folder.sync_path()?;
        folder.count_files(listing.into_iter().filter(|(name, _)| is_leftover(name)));
        folder.remove_all(|name| name != names::FIRST_LOG)?;
        let first_log = folder.open(names::FIRST_LOG, true)?;
        let first_log = first_log.map_or_else(|| folder.create(names::FIRST_LOG), Ok)?;
        first_log.truncate(0)?;
        // Or a cut could leave a copy's segments without this mark, like a store that lost its log.
        folder.sync()?;
        Ok(Self { first_log })
    }

    pub fn finish(self, store_id: u64, catalog: &Catalog) -> Result<()> {
        Log::create(self.first_log, store_id, catalog)
    }

    pub fn finish_empty(self, schema: Schema) -> Result<()> {
        let mut catalog = Catalog::default();
        let schema = format::schema::encode(&NumberedSchema::new(schema));
        let applied = catalog.apply(&Delta { schema: Some(schema), ..Delta::default() }, 0);
        applied.map_err(|fault| Error::Invalid(fault.into()))?;
        self.finish(RandomState::new().hash_one(()), &catalog)
    }
}

/// Damage to a file that keeps nothing from being found. Rewriting the file mends it.
pub(crate) struct Flaw {
    pub file: u32,
    pub error: Error,
}

impl Flaw {
    pub const CONSEQUENCE: &str = "the store reads past that, and sleep or compacting mends it";

    pub fn is_in_log(&self) -> bool {
        self.file == LOG_FILE
    }

    pub fn log(&self) {
        ::log::warn!("{}; {}", self.error, Self::CONSEQUENCE);
    }
}

pub(crate) struct Recovered {
    pub contents: Contents,
    pub position: Position,
    /// The memories that were written or forgotten since the start that was given. `None` if the
    /// log had to be read from its checkpoint.
    pub touched: Option<BTreeSet<MemoryId>>,
    /// Segments that could not be opened, and so are not among the files.
    pub faults: Vec<Error>,
    /// In what was read since the start that was given.
    pub flaws: Vec<Flaw>,
}

impl Recovered {
    /// Reads to the last commit, going on from `start` if the log is still the same.
    pub fn read(
        folder: &Arc<Folder>,
        start: Option<(Contents, Position)>,
        reach: Reach,
    ) -> Result<Self> {
        let mut touched = start.is_some().then(BTreeSet::new);
        let set_aside = start.as_ref().map(|(contents, _)| contents.set_aside.clone());
        let set_aside = set_aside.unwrap_or_default();
        let (mut known, mut failed_at) = (start, None);
        let (mut log_flaws, mut flaws) = (Vec::new(), Vec::new());
        loop {
            let receipt = receipt::read(folder)?;
            let file = log::open(folder)?;
            let (mut catalog, mut position, open) = match known {
                Some((contents, position)) if position.continues_in(&file)? => {
                    (contents.catalog, position, contents.files)
                }
                _ => {
                    touched = None;
                    log_flaws.clear();
                    let (position, catalog) = Position::start(&file, &mut log_flaws)?;
                    (catalog, position, Arc::default())
                }
            };
            log::catch_up(
                &file,
                receipt.as_ref(),
                Reach { searches: reach.searches || receipt.is_none(), ..reach },
                &mut position,
                &mut catalog,
                &mut log_flaws,
                |delta| {
                    touched.iter_mut().for_each(|touched| touched.extend(delta.touched()));
                },
            )?;

            let (mut files, faults) =
                open_segments(folder, position.store_id, &catalog, &open, &mut flaws)?;
            files.insert(LOG_FILE, file.into());
            let mut contents =
                Contents { catalog, files: files.into(), set_aside: set_aside.clone() };
            // A live writer may have dropped a segment since. Then the log has moved on too.
            if faults.is_empty() || failed_at.replace(position) == Some(position) {
                complete_old_rows(&mut contents, position.end)?;
                flaws.extend(log_flaws.into_iter().map(|error| Flaw { file: LOG_FILE, error }));
                return Ok(Self { contents, position, touched, faults, flaws });
            }
            known = Some((contents, position));
        }
    }

    pub fn whole(mut self) -> Result<Self> {
        if self.faults.is_empty() { Ok(self) } else { Err(self.faults.swap_remove(0)) }
    }
}

/// The log of format 1 did not tell episodes or fields, so they are read from the heads. That
/// changes no file, and is repeated at each opening until a writer has made a checkpoint.
fn complete_old_rows(contents: &mut Contents, log_bytes: u64) -> Result<()> {
    if !std::mem::take(&mut contents.catalog.has_incomplete_rows) {
        return Ok(());
    }
    let catalog = &contents.catalog;
    let mut delta = Delta { counters: catalog.counters, ..Delta::default() };
    for (id, row) in catalog.memories().filter(|(_, row)| row.labels.is_incomplete) {
        let mut labels =
            Labels { has_details: true, is_incomplete: false, ..(*row.labels).clone() };
        match contents.reader().head(id, row.extent, None, Wanted::All) {
            Ok(head) => {
                labels.note_details_of(&head.memory);
                delta.add_row_of(row.entry(id), &labels, &head.memory);
            }
            // Whoever reads the memory is told of that.
            Err(error) if error.is_damage() => delta.add_row(row.entry(id), &labels, &[]),
            Err(error) => return Err(error),
        }
    }
    let applied = contents.catalog.apply(&delta, log_bytes);
    applied.map_err(|fault| contents.files[&LOG_FILE].damaged(fault))
}

fn open_segments(
    folder: &Arc<Folder>,
    store_id: u64,
    catalog: &Catalog,
    open: &Files,
    flaws: &mut Vec<Flaw>,
) -> Result<(Files, Vec<Error>)> {
    let (mut files, mut faults) = (Files::new(), Vec::new());
    for entry in catalog.segments.iter().map(|segment| &segment.entry) {
        if let Some(file) = open.get(&entry.number) {
            files.insert(entry.number, file.clone());
            continue;
        }
        match segment::open(folder, store_id, entry) {
            Ok((file, is_flawed)) => {
                if is_flawed {
                    let error = file.damaged("its header or schema fails its checksum");
                    flaws.push(Flaw { file: entry.number, error });
                }
                files.insert(entry.number, file.into());
            }
            Err(fault @ Error::Damaged { .. }) => faults.push(fault),
            Err(error) => return Err(error),
        }
    }
    Ok((files, faults))
}
