//! Tests of fields, tags, frames and episodes, answered a block at a time from its [`Column`]s.
//!
//! All such tests under one `and` or `or` become one formula, which gives one bitmap for a block.
//! Comparisons of one attribute under an `and` become one run of its column, so
//! `x >= 0.50 and x < 0.51` visits a hundredth of the rows, and not two halves of them.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::cmp::Ordering;
use std::ops::Range;

use super::node::Bound;
use crate::Attribute;
use crate::catalog::{BRANCH_IDS, Bitmap, Catalog, Column, PAGE_IDS, SearchKey};
use crate::model::Scalar;
use crate::model::condition::{Leaf, Test};

pub(super) struct ColumnTest<'a> {
    formula: Formula<'a>,
    /// The result for each block, which is worked out when the block is first asked about.
    blocks: OnceCell<Vec<OnceCell<Option<Box<Passing>>>>>,
}

enum Formula<'a> {
    All(Vec<Formula<'a>>),
    Any(Vec<Formula<'a>>),
    /// Tests of one attribute that must all pass. Each passes one run of the column's keys, so
    /// together they do too.
    Run(Vec<Cow<'a, Leaf>>),
    /// A test whose passing keys may lie anywhere in the column.
    Scattered(Cow<'a, Leaf>),
}

/// The rows of a block that pass.
struct Passing {
    bound: Bound,
    bitmap: Bitmap,
}

impl<'a> ColumnTest<'a> {
    pub fn new(leaf: Cow<'a, Leaf>) -> Self {
        let is_run = comparison(&leaf).is_some();
        Self::of(if is_run { Formula::Run(vec![leaf]) } else { Formula::Scattered(leaf) })
    }

    pub fn all(tests: Vec<Self>) -> Self {
        let mut formulas = Vec::with_capacity(tests.len());
        for Self { formula, .. } in tests {
            let shared = formulas.iter_mut().find(|other| formula.can_share_run(other));
            match (shared, formula) {
                (Some(Formula::Run(leaves)), Formula::Run(more)) => leaves.extend(more),
                (_, formula) => formulas.push(formula),
            }
        }
        Self::of(if formulas.len() == 1 { formulas.remove(0) } else { Formula::All(formulas) })
    }

    pub fn any(tests: Vec<Self>) -> Self {
        Self::of(Formula::Any(tests.into_iter().map(|test| test.formula).collect()))
    }

    fn of(formula: Formula<'a>) -> Self {
        Self { formula, blocks: OnceCell::new() }
    }

    /// The passing ids of the page that starts at `first`.
    #[inline]
    pub fn page(&self, catalog: &Catalog, first: u64) -> u64 {
        let page = (first % BRANCH_IDS / PAGE_IDS) as usize;
        self.block(catalog, first / BRANCH_IDS).map_or(0, |block| block.bitmap[page])
    }

    pub fn bound(&self, catalog: &Catalog, block: u64) -> Bound {
        self.block(catalog, block).map_or(Bound::NONE, |block| block.bound)
    }

    #[inline]
    fn block(&self, catalog: &Catalog, number: u64) -> Option<&Passing> {
        let blocks =
            self.blocks.get_or_init(|| catalog.rows.branches().map(|_| OnceCell::new()).collect());
        let block = &blocks[catalog.rows.branch_position(number * BRANCH_IDS)?];
        block.get_or_init(|| self.evaluate(catalog, number)).as_deref()
    }

    #[inline(never)]
    fn evaluate(&self, catalog: &Catalog, number: u64) -> Option<Box<Passing>> {
        let block = catalog.blocks.get(number)?;
        let mut passing =
            self.formula.rows(&|attribute| block.column(catalog, number, attribute))?;
        let Passing { bound, bitmap } = &mut *passing;
        bound.pages = bitmap.iter().rev().fold(0, |pages, word| pages << 1 | u64::from(*word != 0));
        bound.rows = bitmap.iter().map(|word| word.count_ones() as usize).sum();
        Some(passing)
    }
}

impl Passing {
    /// A bitmap with this word for each page. The caller works out the bound.
    fn filled_with(word: u64) -> Box<Self> {
        Box::new(Self { bound: Bound::NONE, bitmap: [word; 64] })
    }

    fn combine(mut self: Box<Self>, other: &Self, with: impl Fn(u64, u64) -> u64) -> Box<Self> {
        for (word, other) in self.bitmap.iter_mut().zip(other.bitmap) {
            *word = with(*word, other);
        }
        self
    }
}

impl Formula<'_> {
    /// Whether both compare the same attribute. Tests for two tags must not be joined, since a
    /// memory has a key for each tag and no one key passes both.
    fn can_share_run(&self, other: &Self) -> bool {
        let (Self::Run(own), Self::Run(others)) = (self, other) else { return false };
        let is_comparison = |leaf: &Leaf| matches!(leaf.test, Test::Compare(..));
        own[0].attribute == others[0].attribute
            && is_comparison(&own[0])
            && is_comparison(&others[0])
    }

    fn rows<'c>(&self, column_of: &impl Fn(&Attribute) -> &'c Column) -> Option<Box<Passing>> {
        match self {
            Self::All(formulas) => {
                let mut each = formulas.iter().map(|formula| formula.rows(column_of));
                let first = each.next()??;
                each.try_fold(first, |all, one| Some(all.combine(&*one?, |a, b| a & b)))
            }
            Self::Any(formulas) => {
                let each = formulas.iter().filter_map(|formula| formula.rows(column_of));
                each.reduce(|any, one| any.combine(&one, |a, b| a | b))
            }
            Self::Run(leaves) => {
                let column = column_of(&leaves[0].attribute);
                let mut keys = 0..usize::MAX;
                for leaf in leaves {
                    let (order, value) = comparison(leaf)?;
                    let run = run_of(column, order, SearchKey::new(value), leaf.wanted);
                    keys = keys.start.max(run.start)..keys.end.min(run.end);
                }
                let mut passing = (!keys.is_empty()).then(|| Passing::filled_with(0))?;
                column.flip_keys(keys, &mut passing.bitmap);
                Some(passing)
            }
            Self::Scattered(leaf) => scattered_rows(column_of(&leaf.attribute), leaf),
        }
    }
}

/// A leaf as a comparison with one value, if the keys that pass it lie together.
#[inline]
fn comparison(leaf: &Leaf) -> Option<(Ordering, Scalar<'_>)> {
    match &leaf.test {
        Test::Compare(order, value) if leaf.wanted || order.is_ne() => {
            Some((*order, value.scalar()))
        }
        Test::Has(item) if leaf.wanted => Some((Ordering::Equal, Scalar::Item(item))),
        _ => None,
    }
}

/// The keys for which `key.compare(value) == order` is as wanted. A key of another class gives no
/// answer, and so never passes.
#[inline]
fn run_of(column: &Column, order: Ordering, value: SearchKey<'_>, wanted: bool) -> Range<usize> {
    let class = column.class(value.scalar);
    let equal = column.equal(value);
    match (order, wanted) {
        (Ordering::Equal, _) => equal,
        (Ordering::Less, true) => class.start..equal.start,
        (Ordering::Less, false) => equal.start..class.end,
        (Ordering::Greater, true) => equal.end..class.end,
        (Ordering::Greater, false) => class.start..equal.end,
    }
}

/// The rows that pass a test which is not one run. If the leaf wants false, this flips the rows
/// that give true and then all that give any answer, which leaves those that give false.
fn scattered_rows(column: &Column, leaf: &Leaf) -> Option<Box<Passing>> {
    let class = |like: Scalar<'_>| column.class(like);
    let equal = |value: Scalar<'_>| column.equal(SearchKey::new(value));
    let starts_full = match &leaf.test {
        Test::IsNull => leaf.wanted,
        // A memory without tags has an empty list of them, and not a missing one.
        Test::Has(_) => !leaf.wanted && leaf.attribute == Attribute::Tags,
        _ => false,
    };
    let mut passing = starts_full.then(|| Passing::filled_with(u64::MAX));
    let mut flip = |keys: Range<usize>| {
        if !keys.is_empty() {
            column.flip_keys(
                keys,
                &mut passing.get_or_insert_with(|| Passing::filled_with(0)).bitmap,
            );
        }
    };
    let like = match &leaf.test {
        Test::IsNull => {
            // The items of a list follow its own key, and would flip its row again.
            flip(0..class(Scalar::List).end);
            return passing;
        }
        // The other comparisons are runs.
        Test::Compare(_, value) => {
            flip(equal(value.scalar()));
            value.scalar()
        }
        Test::Has(item) => {
            flip(equal(Scalar::Item(item)));
            Scalar::List
        }
        Test::In(values) if values.len() < class(values[0].scalar()).len() => {
            values.iter().for_each(|value| flip(equal(value.scalar())));
            values[0].scalar()
        }
        test @ (Test::In(_) | Test::Contains(_)) => {
            let like =
                if let Test::In(values) = test { values[0].scalar() } else { Scalar::Text("") };
            for key in class(like).filter(|key| test.answer(Some(column.key(*key))) == Some(true)) {
                flip(key..key + 1);
            }
            like
        }
    };
    if !leaf.wanted && !starts_full {
        flip(class(like));
    }
    passing
}
