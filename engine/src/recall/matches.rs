//! A filter as an index sees it: a test for one memory, and a list of all that pass.

use std::cell::{Cell, OnceCell};

use super::Filter;
use crate::MemoryId;
use crate::catalog::{BRANCH_IDS, Block, Catalog, Row, Space, Tag, Tagged};
use crate::index::Subset;

/// So many members are listed in a small part of the time of a filtered search.
const FEW: usize = 4 * BRANCH_IDS as usize;

const KEPT_BLOCKS: usize = 64;

/// The memories that pass a filter and have some modalities. The queries of a batch share one.
///
/// An index holds only live memories, of one modality, and either facts or dreams. So as a
/// [`Subset`] this looks at a row only for what the index leaves open.
pub(super) struct Matches<'a> {
    catalog: &'a Catalog,
    pub filter: &'a Filter,
    pub modalities: u64,
    /// Whether a memory that has one of the modalities may lack another.
    checks_modalities: bool,
    tags: Vec<Tag>,
    /// For each tag, its rows in some blocks that were asked about, each with the block's number.
    /// A block's place is its number modulo [`KEPT_BLOCKS`].
    kept: OnceCell<Vec<Cell<(u64, Tagged<'a>)>>>,
    is_few: OnceCell<bool>,
    members: OnceCell<Vec<MemoryId>>,
}

impl<'a> Matches<'a> {
    pub fn new(catalog: &'a Catalog, filter: &'a Filter, modalities: u64) -> Self {
        let tags = filter.tags.iter().map(|tag| Tag::new(tag)).collect();
        let is_in_all = |modality: usize| {
            let [facts, dreams] =
                [false, true].map(|dreams| catalog.vectors[Space::new(modality, dreams).0]);
            facts + dreams == catalog.rows.len()
        };
        let checks_modalities = !modalities.is_power_of_two()
            && !catalog.schema.among(modalities).all(|(modality, _)| is_in_all(modality));
        Self {
            catalog,
            checks_modalities,
            filter,
            modalities,
            tags,
            kept: OnceCell::new(),
            is_few: OnceCell::new(),
            members: OnceCell::new(),
        }
    }

    /// Whether some memories of an index may not pass.
    pub fn narrows(&self) -> bool {
        !self.tags.is_empty() || self.needs_rows()
    }

    pub fn has_modalities(&self, row: &Row) -> bool {
        row.labels.modalities & self.modalities == self.modalities
    }

    fn needs_rows(&self) -> bool {
        self.filter.has_bounds() || self.checks_modalities
    }

    fn row_passes(&self, id: u64, row: &Row) -> bool {
        self.filter.holds(self.catalog, id, row)
            && (!self.checks_modalities || self.has_modalities(row))
    }

    fn blocks(&self) -> impl Iterator<Item = (u64, &'a Block)> {
        self.catalog.blocks.iter().filter(|(_, block)| self.filter.overlaps(block.time))
    }

    /// Of the filter's tags, the rows of the one that fewest in a block have.
    fn rarest(&self, number: u64, block: &'a Block) -> Option<&'a [u16]> {
        let tagged = self.tags.iter().map(|&tag| block.tagged(self.catalog, number, tag).offsets);
        tagged.min_by_key(|offsets| offsets.len())
    }

    fn has_tags(&self, id: u64) -> bool {
        let (catalog, number) = (self.catalog, id / BRANCH_IDS);
        let unknown =
            || vec![Cell::new((u64::MAX, Tagged::default())); KEPT_BLOCKS * self.tags.len()];
        let kept = self.kept.get_or_init(unknown).as_chunks::<KEPT_BLOCKS>().0;
        self.tags.iter().zip(kept).all(|(&tag, kept)| {
            let kept = &kept[number as usize % KEPT_BLOCKS];
            if kept.get().0 != number {
                let rows =
                    catalog.blocks.get(number).map(|block| block.tagged(catalog, number, tag));
                kept.set((number, rows.unwrap_or_default()));
            }
            kept.get().1.contains(id)
        })
    }

    fn list(&self) -> Vec<MemoryId> {
        let mut members = Vec::new();
        for (number, block) in self.blocks() {
            let Some(offsets) = self.rarest(number, block) else {
                self.list_by_pages(number, &mut members);
                continue;
            };
            let ids =
                offsets.iter().map(|&offset| MemoryId(number * BRANCH_IDS + u64::from(offset)));
            if self.tags.len() > 1 || self.needs_rows() {
                members.extend(ids.filter(|&id| self.contains(id)));
            } else {
                members.extend(ids);
            }
        }
        members
    }

    fn list_by_pages(&self, number: u64, members: &mut Vec<MemoryId>) {
        let pages = self.catalog.rows.pages_of(number);
        for page in pages.filter(|page| self.filter.may_hold(&page.zone)) {
            if self.filter.holds_all(&page.zone) && !self.checks_modalities {
                members.extend(page.iter().map(|(id, _)| MemoryId(id)));
            } else {
                let rows = page.iter().filter(|&(id, row)| self.row_passes(id, row));
                members.extend(rows.map(|(id, _)| MemoryId(id)));
            }
        }
    }
}

impl Subset for Matches<'_> {
    fn contains(&self, MemoryId(id): MemoryId) -> bool {
        let row_passes = || self.catalog.rows.get(id).is_some_and(|row| self.row_passes(id, row));
        self.has_tags(id) && (!self.needs_rows() || row_passes())
    }

    fn members_if_few(&self) -> Option<&[MemoryId]> {
        let is_few = self.is_few.get_or_init(|| {
            let count_max = |(number, block)| {
                self.rarest(number, block).map_or(BRANCH_IDS as usize, <[_]>::len)
            };
            self.blocks().map(count_max).try_fold(FEW, usize::checked_sub).is_some()
        });
        if *is_few { self.members() } else { None }
    }

    fn members(&self) -> Option<&[MemoryId]> {
        Some(self.members.get_or_init(|| self.list()))
    }
}
