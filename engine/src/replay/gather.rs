//! Filling a batch with the values of the steps that were drawn.
//!
//! First the cache takes in the steps that it has room for. From then on nothing shared changes, so
//! several threads can each fill some rows, from the cache or else from the disk. That pays for a
//! batch of pictures, since one core cannot copy as fast as RAM can deliver.

use std::time::Instant;

use super::cache::StepCache;
use super::links::Links;
use super::records::{READ_COST_BYTES, ReadAhead, Records};
use super::steps::{ArrayRows, StepRows, split, split_off};
use super::{Batch, Replay, Sampling, Steps};
use crate::format::step::{self, Content};
use crate::index::prefetch_run;
use crate::parallel::share;
use crate::{Array, End, Result, Snapshot, StepLayout};

/// A step is prefetched this many rows before it is copied.
const PREFETCH_ROWS: usize = 4;
/// Threads take this many rows at a time, so that one which starts late takes fewer.
const ROWS_PER_JOB: usize = 16;

/// The steps that a return covers.
#[derive(Clone, Copy)]
struct Span {
    /// How many steps' rewards it sums.
    steps: usize,
    /// The step whose record has the next observation.
    last: u64,
    /// Whether the sum includes the reward of `last`, which then ends its episode.
    includes_last: bool,
}

impl Span {
    fn starting_at(first: u64, links: &Links, steps_max: usize) -> Self {
        let mut span = Self { steps: 0, last: first, includes_last: false };
        while span.steps < steps_max {
            let Some(next) = links.next_in_episode(span.last) else {
                span.includes_last = links.has_next(span.last);
                span.steps += usize::from(span.includes_last);
                break;
            };
            (span.steps, span.last) = (span.steps + 1, next);
        }
        span
    }
}

/// Some rows of a batch, from row `first` on.
struct Job<'a> {
    first: usize,
    steps: StepRows<'a>,
    next_observations: ArrayRows<'a>,
    returns: &'a mut [f32],
    discounts: &'a mut [f32],
}

impl Job<'_> {
    /// Splits off up to `count_max` of the first rows. `None` if no row is left.
    fn split_off(&mut self, count_max: usize) -> Option<Self> {
        let count = Some(count_max.min(self.returns.len())).filter(|count| *count > 0)?;
        self.first += count;
        Some(Self {
            first: self.first - count,
            steps: self.steps.split_off(count),
            next_observations: self.next_observations.split_off(count),
            returns: split_off(&mut self.returns, count),
            discounts: split_off(&mut self.discounts, count),
        })
    }
}

/// What all threads share.
struct Gathering<'a> {
    links: &'a Links,
    cache: &'a StepCache,
    numbers: &'a [u64],
    /// The span of each row, or `None` for padding.
    spans: &'a [Option<Span>],
    action_bytes: usize,
    discount: f32,
}

impl Replay {
    /// Fills in all of the batch but its numbers and weights.
    pub(super) fn read_rows(
        &mut self,
        snapshot: &Snapshot,
        sampling: &Sampling,
        batch: &mut Batch,
    ) -> Result<()> {
        let layout = snapshot.step_layout().unwrap_or_else(|| StepLayout::plain(0));
        let content_bytes = step::content_bytes(&layout);
        let slots =
            StepCache::slots_within(self.cache_bytes, content_bytes, snapshot.settings().steps_max);
        self.cache.take_if(|(old, cache)| *old != layout || cache.slots() != slots);
        let (_, cache) = self
            .cache
            .get_or_insert_with(|| (layout.clone(), StepCache::new(content_bytes, slots)));

        let (links, count) = (&self.links, batch.steps.numbers.len());
        let spans = describe_rows(links, sampling, batch);
        let mut readers = vec![Records::new(snapshot, &layout)];
        // The work of filling the batch, as the number of bytes that would take as long to copy.
        let mut cost_bytes = 0;
        for (number, span) in batch.steps.numbers.iter().zip(&spans) {
            let Some(span) = span else { continue };
            let mut load = |number| cache.load(number, links.steps.start, &mut readers[0]);
            let is_cached = load(*number) & load(span.last);
            // A record from disk is copied twice, and checked.
            cost_bytes +=
                if is_cached { 2 * content_bytes } else { 6 * content_bytes + READ_COST_BYTES };
        }
        let threads = self.threads.threads_for(cost_bytes);
        readers.resize_with(threads, || Records::new(snapshot, &layout));

        batch.returns.resize(count, 0.0);
        batch.discounts.resize(count, 0.0);
        batch.next_observations.resize_with(layout.observation.len(), Array::default);
        let (numbers, steps) = batch.steps.rows(&layout)?;
        let next_observations =
            ArrayRows::new(&mut batch.next_observations, &layout.observation, count)?;
        let (returns, discounts) = (&mut batch.returns[..], &mut batch.discounts[..]);
        let mut all = Job { first: 0, steps, next_observations, returns, discounts };
        let (action_bytes, discount) = (layout.action_bytes(), sampling.discount);
        let gathering = Gathering { links, cache, numbers, spans: &spans, action_bytes, discount };
        let (start, rows_per_job) =
            (Instant::now(), if threads > 1 { ROWS_PER_JOB } else { count });
        let jobs = std::iter::from_fn(|| all.split_off(rows_per_job));
        share(&mut readers, jobs, |records, job| gathering.fill(records, job))?;
        self.threads.record(cost_bytes, start.elapsed());
        Ok(())
    }
}

/// Fills in the columns that the links know, and gives each row's span.
fn describe_rows(links: &Links, sampling: &Sampling, batch: &mut Batch) -> Vec<Option<Span>> {
    let Batch { steps: Steps { numbers, ends, streams, .. }, has_next, .. } = batch;
    let rows = || numbers.iter().map(|number| Some(*number).filter(|n| *n != Steps::PADDING));
    *ends = rows().map(|number| links.get(number?).end).collect();
    *streams = rows().map(|number| number.map_or(0, |number| links.get(number).stream)).collect();
    let spans: Vec<_> = rows()
        .map(|number| Some(Span::starting_at(number?, links, sampling.return_steps)))
        .collect();
    *has_next = spans.iter().map(|span| span.is_some_and(|span| span.steps > 0)).collect();
    spans
}

impl Gathering<'_> {
    fn fill(&self, records: &mut Records<'_>, mut job: Job<'_>) -> Result<()> {
        for (row, at) in (0..job.returns.len()).zip(job.first..) {
            if let Some(Some(later)) = self.spans.get(at + PREFETCH_ROWS) {
                for number in [self.numbers[at + PREFETCH_ROWS], later.last] {
                    match self.cache.get(number) {
                        Some(cached) => prefetch_run(cached),
                        None => records.prefetch(number),
                    }
                }
            }
            let Some(span) = &self.spans[at] else {
                job.steps.set(row, &Content::default());
                job.next_observations.set(row, &[]);
                (job.returns[row], job.discounts[row]) = (0.0, 0.0);
                continue;
            };
            let content = self.content(records, self.numbers[at], span)?;
            job.steps.set(row, &content);
            let first = (self.numbers[at], content.reward);
            (job.returns[row], job.discounts[row]) = self.sum_rewards(records, first, span)?;
            job.next_observations.set(row, self.next_observation(records, span)?);
        }
        Ok(())
    }

    /// The return from a step with this number and reward, and the discount of what comes after.
    fn sum_rewards(
        &self,
        records: &mut Records<'_>,
        (mut number, mut reward): (u64, f32),
        span: &Span,
    ) -> Result<(f32, f32)> {
        let (mut sum, mut discount) = (0.0, 1.0);
        for done in 1..=span.steps {
            (sum, discount) = (sum + discount * reward, discount * self.discount);
            if let Some(next) = self.links.next_in_stream(number).filter(|_| done < span.steps) {
                (number, reward) = (next, self.content(records, next, span)?.reward);
            }
        }
        let is_over = span.includes_last && self.links.get(span.last).end == Some(End::Terminal);
        Ok((sum, if is_over { 0.0 } else { discount }))
    }

    /// The observation at which a return stops. It is empty after a terminal step that has no
    /// final observation.
    fn next_observation<'a>(
        &'a self,
        records: &'a mut Records<'_>,
        span: &Span,
    ) -> Result<&'a [u8]> {
        if !span.includes_last {
            Ok(self.content(records, span.last, span)?.observations)
        } else if self.links.get(span.last).has_final_observation {
            // The record has the step's own observation, and then the final one.
            let both =
                split(records.get(span.last, ReadAhead::NONE)?, self.action_bytes).observations;
            Ok(&both[both.len() / 2..])
        } else {
            Ok(&[])
        }
    }

    #[inline]
    fn content<'a>(
        &'a self,
        records: &'a mut Records<'_>,
        number: u64,
        span: &Span,
    ) -> Result<Content<'a>> {
        let content = match self.cache.get(number) {
            Some(cached) => cached,
            None => records.get(number, ReadAhead { last: span.last, count: span.steps })?,
        };
        Ok(split(content, self.action_bytes))
    }
}
