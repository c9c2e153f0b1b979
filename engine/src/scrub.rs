//! Scrubbing: reading every live record, so that all damage is found and set aside.
//!
//! A segment's checksum covers its garbage too, but cannot vouch for a record that was damaged
//! before compaction copied it. So both are checked, in one pass: each segment is read from end to
//! end, and the memories in each piece are checked while that is in the processor's cache.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::catalog::Row;
use crate::contents::Contents;
use crate::disk::Stream;
use crate::format::{Extent, SegmentEntry};
use crate::parallel::share;
use crate::reader::Reader;
use crate::{Error, MemoryId, Result, Step};

/// A thread is worth starting for this many bytes.
const BYTES_PER_THREAD: u64 = 16 << 20;
const STEPS_PER_READ: usize = 32;

/// Is told the share of the work that is done, and may stop it with an error.
pub(crate) type Report<'a> = &'a (dyn Fn(f32) -> Result<()> + Sync);

type Entry<'a> = (MemoryId, &'a Row);

/// What a scrub found. Every error in it [is damage](Error::is_damage).
#[derive(Default)]
pub(crate) struct Findings {
    pub sound_memories: usize,
    pub file_faults: Vec<Error>,
    pub record_faults: Vec<Error>,
}

/// How many of the threads that are allowed are worth starting to read so many bytes.
pub(crate) fn threads_for(bytes: u64, threads_max: usize) -> usize {
    threads_max.min((bytes / BYTES_PER_THREAD) as usize + 1).max(1)
}

/// Reads every record, which sets the damaged ones aside. It fails if the disk does, since such a
/// record may be sound.
pub(crate) fn find_damage(
    contents: &Contents,
    threads_max: usize,
    report: Report<'_>,
) -> Result<Findings> {
    let mut found = scrub(contents, threads_max, report)?;
    match found.record_faults.iter().position(|fault| !matches!(fault, Error::Damaged { .. })) {
        Some(other) => Err(found.record_faults.swap_remove(other)),
        None => Ok(found),
    }
}

/// Checks the files that are open, and each record in them. Only the caller's thread reports.
pub(crate) fn scrub(
    contents: &Contents,
    threads_max: usize,
    report: Report<'_>,
) -> Result<Findings> {
    let catalog = &contents.catalog;
    // There is one job for each segment, and a last one for the log.
    let mut jobs: Vec<(Vec<Entry<'_>>, Findings)> = Vec::new();
    jobs.resize_with(catalog.segments.len() + 1, Default::default);
    let mut last = (None, 0);
    for (id, row) in catalog.memories() {
        let file = row.extent.file;
        if last.0 != Some(file) {
            last = (Some(file), catalog.segment_position(file).unwrap_or(jobs.len() - 1));
        }
        jobs[last.1].0.push((id, row));
    }

    let total: u64 = catalog.segments.iter().map(|segment| segment.entry.bytes).sum();
    let (caller, done) = (std::thread::current().id(), AtomicU64::new(0));
    let advance = |bytes: usize| {
        let share = done.fetch_add(bytes as u64, Relaxed) as f32 / total as f32;
        if std::thread::current().id() == caller { report(share) } else { Ok(()) }
    };
    let mut threads = vec![(); threads_for(total, threads_max)];
    share(
        &mut threads,
        jobs.iter_mut().enumerate(),
        |(), (position, (rows, found))| match catalog.segments.get(position) {
            Some(segment) => found.check_segment(contents, &segment.entry, rows, &advance),
            None => found.check_memories(contents, contents.reader(), rows),
        },
    )?;

    let mut all = Findings::default();
    for (_, mut found) in jobs {
        all.sound_memories += found.sound_memories;
        all.file_faults.append(&mut found.file_faults);
        all.record_faults.append(&mut found.record_faults);
    }
    all.check_steps_and_states(contents)?;
    Ok(all)
}

impl Findings {
    fn check_segment(
        &mut self,
        contents: &Contents,
        entry: &SegmentEntry,
        rows: &mut [Entry<'_>],
        advance: &dyn Fn(usize) -> Result<()>,
    ) -> Result<()> {
        let Some(file) = contents.files.get(&entry.number) else { return Ok(()) };
        let end_of = |(_, row): &Entry<'_>| row.extent.end();
        if !rows.is_sorted_by_key(end_of) {
            rows.sort_by_cached_key(end_of);
        }
        let (mut stream, mut unread) = (Stream::new(&**file), &*rows);
        let read = stream.read_to(entry.bytes, |offset, piece| {
            let extent = Extent { file: entry.number, bytes: piece.len() as u32, offset };
            let here;
            (here, unread) =
                unread.split_at(unread.partition_point(|row| end_of(row) <= extent.end()));
            // The reader goes to the file for the parts that began in an earlier piece.
            let reader = Reader { ahead: Some((extent, piece)), ..contents.reader() };
            self.check_memories(contents, reader, here)?;
            advance(piece.len())
        });
        if read.is_ok() && stream.checksum() != entry.checksum {
            self.file_faults.push(file.damaged("it fails its checksum"));
        }
        passes(read, &mut self.file_faults)?;
        // If a piece could not be read, the memories after it may still be sound.
        self.check_memories(contents, contents.reader(), unread)
    }

    fn check_memories(
        &mut self,
        contents: &Contents,
        reader: Reader<'_>,
        rows: &[Entry<'_>],
    ) -> Result<()> {
        let mut scratch = Vec::new();
        for &(id, row) in rows {
            let checked = contents.check_memory(reader, id, row, &mut scratch);
            self.sound_memories += usize::from(passes(checked, &mut self.record_faults)?);
        }
        Ok(())
    }

    fn check_steps_and_states(&mut self, contents: &Contents) -> Result<()> {
        let (catalog, faults) = (&contents.catalog, &mut self.record_faults);
        let is_open = |extent: Extent| contents.files.contains_key(&extent.file);
        let open_steps = catalog.steps.iter().filter(|(_, step)| is_open(step.extent));
        let listed: Vec<_> = open_steps.collect();
        let mut steps = vec![Step::default(); STEPS_PER_READ];
        let runs = listed.chunk_by(|(a, _), (b, _)| a + 1 == *b);
        for run in runs.flat_map(|run| run.chunks(STEPS_PER_READ)) {
            let entries: Vec<_> = run.iter().map(|(_, entry)| **entry).collect();
            if contents.reader().steps(run[0].0, &entries, &mut steps).is_err() {
                // Read each step alone, to find those that are damaged.
                for &(number, _) in run {
                    passes(contents.read_steps(number, &mut steps[..1]), faults)?;
                }
            }
        }
        for (name, versions) in catalog.states.iter() {
            for (age, _) in versions.iter().enumerate().filter(|(_, extent)| is_open(**extent)) {
                passes(contents.state(name, age).map(drop), faults)?;
            }
        }
        Ok(())
    }
}

/// Whether a check has passed. Damage goes into `faults`, and any other error ends the scrub.
fn passes(checked: Result<()>, faults: &mut Vec<Error>) -> Result<bool> {
    match checked {
        Ok(()) => Ok(true),
        Err(error) if error.is_damage() => {
            faults.push(error);
            Ok(false)
        }
        Err(error) => Err(error),
    }
}
