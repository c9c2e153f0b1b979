//! The second pass: committing in batches.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use dormouse::{Bookmark, Bookmarks, Memory, Restore, Restored, Store};

use super::COMMIT_INTERVAL;
use super::marks::Marks;
use super::meta::{Meta, Rows};
use super::plan::{CheckedFile, Plan};
use super::postponed::StandIn;
use super::spool::Spool;
use crate::sources::{Entry, Event, Options, Purpose, Reader, Recordings};
use crate::text::count;

/// What an import did, in memories and dreams.
#[derive(Default)]
pub struct Tally {
    /// They are new.
    pub added: usize,
    /// Their keys were in the store.
    pub updated: usize,
    /// An earlier run had added them.
    pub skipped: u64,
    /// They made way, under a budget.
    pub forgotten: usize,
}

impl Plan<'_> {
    /// Commits it all to the store that it was checked for.
    pub fn load(mut self, store: &Store) -> Result<Tally> {
        let mut spool = std::mem::replace(&mut self.spool, Spool::new(&self.request.store));
        spool.rewind()?;
        let recordings = std::mem::take(&mut self.recordings);
        let reader = self.reader.take().expect("the check leaves its reader");
        load(store, &self, Remains { spool, recordings, reader })
    }
}

/// What the first pass leaves for the second.
struct Remains<'a> {
    spool: Spool,
    recordings: Recordings,
    reader: Reader<'a>,
}

fn load(store: &Store, plan: &Plan<'_>, mut remains: Remains<'_>) -> Result<Tally> {
    let held = || store.snapshot().stats().memories + store.snapshot().stats().dreams;
    let held_before = held();
    let mut marks = Marks::read(&store.snapshot())?;
    for file in &plan.files {
        if !plan.request.again {
            file.chain.inherit_mark(file.hash, &mut marks);
        } else if marks.get(file.hash).done == file.entries {
            marks.set(file.hash, Bookmark::default());
        }
    }
    let missing = |file: &CheckedFile<'_>| {
        let done = marks.get(file.hash).done;
        file.stand_ins.iter().filter(|it| it.entry >= done).map(|it| it.part).collect()
    };
    remains.reader.repeat(plan.files.iter().map(missing).collect());
    let mut loader = Loader::new(Restore::resumable(store, &mut marks), plan, remains)?;
    let loaded = plan.files.iter().try_for_each(|file| loader.file(file));
    let loaded = loaded.and_then(|()| Ok(loader.restore.finish()?));
    let Restored { added, updated, skipped, .. } = loader.restore.restored();
    if added > 0 {
        let added = count(added, "memory");
        loaded.context(format!("stopped after {added}; the same command goes on from there"))?;
    } else {
        loaded?;
    }
    loader.remains.recordings.report();
    plan.announce_modalities();
    let forgotten = (held_before + added).saturating_sub(held());
    Ok(Tally { added, updated, skipped: skipped as u64 + loader.memories_unread, forgotten })
}

struct Loader<'a, 'r> {
    restore: Restore<'a>,
    plan: &'a Plan<'a>,
    meta: Option<Rows<'a>>,
    remains: Remains<'r>,
    last_commit: Instant,
    entries_met: u64,
    entries: u64,
    /// The memories of the files that were imported before, and so were not read again.
    memories_unread: u64,
}

impl<'a, 'r> Loader<'a, 'r> {
    fn new(mut restore: Restore<'a>, plan: &'a Plan<'a>, remains: Remains<'r>) -> Result<Self> {
        let transaction = restore.transaction();
        for modality in &plan.schema.modalities {
            transaction.define(modality.clone());
        }
        transaction.configure(plan.schema.settings.clone());
        for (modality, recipe) in &plan.recipes {
            recipe.write(modality, transaction)?;
        }
        let meta = plan.meta.as_ref().map(Meta::rows).transpose()?;
        let entries = plan.files.iter().map(|file| file.entries).sum();
        Ok(Self {
            restore,
            plan,
            meta,
            remains,
            last_commit: Instant::now(),
            entries_met: 0,
            entries,
            memories_unread: 0,
        })
    }

    fn file(&mut self, file: &CheckedFile<'_>) -> Result<()> {
        let done_before = self.restore.begin_source(file.hash)?;
        if done_before == file.entries && file.reread_for.is_some() {
            self.entries_met += file.entries;
            self.memories_unread += file.memories;
            return (0..file.memories).try_for_each(|_| self.describe(&mut Memory::new()));
        }
        let path = file.input.path.display();
        if (1..file.entries).contains(&done_before) {
            log::info!("{path}: going on from where the last run stopped");
        }
        let options = Options { modality: file.reread_for.clone(), ..Options::default() };
        let inputs = std::slice::from_ref(file.input);
        let reader =
            file.reread_for.as_ref().map(|_| Reader::new(inputs, &options, Purpose::Import, None));
        let mut reader = reader.transpose()?;
        let changed = || format!("{path} changed while it was read");
        for number in 0..file.entries {
            let entry = reader.as_mut().map_or_else(|| self.remains.spool.pop(), next_entry)?;
            self.show_progress();
            match entry.with_context(changed)? {
                Entry::Memory(mut memory) => {
                    if let Some(receipt) = file.receipts.get(number as usize)
                        && number >= done_before
                    {
                        self.remains.recordings.locate(*receipt, &mut memory);
                    }
                    self.describe(&mut memory)?;
                    let stand_in = file.stand_ins.binary_search_by_key(&number, |it| it.entry);
                    if let Some(at) = stand_in.ok().filter(|_| number >= done_before) {
                        self.remember_postponed(memory, file.stand_ins[at])?;
                    } else {
                        self.restore.remember(memory)?;
                    }
                }
                Entry::Exported(mut item) => {
                    file.sleep_lines.apply(number, &mut item);
                    self.restore.add(item)?;
                }
                // They are counted, as the bookmarks of release 0.1.0 count them.
                Entry::Slept | Entry::Updated(_) => self.restore.skip(),
            }
        }
        ensure!(reader.as_mut().map_or(Ok(None), next_entry)?.is_none(), changed());
        Ok(())
    }

    fn remember_postponed(&mut self, mut memory: Memory, stand_in: StandIn) -> Result<()> {
        stand_in.complete(&mut memory, &mut self.remains.reader)?;
        self.restore.remember(memory)?;
        if self.last_commit.elapsed() >= COMMIT_INTERVAL {
            self.restore.commit()?;
            self.last_commit = Instant::now();
        }
        self.report_share();
        Ok(())
    }

    fn describe(&mut self, memory: &mut Memory) -> Result<()> {
        self.meta.as_mut().map_or(Ok(()), |rows| rows.fill(memory))
    }

    fn show_progress(&mut self) {
        if self.entries_met.is_multiple_of(256) {
            self.report_share();
        }
        self.entries_met += 1;
    }

    fn report_share(&self) {
        (self.plan.request.progress)("importing", self.entries_met as f32 / self.entries as f32);
    }
}

fn next_entry(reader: &mut Reader<'_>) -> Result<Option<Entry>> {
    Ok(if let Some(Event::Entry(entry)) = reader.read()? { Some(entry) } else { None })
}
