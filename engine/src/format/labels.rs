//! Labels: the parts of a row that many memories have in common, such as tags and the names of
//! fields. The catalog and each delta keep one copy of each distinct set.

use rkyv::{Archive, Deserialize, Serialize};

use super::codec::{Encoder, kind_number};
use crate::Memory;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub(crate) struct Labels {
    /// A bit for each modality that the memory has a vector in.
    pub modalities: u64,
    /// A bit for each dropped modality whose vector still lies in its record.
    pub dropped: u64,
    pub tags: Vec<String>,
    /// The names of its fields, rising, each with the number of its kind. The row has the values.
    pub fields: Vec<(String, u8)>,
    pub frame: Option<String>,
    pub dream: bool,
    pub keyed: bool,
    /// Whether the row's values start with an episode.
    pub has_episode: bool,
    /// Whether its head may have a key, a note, a source, a payload or a dream.
    pub has_details: bool,
    /// Whether an earlier record of the memory may still lie on the disk.
    pub is_rewritten: bool,
    /// Whether it comes from format 1, and lacks what only the head says.
    #[rkyv(with = rkyv::with::Skip)]
    pub is_incomplete: bool,
}

impl Labels {
    /// These labels with the tags, frame, fields and episode of a memory.
    pub fn with_columns_of(&self, memory: &Memory) -> Self {
        let fields = memory.fields.iter();
        Self {
            tags: memory.tags.clone().unwrap_or_default(),
            fields: fields.map(|(name, value)| (name.into(), kind_number(value.kind()))).collect(),
            frame: memory.frame.clone(),
            has_episode: memory.episode.is_some(),
            ..*self
        }
    }

    /// The flags and modalities alone, which cost nothing to copy.
    pub fn without_columns(&self) -> Self {
        Self { tags: Vec::new(), fields: Vec::new(), frame: None, ..*self }
    }

    /// Takes note of the parts that only a memory's head holds.
    pub fn note_details_of(&mut self, memory: &Memory) {
        self.keyed = memory.key.is_some();
        self.dream = memory.dream.is_some();
        self.has_details = self.keyed
            || self.dream
            || memory.note.is_some()
            || memory.source.is_some()
            || memory.payload.is_some();
    }

    /// The modalities whose vectors lie in the record.
    pub fn stored_modalities(&self) -> u64 {
        self.modalities | self.dropped
    }

    /// The most that these labels add to a delta.
    pub fn delta_bytes(&self) -> usize {
        let fields = self.fields.iter().map(|(name, _)| name);
        Self::delta_bytes_of(self.tags.iter().chain(fields).chain(&self.frame).map(String::len))
    }

    /// The same for labels whose tags, fields' names and frame have these lengths.
    pub fn delta_bytes_of(lengths: impl Iterator<Item = usize>) -> usize {
        // Each text has a pointer, a length, and perhaps a kind and padding.
        size_of::<ArchivedLabels>() + lengths.map(|length| 16 + length).sum::<usize>()
    }
}

/// Encodes what differs between memories of the same labels: the episode and the fields' values.
pub(crate) fn encode_values(memory: &Memory, out: &mut Encoder<'_>) {
    if let Some(episode) = memory.episode {
        out.number(episode);
    }
    for (_, value) in memory.fields.iter() {
        out.value(value);
    }
}
