//! Heads: all of a memory but its vectors and its payload's bytes.
//!
//! A head opens a memory's record. It repeats what the catalog knew then, so that salvage can do
//! without the log. An update of a key, a note or a source writes an *amendment*, which is a head
//! alone, and takes the place of the record's own.

use super::codec::{Decoder, Encoder};
use super::record::{HEAD_PREFIX_BYTES, head_bytes, seal_head, unseal_head, vectors_bytes};
use super::{SEAL_BYTES, Wanted, parts, v1};
use crate::model::{NumberedSchema, Score};
use crate::{Memory, MemoryId, Time};

/// A mark follows each head's seal, so that salvage can find heads without the log.
const MARK: &[u8; 4] = b"\xD0me2";
const AMENDMENT_MARK: &[u8; 4] = b"\xD0amd";

/// What a head says besides the memory's parts.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Stamp {
    pub id: MemoryId,
    /// The commit that wrote the vectors.
    pub revision: u64,
    /// The commit whose parts the head shows.
    pub updated: u64,
    /// The modalities whose vectors lie in the record, dropped ones too.
    pub modalities: u64,
    pub payload_bytes: u32,
    pub time: Time,
    pub score: Score,
    pub pinned: bool,
    pub is_amendment: bool,
}

impl Stamp {
    /// The most that a stamp takes: three counters, the modalities, the payload's length, the time,
    /// the score and the pin.
    const BYTES_MAX: usize = 3 * 8 + 10 + 5 + 8 + 5 + 1;

    /// Appends a head. The time, score and pin are this stamp's, and not the memory's.
    pub fn encode(&self, memory: &Memory, schema: &NumberedSchema, out: &mut Vec<u8>) {
        seal_head(out, if self.is_amendment { AMENDMENT_MARK } else { MARK }, |out| {
            let mut out = Encoder::new(out);
            out.number(self.id.0).number(self.revision).number(self.updated);
            out.number(self.modalities).number(self.payload_bytes.into());
            out.raw(&self.time.0.to_le_bytes()).number(self.score.0.into());
            parts::encode(memory, Some(schema), out.number(self.pinned.into()));
        });
    }

    fn decode(input: &mut Decoder<'_>, mark: &[u8; 4]) -> Option<Self> {
        Some(Self {
            id: MemoryId(input.number()?),
            revision: input.number()?,
            updated: input.number()?,
            modalities: input.number()?,
            payload_bytes: input.number()?.try_into().ok()?,
            time: Time(i64::from_le_bytes(input.array()?)),
            score: Score(input.number()?.try_into().ok()?),
            pinned: input.number()? != 0,
            is_amendment: mark == AMENDMENT_MARK,
        })
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Head {
    pub stamp: Stamp,
    /// It has no vectors, and its payload has no bytes. The catalog may know newer parts.
    pub memory: Memory,
}

impl Head {
    /// An upper bound on the length of this memory's head.
    pub fn bytes_max(memory: &Memory, schema: &NumberedSchema) -> usize {
        let parts = Encoder::measure(|out| parts::encode(memory, Some(schema), out));
        HEAD_PREFIX_BYTES + Stamp::BYTES_MAX + parts
    }

    /// The length of the head that `bytes` start with, if they look like one.
    pub fn part_bytes(bytes: &[u8]) -> Option<usize> {
        [MARK, AMENDMENT_MARK, v1::HEAD_MARK].into_iter().find_map(|mark| head_bytes(bytes, mark))
    }

    pub fn decode(part: &[u8], schema: &NumberedSchema, wanted: Wanted) -> Option<Self> {
        let mut head = Self::default();
        head.fill(part, schema, wanted).map(|()| head)
    }

    /// Decodes into an empty head. A head is large, and returning one by value takes about as long
    /// as decoding it.
    #[inline]
    pub fn fill(&mut self, part: &[u8], schema: &NumberedSchema, wanted: Wanted) -> Option<()> {
        let Self { stamp, memory } = self;
        let (mark, content) = unseal_head(part)?;
        if mark == v1::HEAD_MARK {
            (*stamp, *memory) = v1::head(content)?;
        } else {
            let mut input = Decoder(content);
            *stamp = Stamp::decode(&mut input, mark)?;
            parts::decode(input, wanted, memory)?;
        }
        memory.time = Some(stamp.time);
        memory.score = Some(stamp.score.value());
        memory.pinned = Some(stamp.pinned);
        memory.tags.get_or_insert_default();
        if let Some(dream) = &mut memory.dream {
            // A record calls modalities by their lasting names. Give them their present ones.
            dream.sources.retain_mut(|(name, _)| {
                let number = schema.record_names.iter().position(|recorded| recorded == name);
                let Some(number) = number.filter(|number| !schema.is_dropped(*number)) else {
                    return false;
                };
                name.clone_from(&schema.modalities[number].name);
                true
            });
        }
        Some(())
    }

    /// The length of the parts that follow the head in the memory's record.
    pub fn tail_bytes(&self, schema: &NumberedSchema) -> usize {
        self.payload_part_bytes() + vectors_bytes(schema, self.stamp.modalities)
    }

    pub fn payload_part_bytes(&self) -> usize {
        let bytes = SEAL_BYTES + self.stamp.payload_bytes as usize;
        if self.memory.payload.is_some() { bytes } else { 0 }
    }
}
