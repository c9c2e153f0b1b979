//! Blocks, which let a filter find its matches without looking at every row.
//!
//! A block covers 4,096 ids. It knows the range of its times, and has a [`Column`] for each
//! attribute that has been filtered by. A column is built when a filter first asks for it. So no
//! index has to be declared, a field that is never searched costs nothing, and a commit discards
//! only the columns of the blocks that it writes.

use std::sync::{Arc, OnceLock};

use super::column::{Column, SearchKey};
use super::id_map::BRANCH_IDS;
use super::{Catalog, Row};
use crate::model::Scalar;
use crate::{Attribute, MemoryId, Time};

#[derive(Clone)]
pub(crate) struct Block {
    /// The earliest and latest time of its rows. The range never shrinks, so it may be too wide.
    pub time: (Time, Time),
    /// Snapshots share these as long as no row of the block is written.
    columns: Arc<Columns>,
}

/// A list that only grows at its end, so that reading it takes no lock.
#[derive(Clone, Default)]
struct Columns(OnceLock<Box<(Attribute, Arc<Column>, Columns)>>);

impl Block {
    /// The column of an attribute, which is built if there is none yet. `number` is the number of
    /// this block in `catalog`.
    #[inline]
    pub fn column(&self, catalog: &Catalog, number: u64, attribute: &Attribute) -> &Column {
        let mut list = &*self.columns;
        loop {
            let Some((own, column, rest)) = list.0.get().map(Box::as_ref) else {
                // It is built first, so that nobody waits for it. If another thread has added a
                // column meanwhile, the search goes on from there.
                let column = build_column(catalog, number, attribute).into();
                let _ = list.0.set(Box::new((attribute.clone(), column, Columns::default())));
                continue;
            };
            if own == attribute {
                return column;
            }
            list = rest;
        }
    }
}

#[cold]
fn build_column(catalog: &Catalog, number: u64, attribute: &Attribute) -> Column {
    let mut cells = Vec::with_capacity(BRANCH_IDS as usize);
    for (id, row) in catalog.rows.pages_of(number).flat_map(|page| page.iter()) {
        let offset = (id % BRANCH_IDS) as u16;
        catalog.scalars(MemoryId(id), row, attribute, &mut |value| {
            cells.push((SearchKey::new(value), offset))
        });
    }
    Column::new(&cells)
}

impl Catalog {
    /// Calls `visit` with a memory's value of an attribute that RAM holds. There is no call if it
    /// has no value. A list gives [`Scalar::List`] and then each item, and a pose gives `true`.
    pub fn scalars<'a>(
        &'a self,
        id: MemoryId,
        row: &'a Row,
        attribute: &Attribute,
        visit: &mut dyn FnMut(Scalar<'a>),
    ) {
        let count =
            |count| i64::try_from(count).map_or(Scalar::Float(count as f64), Scalar::Integer);
        let labels = &*row.labels;
        let value = match attribute {
            Attribute::Id => Some(count(id.0)),
            Attribute::Time => Some(Scalar::Integer(row.time.0)),
            Attribute::Score => Some(Scalar::Float(self.score(row).value())),
            Attribute::Pinned => Some(Scalar::Boolean(row.standing.pinned)),
            Attribute::Place => self.place(id).map(|_| Scalar::Boolean(true)),
            Attribute::Orientation => self.orientation(id).map(|_| Scalar::Boolean(true)),
            Attribute::Frame => labels.frame.as_deref().map(Scalar::Text),
            Attribute::Episode => self.fields(id, row).episode().map(count),
            Attribute::Field(name) => return self.fields(id, row).scalars(name, visit),
            Attribute::Tags if !labels.tags.is_empty() => {
                visit(Scalar::List);
                return labels.tags.iter().for_each(|tag| visit(Scalar::Item(tag)));
            }
            Attribute::Tags
            | Attribute::Key
            | Attribute::Note
            | Attribute::Source
            | Attribute::Payload => None,
        };
        if let Some(value) = value {
            visit(value);
        }
    }

    /// Updates block `number` after rows with these times were written in it.
    pub(super) fn widen_block(&mut self, number: u64, times: impl Iterator<Item = Time>) {
        let never = (Time(i64::MAX), Time(i64::MIN));
        let (mut first, mut last) = self.blocks.get(number).map_or(never, |block| block.time);
        for time in times {
            first = first.min(time);
            last = last.max(time);
        }
        self.blocks.insert(number, Block { time: (first, last), columns: Arc::default() });
    }

    /// Updates block `number` after rows were removed from it.
    pub(super) fn thin_block(&mut self, number: u64) {
        if self.rows.pages_of(number).next().is_none() {
            self.blocks.remove(number);
        } else if let Some((block, ())) = self.blocks.get_mut(number) {
            // The existing columns are still good, since a filter drops the rows that have gone.
            // But one that is built from now on would lack rows that older snapshots have, so the
            // list must no longer be shared with those.
            block.columns = Arc::new(Columns::clone(&block.columns));
        }
    }
}
