//! Who decided each tick, kept in the store.
//!
//! The log is a ring of pages, each a state with one byte for each tick. So a save rewrites only
//! the newest page.

use dormouse::{Snapshot, Transaction};

use super::decider::Decider;
use crate::{Result, state};

const PAGES: u64 = 32;
/// A page is closed by the first save that finds it this long.
const PAGE_TICKS: usize = 4096;

#[derive(Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
struct Page {
    number: u64,
    first_tick: u64,
    ranks: Vec<u8>,
}

fn name(number: u64) -> String {
    format!("robot/decisions/{:02}", number % PAGES)
}

fn pages(snapshot: &Snapshot) -> impl Iterator<Item = Result<Page>> {
    (0..PAGES).filter_map(|number| {
        Some(state::get(snapshot, &name(number)).transpose()?.map_err(Into::into))
    })
}

/// The page that is being filled.
pub(super) struct DecisionLog(Page);

impl DecisionLog {
    /// Goes on with the newest page. A damaged one is skipped, as it is no reason to stop a robot.
    pub fn open(snapshot: &Snapshot) -> Self {
        Self(pages(snapshot).flatten().max_by_key(|page| page.number).unwrap_or_default())
    }

    pub fn push(&mut self, decider: Decider) {
        self.0.ranks.push(decider.rank() as u8);
    }

    pub fn save(&self, transaction: &mut Transaction) {
        if !self.0.ranks.is_empty() {
            state::put(transaction, &name(self.0.number), &self.0);
        }
    }

    /// Starts the next page if this one is full. Call it once the store has accepted the last save.
    pub fn mark_saved(&mut self) {
        let page = &mut self.0;
        if page.ranks.len() >= PAGE_TICKS {
            page.number += 1;
            page.first_tick += std::mem::take(&mut page.ranks).len() as u64;
        }
    }
}

/// The number of each recorded waking tick, from 0, with the [name](Decider::name) of who decided
/// it. At least the last 126,000 are kept.
///
/// # Errors
/// If a part of the record is damaged.
pub fn decisions(snapshot: &Snapshot) -> Result<Vec<(u64, &'static str)>> {
    let mut pages = pages(snapshot).collect::<Result<Vec<_>>>()?;
    pages.sort_by_key(|page| page.number);
    let name = |rank: u8| Decider::NAMES.get(usize::from(rank)).copied().unwrap_or("unknown");
    let ticks = |page: Page| (page.first_tick..).zip(page.ranks.into_iter().map(name));
    Ok(pages.into_iter().flat_map(ticks).collect())
}
