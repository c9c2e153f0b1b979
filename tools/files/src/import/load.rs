//! The second pass: committing in batches.

use std::time::Instant;

use dormouse::{Bookmark, Bookmarks, Memory, Restore, Restored, Store};

use super::bookmarks::FileBookmarks;
use super::checked_file::CheckedFile;
use super::meta::{Meta, MetaRows};
use super::placeholder::Placeholder;
use super::plan::{Carryover, Plan};
use super::schema::PlannedSchema;
use crate::error::{bail, require};
use crate::progress::{COMMIT_INTERVAL, Progress};
use crate::sources::{Entry, Event, Options, Purpose, Reader};
use crate::text::shown;
use crate::{Error, Result};

/// Progress is reported after this many entries.
const PROGRESS_ENTRIES: u64 = 256;

/// What an import did. Dreams count as memories here.
#[derive(Default)]
pub struct Imported {
    /// How many memories are new.
    pub added: usize,
    /// How many had a key that was in the store, and so updated that memory.
    pub updated: usize,
    /// How many an earlier run had added.
    pub skipped: u64,
    /// How many memories a budget evicted meanwhile.
    pub forgotten: usize,
}

impl Plan<'_> {
    /// Commits it all to the store that it was checked for.
    pub fn load(self, store: &Store) -> Result<Imported> {
        let Self { request, schema, files, meta, mut carryover } = self;
        let held_before = memories_and_dreams(store);
        let mut bookmarks = FileBookmarks::read(&store.snapshot())?;
        for file in &files {
            if !request.again {
                file.chain.inherit_bookmark(file.fingerprint, &mut bookmarks);
            } else if bookmarks.get(file.fingerprint).done == file.entries {
                bookmarks.set(file.fingerprint, Bookmark::default());
            }
        }
        carryover.spool.rewind()?;
        carryover
            .reader
            .restart(files.iter().map(|file| parts_to_encode(file, &bookmarks)).collect());

        let mut restore = Restore::resumable(store, &mut bookmarks);
        stage_schema(&schema, &mut restore)?;
        let mut loader = Loader {
            restore,
            meta: meta.as_ref().map(Meta::rows).transpose()?,
            carryover,
            progress: request.progress,
            last_commit: Instant::now(),
            entries_done: 0,
            entries: files.iter().map(|file| file.entries).sum(),
            memories_unread: 0,
        };
        let loaded = loader.load_all(&files);
        let Restored { added, updated, skipped, .. } = loader.restore.restored();
        if let Err(cause) = loaded {
            return Err(if added > 0 {
                Error::Stopped { added, cause: cause.into() }
            } else {
                cause
            });
        }
        loader.carryover.recordings.report();
        schema.announce_modalities();
        Ok(Imported {
            added,
            updated,
            skipped: skipped as u64 + loader.memories_unread,
            forgotten: (held_before + added).saturating_sub(memories_and_dreams(store)),
        })
    }
}

fn memories_and_dreams(store: &Store) -> usize {
    let stats = store.snapshot().stats();
    stats.memories + stats.dreams
}

/// The parts of a file that have a placeholder for their vector, and are not in the store yet.
fn parts_to_encode(file: &CheckedFile<'_>, bookmarks: &FileBookmarks) -> Vec<u64> {
    let done = bookmarks.get(file.fingerprint).done;
    let missing = file.placeholders.iter().filter(|placeholder| placeholder.entry >= done);
    missing.map(|placeholder| placeholder.part.part).collect()
}

/// Puts the modalities, settings and recipes into the first commit.
fn stage_schema(planned: &PlannedSchema<'_>, restore: &mut Restore<'_>) -> Result<()> {
    let transaction = restore.transaction();
    for modality in &planned.schema.modalities {
        transaction.define(modality.clone());
    }
    transaction.configure(planned.schema.settings.clone());
    for (modality, recipe) in &planned.recipes {
        recipe.write(modality, transaction)?;
    }
    Ok(())
}

struct Loader<'a, 'r> {
    /// It makes the batches, keeps the bookmarks, and skips the entries that the store has.
    restore: Restore<'a>,
    meta: Option<MetaRows<'a>>,
    carryover: Carryover<'r>,
    progress: Progress,
    last_commit: Instant,
    entries_done: u64,
    entries: u64,
    /// The memories of the `.npy` files that were imported before, and so were not read again.
    memories_unread: u64,
}

impl Loader<'_, '_> {
    fn load_all(&mut self, files: &[CheckedFile<'_>]) -> Result<()> {
        for file in files {
            self.load_file(file)?;
        }
        self.restore.finish()?;
        Ok(())
    }

    fn load_file(&mut self, file: &CheckedFile<'_>) -> Result<()> {
        let done_before = self.restore.begin_source(file.fingerprint)?;
        if done_before == file.entries && file.npy_modality.is_some() {
            return self.skip_file(file);
        }
        let path = shown(&file.input.path);
        if (1..file.entries).contains(&done_before) {
            log::info!("{path}: going on from where the last run stopped");
        }
        let options = Options { modality: file.npy_modality.clone(), ..Options::default() };
        let inputs = std::slice::from_ref(file.input);
        let mut npy_reader = match file.npy_modality {
            Some(_) => Some(Reader::new(inputs, &options, Purpose::Import, None)?),
            None => None,
        };
        for number in 0..file.entries {
            let entry = match &mut npy_reader {
                Some(reader) => next_entry(reader)?,
                None => self.carryover.spool.pop()?,
            };
            let Some(entry) = entry else { bail!(Changed, "{path} changed while it was read") };
            self.load_entry(file, number, entry, number >= done_before)?;
        }
        if let Some(reader) = &mut npy_reader {
            require!(next_entry(reader)?.is_none(), Changed, "{path} changed while it was read");
        }
        Ok(())
    }

    fn skip_file(&mut self, file: &CheckedFile<'_>) -> Result<()> {
        self.entries_done += file.entries;
        self.memories_unread += file.memories;
        if let Some(meta) = &mut self.meta {
            for _ in 0..file.memories {
                meta.fill(&mut Memory::new())?;
            }
        }
        Ok(())
    }

    /// `is_new` is false for an entry that an earlier run has committed.
    fn load_entry(
        &mut self,
        file: &CheckedFile<'_>,
        number: u64,
        entry: Entry,
        is_new: bool,
    ) -> Result<()> {
        if self.entries_done.is_multiple_of(PROGRESS_ENTRIES) {
            self.report_progress();
        }
        self.entries_done += 1;
        match entry {
            Entry::Memory(mut memory) => {
                if is_new && let Some(message) = file.messages.get(number as usize) {
                    self.carryover.recordings.locate(*message, &mut memory);
                }
                if let Some(meta) = &mut self.meta {
                    meta.fill(&mut memory)?;
                }
                match file
                    .placeholders
                    .binary_search_by_key(&number, |placeholder| placeholder.entry)
                {
                    Ok(at) if is_new => self.encode_and_load(memory, file.placeholders[at])?,
                    _ => self.restore.remember(memory)?,
                }
            }
            Entry::Exported(mut item) => {
                file.sleep_lines.apply(number, &mut item);
                self.restore.add(item)?;
            }
            // The bookmarks of release 0.1.0 count these lines too.
            Entry::Slept | Entry::Updated(_) => self.restore.skip(),
        }
        Ok(())
    }

    fn encode_and_load(&mut self, mut memory: Memory, placeholder: Placeholder) -> Result<()> {
        placeholder.complete(&mut memory, &mut self.carryover.reader)?;
        self.restore.remember(memory)?;
        if self.last_commit.elapsed() >= COMMIT_INTERVAL {
            self.restore.commit()?;
            self.last_commit = Instant::now();
        }
        self.report_progress();
        Ok(())
    }

    fn report_progress(&self) {
        (self.progress)("importing", self.entries_done as f32 / self.entries as f32);
    }
}

fn next_entry(reader: &mut Reader<'_>) -> Result<Option<Entry>> {
    Ok(if let Some(Event::Entry(entry)) = reader.read()? { Some(entry) } else { None })
}
