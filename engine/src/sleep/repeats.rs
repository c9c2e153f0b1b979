//! A shortcut for eviction: finding copies that were written one after the other, with no search.
//!
//! Each memory that has not been measured is compared with one written just after it. If that alone
//! makes it less needed than nearly all measured memories, it is a *repeat*. A repeat can go at
//! once, since a search could only find it a better stand-in.
//!
//! The comparison runs back in time, and a memory that is no repeat stands in for those before it.
//! So the latest of a burst stays, and a slow pan is not lost through a chain of neighbours.

use super::novelty::{Cover, Subject};
use super::span::Spans;
use crate::catalog::Row;
use crate::contents::Contents;
use crate::{MemoryId, Result};

/// A repeat must be less needed than all but one in this many of the measured memories. A fixed
/// limit on novelty would not do, since one far outlier makes all other memories look alike.
const MEASURED_PER_LESS_NEEDED: usize = 8;
/// Memories are compared in runs of this length. The last of each run stays.
const RUN_LENGTH: usize = 64;

#[derive(Default)]
pub(super) struct Repeats {
    ids: Vec<MemoryId>,
    /// How many of the ids have been compared.
    compared: usize,
    need_limit: u64,
    /// Those that were found and have not been given out yet, the oldest last.
    found: Vec<(MemoryId, Cover)>,
}

impl Repeats {
    /// The need under which a memory is a repeat, given a sample of the measured memories' needs.
    /// `None` if the sample is too small to tell, or if there are plenty of exact copies to take.
    pub fn need_limit(mut needs: Vec<u64>) -> Option<u64> {
        let place = needs.len() / MEASURED_PER_LESS_NEEDED;
        (place > 0).then(|| *needs.select_nth_unstable(place).1).filter(|limit| *limit > 0)
    }

    /// Looks for repeats among `ids`, which rise.
    pub fn among(ids: Vec<MemoryId>, need_limit: u64) -> Self {
        Self { ids, need_limit, ..Self::default() }
    }

    /// The oldest repeat that is left.
    pub fn next(
        &mut self,
        contents: &Contents,
        spans: &Spans,
        may_go: impl Fn(MemoryId, &Row) -> bool,
    ) -> Result<Option<(MemoryId, Cover)>> {
        while self.found.is_empty()
            && let Some(run) = self.ids[self.compared..].chunks(RUN_LENGTH).next()
        {
            self.compared += run.len();
            let mut later = None::<Subject<'_>>;
            for &id in run.iter().rev() {
                let Some(own) = Subject::read(contents, id)? else { continue };
                let score = contents.catalog.score(own.row);
                let cover = (later.as_ref())
                    .filter(|later| contents.catalog.score(later.row) >= score)
                    .map_or(Cover::NONE, |later| own.cover_by(later, spans));
                if cover.is_of_a_copy()
                    && cover.need(score) < self.need_limit
                    && may_go(id, own.row)
                {
                    self.found.push((id, cover));
                } else {
                    later = Some(own);
                }
            }
        }
        Ok(self.found.pop())
    }
}
