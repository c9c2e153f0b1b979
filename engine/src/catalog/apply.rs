//! Applying a delta to the catalog. A delta that has passed its checksum may still be nonsense, so
//! whatever other code relies on is checked here.

use std::sync::Arc;

use super::{Catalog, Segment};
use crate::MemoryId;
use crate::format::{self, Counters, Delta, Extent, LOG_FILE, SegmentEntry};

/// The error says what is wrong with a delta.
pub(super) type Checked<T = ()> = Result<T, &'static str>;

pub(super) const OUTSIDE_FILE: &str = "a record lies outside its file";

/// These limits keep sums of counters and offsets far from overflow.
const NUMBER_MAX: u64 = 1 << 55;
const SEGMENT_NUMBER_MAX: u32 = 1 << 31;
const SEGMENT_FILE_BYTES_MAX: u64 = 1 << 40;

pub(super) fn expect(condition: bool, fault: &'static str) -> Checked {
    if condition { Ok(()) } else { Err(fault) }
}

impl Catalog {
    /// `log_bytes` is the log's length with this delta in it. After an error the catalog is
    /// half changed, and must be dropped.
    pub fn apply(&mut self, delta: &Delta, log_bytes: u64) -> Checked {
        self.set_counters(delta.counters)?;
        if let Some(schema) = &delta.schema {
            self.set_schema(schema)?;
        }
        for &entry in &delta.new_segments {
            self.add_segment(entry)?;
        }
        self.forget(&delta.forgotten)?;
        self.put_rows(delta, log_bytes)?;
        self.put_places(delta)?;
        self.put_orientations(delta)?;
        self.put_edits(delta, log_bytes)?;
        for &(hash, id) in &delta.old_keys {
            self.keys.remove(hash, id);
        }
        for &(hash, id) in &delta.keys {
            self.keys.insert(hash, id, |id| self.rows.get(id.0).is_some());
        }
        for &(id, standing) in &delta.standings {
            let (row, zone) = self.rows.get_mut(id.0).ok_or("it scores an unknown memory")?;
            row.standing = standing;
            zone.score_max = zone.score_max.max(standing.score(self.counters.decay));
        }
        self.move_rows(delta, log_bytes)?;
        self.put_steps(delta, log_bytes)?;
        self.put_states(delta, log_bytes)?;
        for &number in &delta.dropped_segments {
            let at = self.segment_position(number).ok_or("it drops an unknown segment")?;
            expect(self.segments.remove(at).live == 0, "it drops a segment that is in use")?;
        }
        Ok(())
    }

    /// Leaves a memory out of a private copy of the catalog, with no commit.
    pub fn hide(&mut self, id: MemoryId) {
        // This fails only if the memory is not there anyway.
        let _ = self.forget(&[id]);
    }

    fn set_counters(&mut self, new: Counters) -> Checked {
        let Counters { revision, last_id, first_step, next_step, sleeps, last_segment, .. } = new;
        let old = std::mem::replace(&mut self.counters, new);
        // A frame of format 1 has no trailer, and so gives 0 for this count.
        self.counters.evicted = old.evicted.max(new.evicted);
        let small = (revision | last_id | next_step | sleeps | new.evicted) < NUMBER_MAX
            && last_segment < SEGMENT_NUMBER_MAX;
        let rising = last_id >= old.last_id
            && last_segment >= old.last_segment
            && next_step >= old.next_step;
        expect(small && rising && first_step <= next_step, "a counter is out of range")
    }

    fn set_schema(&mut self, bytes: &[u8]) -> Checked {
        let schema =
            format::schema::decode(bytes).ok_or("its settings or modalities are invalid")?;
        expect(schema.extends(&self.schema), "it changes a modality")?;
        self.vectors.resize(2 * schema.modalities.len(), 0);
        self.schema = Arc::new(schema);
        Ok(())
    }

    fn add_segment(&mut self, entry: SegmentEntry) -> Checked {
        let last = self.segments.last().map_or(LOG_FILE, |segment| segment.entry.number);
        let in_order = last < entry.number && entry.number <= self.counters.last_segment;
        let fits = entry.record_bytes <= entry.bytes && entry.bytes < SEGMENT_FILE_BYTES_MAX;
        self.segments.push(Segment { entry, live: 0 });
        expect(in_order && fits, "a segment is out of range")
    }

    fn put_states(&mut self, delta: &Delta, log_bytes: u64) -> Checked {
        for state in &delta.states {
            for &extent in &state.versions {
                self.hold(extent, log_bytes)?;
            }
            for replaced in self.states.set(&state.name, &state.versions) {
                self.release(replaced);
            }
        }
        Ok(())
    }

    /// Counts a record as live. It must lie within its file, which bounds what a read allocates.
    pub(super) fn hold(&mut self, extent: Extent, log_bytes: u64) -> Checked {
        let (live, file_bytes) = self.file_usage(extent.file, log_bytes)?;
        *live += u64::from(extent.bytes);
        expect(extent.bytes > 0 && extent.end() <= file_bytes, OUTSIDE_FILE)
    }

    /// A file's count of live bytes, and its length.
    pub(super) fn file_usage(&mut self, file: u32, log_bytes: u64) -> Checked<(&mut u64, u64)> {
        if file == LOG_FILE {
            return Ok((&mut self.log_live, log_bytes));
        }
        let at = self.segment_position(file).ok_or("a record is in no segment")?;
        let Segment { entry, live } = &mut self.segments[at];
        Ok((live, entry.bytes))
    }

    /// Counts a record as garbage.
    pub(super) fn release(&mut self, extent: Extent) {
        let live = match self.segment_position(extent.file) {
            Some(at) => &mut self.segments[at].live,
            None => &mut self.log_live,
        };
        *live -= u64::from(extent.bytes);
    }
}
