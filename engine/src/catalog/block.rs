//! What lets a filtered recall list its matches without looking at every row.
//!
//! Ids are taken 4,096 at a time. A block knows the range of its times, and which of its rows have
//! each tag. The second is worked out when a recall first asks, so a store whose tags are never
//! searched pays nothing, and a commit makes one block's stale.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::id_map::{BRANCH_IDS, PAGE_IDS};
use super::{Catalog, Row};
use crate::Time;
use crate::format::checksum;

#[derive(Clone)]
pub(crate) struct Block {
    /// It only widens, so it may be loose.
    pub time: (Time, Time),
    /// Snapshots share it while their rows here are the same, or were only forgotten.
    tags: Arc<OnceLock<Postings>>,
}

/// A tag, by a hash as long as the checksums that the whole store relies on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Tag(pub u64);

impl Tag {
    pub fn new(tag: &str) -> Self {
        Self(checksum(tag.as_bytes(), 0))
    }
}

/// Takes a [`Tag`] for its own hash.
#[derive(Default)]
struct AsItIs(u64);

impl Hasher for AsItIs {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytemuck::pod_read_unaligned(bytes);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// The rows of each tag in turn, in two forms: one to list them and one to test a row.
#[derive(Default)]
struct Postings {
    entries: HashMap<Tag, Entry, BuildHasherDefault<AsItIs>>,
    offsets: Vec<u16>,
    words: Vec<u64>,
}

struct Entry {
    offsets: Range<u32>,
    pages: u64,
    first_word: u32,
}

/// The rows of a block that have one tag. Some may have been forgotten.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tagged<'a> {
    /// How far each is from the block's first id, rising.
    pub offsets: &'a [u16],
    /// A bit for each page that has any, and for each of those a word with a bit for each row.
    pages: u64,
    words: &'a [u64],
}

impl Tagged<'_> {
    /// The id belongs in this block.
    #[inline]
    pub fn contains(&self, id: u64) -> bool {
        let page = 1 << (id % BRANCH_IDS / PAGE_IDS);
        let at = (self.pages & (page - 1)).count_ones() as usize;
        self.pages & page != 0 && self.words[at] >> (id % PAGE_IDS) & 1 == 1
    }
}

impl Block {
    /// `number` is this block's in `catalog`.
    #[inline]
    pub fn tagged(&self, catalog: &Catalog, number: u64, tag: Tag) -> Tagged<'_> {
        let Postings { entries, offsets, words } = self.tags.get_or_init(|| {
            Postings::new(catalog.rows.pages_of(number).flat_map(|page| page.iter()))
        });
        entries.get(&tag).map_or(Tagged::default(), |entry| Tagged {
            offsets: &offsets[entry.offsets.start as usize..entry.offsets.end as usize],
            pages: entry.pages,
            words: &words[entry.first_word as usize..],
        })
    }
}

impl Postings {
    fn new<'a>(rows: impl Iterator<Item = (u64, &'a Row)>) -> Self {
        let tags_of = |(id, row): (u64, &'a Row)| {
            row.labels.tags.iter().map(move |tag| (Tag::new(tag), id % BRANCH_IDS))
        };
        let mut pairs: Vec<_> = rows.flat_map(tags_of).collect();
        // The sort is stable, so each tag's rows stay rising.
        pairs.sort_by_cached_key(|(tag, _)| tag.0);
        pairs.dedup();
        let offsets = pairs.iter().map(|pair| pair.1 as u16).collect();
        let (mut postings, mut end) = (Self { offsets, ..Self::default() }, 0);
        for pairs in pairs.chunk_by(|a, b| a.0 == b.0) {
            let (start, first_word, mut pages) = (end, postings.words.len() as u32, 0);
            end += pairs.len() as u32;
            for page in pairs.chunk_by(|a, b| a.1 / PAGE_IDS == b.1 / PAGE_IDS) {
                pages |= 1 << (page[0].1 / PAGE_IDS);
                postings.words.push(page.iter().fold(0, |word, it| word | 1 << (it.1 % PAGE_IDS)));
            }
            postings.entries.insert(pairs[0].0, Entry { offsets: start..end, pages, first_word });
        }
        postings
    }
}

impl Catalog {
    /// After rows of these times were written in block `number`.
    pub(super) fn widen_block(&mut self, number: u64, times: impl Iterator<Item = Time>) {
        let never = (Time(i64::MAX), Time(i64::MIN));
        let old = self.blocks.get(number).map_or(never, |block| block.time);
        let time = times.fold(old, |(first, last), time| (first.min(time), last.max(time)));
        self.blocks.insert(number, Block { time, tags: Arc::default() });
    }

    /// After rows were forgotten in block `number`.
    pub(super) fn thin_block(&mut self, number: u64) {
        if self.rows.pages_of(number).next().is_none() {
            self.blocks.remove(number);
        } else if self.blocks.get(number).is_some_and(|block| block.tags.get().is_none()) {
            // Tags worked out from now on would lack rows that older snapshots still have.
            self.widen_block(number, std::iter::empty());
        }
    }
}
