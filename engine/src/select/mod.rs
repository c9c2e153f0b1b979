//! Selection: the one evaluator of filters. Recall, listings and updates all ask it which memories
//! pass.
//!
//! A filter becomes a tree of [`Node`]s. The tree answers for one page of 64 ids at a time, as a
//! word with a bit, or *lane*, for each id. A node is told which lanes are still in question. So
//! `and` hands each child only what the last one left, and the cheapest child goes first:
//!
//! ```text
//! room = 'hall' and time > T and note contains 'door'
//!     1111 1111    asked
//!     0110 0101    after the block's column of rooms, which is worked out once for 4,096 ids
//!     0000 0101    after the times, from the page's bounds or else from its rows
//!     0000 0100    after reading two notes from disk
//! ```
//!
//! Recall asks about single ids as it meets them, which is the same with one lane set. So a filter
//! costs in proportion to the part of the store that a question touches.
//!
//! # Invariants
//!
//! - The tree has no `not`. The parser has pushed it into the leaves, each of which wants true or
//!   false. A missing value gives neither, as in SQL.
//! - Bounds on a block or a page only save work: they never rule out a memory that passes.
//! - A node may pass an id that has been forgotten. [`Selection`] drops those, except for an index,
//!   which holds none.
//! - A read that fails is remembered, so call [`Selection::check`] before trusting the answers.

mod column_test;
mod count;
mod listing;
mod node;
mod plan;

use std::cell::{Cell, OnceCell};

use node::Node;

use crate::bits::Ones;
use crate::catalog::{BRANCH_IDS, Catalog, PAGE_IDS, Row};
use crate::contents::Contents;
use crate::index::Subset;
use crate::model::Scalar;
use crate::{Attribute, Error, Filter, MemoryId, OnDisk, Result, Value};

/// Listing this many members takes a small part of the time of a filtered search.
const FEW: usize = 4 * BRANCH_IDS as usize;

/// Reads the parts of memories that RAM does not hold.
pub(crate) trait Heads {
    fn read(&self, id: MemoryId) -> Result<OnDisk>;
}

impl Heads for Contents {
    fn read(&self, id: MemoryId) -> Result<OnDisk> {
        self.on_disk_of(id)
    }
}

/// The memories that pass a filter.
pub(crate) struct Selection<'a> {
    catalog: &'a Catalog,
    heads: &'a dyn Heads,
    root: Node<'a>,
    /// The error of a failed read. An index that asks about an id cannot be given an error, so it
    /// is kept here for [`check`](Self::check).
    failure: Cell<Option<Error>>,
    is_few: OnceCell<bool>,
    members: OnceCell<Vec<MemoryId>>,
}

impl<'a> Selection<'a> {
    pub fn new(catalog: &'a Catalog, heads: &'a dyn Heads, filter: &'a Filter) -> Result<Self> {
        plan::for_listing(catalog, filter).map(|root| Self::of(catalog, heads, root))
    }

    /// A selection for searching the indexes of some modalities. It skips the tests that an index
    /// makes needless, so its answer for a memory that is in none of them means nothing.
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
        self.root.cost() == node::TestCost::Disk
    }

    /// Fails if an answer so far was wrong because a read failed.
    pub fn check(&self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    /// The ids that pass, rising.
    pub fn ids(&self) -> Result<Vec<MemoryId>> {
        let ids = self.list(&|first| self.passing(first));
        self.check().map(|()| ids)
    }

    pub fn count(&self) -> Result<usize> {
        let mut count = 0;
        self.for_each_page(&mut |first| count += self.passing(first).count_ones() as usize);
        self.check().map(|()| count)
    }

    /// The memories that pass, by rising id. The iterator holds one bit for each, not a list.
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

    /// Lists the ids whose bits are set by `passing`, which is given the first id of each page.
    fn list(&self, passing: &dyn Fn(u64) -> u64) -> Vec<MemoryId> {
        let mut ids = Vec::new();
        self.for_each_page(&mut |first| {
            let mut lanes = passing(first);
            // Push eight at a time and then cut to size, since a branch for each id would be
            // mispredicted.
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

    /// Calls `visit` with the first id of each page in which some memory may pass.
    fn for_each_page(&self, visit: &mut dyn FnMut(u64)) {
        for block in self.catalog.rows.branches() {
            for page in Ones(self.root.bound(self, block).pages) {
                visit(block * BRANCH_IDS + page * PAGE_IDS);
            }
        }
    }

    /// A bit for each memory that passes, in the page that starts at id `first`.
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
            // The memory is set aside now. It is given as a list, since that passes no comparison.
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
        // This may list forgotten ids, which the index ignores. Dropping them here would cost a
        // cache miss for each page.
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
