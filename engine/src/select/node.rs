//! The nodes of a filter's tree, and how each answers for a page and bounds a block.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::Selection;
use super::column_test::ColumnTest;
use crate::bits::Ones;
use crate::catalog::{BRANCH_IDS, PAGE_IDS, Row, Zone};
use crate::model::Scalar;
use crate::model::condition::{Leaf, Test};
use crate::{Attribute, Dreams, MemoryId, Near, Time};

pub(super) enum Node<'a> {
    /// The cheapest come first.
    All(Vec<Node<'a>>),
    Any(Vec<Node<'a>>),
    /// These ids, which rise.
    Ids(Vec<u64>),
    Column(ColumnTest<'a>),
    Rows(RowTest<'a>),
}

/// A test that looks at each row, unless the bounds of its page settle it.
pub(super) enum RowTest<'a> {
    Leaf(Cow<'a, Leaf>),
    Near(Near),
    /// Has a vector in each of these modalities.
    Modalities(u64),
    Dreams(Dreams),
}

/// What a node has to look at, the cheapest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum TestCost {
    Bitmap,
    Rows,
    Disk,
}

/// An upper bound on what passes in a block: the pages that may hold a match, and the number of
/// rows.
#[derive(Clone, Copy)]
pub(super) struct Bound {
    /// A bit for each page.
    pub pages: u64,
    pub rows: usize,
}

impl Bound {
    pub const NONE: Self = Self { pages: 0, rows: 0 };
    const ALL: Self = Self { pages: u64::MAX, rows: BRANCH_IDS as usize };
}

/// Those of the rising `ids` that are among the `count` ids from `first`.
fn between(ids: &[u64], first: u64, count: u64) -> &[u64] {
    let rest = &ids[ids.partition_point(|id| *id < first)..];
    &rest[..rest.partition_point(|id| *id < first + count)]
}

impl Node<'_> {
    pub fn cost(&self) -> TestCost {
        match self {
            Self::All(nodes) | Self::Any(nodes) => {
                nodes.iter().map(Self::cost).max().unwrap_or(TestCost::Bitmap)
            }
            Self::Ids(_) | Self::Column(_) => TestCost::Bitmap,
            Self::Rows(RowTest::Leaf(leaf)) if leaf.attribute.is_on_disk() => TestCost::Disk,
            Self::Rows(_) => TestCost::Rows,
        }
    }

    /// The lanes of `asked` that pass, in the page that starts at id `first`.
    pub fn passing(&self, selection: &Selection<'_>, first: u64, mut asked: u64) -> u64 {
        if asked == 0 {
            return 0;
        }
        match self {
            Self::All(nodes) => {
                for node in nodes {
                    asked = node.passing(selection, first, asked);
                }
                asked
            }
            Self::Any(nodes) => {
                let mut passed = 0;
                for node in nodes {
                    passed |= node.passing(selection, first, asked & !passed);
                }
                passed
            }
            Self::Ids(ids) => {
                let ids = between(ids, first, PAGE_IDS).iter();
                asked & ids.fold(0, |lanes, id| lanes | 1 << (id - first))
            }
            Self::Column(test) => asked & test.page(selection.catalog, first),
            Self::Rows(test) => test.passing(selection, first, asked),
        }
    }

    pub fn bound(&self, selection: &Selection<'_>, block: u64) -> Bound {
        match self {
            Self::All(nodes) => {
                let mut all = Bound::ALL;
                for node in nodes {
                    let Bound { pages, rows } = node.bound(selection, block);
                    all = Bound { pages: all.pages & pages, rows: all.rows.min(rows) };
                    if all.pages == 0 {
                        return Bound::NONE;
                    }
                }
                all
            }
            Self::Any(nodes) => {
                let mut any = Bound::NONE;
                for Bound { pages, rows } in nodes.iter().map(|node| node.bound(selection, block)) {
                    any = Bound { pages: any.pages | pages, rows: any.rows + rows };
                }
                any
            }
            Self::Ids(ids) => {
                let ids = between(ids, block * BRANCH_IDS, BRANCH_IDS);
                let pages = ids.iter().fold(0, |pages, id| pages | 1 << (id / PAGE_IDS % 64));
                Bound { pages, rows: ids.len() }
            }
            Self::Column(test) => test.bound(selection.catalog, block),
            Self::Rows(test) => {
                let first = block * BRANCH_IDS;
                let times = selection.catalog.blocks.get(block);
                let answer =
                    times.and_then(|block| test.answer_for_all(block.time, first, BRANCH_IDS));
                if answer == Some(false) { Bound::NONE } else { Bound::ALL }
            }
        }
    }
}

impl RowTest<'_> {
    fn passing(&self, selection: &Selection<'_>, first: u64, asked: u64) -> u64 {
        let Some(page) = selection.catalog.rows.page(first) else { return 0 };
        let mut lanes = asked & page.present();
        if let Some(answer) = self.answer_for_page(&page.zone, first) {
            return if answer { lanes } else { 0 };
        }
        for lane in Ones(lanes) {
            let id = MemoryId(first + lane);
            let passes = page.get(id.0).is_some_and(|row| self.passes(selection, id, row));
            lanes ^= u64::from(!passes) << lane;
        }
        lanes
    }

    fn passes(&self, selection: &Selection<'_>, id: MemoryId, row: &Row) -> bool {
        match self {
            Self::Leaf(leaf) => {
                let mut answer = leaf.test.answer(None);
                selection.scalars(id, row, &leaf.attribute, &mut |value| {
                    answer = leaf.test.answer(Some(value));
                });
                answer == Some(leaf.wanted)
            }
            Self::Near(Near { place, within }) => {
                selection.catalog.place(id).is_some_and(|own| own.distance(*place) <= *within)
            }
            Self::Modalities(bits) => row.labels.modalities & bits == *bits,
            Self::Dreams(dreams) => dreams.admits(row.labels.dream),
        }
    }

    fn answer_for_page(&self, zone: &Zone, first: u64) -> Option<bool> {
        match self {
            Self::Near(near) => (zone.distance_min(near.place) > near.within).then_some(false),
            _ => self.answer_for_all(zone.time, first, PAGE_IDS),
        }
    }

    /// The answer for all memories with times in this range and ids from `first` on, if the range
    /// alone shows that it is the same for all.
    fn answer_for_all(&self, times: (Time, Time), first: u64, count: u64) -> Option<bool> {
        let Self::Leaf(leaf) = self else { return None };
        let Test::Compare(order, value) = &leaf.test else { return None };
        let ends = match leaf.attribute {
            Attribute::Time => [times.0.0, times.1.0],
            Attribute::Id => [first as i64, (first + count - 1) as i64],
            _ => return None,
        };
        let [low, high] = ends.map(|end| Scalar::Integer(end).compare(value.scalar()));
        // Under `=`, both ends may be unequal to a value that lies between them.
        let agree = low == high || *order != Ordering::Equal && low != *order && high != *order;
        agree.then_some((low == *order) == leaf.wanted)
    }
}
