//! Table files: `header | table | checksum`.
//!
//! The header holds the table's [`TableStamp`]. The files of a partition that fit together, main
//! first, are its *chain*.

use std::io::{BufWriter, ErrorKind, Write};
use std::sync::Arc;

use super::TIERS;
use crate::catalog::{Catalog, Partition};
use crate::disk::{Folder, Handle, Stream};
use crate::format::{Erasure, FileHeader, FileKind, HEADER_BYTES, SEAL_BYTES, names};
use crate::index::Table;
use crate::{Modality, Result, limits};

/// The header's last field is the number of rows times this, plus the partition's number.
const ROWS_FACTOR: u64 = 256;

/// Which memories of its partition a table holds: those written after commit `after`, up to and
/// including `built_at`. A main table is after 0, and a recent one is after its main table's
/// `built_at`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct TableStamp {
    pub after: u64,
    pub built_at: u64,
    pub rows: usize,
}

impl TableStamp {
    pub fn covers(&self, revision: u64) -> bool {
        self.after < revision && revision <= self.built_at
    }

    pub fn tier(&self) -> usize {
        usize::from(self.after > 0)
    }
}

/// A stored table in RAM.
#[derive(Clone)]
pub(super) struct Tier {
    pub stamp: TableStamp,
    pub table: Arc<Table>,
}

/// All of a store's table files. Open them before reading the log, so that none is newer than the
/// commit that is read.
pub(crate) struct TableFiles(Vec<Handle>);

impl TableFiles {
    pub fn open(folder: &Arc<Folder>, listing: &[(String, u64)]) -> Result<Self> {
        let mut files = Vec::new();
        for (name, _) in listing.iter().filter(|(name, _)| names::is_table(name)) {
            files.extend(folder.open(name, false)?);
        }
        Ok(Self(files))
    }

    /// Reads every byte of each file against its checksum.
    pub fn check_each(&self) -> impl Iterator<Item = Result<()>> {
        self.0.iter().map(check)
    }

    /// Reads each file whose partition is of one of the `modalities`, and passes its table to
    /// `visit`. It skips the files that cannot be read.
    pub(super) fn read_each(
        &self,
        modalities: &[Modality],
        visit: &mut dyn FnMut(Partition, &Modality, Tier),
    ) {
        for file in &self.0 {
            let Ok(header) = FileHeader::read(file, FileKind::Table) else { continue };
            let (partition, stamp) = decode_fields(header.fields);
            if file.path().ends_with(names::table(partition.0, stamp.tier()))
                && let Some(modality) = modalities.get(partition.modality())
                && let Ok(Some(table)) = read(file, modality)
            {
                visit(partition, modality, Tier { stamp, table: table.into() });
            }
        }
    }

    /// Logs the files whose headers keep them out of every chain.
    pub fn warn_of_damaged_headers(&self, store_id: u64) {
        for file in &self.0 {
            if let Err(error) = header_fields(file, store_id) {
                log::warn!("{error}; the index is made again from the originals");
            }
        }
    }

    /// Removes the files that may hold the codes of a memory that is to be erased.
    pub fn remove_unerased(&self, folder: &Folder, store_id: u64, erasure: &Erasure) -> Result<()> {
        let is_unerased = |file: &Handle| {
            header_fields(file, store_id).is_ok_and(|(partition, stamp)| {
                let modality = partition.modality() % limits::MODALITIES_MAX;
                erasure.concerns_table(modality, stamp.built_at)
            })
        };
        let unerased: Vec<_> = self.0.iter().filter(|file| is_unerased(file)).collect();
        folder.remove_all(|name| unerased.iter().any(|file| file.path().ends_with(name)))
    }

    /// Sorts the files into chains, leaving out those that do not fit the catalog.
    pub fn chains(mut self, store_id: u64, catalog: &Catalog) -> Chains {
        let mut take =
            |name: &str| self.0.extract_if(.., |file| file.path().ends_with(name)).next();
        let chain = |partition| TableFile::chain(store_id, catalog, partition, &mut take);
        Chains(catalog.partitions().map(chain).collect())
    }
}

/// One chain for each partition.
pub(crate) struct Chains(pub(super) Vec<Vec<TableFile>>);

impl Chains {
    /// Removes the table files that are in no chain.
    pub fn remove_other_files(&self, folder: &Folder) -> Result<()> {
        let is_used =
            |name: &str| self.0.iter().flatten().any(|table| table.file.path().ends_with(name));
        folder.remove_all(|name| names::is_table(name) && !is_used(name))
    }

    /// Copies the tables into a backup, if they are sound and hold nothing that is to be erased.
    pub fn copy_to(&self, target: &Arc<Folder>, erasure: &Erasure) -> Result<()> {
        for (partition, chain) in self.0.iter().enumerate() {
            let is_fit = |table: &&TableFile| {
                !erasure.concerns_table(Partition(partition).modality(), table.stamp.built_at)
                    && table.check().is_ok()
            };
            for table in chain.iter().take_while(is_fit) {
                let copy = target.create(&names::table(partition, table.stamp.tier()))?;
                Stream::new(&table.file)
                    .read_to(table.bytes, |offset, piece| copy.write_at(offset, piece))?;
                // Without this sync, a power cut just after the backup could leave it with a
                // damaged index.
                copy.sync()?;
            }
        }
        Ok(())
    }
}

pub(super) struct TableFile {
    pub stamp: TableStamp,
    file: Handle,
    bytes: u64,
}

impl TableFile {
    /// The main and recent tables of a partition, as far as they fit each other and the catalog.
    /// `open` gives the file of a name.
    pub fn chain(
        store_id: u64,
        catalog: &Catalog,
        partition: Partition,
        mut open: impl FnMut(&str) -> Option<Handle>,
    ) -> Vec<Self> {
        let mut chain: Vec<Self> = Vec::new();
        for file in (0..TIERS).map_while(|tier| open(&names::table(partition.0, tier))) {
            let after = chain.last().map_or(0, |main| main.stamp.built_at);
            let Ok((own, stamp)) = header_fields(&file, store_id) else { break };
            let Ok(bytes) = file.bytes() else { break };
            let fits = !catalog.schema.is_dropped(partition.modality())
                && (own, stamp.after) == (partition, after)
                && (after + 1..=catalog.counters.revision).contains(&stamp.built_at);
            if !fits {
                break;
            }
            chain.push(Self { stamp, file, bytes });
        }
        chain
    }

    pub fn write(
        folder: &Arc<Folder>,
        store_id: u64,
        partition: Partition,
        stamp: TableStamp,
        table: &Table,
    ) -> Result<()> {
        let mut file = folder.create(names::NEXT_TABLE)?;
        let fields =
            [stamp.after, stamp.built_at, stamp.rows as u64 * ROWS_FACTOR + partition.0 as u64];
        let mut out = BufWriter::new(Stream::new(&file));
        (out.write_all(&FileHeader { store_id, fields }.encode(FileKind::Table)))
            .and_then(|()| table.write(&mut out))
            .and_then(|()| out.flush())
            .map_err(|cause| file.describe(cause))?;
        let (stream, _) = out.into_parts();
        file.write_at(stream.offset, &stream.checksum().to_le_bytes())?;
        // Without this sync, a power cut could leave a damaged table in the place of a sound one.
        file.sync()?;
        folder.rename(&mut file, &names::table(partition.0, stamp.tier()))
    }

    /// Tells this file from earlier ones of the same name.
    pub fn identity(&self) -> (TableStamp, u64) {
        (self.stamp, self.bytes)
    }

    /// Reads every byte against the checksum.
    pub fn check(&self) -> Result<()> {
        check(&self.file)
    }

    /// Whether it is worth a [`read`](Self::read), by its first bytes alone.
    pub fn looks_usable(&self) -> bool {
        let mut start = [0; 8];
        self.file.read_at(HEADER_BYTES as u64, &mut start).is_ok()
            && Table::has_current_layout(start)
    }

    /// `None` if the file is sound, but an earlier release laid the table out in another way.
    pub fn read(&self, modality: &Modality) -> Result<Option<Table>> {
        read(&self.file, modality)
    }
}

fn header_fields(file: &Handle, store_id: u64) -> Result<(Partition, TableStamp)> {
    FileHeader::read(file, FileKind::Table)?.fields_of(file, store_id).map(decode_fields)
}

fn decode_fields([after, built_at, packed]: [u64; 3]) -> (Partition, TableStamp) {
    let rows = (packed / ROWS_FACTOR) as usize;
    (Partition((packed % ROWS_FACTOR) as usize), TableStamp { after, built_at, rows })
}

fn read(file: &Handle, modality: &Modality) -> Result<Option<Table>> {
    let end = body_end(file)?;
    let mut stream = Stream::new(file);
    stream.read_to(HEADER_BYTES as u64, |_, _| Ok(()))?;
    let bytes = end - stream.offset;
    let table = Table::read(modality.metric, modality.width, &mut stream, bytes);
    finish(stream, end)?;
    match table {
        Ok(table) => Ok(Some(table)),
        Err(cause) if cause.kind() == ErrorKind::Unsupported => Ok(None),
        Err(cause) => Err(file.damaged(cause.to_string())),
    }
}

fn check(file: &Handle) -> Result<()> {
    finish(Stream::new(file), body_end(file)?)
}

fn body_end(file: &Handle) -> Result<u64> {
    Ok(file.bytes()?.saturating_sub(SEAL_BYTES as u64).max(HEADER_BYTES as u64))
}

/// Reads the rest of a file up to `end`, and compares it with the checksum that follows.
fn finish(mut stream: Stream<&Handle>, end: u64) -> Result<()> {
    stream.read_to(end, |_, _| Ok(()))?;
    let mut sum = [0; SEAL_BYTES];
    stream.file.read_at(end, &mut sum)?;
    if u64::from_le_bytes(sum) != stream.checksum() {
        return Err(stream.file.damaged("it fails its checksum"));
    }
    Ok(())
}
