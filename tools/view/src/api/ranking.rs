//! The list beside the map: memories by falling score, a page at a time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use dormouse::{MemoryId, Snapshot};
use serde_json::{Value, json};

use super::cards;

const CARDS_PER_PAGE: usize = 18;

/// Keeps only as many of the strongest as reach to the wanted page. Among equals the newest comes
/// first, so it is fastest if it is given the newest first.
pub(super) struct Ranking {
    page: usize,
    count: usize,
    /// The bits of scores are in the same order as their values, since none is negative.
    strongest: BinaryHeap<Reverse<(u64, MemoryId)>>,
}

impl Ranking {
    pub fn new(page: usize) -> Self {
        Self { page, count: 0, strongest: BinaryHeap::new() }
    }

    pub fn add(&mut self, id: MemoryId, score: f64) {
        let entry = Reverse((score.to_bits(), id));
        self.count += 1;
        if self.strongest.len() / CARDS_PER_PAGE <= self.page {
            self.strongest.push(entry);
        } else if let Some(mut weakest) = self.strongest.peek_mut()
            && entry < *weakest
        {
            *weakest = entry;
        }
    }

    /// The wanted page, or the last if there are fewer. `kind` tells the page what is listed.
    pub fn show(self, kind: &str, snapshot: &Snapshot, modality: Option<&String>) -> Value {
        let pages = self.count.div_ceil(CARDS_PER_PAGE).max(1);
        let page = self.page.min(pages - 1);
        let ids = self.strongest.into_sorted_vec().into_iter().map(|Reverse((_, id))| id);
        let cards = cards(snapshot, ids.skip(page * CARDS_PER_PAGE), modality);
        json!({ "kind": kind, "count": self.count, "page": page, "pages": pages, "cards": cards })
    }
}
