//! Who decided each tick, kept in the store.
//!
//! It is a ring of states, each a page with a byte for each tick, so a save rewrites one page only.

use dormouse::{Snapshot, Transaction};

use super::Decider;
use crate::{Result, state};

const PAGES: u64 = 32;
/// A page is closed by the first save that finds it this long.
const PAGE_TICKS: usize = 4096;

#[derive(Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Page {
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

impl Page {
    /// The page to go on with. One that is damaged is no reason to stop a robot.
    pub fn newest(snapshot: &Snapshot) -> Self {
        pages(snapshot).flatten().max_by_key(|page| page.number).unwrap_or_default()
    }

    pub fn push(&mut self, decider: Decider) {
        self.ranks.push(decider.rank() as u8);
    }

    pub fn save(&self, transaction: &mut Transaction) {
        if !self.ranks.is_empty() {
            state::put(transaction, &name(self.number), self);
        }
    }

    /// Takes in that the store has accepted the last save, so that a full page can be closed.
    pub fn mark_saved(&mut self) {
        if self.ranks.len() >= PAGE_TICKS {
            self.number += 1;
            self.first_tick += std::mem::take(&mut self.ranks).len() as u64;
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
