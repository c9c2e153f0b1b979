//! The second pass: committing in batches.

use anyhow::{Context, Result, ensure};
use dormouse::{Memory, Store, Transaction};

use super::marks::{Mark, Marks};
use super::meta::{Meta, Rows};
use super::plan::{CheckedFile, Plan};
use super::restore::{self, Restore};
use super::spool::Spool;
use crate::sources::{Entry, Event, Options, Purpose, Reader};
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
        load(store, &self, spool)
    }
}

fn load(store: &Store, plan: &Plan<'_>, spool: Spool) -> Result<Tally> {
    let held = || store.snapshot().stats().memories + store.snapshot().stats().dreams;
    let held_before = held();
    let mut loader = Loader::new(store, plan, spool)?;
    let loaded = plan.files.iter().try_for_each(|file| loader.file(file));
    let loaded = loaded.and_then(|()| loader.commit());
    let mut tally = loader.tally;
    if tally.added > 0 {
        let added = count(tally.added, "memory");
        loaded.context(format!("stopped after {added}; the same command goes on from there"))?;
    } else {
        loaded?;
    }
    plan.announce_modalities();
    tally.forgotten = (held_before + tally.added).saturating_sub(held());
    Ok(tally)
}

struct Loader<'a> {
    store: &'a Store,
    plan: &'a Plan<'a>,
    meta: Option<Rows<'a>>,
    spool: Spool,
    marks: Marks,
    transaction: Transaction,
    batch_bytes: usize,
    batch_bytes_max: usize,
    entries_met: u64,
    entries: u64,
    /// The updates in the transaction that only make a restored memory new again.
    touched: usize,
    /// Whether the store is the copy of an export under that export's budget, of which the states
    /// may take any share.
    restores_budget: bool,
    tally: Tally,
}

impl<'a> Loader<'a> {
    fn new(store: &'a Store, plan: &'a Plan<'a>, spool: Spool) -> Result<Self> {
        let mut marks = Marks::read(&store.snapshot())?;
        for file in plan.files.iter().filter(|_| plan.request.again) {
            if marks.get(file.hash).done == file.entries {
                marks.set(file.hash, Mark::default());
            }
        }
        let mut transaction = store.transaction();
        plan.schema.modalities.iter().fold(&mut transaction, |all, one| all.define(one.clone()));
        transaction.configure(plan.schema.settings.clone());
        for (modality, recipe) in &plan.recipes {
            recipe.write(modality, &mut transaction)?;
        }
        Ok(Self {
            store,
            plan,
            meta: plan.meta.as_ref().map(Meta::rows).transpose()?,
            spool,
            marks,
            transaction,
            batch_bytes: 0,
            batch_bytes_max: super::batch_bytes(&plan.schema.settings),
            entries_met: 0,
            entries: plan.files.iter().map(|file| file.entries).sum(),
            touched: 0,
            restores_budget: false,
            tally: Tally::default(),
        })
    }

    fn file(&mut self, file: &CheckedFile<'_>) -> Result<()> {
        let mut mark = self.marks.get(file.hash);
        let done_before = mark.done;
        if done_before == file.entries && file.reread_for.is_some() {
            self.entries_met += file.entries;
            self.tally.skipped += file.memories;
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
        let (mut reader, mut export) = (reader.transpose()?, None);
        let changed = || format!("{path} changed while it was read");
        for number in 0..file.entries {
            let entry = reader.as_mut().map_or_else(|| self.spool.pop(), next_entry)?;
            let mut entry = entry.with_context(changed)?;
            self.show_progress();
            self.prepare(&mut entry, &mut export)?;
            if number < done_before {
                let is_memory = matches!(entry, Entry::Memory(_) | Entry::Exported(..));
                self.tally.skipped += u64::from(is_memory);
                if let (Entry::Step(_), Some(export)) = (entry, &mut export) {
                    export.is_first_step();
                }
                continue;
            }
            let bytes = entry.bytes();
            if self.batch_bytes > 0 && self.batch_bytes + bytes > self.batch_bytes_max {
                self.marks.set(file.hash, mark.clone());
                self.commit()?;
            }
            self.batch_bytes += bytes;
            let ends_commit = matches!(entry, Entry::Slept);
            self.add(entry, export.as_mut(), &mut mark)?;
            mark.done += 1;
            if ends_commit {
                self.marks.set(file.hash, mark.clone());
                self.commit()?;
            }
        }
        ensure!(reader.as_mut().map_or(Ok(None), next_entry)?.is_none(), changed());
        if done_before == file.entries {
            return Ok(());
        }
        if let Some(export) = export {
            export.end(&mark, &mut self.transaction);
        }
        self.marks.set(file.hash, mark);
        Ok(())
    }

    /// What is due for every entry, whether or not a past run has added it.
    fn prepare(&mut self, entry: &mut Entry, export: &mut Option<Restore>) -> Result<()> {
        match (entry, export) {
            (Entry::Memory(memory), _) => self.describe(memory)?,
            (Entry::Store { last_id, schema, .. }, export) => {
                // The ids and keys of the files before it must be known.
                self.commit()?;
                *export =
                    Some(Restore::new(&self.store.snapshot(), *last_id, schema.settings.clone()));
            }
            (Entry::Exported(id, memory, _), Some(export)) => {
                restore::cap_score(memory, &self.plan.schema.settings);
                export.meet(*id, memory, &self.store.snapshot())?;
            }
            _ => {}
        }
        Ok(())
    }

    fn describe(&mut self, memory: &mut Memory) -> Result<()> {
        self.meta.as_mut().map_or(Ok(()), |rows| rows.fill(memory))
    }

    fn add(&mut self, entry: Entry, export: Option<&mut Restore>, mark: &mut Mark) -> Result<()> {
        let transaction = &mut self.transaction;
        match (entry, export) {
            (Entry::Exported(id, memory, dreamt), Some(export)) => {
                export.memory(id, memory, dreamt, mark, transaction)
            }
            (Entry::Memory(memory) | Entry::Exported(_, memory, _), _) => {
                transaction.remember(memory);
            }
            (Entry::Store { sleeps, first_step, evicted, .. }, export) => {
                if self.store.snapshot().step_range().end == 0 {
                    transaction.restore_first_step(first_step);
                }
                if let Some(export) = export {
                    export.begin(sleeps, evicted, mark, transaction);
                }
            }
            (Entry::Slept | Entry::Updated(_), _) if !Restore::is_copy(mark) => {}
            (Entry::Slept, _) => drop(transaction.restore_slept()),
            (Entry::Updated(key), _) => {
                // It may have made way under a budget.
                if self.store.snapshot().find(&key)?.is_some() {
                    transaction.remember(Memory::new().key(key));
                    self.touched += 1;
                }
            }
            (Entry::Step(step), export) => {
                if export.is_some_and(Restore::is_first_step) {
                    transaction.end_episode();
                }
                transaction.push_step(step);
            }
            (Entry::State(name, versions), export) => {
                let settings = &self.plan.schema.settings;
                self.restores_budget |= Restore::is_copy(mark)
                    && export.is_some_and(|export| export.exported_settings == *settings);
                restore::state(&name, versions, &self.store.snapshot(), transaction);
            }
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        let mut transaction = std::mem::replace(&mut self.transaction, self.store.transaction());
        self.marks.write(&mut transaction)?;
        if self.restores_budget {
            transaction.restore_settings(self.plan.schema.settings.clone());
        }
        self.batch_bytes = 0;
        let mut last_id = self.store.snapshot().stats().last_id;
        for id in transaction.commit()? {
            if id > last_id {
                self.tally.added += 1
            } else {
                self.tally.updated += 1
            }
            last_id = last_id.max(id);
        }
        self.tally.updated -= std::mem::take(&mut self.touched);
        Ok(())
    }

    fn show_progress(&mut self) {
        if self.entries_met.is_multiple_of(256) {
            (self.plan.request.progress)(
                "importing",
                self.entries_met as f32 / self.entries as f32,
            );
        }
        self.entries_met += 1;
    }
}

fn next_entry(reader: &mut Reader<'_>) -> Result<Option<Entry>> {
    Ok(if let Some(Event::Entry(entry)) = reader.read()? { Some(entry) } else { None })
}
