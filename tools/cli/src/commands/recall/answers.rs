//! Gathering queries into batches, and printing their hits.

use std::panic::resume_unwind;
use std::path::Path;

use anyhow::{Context, Result};
use dormouse::{Explanation, Filter, Hit, Item, Memory, MemoryId, Snapshot};
use dormouse_ask::Visits;
use dormouse_files::sources::{self, Entry, Event, Purpose, Reader};
use serde::Serialize;

use super::args::Args;
use super::explain::{Costs, ShownExplanation};
use super::hit::{Match, ShownHit};
use crate::terminal::memories::MemoryTable;
use crate::terminal::{Output, PipeClosed, note, progress, show_notes};

/// The queries of one batch take about this much RAM, with their hits.
const BATCH_BYTES: usize = 4 << 20;
/// Fewer queries than this are not worth a thread of their own.
const QUERIES_PER_THREAD_MIN: usize = 16;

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

impl<'a> Answers<'a> {
    pub fn new(
        args: &'a Args,
        filter: Filter,
        snapshot: &'a Snapshot,
        output: &'a mut Output,
    ) -> Self {
        Self {
            args,
            filter,
            snapshot,
            output,
            table: MemoryTable::new(),
            costs: Costs::default(),
            batch: Vec::new(),
            batch_bytes: 0,
            answered: 0,
            has_hits: false,
            to_reinforce: Vec::new(),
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
                progress::show("recalling", reader.progress());
            }
        }
        Ok(reader.finish()?)
    }

    /// Adds a cue to the batch. It is checked now, while its place in the file is known.
    pub fn ask(&mut self, cue: Memory) -> Result<()> {
        let _checked = self.args.query(&cue)?;
        let is_used = |name: &String| {
            self.args.modality.as_ref().is_none_or(|first| first == name)
                || self.args.rank.and.iter().any(|(other, _)| other == name)
        };
        for vector in cue.vectors.iter().filter(|vector| is_used(&vector.modality)) {
            let modality = self.snapshot.modality(&vector.modality)?;
            if let Some(encoder) = &vector.encoder {
                modality.check_encoder(encoder)?;
            }
            modality.check_vector(&vector.values)?;
        }
        self.batch_bytes += cue.bytes() + self.args.k.min(BATCH_BYTES) * size_of::<Match>();
        self.batch.push(cue);
        Ok(())
    }

    fn answer(&mut self) -> Result<()> {
        let batch = std::mem::take(&mut self.batch);
        for (hits, explanation) in self.recall(&batch)? {
            self.has_hits |= !hits.is_empty();
            if self.args.reinforce {
                self.to_reinforce.extend(hits.iter().map(|found| found.hit.id));
            }
            let printed = self.print(&hits, explanation);
            self.tolerate_closed_pipe(printed)?;
            self.answered += 1;
        }
        self.batch_bytes = 0;
        Ok(())
    }

    /// Each cue's hits, with an explanation if that was asked for.
    fn recall(&self, cues: &[Memory]) -> Result<Vec<(Vec<Match>, Option<Explanation>)>> {
        let Self { args, snapshot, filter, .. } = self;
        let threads = args.threads.or_else(|| std::thread::available_parallelism().ok());
        let threads = threads.map_or(1, usize::from);
        let query = |cue| anyhow::Ok(args.query(cue)?.filter(filter.clone()));
        let matches = |hits: Vec<Hit>| hits.into_iter().map(Match::from).collect();
        if args.wants_visits() {
            map_on_threads(cues, threads, |cue| {
                let visits = Visits::new(snapshot, args.modality_of(cue)?, filter);
                let (visits, cost) = visits.recall(&query(cue)?, args.k)?;
                Ok((visits.into_iter().map(Match::from).collect(), args.explain.then_some(cost)))
            })
        } else if args.explain {
            map_on_threads(cues, threads, |cue| {
                let (hits, cost) = snapshot.explain(query(cue)?)?;
                Ok((matches(hits), Some(cost)))
            })
        } else {
            let queries = cues.iter().map(query).collect::<Result<Vec<_>>>()?;
            let answers = snapshot.recall_many(&queries, threads)?;
            Ok(answers.into_iter().map(|hits| (matches(hits), None)).collect())
        }
    }

    fn print(&mut self, hits: &[Match], explanation: Option<Explanation>) -> Result<()> {
        let (query, mut shown) = (self.answered, Vec::with_capacity(hits.len()));
        for found in hits {
            let Some(hit) = ShownHit::read(found, self.args, self.snapshot)? else { continue };
            if self.output.is_json {
                shown.push(hit);
            } else {
                let (memory, found) = hit.into_row(self.args.file.is_some().then_some(query));
                self.table.row(memory, found, self.output)?;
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
    fn tolerate_closed_pipe(&self, printed: Result<()>) -> Result<()> {
        match printed {
            Err(error) if self.args.reinforce && error.is::<PipeClosed>() => Ok(()),
            printed => printed,
        }
    }

    /// Returns the hits to reinforce.
    pub fn finish(mut self) -> Result<Vec<MemoryId>> {
        self.answer()?;
        if !self.has_hits && !self.output.is_json {
            note("no memory matches");
        }
        let printed = self.print_rest();
        self.tolerate_closed_pipe(printed)?;
        Ok(self.to_reinforce)
    }
}

/// Answers each cue, in order, on up to this many threads.
fn map_on_threads<'a, T: Send>(
    cues: &'a [Memory],
    threads: usize,
    answer: impl Fn(&'a Memory) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let answer_all = |share: &'a [Memory]| share.iter().map(&answer).collect::<Vec<_>>();
    let shares = cues.chunks(cues.len().div_ceil(threads).max(QUERIES_PER_THREAD_MIN));
    std::thread::scope(|scope| {
        let workers: Vec<_> = shares.map(|share| scope.spawn(move || answer_all(share))).collect();
        let answers = workers.into_iter().map(|worker| worker.join());
        answers.flat_map(|share| share.unwrap_or_else(|panic| resume_unwind(panic))).collect()
    })
}
