//! The rows that no stored table holds yet, kept searchable as they come in.
//!
//! This is a small log-structured merge tree in RAM. The newest few vectors lie in a buffer, and
//! are compared one by one. Sixteen of them are flushed into a table. Two tables of about the same
//! size are built again as one, from their vectors, which are kept for that. At 1,024 rows a table
//! is sealed, and lets its vectors go. So 1,250 rows lie as 1,024 + 128 + 64 + 32 + 2.
//!
//! The tables are built as the stored ones are, so near-copies get precise codes here too. They
//! share one origin where it suits them, so that a query is rotated once for all of them.

use std::sync::Arc;

use super::Originals;
use super::codes::CodeFormat;
use super::part::{Original, Part};
use super::table::Table;
use crate::{MemoryId, Result};

/// Fewer rows than this are not worth a table.
pub const FLUSH_ROWS_MIN: usize = 16;

/// A table is sealed once it has this many rows.
const SEALED_ROWS: usize = 1024;
/// It is sealed sooner if their vectors take this many bytes.
const SEALED_BYTES: usize = 4 << 20;

/// A batch of up to this many times the rows of a sealed table still becomes one table, which is
/// quicker to search.
const BATCH_SEALS: usize = 8;

/// Every commit clones this, so clones share the tables.
#[derive(Clone)]
pub struct Unindexed {
    format: Arc<CodeFormat>,
    /// The origin that new tables are offered.
    pub origin: Option<Arc<[f32]>>,
    sealed: Arc<Vec<Part>>,
    /// The tables that still have their vectors, largest first.
    open: Vec<Part>,
    pub buffered: Vec<Original>,
    /// Whether the current batch is too large to become one table.
    is_bulk_load: bool,
    len: usize,
}

impl Unindexed {
    pub fn new(format: Arc<CodeFormat>) -> Self {
        let (sealed, open, buffered) = Default::default();
        Self { format, origin: None, sealed, open, buffered, is_bulk_load: false, len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.sealed.iter().chain(&self.open)
    }

    pub fn insert(&mut self, original: Original) {
        self.buffered.push(original);
        self.len += 1;
        self.is_bulk_load |= self.buffered.len() >= BATCH_SEALS * self.sealed_rows();
        if self.is_bulk_load && self.buffered.len() >= self.sealed_rows() {
            // A build will follow, and small tables are the quickest to make.
            for rows in std::mem::take(&mut self.buffered).chunks(self.sealed_rows()) {
                let part = self.encode(rows.to_vec());
                Arc::make_mut(&mut self.sealed).push(Part { originals: None, ..part });
            }
        }
    }

    /// Ends a batch, and puts the buffered rows into a table if there are enough of them.
    pub fn flush(&mut self) {
        self.is_bulk_load = false;
        if self.buffered.len() < FLUSH_ROWS_MIN {
            return;
        }
        let mut originals = std::mem::take(&mut self.buffered);
        while let Some(part) = self.open.pop_if(|part| part.len < 2 * originals.len()) {
            let all = part.originals.iter().flat_map(|originals| originals.iter());
            originals.extend(all.filter(|original| part.live_slot(original.id).is_some()).cloned());
        }
        let part = self.encode(originals);
        if part.len < self.sealed_rows() {
            self.open.push(part);
        } else {
            Arc::make_mut(&mut self.sealed).push(Part { originals: None, ..part });
        }
    }

    fn sealed_rows(&self) -> usize {
        (SEALED_BYTES / size_of::<f32>() / self.format.width).min(SEALED_ROWS)
    }

    fn encode(&mut self, mut originals: Vec<Original>) -> Part {
        originals.sort_by_cached_key(|original| original.id.0);
        let ids = originals.iter().map(|original| original.id).collect();
        let format = self.format.clone();
        let in_ram = InRam(&originals);
        let origin = self.origin.as_ref();
        let table = Table::build(format, ids, &in_ram, origin, 1, &|_| Ok(()));
        let table = table.expect("reading from RAM cannot fail");
        // If no table has use for the old origin, the rows have moved away from it.
        let is_used = |origin| {
            self.parts().filter_map(|part| part.table.origin()).any(|own| Arc::ptr_eq(own, origin))
        };
        if table.origin().is_some() && !self.origin.as_ref().is_some_and(is_used) {
            self.origin = table.origin().cloned();
        }
        Part { originals: Some(originals.into()), ..Part::new(table.into(), |_| true) }
    }

    /// Does nothing if the id is absent.
    pub fn remove(&mut self, id: MemoryId) {
        let holds = |part: &Part| part.live_slot(id).is_some();
        if let Some(place) = self.buffered.iter().position(|original| original.id == id) {
            self.buffered.swap_remove(place);
        } else if let Some(place) = self.open.iter().position(holds) {
            remove_from(&mut self.open, place, id);
        } else if let Some(place) = self.sealed.iter().position(holds) {
            remove_from(Arc::make_mut(&mut self.sealed), place, id);
        } else {
            return;
        }
        self.len -= 1;
    }

    /// Removes the rows for which `is_stored` is true.
    pub fn remove_all(&mut self, is_stored: impl Fn(MemoryId) -> bool) {
        self.buffered.retain(|original| !is_stored(original.id));
        for parts in [&mut self.open, Arc::make_mut(&mut self.sealed)] {
            parts.retain_mut(|part| {
                let table = part.table.clone();
                for id in table.ids.iter().filter(|&id| is_stored(id)) {
                    part.remove(id);
                }
                part.len > 0
            });
        }
        self.len = self.buffered.len() + self.parts().map(|part| part.len).sum::<usize>();
    }
}

/// Removes a row from a part, and the part itself if that was its last.
fn remove_from(parts: &mut Vec<Part>, place: usize, id: MemoryId) {
    parts[place].remove(id);
    if parts[place].len == 0 {
        parts.remove(place);
    }
}

/// Vectors by rising id.
struct InRam<'a>(&'a [Original]);

impl Originals for InRam<'_> {
    fn read(&self, id: MemoryId, vector: &mut [f32]) -> Result<()> {
        let row = self.0.partition_point(|original| original.id < id);
        vector.copy_from_slice(&self.0[row].vector);
        Ok(())
    }
}
