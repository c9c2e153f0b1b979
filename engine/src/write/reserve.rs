//! The file of zeros that holds space for the work of giving space back.

use std::sync::Arc;

use crate::Result;
use crate::disk::{Folder, Handle};
use crate::format::names;

pub(super) struct Reserve {
    folder: Arc<Folder>,
    file: Option<Handle>,
    pub bytes: u64,
}

impl Reserve {
    pub fn open(folder: &Arc<Folder>) -> Result<Self> {
        let file = folder.open(names::RESERVE, true)?;
        let bytes = file.as_ref().map_or(Ok(0), Handle::bytes)?;
        Ok(Self { folder: folder.clone(), file, bytes })
    }

    pub fn resize(&mut self, bytes: u64) -> Result<()> {
        if bytes == self.bytes {
            return Ok(());
        }
        let file = self.file.take().map_or_else(|| self.folder.create(names::RESERVE), Ok)?;
        let file = self.file.insert(file);
        if bytes < self.bytes {
            file.truncate(bytes)?;
        } else {
            file.allocate(bytes).inspect_err(|_| drop(file.truncate(self.bytes)))?;
        }
        self.bytes = bytes;
        Ok(())
    }
}
