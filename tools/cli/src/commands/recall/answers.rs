//! Gathering queries into batches, and printing their hits.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use dormouse::{Details, Explanation, Filter, Hit, Item, Memory, MemoryId, Query, Snapshot};
use serde::Serialize;

use super::Args;
use super::explain::{Costs, ShownExplanation, explain_many};
use crate::sources::{self, Entry, Event, Purpose, Reader};
use crate::terminal::memories::{MemoryTable, WithDistance};
use crate::terminal::{Output, PipeClosed, note, progress, show_notes};

/// The queries of one batch take about this much RAM, with their hits.
const BATCH_BYTES: usize = 4 << 20;

pub struct Answers<'a> {
    args: &'a Args,
    filter: Filter,
    snapshot: &'a Snapshot,
    output: &'a mut Output,
    table: MemoryTable,
    costs: Costs,
    batch: Vec<Memory>,
    batch_bytes: usize,
    answered: usize,
    has_hits: bool,
    to_reinforce: Vec<MemoryId>,
}

#[derive(Serialize)]
struct Answer {
    query: usize,
    hits: Vec<ShownHit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    explain: Option<ShownExplanation>,
}

#[derive(Serialize)]
struct ShownHit {
    #[serde(flatten)]
    memory: WithDistance<f32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    dream: bool,
}

impl ShownHit {
    fn new(memory: Details, distance: f32) -> Self {
        Self { dream: memory.dream.is_some(), memory: WithDistance::new(memory, Some(distance)) }
    }
}

impl<'a> Answers<'a> {
    pub fn new(
        args: &'a Args,
        filter: Filter,
        snapshot: &'a Snapshot,
        output: &'a mut Output,
    ) -> Self {
        let (batch, batch_bytes, answered, has_hits, to_reinforce) = Default::default();
        let (table, costs) = (MemoryTable::new(), Costs::default());
        Self {
            args,
            filter,
            snapshot,
            output,
            table,
            costs,
            batch,
            batch_bytes,
            answered,
            has_hits,
            to_reinforce,
        }
    }

    pub fn ask_each_in(&mut self, path: &Path) -> Result<()> {
        show_notes();
        let options = self.args.source_options(self.snapshot);
        let files = sources::files(&[path.into()], None)?;
        let mut reader = Reader::new(&files, &options, Purpose::Recall, Some(self.snapshot))?;
        while let Some(event) = reader.read()? {
            if let Event::Entry(
                Entry::Memory(cue) | Entry::Exported(Item::Memory { memory: cue, .. }),
            ) = event
            {
                self.ask(cue).with_context(|| reader.position())?;
            }
            if self.batch_bytes >= BATCH_BYTES {
                self.answer()?;
                progress::show("recalling", reader.share());
            }
        }
        reader.finish()
    }

    /// Checks the cue now, while its place in the file is known.
    pub fn ask(&mut self, cue: Memory) -> Result<()> {
        drop(self.args.query(&cue)?);
        let is_used = |name: &String| {
            self.args.modality.as_ref().is_none_or(|first| first == name)
                || self.args.rank.and.iter().any(|(other, _)| other == name)
        };
        for vector in cue.vectors.iter().filter(|vector| is_used(&vector.modality)) {
            let modality = self.snapshot.modality(&vector.modality)?;
            vector.encoder.iter().try_for_each(|encoder| modality.check_encoder(encoder))?;
            modality.check_vector(&vector.values)?;
        }
        self.batch_bytes += cue.bytes() + self.args.k.min(BATCH_BYTES) * size_of::<Hit>();
        self.batch.push(cue);
        Ok(())
    }

    fn answer(&mut self) -> Result<()> {
        let (args, batch) = (self.args, std::mem::take(&mut self.batch));
        let queries = batch.iter().map(|cue| Ok(args.query(cue)?.filter(self.filter.clone())));
        let queries = queries.collect::<Result<Vec<_>>>()?;
        for (hits, explanation) in self.recall(&queries)? {
            self.has_hits |= !hits.is_empty();
            self.to_reinforce.extend(hits.iter().filter(|_| args.reinforce).map(|hit| hit.id));
            let printed = self.print(&hits, explanation);
            self.unless_still_due(printed)?;
            self.answered += 1;
        }
        self.batch_bytes = 0;
        Ok(())
    }

    /// Each query's hits, with an explanation if that was asked for.
    fn recall(&self, queries: &[Query<'_>]) -> Result<Vec<(Vec<Hit>, Option<Explanation>)>> {
        let threads = self.args.threads.or_else(|| std::thread::available_parallelism().ok());
        let threads = threads.map_or(1, usize::from);
        if self.args.explain {
            let answers = explain_many(self.snapshot, queries, threads)?.into_iter();
            return Ok(answers.map(|(hits, explanation)| (hits, Some(explanation))).collect());
        }
        let answers = self.snapshot.recall_many(queries, threads)?;
        Ok(answers.into_iter().map(|hits| (hits, None)).collect())
    }

    fn print(&mut self, hits: &[Hit], explanation: Option<Explanation>) -> Result<()> {
        let (query, mut shown) = (self.answered, Vec::with_capacity(hits.len()));
        for &Hit { id, distance, .. } in hits {
            let Some(memory) = crate::open::if_sound(self.snapshot.details(id))? else { continue };
            if self.output.is_json {
                shown.push(ShownHit::new(memory, distance));
            } else {
                let query = self.args.file.is_some().then_some(query);
                self.table.row(query, Some(distance.into()), memory, self.output)?;
            }
        }
        if self.output.is_json {
            self.output.json(&Answer {
                query,
                hits: shown,
                explain: explanation.map(Into::into),
            })?;
        } else if let Some(explanation) = explanation {
            self.costs.add(explanation);
        }
        Ok(())
    }

    /// Prints what text mode has kept for the end.
    fn print_rest(&mut self) -> Result<()> {
        self.table.print(self.output)?;
        self.costs.describe().try_for_each(|sentences| self.output.line(sentences))
    }

    /// A closed pipe ends the command only if it has nothing to write to the store.
    fn unless_still_due(&self, printed: Result<()>) -> Result<()> {
        printed.or_else(|error| {
            ensure!(self.args.reinforce && error.is::<PipeClosed>(), error);
            Ok(())
        })
    }

    /// Returns the hits to reinforce.
    pub fn finish(mut self) -> Result<Vec<MemoryId>> {
        self.answer()?;
        if !self.has_hits && !self.output.is_json {
            note("no memory matches");
        }
        let printed = self.print_rest();
        self.unless_still_due(printed).map(|()| self.to_reinforce)
    }
}
