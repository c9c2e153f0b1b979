//! Searching a file, byte by byte, for the sound heads of records.

use std::ops::Range;

use super::noting;
use super::remains::Remains;
use crate::Result;
use crate::disk::{BLOCK_BYTES, Handle};
use crate::format::record::{HEAD_PREFIX_BYTES, StateHead};
use crate::format::{Extent, Head, Wanted};

const WINDOW_BYTES: u64 = 256 << 10;
/// The limits on a memory allow no head this long.
const HEAD_BYTES_MAX: usize = 2 << 20;

impl Remains {
    pub fn find_records(&mut self, number: u32, file: &Handle) -> Result<()> {
        let (bytes, mut offset) = (file.bytes()?, 0);
        while offset < bytes {
            let end = bytes.min(offset + WINDOW_BYTES + HEAD_PREFIX_BYTES as u64);
            let window = self.read_around_faults(file, offset..end)?;
            let mut at = 0;
            while at < window.len().min(WINDOW_BYTES as usize) {
                let rest = offset + at as u64..bytes;
                at += self.record_at(number, file, rest, &window[at..]).unwrap_or(1);
            }
            offset += at as u64;
        }
        Ok(())
    }

    /// If a sound head lies at the start of `rest`, which is the rest of the file, notes its record
    /// and returns the record's length. `start` holds the first bytes of `rest`.
    fn record_at(
        &mut self,
        number: u32,
        file: &Handle,
        rest: Range<u64>,
        start: &[u8],
    ) -> Option<usize> {
        let memory_head_bytes = Head::part_bytes(start);
        let head_bytes = memory_head_bytes.or_else(|| StateHead::part_bytes(start))?;
        let mut part = (head_bytes <= HEAD_BYTES_MAX).then(|| vec![0; head_bytes])?;
        file.read_at(rest.start, &mut part).ok()?;
        let extent = |tail_bytes: usize| {
            let bytes = ((head_bytes + tail_bytes) as u64).min(rest.end - rest.start);
            Some(Extent { file: number, bytes: bytes.try_into().ok()?, offset: rest.start })
        };
        let (found, records) = if memory_head_bytes.is_some() {
            let head = Head::decode(&part, &self.schema, Wanted::OnDisk)?;
            let stamp = head.stamp;
            if stamp.is_amendment {
                ((stamp.updated, extent(0)?), self.amendments.entry(stamp.id).or_default())
            } else {
                let extent = extent(head.tail_bytes(&self.schema))?;
                ((stamp.revision, extent), self.records.entry(stamp.id).or_default())
            }
        } else {
            let head = StateHead::decode(&part)?;
            let extent = extent(head.bytes as usize)?;
            ((head.version, extent), self.state_records.entry(head.name).or_default())
        };
        records.push(found);
        Some(found.1.bytes as usize)
    }

    /// Reads a range of a file. Blocks that cannot be read come back as zeros.
    fn read_around_faults(&mut self, file: &Handle, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        if noting(&mut self.damage, file.read_at(range.start, &mut bytes))?.is_none() {
            let offsets = range.step_by(BLOCK_BYTES as usize);
            for (offset, block) in offsets.zip(bytes.chunks_mut(BLOCK_BYTES as usize)) {
                file.read_at(offset, block).unwrap_or_else(|_| block.fill(0));
            }
        }
        Ok(bytes)
    }
}
