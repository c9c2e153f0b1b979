//! A test of a field, the tags, the frame or the episode, answered from each block's [`Column`].

use std::borrow::Cow;
use std::cell::OnceCell;
use std::cmp::Ordering;
use std::ops::Range;

use super::node::Bound;
use crate::Attribute;
use crate::catalog::{BRANCH_IDS, Bitmap, Catalog, Column, PAGE_IDS};
use crate::model::Scalar;
use crate::model::condition::{Leaf, Test};

pub(super) struct ColumnTest<'a> {
    leaf: Cow<'a, Leaf>,
    /// One for each block, which is filled when it is first asked about.
    blocks: Vec<OnceCell<Option<Box<Passing>>>>,
}

/// The rows of a block that pass, if any do.
struct Passing {
    bound: Bound,
    bitmap: Bitmap,
}

impl<'a> ColumnTest<'a> {
    pub fn new(catalog: &Catalog, leaf: Cow<'a, Leaf>) -> Self {
        Self { leaf, blocks: catalog.rows.branches().map(|_| OnceCell::new()).collect() }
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
        let block = &self.blocks[catalog.rows.branch_position(number * BRANCH_IDS)?];
        block.get_or_init(|| self.evaluate(catalog, number)).as_deref()
    }

    #[inline(never)]
    fn evaluate(&self, catalog: &Catalog, number: u64) -> Option<Box<Passing>> {
        let column = catalog.blocks.get(number)?.column(catalog, number, &self.leaf.attribute);
        let mut passing = passing_rows(column, &self.leaf)?;
        let Passing { bound, bitmap } = &mut *passing;
        bound.pages = bitmap.iter().rev().fold(0, |pages, word| pages << 1 | u64::from(*word != 0));
        bound.rows = bitmap.iter().map(|word| word.count_ones() as usize).sum();
        Some(passing)
    }
}

/// The bound is left to be filled. Where false is wanted, it starts from all rows that have an answer, and flips the true ones.
fn passing_rows(column: &Column, leaf: &Leaf) -> Option<Box<Passing>> {
    let class = |like: Scalar<'_>| -> Range<usize> {
        column.count_keys(|key| key.class() < like.class())
            ..column.count_keys(|key| key.class() <= like.class())
    };
    let below = |value: Scalar<'_>| column.count_keys(|key| key.compare(value).is_lt());
    let equal = |value: Scalar<'_>| {
        let start = below(value);
        start..start + usize::from(column.key(start).is_some_and(|key| key.compare(value).is_eq()))
    };
    let starts_full = match &leaf.test {
        Test::IsNull => leaf.wanted,
        // A memory without tags has an empty list of them, and not a missing one.
        Test::Has(_) => !leaf.wanted && leaf.attribute == Attribute::Tags,
        _ => false,
    };
    let filled_with = |word| Box::new(Passing { bound: Bound::NONE, bitmap: [word; 64] });
    let mut passing = starts_full.then(|| filled_with(u64::MAX));
    let mut flip = |keys: Range<usize>| {
        if !keys.is_empty() {
            column.flip_keys(keys, &mut passing.get_or_insert_with(|| filled_with(0)).bitmap);
        }
    };
    let like = match &leaf.test {
        Test::IsNull => {
            flip(0..class(Scalar::List).end);
            return passing;
        }
        Test::Compare(order, value) => {
            let value = value.scalar();
            flip(match order {
                Ordering::Less => class(value).start..below(value),
                Ordering::Equal => equal(value),
                Ordering::Greater => equal(value).end..class(value).end,
            });
            value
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
            for key in class(like).filter(|key| test.answer(column.key(*key)) == Some(true)) {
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
