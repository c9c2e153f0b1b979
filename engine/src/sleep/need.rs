//! The order in which a budget takes memories: the least needed first.
//!
//! A memory's *need* is its score times the eighth power of its [novelty](super::novelty), which
//! runs from 0 for an exact copy of a memory that stays to 1 for one that is unlike all others. The
//! power keeps reinforcement from protecting copies: ten times the score makes up for only a
//! quarter less novelty. The need is also multiplied by the square of its novelty beside its second
//! best stand-in. So of two near memories the one in the more crowded spot goes, which spreads the
//! rest more evenly.
//!
//! Each removal raises the novelty of its neighbours, so the order is worked out one memory at a
//! time. Say that A and B are two frames of a parked camera, and C is a corridor that was seen
//! once:
//!
//! | | Score | Stand-in | Novelty | Need | |
//! | --- | --- | --- | --- | --- | --- |
//! | A | 1 | B | 0.5 | 0.004 | It goes first. |
//! | B | 10 | A | 0.5 | 0.04 | Its stand-in is gone, so it is measured again, and needs 10. |
//! | C | 0.8 | none | 1 | 0.8 | It goes before B, but only once no copies are left. |
//!
//! This is the lazy greedy method. A need can only rise as other memories go, so a stale need is a
//! lower bound, and only the front of the queue has to be checked. The writer keeps the
//! [`StandIns`] between evictions, so a memory is searched for when it is new, and again only if
//! its stand-ins have gone. [Repeats](super::repeats) are taken before the queue, with no search.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::novelty::Cover;
use super::remaining::Remaining;
use super::repeats::Repeats;
use super::stand_ins::{Measurement, StandIns};
use crate::catalog::{Catalog, Row};
use crate::view::View;
use crate::{MemoryId, Result};

/// For each memory that is to go, this many are compared in search of repeats.
const COMPARED_PER_EVICTED: usize = 4;
/// For each that is still to go after the repeats, this many are measured.
const MEASURED_PER_EVICTED: usize = 2;
/// When the copies of a [stretch](super::stand_ins) run out, another is measured, up to this many
/// for one eviction.
const STRETCHES_MAX: usize = 4;

/// The limit on a repeat's need is found from a sample of one in this many facts.
const FACTS_PER_SAMPLED: usize = 8;

/// A memory that a budget would remove, and why.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Eviction {
    /// The memory or dream.
    pub id: MemoryId,
    /// Its score.
    pub score: f64,
    /// The memory that is most like it, among those that are left when it goes. `None` for a dream,
    /// and if no memory is like it, so that it goes for its score alone.
    pub stand_in: Option<MemoryId>,
    /// From 0 for an exact copy of its stand-in, to 1 if it has none.
    pub novelty: f32,
}

/// Need, score and id. The greatest rank goes first: the least needed, then the lowest score, and
/// then the oldest.
type Rank = Reverse<(u64, u32, MemoryId)>;

/// Whether a memory may be evicted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Eligibility {
    MayGo,
    Stays,
    /// It is removed anyway, and so cannot stand in for another.
    Gone,
}

/// Gives the memories that may go, in the order in which they should.
pub(crate) struct EvictionOrder<'a> {
    known: &'a mut StandIns,
    /// The store whose vectors are compared.
    view: &'a View,
    eligibility: &'a dyn Fn(MemoryId, &Row) -> Eligibility,
    /// About how many more will be asked for.
    count: usize,
    dreams: BinaryHeap<Rank>,
    /// The facts that may go, each with the position of its entry.
    facts: Vec<(usize, &'a Row)>,
    gone: Vec<MemoryId>,
    stretches_left: usize,
    /// `None` until the first fact is asked for.
    progress: Option<(Remaining<'a>, Stage)>,
}

enum Stage {
    Repeats(Repeats),
    Queue(Queue),
}

struct Queue {
    ranks: BinaryHeap<Rank>,
    /// Whether a copy has gone since the last stretch was measured. If so, the next stretch may
    /// hold more.
    has_had_copies: bool,
}

/// What is at the front of the queue.
enum Front {
    Goes(MemoryId, Cover),
    /// More must be measured first.
    Unknown,
    Empty,
}

impl<'a> EvictionOrder<'a> {
    /// Reads the catalog once. All other work is in proportion to `count`, which is about how many
    /// memories will be asked for.
    pub fn new(
        known: &'a mut StandIns,
        view: &'a View,
        eligibility: &'a dyn Fn(MemoryId, &Row) -> Eligibility,
        count: usize,
    ) -> Self {
        let catalog = &view.contents.catalog;
        let (mut dreams, mut gone) = (BinaryHeap::new(), Vec::new());
        let mut facts = Vec::with_capacity(catalog.facts());
        known.follow(catalog, |id, row, position| match eligibility(id, row) {
            Eligibility::MayGo if row.labels.dream => {
                dreams.push(rank(catalog, id, row, Cover::NONE))
            }
            Eligibility::MayGo => facts.push((position, row)),
            Eligibility::Stays => {}
            Eligibility::Gone => gone.push(id),
        });
        Self {
            known,
            view,
            eligibility,
            count,
            dreams,
            facts,
            gone,
            stretches_left: STRETCHES_MAX,
            progress: None,
        }
    }

    /// All memories that may go, in no order. Call it before any has been taken.
    pub fn candidates(&self) -> impl Iterator<Item = MemoryId> {
        let facts = self.facts.iter().map(|(position, _)| self.known.entries[*position].id);
        self.dreams.iter().map(|Reverse((.., id))| *id).chain(facts)
    }

    pub fn next_dream(&mut self) -> Option<Eviction> {
        let Reverse((.., id)) = self.dreams.pop()?;
        let catalog = &self.view.contents.catalog;
        Some(eviction(catalog, id, catalog.row(id).ok()?, Cover::NONE))
    }

    /// The next memory to evict. All dreams come before any fact.
    pub fn next(&mut self) -> Result<Option<Eviction>> {
        if let Some(dream) = self.next_dream() {
            return Ok(Some(dream));
        }
        let (remaining, mut stage) = self.progress.take().map_or_else(|| self.start(), Ok)?;
        let contents = &self.view.contents;
        let eligibility = self.eligibility;
        let may_go = |id, row: &Row| eligibility(id, row) == Eligibility::MayGo;
        let next = loop {
            match &mut stage {
                Stage::Repeats(repeats) => {
                    match repeats.next(contents, &self.known.spans, may_go)? {
                        None => stage = Stage::Queue(self.queue(&remaining)?),
                        repeat => break repeat,
                    }
                }
                Stage::Queue(queue) => match self.front(&remaining, queue)? {
                    Front::Goes(id, cover) => break Some((id, cover)),
                    Front::Unknown => stage = Stage::Queue(self.queue(&remaining)?),
                    Front::Empty => break None,
                },
            }
        };
        let (remaining, _) = self.progress.insert((remaining, stage));
        let Some((id, cover)) = next else { return Ok(None) };
        remaining.take(id);
        self.count = self.count.saturating_sub(1);
        Ok(Some(eviction(&contents.catalog, id, contents.catalog.row(id)?, cover)))
    }

    fn start(&mut self) -> Result<(Remaining<'a>, Stage)> {
        let mut remaining = Remaining::new(&self.view.contents, &self.view.indexes)?;
        self.gone.iter().for_each(|id| remaining.take(*id));

        let catalog = &self.view.contents.catalog;
        let needs = self.facts.iter().step_by(FACTS_PER_SAMPLED).filter_map(|(at, row)| {
            let Measurement { measured_at, cover, .. } = self.known.entries[*at];
            (measured_at > 0).then(|| cover.need(catalog.score(row)))
        });
        let mut repeats = Repeats::default();
        if let Some(need_limit) = Repeats::need_limit(needs.collect()) {
            let size = self.count.saturating_mul(COMPARED_PER_EVICTED);
            let stretch = self.known.next_stretch(&remaining, &self.facts, size)?;
            repeats = Repeats::among(stretch, need_limit);
        }
        Ok((remaining, Stage::Repeats(repeats)))
    }

    /// Measures a stretch, and ranks all facts that remain.
    fn queue(&mut self, remaining: &Remaining<'_>) -> Result<Queue> {
        let size = self.count.saturating_mul(MEASURED_PER_EVICTED);
        loop {
            let stretch = self.known.next_stretch(remaining, &self.facts, size)?;
            if self.known.measure_all(remaining, &stretch)? {
                break;
            }
        }
        let mut is_all_measured = true;
        let ranks = self.facts.iter().map(|&(position, row)| {
            let Measurement { id, cover, measured_at } = self.known.entries[position];
            is_all_measured &= measured_at > 0 || remaining.is_taken(id);
            rank(&self.view.contents.catalog, id, row, cover)
        });
        let ranks = ranks.collect();
        self.stretches_left =
            if is_all_measured { 0 } else { self.stretches_left.saturating_sub(1) };
        Ok(Queue { ranks, has_had_copies: false })
    }

    fn front(&mut self, remaining: &Remaining<'_>, queue: &mut Queue) -> Result<Front> {
        let catalog = &self.view.contents.catalog;
        let Queue { ranks, has_had_copies } = queue;
        while let Some(Reverse((.., id))) = ranks.pop() {
            if remaining.is_taken(id) {
                continue;
            }
            // A memory that was never measured may widen a span, which makes all ranks stale.
            if self.known.entry(id).measured_at == 0 && !self.known.measure_all(remaining, &[id])? {
                return Ok(Front::Unknown);
            }
            let (row, entry) = (catalog.row(id)?, self.known.entry(id));
            entry.refresh(row, remaining);
            let is_next =
                |cover| ranks.peek().is_none_or(|next| *next < rank(catalog, id, row, cover));
            let mut cover = entry.cover;
            // Search only if the lower bound still leaves the memory at the front.
            if is_next(cover) && !cover.is_known() {
                cover = self.known.measure(remaining, id)?;
            }
            if !is_next(cover) {
                ranks.push(rank(catalog, id, row, cover));
            } else if *has_had_copies && !cover.is_of_a_copy() && self.stretches_left > 0 {
                return Ok(Front::Unknown);
            } else {
                *has_had_copies |= cover.is_of_a_copy();
                return Ok(Front::Goes(id, cover));
            }
        }
        Ok(Front::Empty)
    }
}

fn rank(catalog: &Catalog, id: MemoryId, row: &Row, cover: Cover) -> Rank {
    let score = catalog.score(row);
    Reverse((cover.need(score), score.0, id))
}

fn eviction(catalog: &Catalog, id: MemoryId, row: &Row, cover: Cover) -> Eviction {
    let score = catalog.score(row).value();
    Eviction { id, score, stand_in: cover.best(), novelty: cover.novelties()[0] }
}
