//! A memory that needs a whole record: a new one, or a stored one whose vectors or payload change.

use std::borrow::Cow;

use super::edit::{Depth, StagedEdit, pose_bytes, row_bytes};
use crate::catalog::checkpoint::KEY_BYTES;
use crate::contents::Contents;
use crate::error::if_sound;
use crate::format::{Delta, Extent, Head, Labels, RowEntry, SEAL_BYTES, Stamp, record};
use crate::model::{NumberedSchema, Score, Standing};
use crate::{Memory, MemoryId, Result, Time};

/// A new memory is only borrowed from the transaction, so a bulk load copies it just once.
pub(super) struct StagedRecord<'a> {
    pub standing: Standing,
    pub time: Time,
    parts: MemoryRef<'a>,
    /// By rising modality.
    vectors: Vec<(usize, Cow<'a, [f32]>)>,
    /// Whether the memory has had a record before.
    pub had_record: bool,
}

/// All parts of the memory but its vectors, time and standing. This is not a `Cow`, which would be
/// as large as a whole memory.
enum MemoryRef<'a> {
    Given(&'a Memory),
    Own(Box<Memory>),
}

impl<'a> StagedRecord<'a> {
    /// A new memory, still without its vectors.
    pub fn new(memory: &'a Memory, time: Time, standing: Standing) -> Box<Self> {
        let (parts, vectors) = (MemoryRef::Given(memory), Vec::new());
        Box::new(Self { standing, time, parts, vectors, had_record: false })
    }

    /// A stored memory with `edit` applied. MemoryRef that are damaged are left out, so writing the
    /// memory again mends it.
    pub fn stored(
        contents: &Contents,
        id: MemoryId,
        mut edit: StagedEdit,
        standing: Standing,
    ) -> Result<Box<Self>> {
        let catalog = &contents.catalog;
        let row = contents.catalog.row(id)?;
        let mut vectors = Vec::new();
        for (number, _) in catalog.schema.among(row.labels.modalities) {
            let values = if_sound(contents.vector(id, number))?;
            vectors.extend(values.map(|values| (number, values.into())));
        }
        edit.deepen(contents, id, Depth::Head)?;
        let mut memory = edit.memory;
        if memory.payload.is_some() {
            memory.payload =
                if_sound(contents.head(id).and_then(|head| contents.payload(&head)))?.flatten();
        }
        let time = memory.time.unwrap_or(row.time);
        let parts = MemoryRef::Own(memory.into());
        Ok(Box::new(Self { standing, time, parts, vectors, had_record: true }))
    }

    pub fn memory(&self) -> &Memory {
        match &self.parts {
            MemoryRef::Given(memory) => memory,
            MemoryRef::Own(memory) => memory,
        }
    }

    pub fn memory_mut(&mut self) -> &mut Memory {
        if let MemoryRef::Given(given) = self.parts {
            let mut own = Box::<Memory>::default();
            own.overlay(given);
            self.parts = MemoryRef::Own(own);
        }
        let MemoryRef::Own(memory) = &mut self.parts else { unreachable!("it was just copied") };
        memory
    }

    pub fn set_vectors(
        &mut self,
        vectors: impl Iterator<Item = (&'a str, &'a [f32])>,
        schema: &NumberedSchema,
    ) -> Result<()> {
        self.vectors.reserve_exact(vectors.size_hint().0);
        for (modality, values) in vectors {
            let number = schema.number(modality)?;
            let values = Cow::from(values);
            match self.vectors.binary_search_by_key(&number, |(number, _)| *number) {
                Ok(at) => self.vectors[at].1 = values,
                Err(at) => self.vectors.insert(at, (number, values)),
            }
        }
        Ok(())
    }

    /// A copy of the memory without the bytes of its payload.
    pub fn outline(&self, schema: &NumberedSchema) -> Memory {
        let mut outline = Memory { time: Some(self.time), ..self.memory().without_bulk() };
        for (number, values) in &self.vectors {
            outline = outline.vector(&schema.modalities[*number].name, values);
        }
        outline
    }

    /// A bit for each modality in which it has a vector.
    pub fn modalities(&self) -> u64 {
        self.vectors.iter().fold(0, |bits, (number, _)| bits | 1 << number)
    }

    pub fn is_dream(&self) -> bool {
        self.memory().dream.is_some()
    }

    pub fn vector(&self, modality: usize) -> &[f32] {
        let found = self.vectors.iter().find(|(number, _)| *number == modality);
        &found.expect("the catalog's row was made from these vectors").1
    }

    /// The most that its record takes.
    pub fn record_bytes(&self, schema: &NumberedSchema) -> usize {
        let memory = self.memory();
        let vectors = self.vectors.iter().map(|(_, values)| SEAL_BYTES + size_of_val(&**values));
        let payload = memory.payload.as_ref().map_or(0, |payload| SEAL_BYTES + payload.bytes.len());
        Head::bytes_max(memory, schema) + payload + vectors.sum::<usize>()
    }

    /// The most that it adds to a delta.
    pub fn catalog_bytes(&self) -> usize {
        let memory = self.memory();
        let key = if memory.key.is_some() { KEY_BYTES as usize } else { 0 };
        row_bytes(memory) + pose_bytes(memory) + key
    }

    /// Appends the record that a commit writes.
    pub fn encode(
        &self,
        id: MemoryId,
        revision: u64,
        decay: Score,
        schema: &NumberedSchema,
        out: &mut Vec<u8>,
    ) {
        let payload = self.memory().payload.as_ref().map(|payload| &payload.bytes);
        let stamp = Stamp {
            id,
            revision,
            updated: revision,
            modalities: self.modalities(),
            payload_bytes: payload.map_or(0, |bytes| bytes.len() as u32),
            time: self.time,
            score: self.standing.score(decay),
            pinned: self.standing.pinned,
            is_amendment: false,
        };
        stamp.encode(self.memory(), schema, out);
        if let Some(bytes) = payload {
            record::encode_payload(out, id, bytes);
        }
        for (number, values) in &self.vectors {
            record::encode_vector(out, id, *number, values);
        }
    }

    /// Adds the memory's row and pose to a delta.
    pub fn add_to(&self, delta: &mut Delta, id: MemoryId, extent: Extent) {
        let time = self.time;
        let standing = self.standing;
        let memory = self.memory();
        let mut labels = Labels {
            modalities: self.modalities(),
            is_rewritten: self.had_record,
            ..Labels::default()
        };
        labels.note_details_of(memory);
        let revision = delta.counters.revision;
        let entry = RowEntry { id, revision, time, extent, standing, labels: 0, value_bytes: 0 };
        delta.add_row_of(entry, &labels, memory);
        delta.add_pose(id, memory.place, memory.orientation);
    }
}
