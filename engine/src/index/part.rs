//! A part of an index: one immutable table, with a bitmap of its rows that are still live.

use std::sync::Arc;

use super::bits::Bits;
use super::members::Members;
use super::metric::Point;
use super::table::Table;
use crate::{MemoryId, Metric};

/// A vector as the user gave it, which is still in RAM.
#[derive(Clone)]
pub struct Original {
    pub id: MemoryId,
    pub vector: Arc<[f32]>,
    scale: f64,
}

impl Original {
    pub fn new(id: MemoryId, point: Point<'_>) -> Self {
        Self { id, vector: point.vector.into(), scale: point.scale }
    }

    pub fn point(&self, metric: Metric) -> Point<'_> {
        Point { metric, vector: &self.vector, scale: self.scale }
    }
}

#[derive(Clone)]
pub struct Part {
    pub table: Arc<Table>,
    /// The live slots.
    pub live: Arc<Bits>,
    /// The number of live rows.
    pub len: usize,
    /// The vectors by row. Only the newest, small parts keep them.
    pub originals: Option<Arc<[Original]>>,
    /// The live rows again, if this is a [`filtered`](Self::filtered) part.
    pub members: Option<Arc<Members>>,
}

impl Part {
    /// Calls `is_live` for each id, in rising order.
    pub fn new(table: Arc<Table>, mut is_live: impl FnMut(MemoryId) -> bool) -> Self {
        let (mut live, mut len) = (Bits::empty(table.len()), 0);
        for (id, &slot) in table.ids.iter().zip(&table.slot_of_row) {
            if is_live(id) {
                live.insert(slot);
                len += 1;
            }
        }
        Self { table, live: Arc::new(live), len, originals: None, members: None }
    }

    /// A part in which only the rows among the rising `members` are live.
    pub fn filtered(&self, members: &[MemoryId]) -> Self {
        let mut live = Bits::default();
        self.mark(members, &mut live);
        let len = live.count_in(0..self.table.len() as u32);
        let members = Members::new(&self.table, self.table.ids.among(members), &live);
        Self { live: live.into(), len, members: Some(members.into()), ..self.clone() }
    }

    /// Sets `slots` to the live slots of the rising `ids`.
    pub fn mark(&self, ids: &[MemoryId], slots: &mut Bits) {
        let (own, slot_of_row) = (&self.table.ids, &self.table.slot_of_row[..]);
        slots.reset(self.table.len());
        let rows = own.among(ids).iter().filter_map(|&id| own.row(id));
        slots.extend(rows.map(|row| slot_of_row[row as usize]));
        slots.intersect(&self.live);
    }

    /// The table, while a build is its only holder.
    pub fn table_mut(&mut self) -> &mut Table {
        Arc::get_mut(&mut self.table).expect("the only holder")
    }

    /// The table, at the end of a build that is its only holder.
    pub fn into_table(self) -> Table {
        Arc::into_inner(self.table).expect("the only holder")
    }

    #[inline(always)]
    pub fn live_slot(&self, id: MemoryId) -> Option<u32> {
        self.table.slot(id).filter(|&slot| self.live.contains(slot))
    }

    /// Returns whether the id was live here.
    pub fn remove(&mut self, id: MemoryId) -> bool {
        let Some(slot) = self.live_slot(id) else { return false };
        Arc::make_mut(&mut self.live).remove(slot);
        self.len -= 1;
        true
    }

    /// The true distance of a slot, if its vector is in RAM.
    pub fn distance(&self, query: Point<'_>, slot: u32) -> Option<f32> {
        if let Some(tree) = &self.table.tree {
            return Some(tree.distance(query, slot));
        }
        let original = &self.originals.as_ref()?[self.table.slots[slot as usize].row as usize];
        Some(query.distance(original.point(query.metric)))
    }
}
