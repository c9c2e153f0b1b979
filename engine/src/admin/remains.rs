//! Gathering what can still be learned from a damaged store's files, without relying on any part to
//! lead to another.
//!
//! The log is searched for sound frames, which say what should exist. Every file is searched for
//! the sound heads of records, which say what does exist.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::updates::{self, Update};
use super::{Damage, noting};
use crate::disk::{BLOCK_BYTES, Folder, Handle};
use crate::format::{
    self, Counters, Delta, Extent, FileHeader, FileKind, HEADER_BYTES, LOG_FILE, StepEntry, names,
};
use crate::log::receipt::{self, Receipt};
use crate::log::{self, frame};
use crate::model::{NumberedSchema, Standing};
use crate::reader::Files;
use crate::{MemoryId, Result, creation, segment};

#[derive(Default)]
pub(super) struct Remains {
    pub files: Files,
    pub schema: NumberedSchema,
    pub counters: Counters,
    /// The revision and standing of each memory that the log knows.
    pub known: BTreeMap<MemoryId, (u64, Standing)>,
    /// Where the log last put each.
    pub extents: BTreeMap<MemoryId, Extent>,
    pub updates: BTreeMap<MemoryId, Update>,
    pub forgotten: BTreeSet<MemoryId>,
    pub steps: BTreeMap<u64, StepEntry>,
    pub states: BTreeMap<String, Vec<Extent>>,
    /// The ids that a damaged part of the checkpoint may have listed.
    pub unknown_ids: Vec<Range<u64>>,
    /// The commits whose frames are lost.
    pub unknown_revisions: Vec<Range<u64>>,
    /// For each id, the records whose heads are sound, with their revisions.
    pub records: BTreeMap<MemoryId, Vec<(u64, Extent)>>,
    /// The same for amendments, with the commits that wrote them.
    pub amendments: BTreeMap<MemoryId, Vec<(u64, Extent)>>,
    /// The same for each state, with their versions.
    pub state_records: BTreeMap<String, Vec<(u64, Extent)>>,
    /// The highest id that the receipt says was given out.
    pub acknowledged_id: u64,
    /// Whether any of what the log said is lost.
    pub has_gaps: bool,
    pub damage: Vec<Damage>,
}

impl Remains {
    pub fn gather(folder: &Arc<Folder>, report: impl Fn(f32) -> Result<()>) -> Result<Self> {
        let mut segments = segment_numbers(folder)?;
        let mut remains = loop {
            let remains = Self::open(folder, &segments)?;
            // If the list has changed, a live writer has moved records meanwhile, so start again.
            let listed = std::mem::replace(&mut segments, segment_numbers(folder)?);
            if listed == segments {
                break remains;
            }
        };
        let files = remains.files.clone();
        for (done, (number, file)) in files.iter().enumerate() {
            report(done as f32 / files.len() as f32)?;
            remains.find_records(*number, file)?;
        }
        Ok(remains)
    }

    fn open(folder: &Arc<Folder>, segments: &BTreeSet<u32>) -> Result<Self> {
        let mut remains = Self::default();
        let receipt = noting(&mut remains.damage, receipt::read(folder))?.flatten();
        remains.acknowledged_id = receipt.as_ref().map_or(0, |receipt| receipt.last_id);
        let log = noting(&mut remains.damage, log::open(folder))?;
        remains.files.extend(log.map(|log| (LOG_FILE, log.into())));
        for &number in segments {
            let file = folder.open(&names::segment(number), false);
            if let Some(file) = noting(&mut remains.damage, file)?.flatten() {
                remains.adopt(segment::schema(&file));
                remains.files.insert(number, file.into());
            }
        }
        remains.read_log(folder, receipt).map(|()| remains)
    }

    /// Takes a schema that was found, unless it is older than the one so far.
    fn adopt(&mut self, schema: Option<NumberedSchema>) {
        let is_as_new = |new: &NumberedSchema| {
            new.modalities.len() >= self.schema.modalities.len()
                && self.schema.dropped & !new.dropped == 0
        };
        if let Some(schema) = schema.filter(is_as_new) {
            self.schema = schema;
        }
    }

    fn read_log(&mut self, folder: &Folder, receipt: Option<Receipt>) -> Result<()> {
        let Some(log) = self.files.get(&LOG_FILE).cloned() else {
            self.unknown_ids.push(0..u64::MAX);
            self.unknown_revisions.push(0..u64::MAX);
            self.note_loss(folder.path().join(names::LOG), "");
            return Ok(());
        };
        let header = noting(&mut self.damage, FileHeader::read_correcting(&log, FileKind::Log))?;
        let header = header.map(|(header, _)| header);
        let (bytes, mut offset) = (log.bytes()?, HEADER_BYTES as u64);
        let salt = header.map_or_else(
            || self.guess_salt(&log, bytes, receipt.as_ref()),
            |header| frame::salt(header.store_id, header.fields[0]),
        );

        let (mut seen_any, mut last_listed, mut gap) = (false, 0, None);
        // The checkpoint lists memories by rising id, so a gap in it hides those between two.
        let mut unlisted_from = None;
        while let Some((start, found)) = next_frame(&log, bytes, salt, offset) {
            gap = gap.or((start > offset || found.delta.is_none()).then_some(offset));
            offset = found.end;
            let Some(delta) = found.delta else { continue };
            let old = self.counters.revision;
            let new = delta.counters.revision;
            let is_checkpoint =
                header.map_or(!seen_any || old == new, |header| start < header.fields[1]);
            if let Some(from) = gap.take() {
                self.note_gap(&log, from..start);
                if is_checkpoint || header.is_none_or(|header| from < header.fields[1]) {
                    unlisted_from = unlisted_from.or(Some(last_listed));
                }
                self.unknown_revisions
                    .push(old.saturating_add(1)..if is_checkpoint { 0 } else { new });
            }
            if is_checkpoint
                && let (Some(first), Some(last)) = (delta.rows.first(), delta.rows.last())
            {
                self.unknown_ids.extend(unlisted_from.take().map(|from| from..first.id.0));
                last_listed = last.id.0.saturating_add(1);
            }
            seen_any = true;
            updates::follow(&mut self.updates, &delta, is_checkpoint);
            self.take(delta);
        }
        let checkpoint_is_cut =
            header.map_or(!seen_any, |header| gap.unwrap_or(offset) < header.fields[1]);
        let unlisted_from = unlisted_from.or(checkpoint_is_cut.then_some(last_listed));
        self.unknown_ids.extend(unlisted_from.map(|from| from..u64::MAX));
        let acknowledged = receipt.map_or(0, |receipt| receipt.revision);
        if checkpoint_is_cut || acknowledged > self.counters.revision {
            self.note_gap(&log, gap.unwrap_or(offset)..bytes);
            self.unknown_revisions
                .push(self.counters.revision.saturating_add(1)..acknowledged.saturating_add(1));
        }
        Ok(())
    }

    /// Finds the salt of a log whose header is lost. Any file may still give the store's id, and
    /// the receipt gives the log's generation or the one before. Of those guesses, the right one
    /// finds the earliest frame, since frames of an earlier generation lie only after the true
    /// ones.
    fn guess_salt(&self, log: &Handle, bytes: u64, receipt: Option<&Receipt>) -> u64 {
        let glimpse = |file: &Handle| FileHeader::glimpse(file).ok().flatten();
        let ids = self.files.values().filter_map(|file| Some(glimpse(file)?.store_id));
        let ids: BTreeSet<_> = ids.chain(receipt.map(|receipt| receipt.store_id)).collect();
        let generations = receipt
            .iter()
            .flat_map(|receipt| [receipt.generation, receipt.generation.wrapping_add(1)]);
        let generations = generations.chain(glimpse(log).map(|log| log.generation));
        let salts = generations
            .flat_map(|generation| ids.iter().map(move |id| frame::salt(*id, generation)));
        let first_frame = |salt| Some((next_frame(log, bytes, salt, HEADER_BYTES as u64)?.0, salt));
        salts.filter_map(first_frame).min().map_or(0, |(_, salt)| salt)
    }

    fn note_gap(&mut self, log: &Handle, bytes: Range<u64>) {
        let end = if bytes.is_empty() { "its former end".into() } else { bytes.end.to_string() };
        self.note_loss(log.path().into(), &format!(" from byte {} to {end}", bytes.start));
    }

    fn note_loss(&mut self, path: PathBuf, place: &str) {
        let what = format!(
            "what it said{place} is lost: memories, steps and states may be missing or older, pins \
             and scores may be as they were first written, and what was removed may be back"
        );
        self.damage.push(Damage { path, what });
        self.has_gaps = true;
    }

    /// Takes in one sound delta. Unlike a catalog, this checks nothing, since earlier deltas may be
    /// missing.
    fn take(&mut self, delta: Delta) {
        self.counters = delta.counters;
        self.adopt(delta.schema.as_deref().and_then(format::schema::decode));
        for id in delta.forgotten {
            self.known.remove(&id);
            self.forgotten.insert(id);
        }
        self.known.extend(delta.rows.iter().map(|row| (row.id, (row.revision, row.standing))));
        self.extents.extend(delta.rows.iter().map(|row| (row.id, row.extent)).chain(delta.moves));
        for (id, standing) in delta.standings {
            self.known.entry(id).or_insert((0, standing)).1 = standing;
        }
        self.steps.extend(delta.steps.iter().flatten());
        self.steps = self.steps.split_off(&delta.counters.first_step);
        self.states.extend(delta.states.into_iter().map(|state| (state.name, state.versions)));
    }
}

fn segment_numbers(folder: &Arc<Folder>) -> Result<BTreeSet<u32>> {
    let listing = creation::require_store(folder)?;
    Ok(listing
        .iter()
        .filter_map(|(name, _)| names::segment_number(name))
        .filter(|&number| number != LOG_FILE)
        .collect())
}

/// The first frame with a sound head from `offset` on, and where it starts.
fn next_frame(log: &Handle, bytes: u64, salt: u64, mut offset: u64) -> Option<(u64, frame::Frame)> {
    while offset < bytes {
        if let Ok(Some(found)) = frame::read(log, bytes, salt, offset, frame::ReadMode::Correcting)
        {
            return Some((offset, found));
        }
        // Past a block that cannot be read, or else to the next sound head.
        offset = match frame::find(log, bytes, salt, offset + 1, frame::ALIGNMENT) {
            Ok(found) => found?.0,
            Err(_) => (offset + 1).next_multiple_of(BLOCK_BYTES),
        };
    }
    None
}
