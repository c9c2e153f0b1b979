//! A catalog with its files open: reading memories, states and steps by what they are called.

use std::sync::Arc;

use crate::catalog::{Catalog, Keys, Row, Space};
use crate::format::Extent;
use crate::format::record::Head;
use crate::index::Originals;
use crate::reader::{Files, Reader};
use crate::set_aside::{Record, SetAside};
use crate::{Details, Error, Memory, MemoryId, Payload, Result, Step};

/// Enough to hide the system call, and little enough to stay in the cache.
const READ_AHEAD_BYTES: u32 = 96 << 10;

#[derive(Clone)]
pub(crate) struct Contents {
    pub catalog: Catalog,
    pub files: Arc<Files>,
    /// Shared by all commits of an open store. Reads add to it.
    pub set_aside: Arc<SetAside>,
}

impl Contents {
    pub fn reader(&self) -> Reader<'_> {
        Reader { files: &self.files, schema: &self.catalog.schema, ahead: None }
    }

    /// The memories of a space that are not known to be damaged, by rising id.
    pub fn sound_rows(&self, space: Space) -> impl Iterator<Item = (MemoryId, &Row)> {
        self.catalog.memories().filter(move |&(id, row)| {
            row.is_in(space)
                && !self.set_aside.contains(Record::Memory { id, revision: row.revision })
        })
    }

    /// Reads from a memory's record, and sets the memory aside if that finds damage.
    fn read_memory<T>(&self, id: MemoryId, read: impl FnOnce(&Row) -> Result<T>) -> Result<T> {
        let row = self.catalog.row(id)?;
        self.note_damage(Record::Memory { id, revision: row.revision }, read(row))
    }

    fn note_damage<T>(&self, record: Record, read: Result<T>) -> Result<T> {
        if let Err(error @ Error::Damaged { .. }) = &read {
            self.set_aside.add(record, error);
        }
        read
    }

    pub fn head(&self, id: MemoryId) -> Result<Head> {
        self.read_memory(id, |row| self.reader().head(id, row.extent))
    }

    pub fn payload(&self, head: &Head) -> Result<Option<Payload>> {
        self.read_memory(head.id, |row| self.reader().payload(head, row.extent))
    }

    /// The memory has this modality.
    pub fn vector(&self, id: MemoryId, modality: usize) -> Result<Vec<f32>> {
        let mut values = vec![0.0; self.catalog.schema.modalities[modality].width];
        self.originals(modality).read(id, &mut values).map(|()| values)
    }

    /// As [`vector`](Self::vector), into a buffer. Returns false if the vector is damaged.
    pub fn read_if_sound(&self, id: MemoryId, modality: usize, out: &mut Vec<f32>) -> Result<bool> {
        out.resize(self.catalog.schema.modalities[modality].width, 0.0);
        match self.originals(modality).read(id, out) {
            Err(Error::Damaged { .. }) => Ok(false),
            read => read.map(|()| true),
        }
    }

    pub fn details(&self, id: MemoryId) -> Result<Details> {
        let (row, head) = (self.catalog.row(id)?, self.head(id)?);
        let extras = head.extras.map(|extras| *extras).unwrap_or_default();
        let modalities = self.catalog.schema.among(head.modalities);
        Ok(Details {
            id,
            key: extras.key,
            time: head.time,
            place: head.place.map(|place| *place),
            episode: extras.episode,
            tags: head.tags,
            note: extras.note,
            source: extras.source,
            score: self.catalog.score(row).value(),
            pinned: row.standing.pinned,
            dream: extras.dream.map(|dream| *dream),
            modalities: modalities.map(|(_, modality)| modality.name.clone()).collect(),
            media_type: extras.payload.map(|(media_type, _)| media_type),
        })
    }

    pub fn memory(&self, id: MemoryId) -> Result<Memory> {
        self.memory_from(self.reader(), id)
    }

    /// With one read for each run of records that lie together.
    pub fn memories(
        &self,
        ids: impl Iterator<Item = MemoryId> + Clone,
    ) -> impl Iterator<Item = Result<Memory>> {
        let (mut ids, mut ahead, mut left) = (ids, None, 0);
        std::iter::from_fn(move || {
            let id = ids.next()?;
            if left == 0 {
                let run;
                (run, left) = self.run_from(id, ids.clone());
                // If this fails each record is read alone, and the error names the right one.
                let read = |run: Extent| self.reader().bytes(run, 0..run.bytes as usize).ok();
                ahead = run.filter(|_| left > 1).and_then(|run| Some((run, read(run)?)));
            }
            left -= 1;
            let ahead = ahead.as_ref().map(|(run, bytes)| (*run, &bytes[..]));
            Some(self.memory_from(Reader { ahead, ..self.reader() }, id))
        })
    }

    /// Where a record lies with those of `next` that follow it directly, and how many that makes.
    fn run_from(
        &self,
        id: MemoryId,
        next: impl Iterator<Item = MemoryId>,
    ) -> (Option<Extent>, usize) {
        let extent = |id: MemoryId| self.catalog.rows.get(id.0).map(|row| row.extent);
        let Some(mut run) = extent(id) else { return (None, 1) };
        let followers = next.map_while(extent).take_while(|next| {
            let joins = (next.file, next.offset) == (run.file, run.offset + u64::from(run.bytes))
                && run.bytes.saturating_add(next.bytes) <= READ_AHEAD_BYTES;
            run.bytes += if joins { next.bytes } else { 0 };
            joins
        });
        let count = 1 + followers.count();
        (Some(run), count)
    }

    fn memory_from(&self, reader: Reader<'_>, id: MemoryId) -> Result<Memory> {
        self.read_memory(id, |row| {
            let memory = reader.memory(id, row.extent)?;
            Ok(memory.score(self.catalog.score(row).value()).pinned(row.standing.pinned))
        })
    }

    pub fn find(&self, key: &str) -> Result<Option<MemoryId>> {
        for id in self.catalog.keys.candidates(Keys::hash(key)) {
            if self.catalog.contains(id) && self.head(id)?.key() == Some(key) {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// `age` 0 is the newest version.
    pub fn state(&self, name: &str, age: usize) -> Result<Option<Vec<u8>>> {
        let extent = self.catalog.states.get(name).and_then(|versions| versions.get(age));
        extent.map(|extent| self.reader().state(name, *extent)).transpose()
    }

    pub fn read_steps(&self, first: u64, steps: &mut [Step]) -> Result<()> {
        let mut entries = Vec::with_capacity(steps.len());
        for number in (first..=u64::MAX).take(steps.len()) {
            entries.push(*self.catalog.steps.get(number).ok_or_else(|| {
                let kept = self.catalog.counters.first_step..self.catalog.counters.next_step;
                Error::Invalid(format!("there is no step {number}; the store has steps {kept:?}"))
            })?);
        }
        self.reader().steps(first, &entries, steps)
    }

    pub fn originals(&self, modality: usize) -> ModalityOriginals<'_> {
        ModalityOriginals { contents: self, modality }
    }
}

pub(crate) struct ModalityOriginals<'a> {
    contents: &'a Contents,
    modality: usize,
}

impl Originals for ModalityOriginals<'_> {
    fn read(&self, id: MemoryId, vector: &mut [f32]) -> Result<()> {
        let Self { contents, modality } = *self;
        contents.read_memory(id, |row| {
            if !row.has(modality) {
                return Err(Error::UnknownId(id));
            }
            contents.reader().vector(id, row.extent, row.labels.modalities, modality, vector)
        })
    }
}
