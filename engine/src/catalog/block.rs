//! What lets a filter find its matches without looking at every row.
//!
//! Ids are taken 4,096 at a time. A block knows the range of its times, and has a [`Column`] for
//! each attribute that has been filtered by. A column is built when a filter first asks for it, so
//! nothing is declared, a field that is never searched costs nothing, and a commit makes only the
//! columns of the blocks that it writes stale.

use std::sync::{Arc, OnceLock};

use super::column::Column;
use super::id_map::BRANCH_IDS;
use super::{Catalog, Row};
use crate::model::Scalar;
use crate::{Attribute, MemoryId, Time};

#[derive(Clone)]
pub(crate) struct Block {
    /// It only widens, so it may be loose.
    pub time: (Time, Time),
    /// Snapshots share it while their rows here are the same.
    columns: Arc<Columns>,
}

/// A list that only grows at its end, so that reading it takes no lock.
#[derive(Clone, Default)]
struct Columns(OnceLock<Box<(Attribute, Arc<Column>, Columns)>>);

impl Block {
    /// `number` is this block's in `catalog`.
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
    let mut cells = Vec::new();
    for (id, row) in catalog.rows.pages_of(number).flat_map(|page| page.iter()) {
        let offset = (id % BRANCH_IDS) as u16;
        catalog.scalars(MemoryId(id), row, attribute, &mut |value| cells.push((value, offset)));
    }
    Column::new(cells)
}

impl Catalog {
    /// Shows `visit` a memory's value of an attribute that RAM holds: nothing if it has none, and a
    /// list and then each item if it is one. A pose shows as true.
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

    /// After rows of these times were written in block `number`.
    pub(super) fn widen_block(&mut self, number: u64, times: impl Iterator<Item = Time>) {
        let never = (Time(i64::MAX), Time(i64::MIN));
        let old = self.blocks.get(number).map_or(never, |block| block.time);
        let time = times.fold(old, |(first, last), time| (first.min(time), last.max(time)));
        self.blocks.insert(number, Block { time, columns: Arc::default() });
    }

    /// After rows were forgotten in block `number`.
    pub(super) fn thin_block(&mut self, number: u64) {
        if self.rows.pages_of(number).next().is_none() {
            self.blocks.remove(number);
        } else if let Some((block, ())) = self.blocks.get_mut(number) {
            // The columns that exist still serve. One built from now on would lack rows that older
            // snapshots have, so they must not share it.
            block.columns = Arc::new(Columns::clone(&block.columns));
        }
    }
}
