//! The reserve: a file of zeros that holds the disk space for freeing disk space.
//!
//! Freeing space first takes some, for the commit that forgets and for the copy of a segment. So
//! new data is written only while the reserve is full, and only work that frees space may release
//! it. A budget counts the reserve like any other file.

use std::sync::Arc;

use super::committer::{Committer, FileJob};
use crate::catalog::Catalog;
use crate::disk::{BLOCK_BYTES, Folder, Handle};
use crate::error::if_room;
use crate::format::{Delta, names};
use crate::indexing::table_space;
use crate::{Error, Result};

pub(super) struct Reserve {
    folder: Arc<Folder>,
    file: Option<Handle>,
    bytes: u64,
}

impl Reserve {
    pub fn open(folder: &Arc<Folder>) -> Result<Self> {
        let file = folder.open(names::RESERVE, true)?;
        let bytes = file.as_ref().map_or(Ok(0), Handle::bytes)?;
        Ok(Self { folder: folder.clone(), file, bytes })
    }

    /// Gives all of its space back to the file system.
    pub fn release(&mut self) -> Result<()> {
        self.resize(0)
    }

    /// Gives the reserve the size that the store needs, or fails for want of room.
    pub fn fill(&mut self, committer: &Committer) -> Result<()> {
        self.resize(committer.usage().reserve_bytes(self.bytes))
    }

    /// Fills the reserve as far as the disk allows, before another program takes the space.
    pub fn top_up(&mut self, committer: &Committer) -> Result<()> {
        self.folder.check_writable()?;
        if if_room(self.fill(committer))?.is_none() {
            // A binary search for the largest size that fits.
            let wanted = committer.usage().reserve_bytes(0);
            for power in (BLOCK_BYTES.ilog2()..=wanted.ilog2()).rev() {
                if_room(self.resize(wanted.min(self.bytes + (1 << power))))?;
            }
        }
        Ok(())
    }

    /// Runs a job that adds data. It fills the reserve first, so the data never takes the space
    /// that forgetting would need.
    pub fn fill_then(&mut self, committer: &mut Committer, job: FileJob<'_>) -> Result<()> {
        committer.attempt(&mut |committer| self.fill(committer).and_then(|()| job(committer)))
    }

    /// Runs a job that frees space. If the job finds no room, this releases the reserve and runs it
    /// again. If another program has taken that space, the index tables go too, for a third try.
    pub fn spend_on(&mut self, committer: &mut Committer, job: FileJob<'_>) -> Result<()> {
        if if_room(committer.attempt(job))?.is_some() {
            return Ok(());
        }
        self.release()?;
        match committer.attempt(job) {
            Err(Error::DiskFull { .. }) if table_space::bytes_taken(&self.folder) > 0 => {
                table_space::remove_all(&self.folder)?;
                committer.attempt(job)
            }
            result => result,
        }
    }

    /// Commits a delta that brings no record. This works even on a full disk.
    pub fn spend_on_delta(
        &mut self,
        committer: &mut Committer,
        delta: &dyn Fn(&Catalog) -> Result<Delta>,
    ) -> Result<()> {
        self.spend_on(committer, &mut |committer| {
            committer.write_delta(delta(committer.catalog())?)
        })
    }

    fn resize(&mut self, bytes: u64) -> Result<()> {
        if bytes == self.bytes {
            return Ok(());
        }
        let file = match self.file.take() {
            Some(file) => file,
            None => self.folder.create(names::RESERVE)?,
        };
        let file = self.file.insert(file);
        if bytes < self.bytes {
            file.truncate(bytes)?;
        } else if let Err(error) = file.allocate(bytes) {
            // The failed allocation may have kept a part of the space.
            let _ = file.truncate(self.bytes);
            return Err(error);
        }
        self.bytes = bytes;
        Ok(())
    }
}
