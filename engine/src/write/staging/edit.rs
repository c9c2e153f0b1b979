//! An update that leaves a memory's vectors and payload where they are.
//!
//! It writes only as much as it changes. A new pose is a few numbers in the log. New tags or fields
//! are a new row there. Only a new key, note or source needs a record, which is an amendment of the
//! head. The head in the memory's own record is then stale until compaction next copies it.

use crate::catalog::Catalog;
use crate::catalog::checkpoint::{
    AMENDMENT_BYTES, EDIT_BYTES, KEY_BYTES, ORIENTATION_BYTES, PLACE_BYTES, ROW_BYTES,
};
use crate::contents::Contents;
use crate::error::if_sound;
use crate::format::codec::Encoder;
use crate::format::{Delta, EditEntry, Extent, Head, Labels, RowEntry, Stamp, encode_values};
use crate::model::{NumberedSchema, Standing};
use crate::{Attribute, Change, Dream, Memory, MemoryId, Result};

/// How much of a memory an update has to read and write. Each depth includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Depth {
    Pose,
    /// The time, tags, frame, episode and fields.
    Row,
    /// The key, note and source.
    Head,
    /// The vectors, the payload, or whether it is a dream. Changing these takes a new record.
    Record,
}

impl Depth {
    /// The depth of setting the parts that `set` has. `is_by_key` says that its key only names the
    /// memory, and so is no change.
    pub fn of_overlay(set: &Memory, is_by_key: bool) -> Self {
        let Memory {
            vectors,
            payload,
            dream,
            key,
            note,
            source,
            time,
            tags,
            frame,
            episode,
            fields,
            place: _,
            orientation: _,
            score: _,
            pinned: _,
        } = set;
        if !vectors.is_empty() || payload.is_some() || dream.is_some() {
            Self::Record
        } else if key.is_some() && !is_by_key || note.is_some() || source.is_some() {
            Self::Head
        } else if time.is_some()
            || tags.is_some()
            || frame.is_some()
            || episode.is_some()
            || !fields.is_empty()
        {
            Self::Row
        } else {
            Self::Pose
        }
    }

    pub fn of(change: &Change) -> Self {
        let has_tags = !change.add_tags.is_empty() || !change.remove_tags.is_empty();
        let unset = change.unset.iter().map(|attribute| match attribute {
            Attribute::Payload => Self::Record,
            Attribute::Place | Attribute::Orientation => Self::Pose,
            attribute if attribute.is_on_disk() => Self::Head,
            _ => Self::Row,
        });
        let of_tags = if has_tags { Self::Row } else { Self::Pose };
        let of_unset = unset.max().unwrap_or(Self::Pose);
        Self::of_overlay(&change.set, false).max(of_tags).max(of_unset)
    }
}

/// An update of one stored memory.
pub(super) struct StagedEdit {
    /// The memory as it will be, down to `depth`. Its payload has no bytes.
    pub memory: Memory,
    pub depth: Depth,
    payload_bytes: u32,
    /// Whether the head was found damaged, so that only a new record can take its place.
    pub has_lost_head: bool,
}

impl StagedEdit {
    /// An edit that changes nothing yet.
    pub fn new(catalog: &Catalog, id: MemoryId) -> Self {
        let place = catalog.place(id);
        let orientation = catalog.orientation(id);
        let memory = Memory { place, orientation, ..Memory::default() };
        Self { memory, depth: Depth::Pose, payload_bytes: 0, has_lost_head: false }
    }

    /// Reads the parts of the stored memory that the edit does not hold yet, down to `depth`.
    pub fn deepen(&mut self, contents: &Contents, id: MemoryId, depth: Depth) -> Result<()> {
        let row = contents.catalog.row(id)?;
        let memory = &mut self.memory;
        if self.depth < Depth::Row && depth >= Depth::Row {
            contents.catalog.fields(id, row).copy_to(memory);
            memory.time = Some(row.time);
        }
        if self.depth < Depth::Head && depth >= Depth::Head {
            if let Some(Head { stamp, memory: stored }) = if_sound(contents.head(id))? {
                memory.key = stored.key;
                memory.note = stored.note;
                memory.source = stored.source;
                memory.payload = stored.payload;
                memory.dream = stored.dream;
                self.payload_bytes = stamp.payload_bytes;
            } else {
                // The head is damaged. Whatever else is lost with it, a dream must stay a dream.
                let dream = Dream { sources: Vec::new(), reaction: 0.0, night: 0 };
                memory.dream = row.labels.dream.then_some(dream);
                self.has_lost_head = true;
            }
        }
        self.depth = self.depth.max(depth);
        Ok(())
    }

    /// Makes the edit's changes to a copy of the stored memory.
    pub fn apply_to(&self, stored: &mut Memory) {
        let own = self.memory.without_bulk();
        stored.place = own.place;
        stored.orientation = own.orientation;
        if self.depth >= Depth::Row {
            stored.time = own.time;
            stored.tags = own.tags;
            stored.frame = own.frame;
            stored.episode = own.episode;
            stored.fields = own.fields;
        }
        if self.depth >= Depth::Head {
            stored.key = own.key;
            stored.note = own.note;
            stored.source = own.source;
        }
    }

    /// The most that its amendment takes.
    pub fn record_bytes(&self, schema: &NumberedSchema) -> usize {
        if self.depth >= Depth::Head { Head::bytes_max(&self.memory, schema) } else { 0 }
    }

    /// The most that it adds to a delta.
    pub fn catalog_bytes(&self) -> usize {
        let row = if self.depth >= Depth::Row { row_bytes(&self.memory) } else { 0 };
        let head = if self.depth >= Depth::Head { AMENDMENT_BYTES + KEY_BYTES } else { 0 };
        (EDIT_BYTES + head) as usize + row + pose_bytes(&self.memory)
    }

    /// About what it adds to a checkpoint, beyond what the memory takes there now.
    pub fn growth(&self, catalog: &Catalog, id: MemoryId) -> usize {
        let stored = Self::new(catalog, id);
        let mut bytes = pose_bytes(&self.memory).saturating_sub(pose_bytes(&stored.memory));
        if let Some(row) = catalog.rows.get(id.0).filter(|_| self.depth >= Depth::Row) {
            let values = Encoder::measure(|out| encode_values(&self.memory, out));
            bytes += values.saturating_sub(catalog.fields(id, row).values.len());
        }
        if catalog.edits.get(id.0).is_none() {
            bytes += EDIT_BYTES as usize;
        }
        if self.depth >= Depth::Head && catalog.amendments.get(id.0).is_none() {
            bytes += AMENDMENT_BYTES as usize;
        }
        bytes
    }

    /// Adds its entries to a commit that follows `catalog`. `standing` is set if the commit changes
    /// that too.
    pub fn write(
        &self,
        id: MemoryId,
        standing: Option<Standing>,
        catalog: &Catalog,
        delta: &mut Delta,
        add_record: &mut dyn FnMut(&[&[u8]]) -> Result<Extent>,
    ) -> Result<()> {
        // A budget may have taken the memory to make room.
        let Ok(row) = catalog.row(id) else { return Ok(()) };
        let (memory, revision) = (&self.memory, delta.counters.revision);
        let time = memory.time.unwrap_or(row.time);
        let standing = standing.unwrap_or(row.standing);
        if self.depth >= Depth::Row {
            let mut labels = row.labels.without_columns();
            if self.depth >= Depth::Head {
                labels.note_details_of(memory);
            }
            delta.add_row_of(RowEntry { time, standing, ..row.entry(id) }, &labels, memory);
        }
        if memory.place != catalog.place(id) {
            delta.set_place(id, memory.place);
        }
        if memory.orientation != catalog.orientation(id) {
            delta.set_orientation(id, memory.orientation);
        }
        delta.edits.push(EditEntry { id, revision, is_head_stale: true });
        if self.depth >= Depth::Head {
            let stamp = Stamp {
                updated: revision,
                payload_bytes: self.payload_bytes,
                time,
                score: standing.score(catalog.counters.decay),
                pinned: standing.pinned,
                is_amendment: true,
                ..catalog.stamp(id, row)
            };
            let mut bytes = Vec::new();
            stamp.encode(memory, &catalog.schema, &mut bytes);
            delta.amendments.push((id, add_record(&[&bytes])?));
        }
        Ok(())
    }
}

/// The most that a memory's row adds to a delta, with its labels and values.
pub(super) fn row_bytes(memory: &Memory) -> usize {
    let names = memory.fields.iter().map(|(name, _)| name.len());
    let texts = memory.tags.iter().flatten().chain(&memory.frame).map(String::len);
    let values = Encoder::measure(|out| encode_values(memory, out));
    ROW_BYTES as usize + Labels::delta_bytes_of(texts.chain(names)) + values
}

pub(super) fn pose_bytes(memory: &Memory) -> usize {
    let place = u64::from(memory.place.is_some()) * PLACE_BYTES;
    (place + u64::from(memory.orientation.is_some()) * ORIENTATION_BYTES) as usize
}
