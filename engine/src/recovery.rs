//! Recovery: reading a store up to its last commit.
//!
//! Recovery reads the log's checkpoint into a catalog, applies the commits after it, and opens the
//! segments that the catalog names. There is nothing to undo, since a file counts only once a
//! commit names it.
//!
//! # Invariants
//!
//! - Recovery changes no file. So the same code serves a writer after a crash, a reader beside a
//!   live writer, and a read-only mount. A writer cleans up afterwards.
//! - It finds every acknowledged commit, or reports damage. The [`log`] says how it tells
//!   a torn commit from a damaged one.
//! - Damage that hides no commit is only a [`Flaw`], and the store opens.
//!
//! # A worked case
//!
//! A reader opens the store while a writer compacts it:
//!
//! 1. The reader reads the log up to commit 40, which names segments 3 and 4.
//! 2. The writer commits 41, which replaces segment 3 by 5, and removes the file of segment 3.
//! 3. The reader finds segment 3 missing. That may be damage, so it reads the log again.
//! 4. The log has moved on to 41, and segments 4 and 5 open. Had the log not moved, the missing
//!    segment would have been reported.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::catalog::Catalog;
use crate::contents::Contents;
use crate::disk::Folder;
use crate::format::{Delta, LOG_FILE, Labels, Wanted};
use crate::log::{self, Position, ReadScope, receipt};
use crate::reader::Files;
use crate::{Error, MemoryId, Result, segment};

/// Damage that hides no commit and no record, such as a corrected bit. Rewriting the file mends it.
pub(crate) struct Flaw {
    pub file: u32,
    pub error: Error,
}

impl Flaw {
    pub const CONSEQUENCE: &str = "the store still opens, and sleep or compacting mends this";

    pub fn is_in_log(&self) -> bool {
        self.file == LOG_FILE
    }

    pub fn log(&self) {
        ::log::warn!("{}; {}", self.error, Self::CONSEQUENCE);
    }
}

/// A store that has been read up to its last commit.
pub(crate) struct Recovered {
    pub contents: Contents,
    pub position: Position,
    /// The memories that were written or forgotten since the start that was given. `None` if the
    /// log had to be read from its checkpoint.
    pub touched: Option<BTreeSet<MemoryId>>,
    /// Segments that could not be opened, and so are not among the files.
    pub faults: Vec<Error>,
    /// The flaws in what was read since the start that was given.
    pub flaws: Vec<Flaw>,
}

impl Recovered {
    /// Reads to the last commit, going on from `start` if the log is still the same.
    pub fn read(
        folder: &Arc<Folder>,
        start: Option<(Contents, Position)>,
        scope: ReadScope,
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
                ReadScope { searches: scope.searches || receipt.is_none(), ..scope },
                &mut position,
                &mut catalog,
                &mut log_flaws,
                |delta| {
                    if let Some(touched) = &mut touched {
                        touched.extend(delta.touched());
                    }
                },
            )?;

            let (mut files, faults) =
                open_segments(folder, position.store_id, &catalog, &open, &mut flaws)?;
            files.insert(LOG_FILE, file.into());
            let mut contents =
                Contents { catalog, files: files.into(), set_aside: set_aside.clone() };
            // A live writer may have removed a segment since the log was read. Then the log has
            // moved on too, so a fault is real only if it is met twice at the same position.
            if faults.is_empty() || failed_at.replace(position) == Some(position) {
                complete_old_rows(&mut contents, position.end)?;
                flaws.extend(log_flaws.into_iter().map(|error| Flaw { file: LOG_FILE, error }));
                return Ok(Self { contents, position, touched, faults, flaws });
            }
            known = Some((contents, position));
        }
    }

    /// Fails unless all segments could be opened.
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

/// Opens the catalog's segments, reusing the files in `open`. Also returns the errors of those that
/// are damaged or missing.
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
