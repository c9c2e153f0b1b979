//! Copying the live records out of some files, which is the work of a compaction, a checkpoint and
//! a backup.

use crate::contents::Contents;
use crate::format::{
    Delta, EditEntry, Extent, LOG_FILE, Labels, RowEntry, Stamp, StateEntry, StepEntry, record,
};
use crate::segment::SegmentWriter;
use crate::{Error, MemoryId, Result};

/// Adjacent records are read together, up to this many bytes.
const RUN_BYTES_MAX: u64 = 256 << 10;

/// This much growth of a head is not counted, since the numbers in its stamp get longer with time.
const STAMP_GROWTH_BYTES: usize = 8;

/// Is told the share that is done, and stops the copy by returning an error.
type CopyProgress<'a> = &'a dyn Fn(f32) -> Result<()>;

/// Copies every live record of `files` to `segments`, and returns the change to the catalog.
/// Records are copied unchecked, so a damaged one stays damaged and does not hold up the others.
///
/// Stale heads are brought up to date on the way, as long as that adds at most `growth_max` bytes
/// in all. The limit matters because a new tag takes a few bytes in a checkpoint, but is repeated
/// in the head of every memory that has it. With `None`, only the records that lose the vectors of
/// a dropped modality get new heads.
pub(crate) fn relocate(
    contents: &Contents,
    files: &[u32],
    growth_max: Option<u64>,
    segments: &mut SegmentWriter,
    report: CopyProgress<'_>,
) -> Result<Delta> {
    let catalog = &contents.catalog;
    let is_moving = |extent: &Extent| files.contains(&extent.file);
    let mut delta = Delta { counters: catalog.counters, ..Delta::default() };
    delta.dropped_segments = files.iter().copied().filter(|&file| file != LOG_FILE).collect();
    let mut growth_left = growth_max.unwrap_or(0);
    for (id, row) in catalog.memories().filter(|(_, row)| is_moving(&row.extent)) {
        if catalog.is_head_stale(id) && (growth_max.is_some() || row.labels.dropped != 0) {
            report(0.0)?;
            copy_with_new_head(contents, id, &mut growth_left, segments, &mut delta)?;
        } else {
            delta.moves.push((id, row.extent));
        }
    }
    // So far the delta lists, by rising id, the amendments that were merged into new heads. The
    // others must be copied.
    let merged = delta.amendments.len();
    for (id, &extent) in catalog.amendments.iter().filter(|(_, extent)| is_moving(extent)) {
        if delta.amendments[..merged].binary_search_by_key(&id, |(id, _)| id.0).is_err() {
            delta.amendments.push((MemoryId(id), extent));
        }
    }
    let steps = catalog.steps.iter().filter(|(_, step)| is_moving(&step.extent));
    let mut steps: Vec<_> = steps.map(|(number, &step)| (number, step)).collect();
    for (name, versions) in catalog.states.iter().filter(|(_, all)| all.iter().any(is_moving)) {
        delta.states.push(StateEntry { name: name.clone(), versions: versions.clone() });
    }

    let memories =
        delta.moves.iter_mut().chain(&mut delta.amendments[merged..]).map(|(_, extent)| extent);
    let step_extents = steps.iter_mut().map(|(_, StepEntry { extent, .. })| extent);
    let states = delta.states.iter_mut().flat_map(|state| &mut state.versions);
    let mut extents: Vec<_> =
        memories.chain(step_extents).chain(states.filter(|extent| is_moving(extent))).collect();
    copy(contents, &mut extents, segments, report)?;
    for (number, step) in steps {
        delta.steps.push(number, step);
    }
    Ok(delta)
}

/// Copies a memory's record with a head that shows it as it is now, and without the vectors of
/// dropped modalities. A damaged head is copied as it is. If the new head does not fit in
/// `growth_max`, the old one stays.
fn copy_with_new_head(
    contents: &Contents,
    id: MemoryId,
    growth_max: &mut u64,
    segments: &mut SegmentWriter,
    delta: &mut Delta,
) -> Result<()> {
    let catalog = &contents.catalog;
    let schema = &contents.catalog.schema;
    let row = catalog.row(id)?;
    let old = contents.reader().bytes(row.extent, 0..row.extent.bytes as usize)?;
    let stored = row.labels.stored_modalities();
    let (front, mut vectors) = old.split_at(old.len() - record::vectors_bytes(schema, stored));
    let mut new = Vec::with_capacity(old.len());
    let mut is_head_stale = false;
    match contents.head(id) {
        Ok(head) => {
            let modalities = row.labels.modalities;
            let payload_bytes = head.stamp.payload_bytes;
            let (own, payload) =
                front.split_at(front.len().saturating_sub(head.payload_part_bytes()));
            let mut memory = head.memory.clone();
            catalog.copy_to(id, row, &mut memory);
            let stamp = Stamp { modalities, payload_bytes, ..catalog.stamp(id, row) };
            stamp.encode(&memory, schema, &mut new);

            let amendment = catalog.amendments.get(id.0);
            let replaced = own.len() + amendment.map_or(0, |extent| extent.bytes as usize);
            let growth = new.len().saturating_sub(replaced + STAMP_GROWTH_BYTES) as u64;
            if growth <= *growth_max {
                *growth_max -= growth;
            } else if row.labels.dropped == 0 {
                delta.moves.push((id, row.extent));
                return Ok(());
            } else {
                // The dropped vectors must go all the same, so the old head is written without
                // them.
                is_head_stale = true;
                new.clear();
                let stamp = Stamp { modalities, is_amendment: false, ..head.stamp };
                stamp.encode(&head.memory, schema, &mut new);
            }
            new.extend_from_slice(payload);
            delta.amendments.extend(amendment.map(|_| (id, Extent::default())));
        }
        Err(Error::Damaged { .. }) => new.extend_from_slice(front),
        Err(error) => return Err(error),
    }
    for (number, _) in schema.among(stored) {
        let part;
        (part, vectors) = vectors.split_at(record::vectors_bytes(schema, 1 << number));
        if row.has(number) {
            new.extend_from_slice(part);
        }
    }
    let entry = RowEntry { extent: segments.add_record(&[&new])?, ..row.entry(id) };
    catalog.add_row(delta, entry, &Labels { dropped: 0, ..(*row.labels).clone() });
    delta.edits.push(EditEntry { id, revision: catalog.updated(id, row), is_head_stale });
    Ok(())
}

/// Copies the records, and points each extent at its copy.
fn copy(
    contents: &Contents,
    extents: &mut [&mut Extent],
    segments: &mut SegmentWriter,
    report: CopyProgress<'_>,
) -> Result<()> {
    let (count, mut done) = (extents.len(), 0);
    let follows = |a: &&mut Extent, b: &&mut Extent| {
        a.is_followed_by(b) && a.offset / RUN_BYTES_MAX == b.end() / RUN_BYTES_MAX
    };
    for run in extents.chunk_by_mut(follows) {
        report(done as f32 / count as f32)?;
        let whole = Extent { bytes: run.iter().map(|extent| extent.bytes).sum(), ..*run[0] };
        let bytes = contents.reader().bytes(whole, 0..whole.bytes as usize)?;
        for extent in run {
            let record = &bytes[(extent.offset - whole.offset) as usize..][..extent.bytes as usize];
            **extent = segments.add_record(&[record])?;
            done += 1;
        }
    }
    Ok(())
}
