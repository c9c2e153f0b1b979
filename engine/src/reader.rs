//! Reading a record from a known place, and checking it against its checksums.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use crate::disk::Handle;
use crate::format::record::{self, StateHead};
use crate::format::step::{self, StepSeal};
use crate::format::{Extent, Head, LOG_FILE, SEAL_BYTES, StepEntry, Wanted, checksum, names};
use crate::model::NumberedSchema;
use crate::{Error, Memory, MemoryId, Payload, Result, Step};

/// One read of this size gets most heads whole.
const HEAD_READ_BYTES: usize = 512;
/// A longer read is checked against the file's length before its buffer is allocated.
const UNCHECKED_READ_BYTES_MAX: usize = 1 << 20;

/// The log and the segments, by file number. An open file outlives its name, so a snapshot keeps
/// reading whatever compaction removes.
pub(crate) type Files = BTreeMap<u32, Arc<Handle>>;

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub files: &'a Files,
    pub schema: &'a NumberedSchema,
    /// Neighbouring records that have been read already, and where they lie.
    pub ahead: Option<(Extent, &'a [u8])>,
}

impl<'a> Reader<'a> {
    pub fn file(self, number: u32) -> Result<&'a Handle> {
        self.files.get(&number).map(Arc::as_ref).ok_or_else(|| {
            let name = if number == LOG_FILE { names::LOG.into() } else { names::segment(number) };
            Error::Damaged { path: name.into(), what: "it is missing".into() }
        })
    }

    pub fn damaged(self, extent: Extent, what: impl Display) -> Error {
        let what = format!("{what}, at byte {}, fails its checksum", extent.offset);
        self.file(extent.file).map_or_else(|missing| missing, |file| file.damaged(what))
    }

    /// Reads part of a record, unchecked.
    pub fn bytes(self, extent: Extent, part: Range<usize>) -> Result<Vec<u8>> {
        if part.start > part.end || part.end > extent.bytes as usize {
            return Err(self.damaged(extent, "a record"));
        }
        self.read(extent.file, extent.offset.saturating_add(part.start as u64), part.len())
    }

    /// As [`bytes`](Self::bytes), without a copy if it has been read ahead.
    fn part(self, extent: Extent, part: Range<usize>) -> Result<Cow<'a, [u8]>> {
        let ahead =
            self.ahead.filter(|(run, _)| run.file == extent.file).and_then(|(run, bytes)| {
                let start =
                    extent.offset.checked_add(part.start as u64)?.checked_sub(run.offset)?;
                let is_inside = part.start <= part.end && part.end <= extent.bytes as usize;
                bytes.get(start as usize..)?.get(..part.len()).filter(|_| is_inside)
            });
        ahead.map_or_else(|| self.bytes(extent, part).map(Cow::Owned), |bytes| Ok(bytes.into()))
    }

    fn read(self, number: u32, offset: u64, length: usize) -> Result<Vec<u8>> {
        let file = self.file(number)?;
        // A catalog checks that its records lie within their files, but salvage has no catalog.
        if length > UNCHECKED_READ_BYTES_MAX && length as u64 > file.bytes()? {
            return Err(file.damaged("it is cut short"));
        }
        let mut bytes = vec![0; length];
        file.read_at(offset, &mut bytes).map(|()| bytes)
    }

    /// The head of the record at `record`, or the amendment that takes its place.
    #[inline]
    pub fn head(
        self,
        id: MemoryId,
        record: Extent,
        amendment: Option<Extent>,
        wanted: Wanted,
    ) -> Result<Head> {
        let mut head = Head::default();
        self.fill_head(id, record, amendment, wanted, &mut head).map(|()| head)
    }

    fn fill_head(
        self,
        id: MemoryId,
        record: Extent,
        amendment: Option<Extent>,
        wanted: Wanted,
        head: &mut Head,
    ) -> Result<()> {
        let extent = amendment.unwrap_or(record);
        let damaged = || self.damaged(extent, format_args!("memory {id}"));
        let record_bytes = extent.bytes as usize;
        let mut part = self.part(extent, 0..record_bytes.min(HEAD_READ_BYTES))?;
        let bytes =
            Head::part_bytes(&part).filter(|&bytes| bytes <= record_bytes).ok_or_else(damaged)?;
        if bytes > part.len() {
            part = self.part(extent, 0..bytes)?;
        }
        let fits = |head: &Head| {
            let tail_bytes = head.tail_bytes(self.schema);
            let fills_record = if amendment.is_some() {
                tail_bytes < record.bytes as usize
            } else {
                bytes + tail_bytes == record_bytes
            };
            (head.stamp.id, head.stamp.is_amendment) == (id, amendment.is_some())
                && self.schema.has_all(head.stamp.modalities)
                && fills_record
        };
        head.fill(&part[..bytes], self.schema, wanted).filter(|()| fits(head)).ok_or_else(damaged)
    }

    /// Reads the vector of `modality` into `values`, which has its width. `modalities` has a bit
    /// for each vector in the record, this one included.
    pub fn vector(
        self,
        id: MemoryId,
        extent: Extent,
        modalities: u64,
        modality: usize,
        values: &mut [f32],
    ) -> Result<()> {
        // The vectors end the record, by rising modality, so this one is found from the end.
        let start = extent.bytes as usize
            - record::vectors_bytes(self.schema, modalities >> modality << modality);
        let part = self.part(extent, start..start + SEAL_BYTES + size_of_val(values))?;
        let definition = &self.schema.modalities[modality];
        let sound = record::decode_vector(&part, id, modality)
            .map(|bytes| bytemuck::cast_slice_mut(values).copy_from_slice(bytes));
        // The index relies on valid vectors, so one that passes its checksum is still checked as
        // new ones are.
        sound.filter(|()| definition.check_vector(values).is_ok()).ok_or_else(|| {
            self.damaged(extent, format_args!("the {:?} vector of memory {id}", definition.name))
        })
    }

    pub fn payload(self, head: &Head, extent: Extent) -> Result<Option<Payload>> {
        let Some(Payload { media_type, .. }) = &head.memory.payload else { return Ok(None) };
        let mut bytes = self.payload_part(head, extent)?.into_owned();
        bytes.drain(..SEAL_BYTES);
        Ok(Some(Payload { media_type: media_type.clone(), bytes }))
    }

    /// The sound payload of a memory that has one, with its seal.
    fn payload_part(self, head: &Head, extent: Extent) -> Result<Cow<'a, [u8]>> {
        let (id, start) = (head.stamp.id, extent.bytes as usize - head.tail_bytes(self.schema));
        let part = self.part(extent, start..start + head.payload_part_bytes())?;
        record::decode_payload(&part, id)
            .ok_or_else(|| self.damaged(extent, format_args!("the payload of memory {id}")))?;
        Ok(part)
    }

    /// Checks all that [`head`](Self::head) and [`memory`](Self::memory) would read.
    pub fn check(
        self,
        id: MemoryId,
        extent: Extent,
        amendment: Option<Extent>,
        scratch: &mut Vec<f32>,
    ) -> Result<()> {
        let head = &mut Head::default();
        self.fill_head(id, extent, amendment, Wanted::All, head)?;
        if head.memory.payload.is_some() {
            self.payload_part(head, extent)?;
        }
        let modalities = head.stamp.modalities;
        for (number, modality) in self.schema.among(modalities & !self.schema.dropped) {
            scratch.resize(modality.width, 0.0);
            self.vector(id, extent, modalities, number, scratch)?;
        }
        Ok(())
    }

    /// The memory as its head shows it, with the payload and vectors of its record.
    pub fn memory(self, head: Head, extent: Extent) -> Result<Memory> {
        let (id, modalities) = (head.stamp.id, head.stamp.modalities);
        let mut memory = Memory { payload: self.payload(&head, extent)?, ..head.memory };
        for (number, modality) in self.schema.among(modalities & !self.schema.dropped) {
            let mut values = vec![0.0; modality.width];
            self.vector(id, extent, modalities, number, &mut values)?;
            memory.vectors.push(crate::Vector {
                modality: modality.name.clone(),
                values,
                encoder: None,
            });
        }
        Ok(memory)
    }

    pub fn state(self, name: &str, extent: Extent) -> Result<Vec<u8>> {
        let damaged = || self.damaged(extent, format_args!("state {name:?}"));
        let record_bytes = extent.bytes as usize;
        let start = self.bytes(extent, 0..record_bytes.min(StateHead::BYTES_MAX + name.len()))?;
        let part = StateHead::part_bytes(&start).and_then(|bytes| start.get(..bytes));
        let (part, head) = part.zip(part.and_then(StateHead::decode)).ok_or_else(damaged)?;
        let bytes = self.bytes(extent, part.len()..record_bytes)?;
        let is_sound = head.name == name && head.checksum == checksum(&bytes, 0);
        is_sound.then_some(bytes).ok_or_else(damaged)
    }

    /// Fills `steps` from step `first` on, with one read for each run that lies together.
    pub fn steps(self, first: u64, entries: &[StepEntry], steps: &mut [Step]) -> Result<()> {
        let follows = |a: &StepEntry, b: &StepEntry| a.extent.is_followed_by(&b.extent);
        let layout = self.schema.step_layout.as_deref();
        let seal = StepSeal::new(layout);
        let mut steps = (first..=u64::MAX).zip(steps);
        for run in entries.chunk_by(follows) {
            let length = run.iter().map(|entry| entry.extent.bytes as usize).sum();
            let bytes = self.read(run[0].extent.file, run[0].extent.offset, length)?;
            let mut rest = &bytes[..];
            for (entry, (number, step)) in run.iter().zip(&mut steps) {
                let part;
                (part, rest) = rest.split_at(entry.extent.bytes as usize);
                step.end = entry.end;
                step.stream = entry.stream;
                seal.open(part, number)
                    .and_then(|content| {
                        step::decode_content(content, layout, entry.has_final_observation, step)
                    })
                    .ok_or_else(|| self.damaged(entry.extent, format_args!("step {number}")))?;
            }
        }
        Ok(())
    }
}
