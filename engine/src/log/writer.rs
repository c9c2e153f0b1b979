//! Starting a log, and appending to it.

use std::sync::Arc;

use super::frame::{self, FrameBuilder};
use super::{Position, receipt};
use crate::catalog::Catalog;
use crate::disk::{BLOCK_BYTES, Folder, Handle};
use crate::format::{Counters, Delta, FileHeader, FileKind, HEADER_BYTES, names};
use crate::{Error, Result};

/// The writer's end of the log.
pub(crate) struct Log {
    pub file: Arc<Handle>,
    /// The generation of `file`. Between turns, `position` may have moved on to a later log.
    generation: u64,
    pub position: Position,
    /// Each commit ends at a multiple of this, so that a torn write cannot reach an earlier one.
    pub block_bytes: u64,
    /// From the position's end to here, the file holds zeros or an earlier log.
    file_bytes: u64,
    /// How much this writer has appended since it opened the store. It writes no more zeros ahead
    /// than this, so a program that commits once does not pay for them.
    appended_bytes: u64,
    receipt: Option<Handle>,
}

impl Log {
    /// Writes a store's first log into `file`, which brings the store into being.
    pub fn create(mut file: Handle, store_id: u64, catalog: &Catalog) -> Result<()> {
        let rename = |folder: &Folder, file: &mut Handle| folder.rename(file, names::LOG);
        install(&mut file, store_id, 0, catalog, rename).map(drop)
    }

    /// Goes on with a log that has been read to its end.
    pub fn new(file: Arc<Handle>, position: Position) -> Result<Self> {
        let block_bytes = file.block_bytes()?;
        let file_bytes = file.bytes()?;
        let generation = position.generation;
        let appended_bytes = 0;
        let receipt = None;
        Ok(Self { file, generation, position, block_bytes, file_bytes, appended_bytes, receipt })
    }

    /// As [`new`](Self::new), after other writers have resized or replaced the file.
    pub fn renew(&mut self, file: Arc<Handle>, position: Position) -> Result<()> {
        *self = Self { appended_bytes: self.appended_bytes, ..Self::new(file, position)? };
        Ok(())
    }

    /// Whether `file` is the one that this appends to.
    pub fn lies_in(&self, file: &Handle) -> Result<bool> {
        Ok(FileHeader::glimpse(file)?.is_some_and(|header| header.generation == self.generation))
    }

    /// Cuts off any torn tail, and makes the rest durable.
    pub fn recover(&mut self, counters: Counters) -> Result<()> {
        self.trim_end()?;
        // A killed writer may have left a commit or a rename in the page cache alone. Both must be
        // durable before they are built on.
        self.file.sync()?;
        self.file.folder().sync()?;
        self.position.durable_end = self.position.end;
        self.trim()?;
        self.write_receipt(counters);
        Ok(())
    }

    /// Replaces the log by a checkpoint of `catalog`, which must name no record in this log.
    pub fn replace(&mut self, catalog: &Catalog) -> Result<()> {
        let Position { store_id, generation, .. } = self.position;
        let folder = self.file.folder();
        // Only the previous log may be written over. The file of a failed try must not be, since
        // its frames would pass for those of this try. So a try first wipes the header that marks
        // the file as the previous log.
        let is_previous_log = |file: &Handle| {
            FileHeader::read(file, FileKind::Log).is_ok_and(|header| {
                header.store_id == store_id && header.fields[0] == generation.wrapping_sub(1)
            })
        };
        let mut file = match folder.open(names::NEXT_LOG, true)? {
            // A snapshot, here or in another process, may still be reading the last log.
            Some(last) if is_previous_log(&last) && last.hold_first()? => {
                last.write_at(0, &[0; HEADER_BYTES]).map(|()| last)?
            }
            _ => folder.create(names::NEXT_LOG).and_then(|new| new.hold().map(|()| new))?,
        };
        let old_bytes = file.bytes()?;
        let exchange =
            |folder: &Folder, file: &mut Handle| folder.exchange(file, names::NEXT_LOG, names::LOG);
        self.position =
            install(&mut file, store_id, generation.wrapping_add(1), catalog, exchange)?;
        (self.file, self.file_bytes) = (file.into(), old_bytes.max(self.position.end));
        self.generation = self.position.generation;
        self.write_receipt(catalog.counters);
        Ok(())
    }

    pub fn draft(&self) -> FrameBuilder {
        FrameBuilder::new(self.position.end).after_durable(self.position.durable_end)
    }

    pub fn commit_bytes(&self) -> u64 {
        self.position.end - self.position.checkpoint_end
    }

    /// Writes the frame, which counts once it is [synced](Self::sync). Up to `zeros_max` zeros are
    /// written after it, because a commit that overwrites them changes no length and so spares the
    /// file system's journal.
    pub fn append(&mut self, mut frame: Vec<u8>, zeros_max: u64) -> Result<()> {
        let (offset, bytes) = (self.position.end, frame.len() as u64);
        self.file.folder().check_writable()?;
        // A failed sync may have lost one writer's frame and saved the next one's. If this frame
        // filled the hole exactly, that one would pass for the commit after it.
        let next = Position { end: offset + bytes, ..self.position };
        if next.end < self.file_bytes && next.has_head_in(&self.file)? {
            self.erase_tail()?;
        }
        if offset + bytes > self.file_bytes {
            let zeros = self.appended_bytes.min(zeros_max) / BLOCK_BYTES * BLOCK_BYTES;
            frame.resize((bytes + zeros) as usize, 0);
        }
        // If there is no room for the frame with its zeros, try the frame alone.
        let mut written = self.write(&frame);
        if written.as_ref().is_err_and(|error| error.is_out_of_room()) {
            self.file.folder().check_writable()?;
            written = self.write(&frame[..bytes as usize]);
        }
        written?;
        self.position.end += bytes;
        self.position.last = Some((offset, frame::body_checksum(&frame)));
        self.appended_bytes += bytes;
        Ok(())
    }

    pub fn is_durable(&self) -> bool {
        self.position.durable_end == self.position.end
    }

    /// Makes all frames so far durable, whoever wrote them. This is the commit point, and it needs
    /// no turn.
    pub fn sync(&mut self, counters: Counters) -> Result<()> {
        self.file.sync().map_err(|error| match error {
            // `Failed` would tell the caller that nothing was written, but the frame may be on the
            // disk.
            Error::Failed { cause } => self.file.describe(std::io::Error::other(cause)),
            error => error,
        })?;
        self.position.durable_end = self.position.end;
        self.write_receipt(counters);
        Ok(())
    }

    /// The bytes that are kept only to be written over: the log's unused end, and the previous log.
    pub fn spare_bytes(&self) -> u64 {
        self.file_bytes - self.position.end
            + self.file.folder().bytes_of(|name| name == names::NEXT_LOG)
    }

    /// Gives the spare bytes back.
    pub fn trim(&mut self) -> Result<()> {
        // After a failed sync, the names of the two logs may still be the other way round on the
        // disk.
        self.file.folder().check_writable()?;
        self.file.folder().remove_all(|name| name == names::NEXT_LOG)?;
        self.trim_end()
    }

    fn trim_end(&mut self) -> Result<()> {
        if self.file_bytes > self.position.end {
            self.file.truncate(self.position.end)?;
            self.file_bytes = self.position.end;
        }
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let end = self.position.end;
        let Err(error) = self.file.write_at(end, bytes) else {
            self.file_bytes = self.file_bytes.max(end + bytes.len() as u64);
            return Ok(());
        };
        self.erase_tail().and(Err(error))
    }

    /// Durably removes what lies past the end. Otherwise a power cut could bring back a frame whose
    /// commit has failed.
    fn erase_tail(&mut self) -> Result<()> {
        self.file_bytes = self.position.end;
        self.file.truncate(self.file_bytes).map_err(|error| self.file.folder().fail(error))?;
        self.file.sync()
    }

    /// The commit is durable already, so a failure here only makes the receipt lag.
    fn write_receipt(&mut self, counters: Counters) {
        let folder = self.file.folder();
        let file = match self.receipt.take() {
            Some(file) => Ok(file),
            None => (folder.open(names::RECEIPT, true).transpose())
                .unwrap_or_else(|| folder.create(names::RECEIPT)),
        };
        match file.and_then(|file| receipt::write(&file, self.position, counters).map(|()| file)) {
            Ok(file) => self.receipt = Some(file),
            Err(error) => log::warn!("the receipt was not written: {error}"),
        }
    }
}

/// Writes a log that holds only a checkpoint into `file`, and calls `name` to make it the folder's
/// log.
fn install(
    file: &mut Handle,
    store_id: u64,
    generation: u64,
    catalog: &Catalog,
    name: impl FnOnce(&Folder, &mut Handle) -> Result<()>,
) -> Result<Position> {
    let mut end = HEADER_BYTES as u64;
    let mut write = |delta: &Delta, unit: u64| {
        let frame = FrameBuilder::new(end).finish(delta, frame::salt(store_id, generation), unit);
        file.write_at(end, &frame).map(|()| end += frame.len() as u64)
    };
    catalog.checkpoint(&mut |delta| write(delta, frame::ALIGNMENT))?;
    write(&Delta { counters: catalog.counters, ..Delta::default() }, file.block_bytes()?)?;
    file.write_at(0, &FileHeader { store_id, fields: [generation, end, 0] }.encode(FileKind::Log))?;
    // Without this sync, a power cut could leave the new name on a file without its bytes.
    file.sync()?;
    let folder = file.folder().clone();
    name(&folder, file).map_err(|error| folder.fail(error))?;
    // Without this sync, a power cut could bring the old log back, without the commits that went
    // into the new one.
    folder.sync()?;
    Ok(Position::after_checkpoint(store_id, generation, end))
}
