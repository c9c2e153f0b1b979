//! Starting a log, and appending to it.

use std::sync::Arc;

use super::frame::Draft;
use super::{Position, receipt};
use crate::Result;
use crate::catalog::Catalog;
use crate::disk::{BLOCK_BYTES, Folder, Handle};
use crate::format::{Delta, HEADER_BYTES, Header, Kind, names};

pub(crate) struct Log {
    pub file: Arc<Handle>,
    pub position: Position,
    /// The file holds zeros from the position's end to here.
    zeroed_to: u64,
    /// Since the store was opened. One who commits once should not pay for zeros.
    appended_bytes: u64,
    receipt: Option<Handle>,
}

impl Log {
    /// Writes a log of nothing but a checkpoint into `file`, and makes it the folder's log.
    pub fn install(
        mut file: Handle,
        store_id: u64,
        generation: u64,
        catalog: &Catalog,
    ) -> Result<(Handle, Position)> {
        let mut end = HEADER_BYTES as u64;
        let mut write = |delta: &Delta, unit: u64| {
            let frame = Draft::new(end).finish(delta, store_id, unit);
            file.write_at(end, &frame).map(|()| end += frame.len() as u64)
        };
        catalog.checkpoint(|delta| write(delta, super::frame::ALIGNMENT))?;
        write(&Delta { counters: catalog.counters, ..Delta::default() }, BLOCK_BYTES)?;
        file.write_at(0, &Header { store_id, fields: [generation, end, 0] }.encode(Kind::Log))?;
        // Or a cut could leave the new name on a file without its bytes.
        file.sync()?;
        let folder = file.folder().clone();
        folder.rename(&mut file, names::LOG).map_err(|error| folder.fail(error))?;
        // Or a cut could bring the old log back, without the commits that went into the new one.
        folder.sync()?;
        Ok((file, Position { store_id, generation, checkpoint_end: end, end, last: None }))
    }

    /// Takes over a log that has been read to its end, and cuts off any torn tail.
    pub fn resume(folder: &Arc<Folder>, position: Position, revision: u64) -> Result<Self> {
        let file = folder.open_needed(names::LOG, true)?;
        if file.bytes()? != position.end {
            file.truncate(position.end)?;
        }
        // A killed writer may have left a commit or a rename in the cache alone. Both are about to
        // be built on.
        file.sync()?;
        folder.sync()?;
        let zeroed_to = position.end;
        let mut log =
            Self { file: file.into(), position, zeroed_to, appended_bytes: 0, receipt: None };
        log.write_receipt(revision);
        Ok(log)
    }

    /// Replaces the log by a checkpoint of `catalog`, which has no record in this one.
    pub fn replace(&mut self, catalog: &Catalog) -> Result<()> {
        let Position { store_id, generation, .. } = self.position;
        let next = self.file.folder().create(names::NEXT_LOG)?;
        let (file, position) = Self::install(next, store_id, generation + 1, catalog)?;
        (self.file, self.position, self.zeroed_to) = (file.into(), position, position.end);
        Ok(())
    }

    pub fn draft(&self) -> Draft {
        Draft::new(self.position.end)
    }

    pub fn commit_bytes(&self) -> u64 {
        self.position.end - self.position.checkpoint_end
    }

    /// Makes the frame durable. Up to `zeros_max` zeros are written after it, because a commit
    /// that overwrites them changes no length and so spares the file system's journal.
    pub fn append(&mut self, mut frame: Vec<u8>, revision: u64, zeros_max: u64) -> Result<()> {
        let (offset, bytes) = (self.position.end, frame.len() as u64);
        if offset + bytes > self.zeroed_to {
            let zeros = self.appended_bytes.min(zeros_max) / BLOCK_BYTES * BLOCK_BYTES;
            frame.resize((bytes + zeros) as usize, 0);
        }
        let mut written = self.write(&frame);
        if written.as_ref().is_err_and(|error| error.is_out_of_room()) {
            written = self.write(&frame[..bytes as usize]);
        }
        written?;
        // The commit point.
        self.file.sync().inspect_err(|_| {
            // The cache would go on showing a frame that the disk has dropped.
            let _ = self.file.truncate(offset);
        })?;
        self.position.end += bytes;
        self.appended_bytes += bytes;
        self.write_receipt(revision);
        Ok(())
    }

    /// Gives back the zeros at the end.
    pub fn trim(&mut self) -> Result<()> {
        if self.zeroed_to > self.position.end {
            self.file.truncate(self.position.end)?;
            self.zeroed_to = self.position.end;
        }
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let (folder, end) = (self.file.folder(), self.position.end);
        folder.check_writable()?;
        let Err(error) = self.file.write_at(end, bytes) else {
            self.zeroed_to = self.zeroed_to.max(end + bytes.len() as u64);
            return Ok(());
        };
        self.zeroed_to = end;
        self.file.truncate(end).map_err(|error| folder.fail(error))?;
        // Or a cut could bring back a frame whose failure has been reported.
        self.file.sync()?;
        Err(error)
    }

    /// The commit is durable already, so a receipt that cannot be written only lags.
    fn write_receipt(&mut self, revision: u64) {
        let folder = self.file.folder();
        let file = match self.receipt.take() {
            Some(file) => Ok(file),
            None => (folder.open(names::RECEIPT, true).transpose())
                .unwrap_or_else(|| folder.create(names::RECEIPT)),
        };
        let store_id = self.position.store_id;
        match file.and_then(|file| receipt::write(&file, store_id, revision).map(|()| file)) {
            Ok(file) => self.receipt = Some(file),
            Err(error) => log::warn!("the receipt was not written: {error}"),
        }
    }
}
