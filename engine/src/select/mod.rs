//! The one evaluator of filters. Recall, listings and updates all ask it which memories pass.
//!
//! A filter becomes a tree of [`Node`]s, which answers for one page of 64 ids at a time, as a word
//! with a bit for each. A node is told which bits are still in question, so `and` hands each child
//! only what the last one left, and the cheapest child goes first:
//!
//! ```text
//! room = 'hall' and time > T and note contains 'door'
//!     1111 1111    asked
//!     0110 0101    after the block's column of rooms, which is worked out once for 4,096 ids
//!     0000 0101    after the times, from the page's bounds or else from its rows
//!     0000 0100    after reading two notes from disk
//! ```
//!
//! Recall asks about single ids as it meets them, which is the same with one bit set. So a filter
//! costs in proportion to the part of the store that a question touches.

mod column_test;
mod count;
mod listing;
mod node;
mod plan;

use std::cell::{Cell, OnceCell};

use node::Node;

use crate::bits::Ones;
use crate::catalog::{BRANCH_IDS, Catalog, PAGE_IDS, Row};
use crate::index::Subset;
use crate::model::Scalar;
use crate::{Attribute, Error, Filter, MemoryId, OnDisk, Result, Value};

/// So many members are listed in a small part of the time of a filtered search.
const FEW: usize = 4 * BRANCH_IDS as usize;

/// Reads the parts of memories that RAM does not hold.
pub(crate) trait Heads {
    fn read(&self, id: MemoryId) -> Result<OnDisk>;
}

/// The memories that pass a filter.
pub(crate) struct Selection<'a> {
    catalog: &'a Catalog,
    heads: &'a dyn Heads,
    root: Node<'a>,
    /// A read that failed. An index cannot be told of it, so it waits here.
    failure: Cell<Option<Error>>,
    is_few: OnceCell<bool>,
    members: OnceCell<Vec<MemoryId>>,
}

impl<'a> Selection<'a> {
    pub fn new(catalog: &'a Catalog, heads: &'a dyn Heads, filter: &'a Filter) -> Result<Self> {
        plan::for_listing(catalog, filter).map(|root| Self::of(catalog, heads, root))
    }

    /// For a search of the indexes of some modalities. It may say anything of a memory that those
    /// do not hold.
    pub fn within_indexes(
        catalog: &'a Catalog,
        heads: &'a dyn Heads,
        filter: &'a Filter,
        modalities: u64,
    ) -> Result<Self> {
        plan::for_recall(catalog, filter, modalities).map(|root| Self::of(catalog, heads, root))
    }

    fn of(catalog: &'a Catalog, heads: &'a dyn Heads, root: Node<'a>) -> Self {
        let (failure, is_few, members) = Default::default();
        Self { catalog, heads, root, failure, is_few, members }
    }

    /// Whether some memories may not pass.
    pub fn narrows(&self) -> bool {
        !matches!(&self.root, Node::All(nodes) if nodes.is_empty())
    }

    pub fn reads_disk(&self) -> bool {
        self.root.cost() == node::Cost::Disk
    }

    /// Fails if an answer so far was wrong because a read failed.
    pub fn check(&self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    /// All that pass, rising.
    pub fn ids(&self) -> Result<Vec<MemoryId>> {
        let ids = self.list(&|first| self.passing(first));
        self.check().map(|()| ids)
    }

    pub fn count(&self) -> Result<usize> {
        let mut count = 0;
        self.for_each_page(&mut |first| count += self.passing(first).count_ones() as usize);
        self.check().map(|()| count)
    }

    /// All that pass, rising. Until they are asked for, each takes a bit.
    pub fn rows(&self) -> Result<impl Iterator<Item = (MemoryId, &'a Row)> + use<'a>> {
        let (mut pages, rows) = (Vec::new(), &self.catalog.rows);
        self.for_each_page(&mut |first| {
            let lanes = self.root.passing(self, first, u64::MAX);
            if lanes != 0 {
                pages.extend(rows.page(first).map(|page| (page, lanes)));
            }
        });
        self.check()?;
        Ok(pages.into_iter().flat_map(|(page, lanes)| {
            let passing = page.iter().filter(move |(id, _)| lanes >> (id % PAGE_IDS) & 1 == 1);
            passing.map(|(id, row)| (MemoryId(id), row))
        }))
    }

    /// `passing` gives a bit for each id of the page that starts at an id.
    fn list(&self, passing: &dyn Fn(u64) -> u64) -> Vec<MemoryId> {
        let mut ids = Vec::new();
        self.for_each_page(&mut |first| {
            let mut lanes = passing(first);
            // Eight at a time and then cut to size, since a branch for each is mispredicted.
            let len = ids.len() + lanes.count_ones() as usize;
            while lanes != 0 {
                ids.extend(std::array::from_fn::<_, 8, _>(|_| {
                    let lane = lanes.trailing_zeros();
                    lanes &= lanes.wrapping_sub(1);
                    MemoryId(first + u64::from(lane))
                }));
            }
            ids.truncate(len);
        });
        ids
    }

    /// Shows `visit` the first id of each page in which some may pass.
    fn for_each_page(&self, visit: &mut dyn FnMut(u64)) {
        for block in self.catalog.rows.branches() {
            for page in Ones(self.root.bound(self, block).pages) {
                visit(block * BRANCH_IDS + page * PAGE_IDS);
            }
        }
    }

    /// The memories that pass, of the page that starts at `first`.
    fn passing(&self, first: u64) -> u64 {
        // A column may still hold memories that have been forgotten.
        match self.root.passing(self, first, u64::MAX) {
            0 => 0,
            lanes => self.catalog.rows.page(first).map_or(0, |page| lanes & page.present()),
        }
    }

    /// As [`Catalog::scalars`], for any attribute.
    fn scalars(
        &self,
        id: MemoryId,
        row: &Row,
        attribute: &Attribute,
        visit: &mut dyn FnMut(Scalar<'_>),
    ) {
        if !attribute.is_on_disk() {
            return self.catalog.scalars(id, row, attribute, &mut |value| visit(value));
        }
        let may_have =
            if *attribute == Attribute::Key { row.labels.keyed } else { row.labels.has_details };
        if !may_have {
            return;
        }
        let memory = match self.heads.read(id) {
            Ok(memory) => memory,
            // It is set aside now. Like a list, it has a value that no comparison passes.
            Err(Error::Damaged { .. }) => return visit(Scalar::List),
            Err(error) => return self.failure.set(Some(error)),
        };
        let text = match attribute {
            Attribute::Key => memory.key,
            Attribute::Note => memory.note,
            Attribute::Source => memory.source,
            _ => memory.media_type,
        };
        if let Some(text) = text {
            visit(Scalar::Text(&text));
        }
    }
}

impl Subset for Selection<'_> {
    fn contains(&self, MemoryId(id): MemoryId) -> bool {
        self.root.passing(self, id - id % PAGE_IDS, 1 << (id % PAGE_IDS)) != 0
    }

    fn members_if_few(&self) -> Option<&[MemoryId]> {
        let is_few = self.is_few.get_or_init(|| {
            let mut counts =
                self.catalog.rows.branches().map(|block| self.root.bound(self, block).rows);
            // Listing by a note would read many records, of which a search may need only a few.
            let few = if self.reads_disk() { PAGE_IDS as usize } else { FEW };
            counts.try_fold(few, usize::checked_sub).is_some()
        });
        if *is_few { self.members() } else { None }
    }

    fn members(&self) -> Option<&[MemoryId]> {
        // An index knows what it holds, and a look at each page of rows would miss the cache.
        let passing = |first| self.root.passing(self, first, u64::MAX);
        Some(self.members.get_or_init(|| self.list(&passing)))
    }
}

/// A copy of a scalar, unless it stands for a whole list.
fn owned(scalar: Scalar<'_>) -> Option<Value> {
    match scalar {
        Scalar::Boolean(value) => Some(value.into()),
        Scalar::Integer(value) => Some(value.into()),
        Scalar::Float(value) => Some(value.into()),
        Scalar::Text(text) | Scalar::Item(text) => Some(text.into()),
        Scalar::List => None,
    }
}
