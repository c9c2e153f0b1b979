//! Reading steps' records from disk, with one read for those that lie together.

use std::ops::Range;

use crate::catalog::Catalog;
use crate::format::step::{self, StepSeal};
use crate::format::{Extent, SEAL_BYTES};
use crate::index::prefetch;
use crate::set_aside::Record;
use crate::{Result, Snapshot, StepLayout};

/// A read from the page cache takes as long as copying about this many bytes.
pub(super) const READ_COST_BYTES: usize = 8 << 10;
/// The most bytes in one read, so that they are still in the CPU's cache when they are checked.
const READ_BYTES_MAX: usize = 256 << 10;

/// The steps that a caller will ask for next, so that one read can fetch them too.
#[derive(Clone, Copy)]
pub(super) struct ReadAhead {
    /// The number of the last of them.
    pub last: u64,
    /// How many they are. Any other steps up to `last` belong to other streams.
    pub count: usize,
}

impl ReadAhead {
    pub const NONE: Self = Self { last: 0, count: 0 };

    /// The last step to read together with step `number`, whose record takes `record_bytes`. Steps
    /// of other streams are read too, as long as copying them costs less than more reads would.
    fn last_to_read(self, number: u64, record_bytes: usize) -> u64 {
        let last = self.last.max(number);
        let unwanted = ((last - number) as usize).saturating_sub(self.count);
        let is_dense = unwanted.saturating_mul(record_bytes) <= self.count * READ_COST_BYTES;
        if is_dense { last } else { number }
    }
}

/// One thread's reader of one snapshot's steps.
pub(super) struct Records<'a> {
    snapshot: &'a Snapshot,
    seal: StepSeal,
    /// The size of a step's values, without a final observation.
    content_bytes: usize,
    /// The records of the last read. Their checksums have not been checked.
    buffer: Vec<u8>,
    /// The numbers of the steps in the buffer.
    buffered: Range<u64>,
    /// Where the buffer starts in its file.
    buffered_offset: u64,
}

impl<'a> Records<'a> {
    pub fn new(snapshot: &'a Snapshot, layout: &StepLayout) -> Self {
        Self {
            snapshot,
            seal: StepSeal::new(snapshot.catalog().schema.step_layout.as_deref()),
            content_bytes: step::content_bytes(layout),
            buffer: Vec::new(),
            buffered: 0..0,
            buffered_offset: 0,
        }
    }

    /// How many steps fit in `bytes`, but at least one.
    pub fn steps_in(&self, bytes: usize) -> u64 {
        (bytes / (SEAL_BYTES + self.content_bytes)).max(1) as u64
    }

    /// A step's values. A damaged step is set aside.
    pub fn get(&mut self, number: u64, ahead: ReadAhead) -> Result<&[u8]> {
        let contents = self.snapshot.contents();
        let extent = contents.catalog.step(number)?.extent;
        if !self.buffered.contains(&number) {
            let last = ahead.last_to_read(number, extent.bytes as usize);
            let end = last.saturating_add(1).min(number + self.steps_in(READ_BYTES_MAX));
            // A fault may lie in a neighbour, so the step gets a second try alone.
            let read = self
                .read((number, extent), number..end)
                .or_else(|_| self.read((number, extent), 0..0));
            contents.note_damage(Record::Step(number), read)?;
        }
        match self.open(number, extent) {
            Some(content) => Ok(content),
            None => {
                let damage = contents.reader().damaged(extent, format_args!("step {number}"));
                contents.note_damage(Record::Step(number), Err(damage))
            }
        }
    }

    /// Prefetches a step's entry in the catalog, for a [`get`](Self::get) that comes soon.
    pub fn prefetch(&self, number: u64) {
        if let Some(entry) = self.snapshot.catalog().steps.get(number) {
            prefetch(std::slice::from_ref(entry), 0);
        }
    }

    /// Reads a step, and the `wanted` steps that are contiguous with it on disk. Skips damaged ones.
    pub fn around(
        &mut self,
        number: u64,
        wanted: Range<u64>,
    ) -> impl Iterator<Item = (u64, &[u8])> {
        // After a fault nothing is buffered, and `get` reports it for the step that it concerns.
        self.buffered = 0..0;
        let entry = self.snapshot.catalog().step(number);
        let _ = entry.and_then(|entry| self.read((number, entry.extent), wanted));
        let (this, steps) = (&*self, &self.snapshot.catalog().steps);
        let sound = move |number| Some((number, this.open(number, steps.get(number)?.extent)?));
        self.buffered.clone().filter_map(sound)
    }

    fn read(&mut self, step: (u64, Extent), wanted: Range<u64>) -> Result<()> {
        self.buffered = 0..0;
        let (run, extent) = run_around(self.snapshot.catalog(), step, wanted);
        let bytes = extent.bytes as usize;
        self.buffer.resize(bytes.max(self.buffer.len()), 0);
        let file = self.snapshot.contents().reader().file(extent.file)?;
        file.read_at(extent.offset, &mut self.buffer[..bytes])?;
        (self.buffered, self.buffered_offset) = (run, extent.offset);
        Ok(())
    }

    /// The values in a buffered record, unless it is damaged.
    fn open(&self, number: u64, extent: Extent) -> Option<&[u8]> {
        let start = (extent.offset - self.buffered_offset) as usize;
        let content = self.seal.open(&self.buffer[start..][..extent.bytes as usize], number);
        content.filter(|content| content.len() >= self.content_bytes)
    }
}

/// The run of `wanted` steps that is contiguous on disk with a step, and the extent of that run.
fn run_around(
    catalog: &Catalog,
    (number, extent): (u64, Extent),
    wanted: Range<u64>,
) -> (Range<u64>, Extent) {
    let (mut run, mut whole) = (number..number + 1, extent);
    let extent_of =
        |number| wanted.contains(&number).then(|| Some(catalog.steps.get(number)?.extent))?;
    while let Some(next) = extent_of(run.end).filter(|next| whole.is_followed_by(next)) {
        (run.end, whole.bytes) = (run.end + 1, whole.bytes.saturating_add(next.bytes));
    }
    while let Some(last) =
        extent_of(run.start.wrapping_sub(1)).filter(|last| last.is_followed_by(&whole))
    {
        (run.start, whole) =
            (run.start - 1, Extent { bytes: last.bytes.saturating_add(whole.bytes), ..last });
    }
    (run, whole)
}
