//! Reading memories, states and steps by id, name or number.
//!
//! The catalog says where a record lies, and a [`Reader`] reads and checks it. A read that finds
//! damage also [sets the record aside](crate::set_aside).

use std::sync::Arc;

use crate::catalog::{Catalog, Keys, Partition, Row, States};
use crate::disk::Folder;
use crate::format::{Extent, Head, LOG_FILE, Wanted};
use crate::index::Originals;
use crate::reader::{Files, Reader};
use crate::set_aside::{self, Record, SetAside};
use crate::{Details, Error, Memory, MemoryId, OnDisk, Payload, Result, Step, Vector, if_sound};

/// The most that is read at once: enough to make the system call's cost small, and little enough to
/// stay in the processor's cache.
const READ_AHEAD_BYTES: u32 = 96 << 10;
/// Reading this many bytes too many costs about as much as a system call. So the heads of records
/// up to this size are read together, with whatever lies between them.
const SHORT_RECORD_BYTES: u32 = 4096;

/// A catalog with its files open.
#[derive(Clone)]
pub(crate) struct Contents {
    pub catalog: Catalog,
    pub files: Arc<Files>,
    /// The records that were found damaged. All views of an open store share the list, and reads
    /// add to it.
    pub set_aside: Arc<SetAside>,
}

impl Contents {
    pub fn reader(&self) -> Reader<'_> {
        Reader { files: &self.files, schema: &self.catalog.schema, ahead: None }
    }

    /// The memories of a partition that are not known to be damaged, by rising id.
    pub fn sound_rows(&self, partition: Partition) -> impl Iterator<Item = (MemoryId, &Row)> {
        self.catalog.memories().filter(move |&(id, row)| {
            row.is_in(partition)
                && !self.set_aside.contains(Record::Memory { id, revision: row.revision })
        })
    }

    /// Reads from a memory's record, and sets the memory aside if that finds damage.
    fn read_memory<T>(&self, id: MemoryId, read: impl FnOnce(&Row) -> Result<T>) -> Result<T> {
        let row = self.catalog.row(id)?;
        self.note_damage(Record::Memory { id, revision: row.revision }, read(row))
    }

    /// Passes on the result of a read, and sets the record aside if that is damage.
    pub fn note_damage<T>(&self, record: Record, read: Result<T>) -> Result<T> {
        if let Err(error @ Error::Damaged { .. }) = &read {
            self.set_aside.add(record, error);
        }
        read
    }

    /// A memory's head, for its key, note, source and type of payload. Its other parts may be
    /// missing or stale, so take those from the catalog.
    pub fn head(&self, id: MemoryId) -> Result<Head> {
        self.read_memory(id, |row| self.head_from(self.reader(), id, row, Wanted::OnDisk))
    }

    fn head_from(
        &self,
        reader: Reader<'_>,
        id: MemoryId,
        row: &Row,
        wanted: Wanted,
    ) -> Result<Head> {
        reader.head(id, row.extent, self.catalog.amendments.get(id.0).copied(), wanted)
    }

    pub fn payload(&self, head: &Head) -> Result<Option<Payload>> {
        self.read_memory(head.stamp.id, |row| self.reader().payload(head, row.extent))
    }

    /// A memory's vector in a modality. The memory must have one there.
    pub fn vector(&self, id: MemoryId, modality: usize) -> Result<Vec<f32>> {
        let mut values = vec![0.0; self.catalog.schema.modalities[modality].width];
        self.originals(modality).read(id, &mut values).map(|()| values)
    }

    /// Each memory's vector in a modality, if it has one. Short records that are adjacent are read
    /// together.
    pub fn vectors(
        &self,
        ids: impl Iterator<Item = MemoryId> + Clone,
        modality: usize,
    ) -> impl Iterator<Item = Result<Option<Vec<f32>>>> {
        let width = self.catalog.schema.modalities[modality].width;
        let is_short = |row: &Row| row.extent.bytes <= SHORT_RECORD_BYTES;
        self.read_each(ids, is_short, move |contents, reader, id| {
            contents.read_memory(id, |row| {
                if !row.has(modality) {
                    return Ok(None);
                }
                let mut values = vec![0.0; width];
                reader.vector(
                    id,
                    row.extent,
                    row.labels.stored_modalities(),
                    modality,
                    &mut values,
                )?;
                Ok(Some(values))
            })
        })
    }

    /// As [`vector`](Self::vector), into a buffer. Returns false if the vector is damaged.
    pub fn read_if_sound(&self, id: MemoryId, modality: usize, out: &mut Vec<f32>) -> Result<bool> {
        out.resize(self.catalog.schema.modalities[modality].width, 0.0);
        Ok(if_sound(self.originals(modality).read(id, out))?.is_some())
    }

    /// The parts of each memory that RAM does not hold. Short records that are adjacent are read
    /// together.
    pub fn on_disk(
        &self,
        ids: impl Iterator<Item = MemoryId> + Clone,
    ) -> impl Iterator<Item = Result<OnDisk>> {
        let is_worth = |row: &Row| row.labels.has_details && row.extent.bytes <= SHORT_RECORD_BYTES;
        self.read_each(ids, is_worth, Self::on_disk_from)
    }

    /// The parts of one memory that RAM does not hold.
    pub fn on_disk_of(&self, id: MemoryId) -> Result<OnDisk> {
        self.on_disk_from(self.reader(), id)
    }

    fn on_disk_from(&self, reader: Reader<'_>, id: MemoryId) -> Result<OnDisk> {
        self.read_memory(id, |row| {
            if !row.labels.has_details {
                return Ok(OnDisk::default());
            }
            let Memory { key, note, source, payload, dream, .. } =
                self.head_from(reader, id, row, Wanted::OnDisk)?.memory;
            Ok(OnDisk {
                key,
                note,
                source,
                media_type: payload.map(|payload| payload.media_type),
                dream,
            })
        })
    }

    pub fn details(&self, id: MemoryId, on_disk: OnDisk) -> Result<Details> {
        let (catalog, row) = (&self.catalog, self.catalog.row(id)?);
        let OnDisk { key, note, source, media_type, dream } = on_disk;
        let fields = catalog.fields(id, row);
        let modalities = catalog.schema.among(row.labels.modalities);
        Ok(Details {
            id,
            key,
            time: row.time,
            place: catalog.place(id),
            orientation: catalog.orientation(id),
            frame: row.labels.frame.clone(),
            fields: fields.to_fields(),
            episode: fields.episode(),
            tags: row.labels.tags.clone(),
            note,
            source,
            score: catalog.score(row).value(),
            pinned: row.standing.pinned,
            dream,
            modalities: modalities.map(|(_, modality)| modality.name.clone()).collect(),
            media_type,
        })
    }

    pub fn memory(&self, id: MemoryId) -> Result<Memory> {
        self.memory_from(self.reader(), id)
    }

    /// All of a memory but the bytes of its payload.
    pub fn outline(&self, id: MemoryId) -> Result<Memory> {
        let row = self.catalog.row(id)?;
        let mut memory = if row.labels.has_details { self.head(id)?.memory } else { Memory::new() };
        self.catalog.copy_to(id, row, &mut memory);
        for (number, modality) in self.catalog.schema.among(row.labels.modalities) {
            let modality = modality.name.clone();
            let values = self.vector(id, number)?;
            memory.vectors.push(Vector { modality, values, encoder: None });
        }
        Ok(memory)
    }

    /// Each memory, whole. Records that are adjacent are read together.
    pub fn memories(
        &self,
        ids: impl Iterator<Item = MemoryId> + Clone,
    ) -> impl Iterator<Item = Result<Memory>> {
        self.read_each(ids, |_| true, Self::memory_from)
    }

    /// Calls `read` for each id. Runs of adjacent records whose rows pass `is_worth` are read ahead
    /// with one system call.
    fn read_each<T>(
        &self,
        ids: impl Iterator<Item = MemoryId> + Clone,
        is_worth: fn(&Row) -> bool,
        read: impl Fn(&Self, Reader<'_>, MemoryId) -> Result<T>,
    ) -> impl Iterator<Item = Result<T>> {
        let (mut ids, mut ahead, mut left) = (ids, None, 0);
        std::iter::from_fn(move || {
            let id = ids.next()?;
            if left == 0 {
                let run;
                (run, left) = self.run_from(id, ids.clone(), is_worth);
                // If this fails each record is read alone, and the error names the right one.
                let bytes = |run: Extent| self.reader().bytes(run, 0..run.bytes as usize).ok();
                ahead = run.filter(|_| left > 1).and_then(|run| Some((run, bytes(run)?)));
            }
            left -= 1;
            let ahead = ahead.as_ref().map(|(run, bytes)| (*run, &bytes[..]));
            Some(read(self, Reader { ahead, ..self.reader() }, id))
        })
    }

    /// The extent of the record of `id` together with those of `next` that follow it directly, and
    /// the number of records in that run.
    fn run_from(
        &self,
        id: MemoryId,
        next: impl Iterator<Item = MemoryId>,
        is_worth: fn(&Row) -> bool,
    ) -> (Option<Extent>, usize) {
        let extent = |id: MemoryId| {
            self.catalog.rows.get(id.0).filter(|row| is_worth(row)).map(|row| row.extent)
        };
        let Some(mut run) = extent(id) else { return (None, 1) };
        let mut count = 1;
        for next in next.map_while(extent) {
            if !run.is_followed_by(&next) || run.bytes.saturating_add(next.bytes) > READ_AHEAD_BYTES
            {
                break;
            }
            run.bytes += next.bytes;
            count += 1;
        }
        (Some(run), count)
    }

    fn memory_from(&self, reader: Reader<'_>, id: MemoryId) -> Result<Memory> {
        self.read_memory(id, |row| {
            let mut memory =
                reader.memory(self.head_from(reader, id, row, Wanted::All)?, row.extent)?;
            if self.catalog.edits.get(id.0).is_some() {
                self.catalog.copy_to(id, row, &mut memory);
            }
            Ok(memory.score(self.catalog.score(row).value()).pinned(row.standing.pinned))
        })
    }

    /// Checks every part of a memory's record. Its vectors pass through `scratch`.
    pub fn check_memory(
        &self,
        reader: Reader<'_>,
        id: MemoryId,
        row: &Row,
        scratch: &mut Vec<f32>,
    ) -> Result<()> {
        let amendment = self.catalog.amendments.get(id.0).copied();
        let checked = reader.check(id, row.extent, amendment, scratch);
        self.note_damage(Record::Memory { id, revision: row.revision }, checked)
    }

    /// The memory that has a key.
    pub fn find(&self, key: &str) -> Result<Option<MemoryId>> {
        let mut damaged = None;
        for id in self.catalog.keys.candidates(Keys::hash(key)) {
            match self.head(id) {
                Ok(head) if head.memory.key.as_deref() == Some(key) => return Ok(Some(id)),
                Ok(_) | Err(Error::UnknownId(_)) => {}
                // The key cannot be read, so its 64-bit hash has to do. Otherwise the memory could
                // never be mended by writing it again.
                Err(Error::Damaged { .. }) => damaged = Some(id),
                Err(error) => return Err(error),
            }
        }
        Ok(damaged)
    }

    /// One version of a state. `age` 0 is the newest.
    pub fn state(&self, name: &str, age: usize) -> Result<Option<Vec<u8>>> {
        let Some(&extent) = self.catalog.states.versions(name).get(age) else { return Ok(None) };
        let record =
            Record::State { name: States::hash(name), file: extent.file, offset: extent.offset };
        self.note_damage(record, self.reader().state(name, extent)).map(Some)
    }

    /// The newest version that is not damaged. It fails with the damage if there is none.
    pub fn sound_state(&self, name: &str) -> Result<Option<Vec<u8>>> {
        match self.state(name, 0) {
            Err(damage @ Error::Damaged { .. }) => self.state(name, 1)?.ok_or(damage).map(Some),
            newest => newest,
        }
    }

    pub fn read_steps(&self, first: u64, steps: &mut [Step]) -> Result<()> {
        let mut entries = Vec::with_capacity(steps.len());
        for number in (first..=u64::MAX).take(steps.len()) {
            entries.push(*self.catalog.step(number)?);
        }
        let read = self.reader().steps(first, &entries, steps);
        if matches!(read, Err(Error::Damaged { .. })) {
            // Read each step alone, to set aside only those that are damaged.
            for (number, entry) in (first..=u64::MAX).zip(entries) {
                let alone = self.reader().steps(number, &[entry], &mut steps[..1]);
                let _ = self.note_damage(Record::Step(number), alone);
            }
        }
        read
    }

    /// Reads the records that the last writer found damaged, so that they are set aside from the
    /// start. If the log is damaged, it reads all of the log's records too. The results do not
    /// matter, since a read that fails has set its record aside.
    pub fn recheck_known_damage(&self, folder: &Arc<Folder>, log_is_damaged: bool) {
        let catalog = &self.catalog;
        let check_step = |number| drop(self.read_steps(number, &mut [Step::default()]));
        let check_state = |name: &str| {
            for age in 0..catalog.states.versions(name).len() {
                let _ = self.state(name, age);
            }
        };
        for record in set_aside::read_file(folder).unwrap_or_default() {
            match record {
                Record::Memory { id, .. } => drop(self.memory(id)),
                Record::Step(number) => check_step(number),
                Record::State { name, .. } => {
                    if let Some(name) = catalog.states.name(name) {
                        check_state(name);
                    }
                }
            }
        }
        if log_is_damaged {
            let is_in_log = |extent: &Extent| extent.file == LOG_FILE;
            let memories = catalog.memories().filter(|(id, row)| {
                is_in_log(&row.extent) || catalog.amendments.get(id.0).is_some_and(is_in_log)
            });
            memories.for_each(|(id, _)| drop(self.memory(id)));
            let steps = catalog.steps.iter().filter(|(_, step)| is_in_log(&step.extent));
            steps.for_each(|(number, _)| check_step(number));
            let states = catalog.states.iter().filter(|(_, all)| all.iter().any(is_in_log));
            states.for_each(|(name, _)| check_state(name));
        }
    }

    pub fn originals(&self, modality: usize) -> ModalityOriginals<'_> {
        ModalityOriginals { contents: self, modality }
    }
}

/// The vectors of one modality on disk, as an index reads them.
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
            contents.reader().vector(
                id,
                row.extent,
                row.labels.stored_modalities(),
                modality,
                vector,
            )
        })
    }
}
