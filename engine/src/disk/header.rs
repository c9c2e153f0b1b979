//! Reading the [`FileHeader`] of an open file, with errors that name the file.

use super::Handle;
use crate::format::{BadHeader, FileHeader, FileKind, Glimpse, HEADER_BYTES};
use crate::{Error, Result};

impl FileHeader {
    pub fn read(file: &Handle, kind: FileKind) -> Result<Self> {
        let mut bytes = [0; HEADER_BYTES];
        file.read_at(0, &mut bytes)?;
        Self::decode(&bytes, file, kind)
    }

    /// As [`read`](Self::read), but undoes one flipped bit, and says whether it had to.
    pub fn read_correcting(file: &Handle, kind: FileKind) -> Result<(Self, bool)> {
        let mut bytes = [0; HEADER_BYTES];
        file.read_at(0, &mut bytes)?;
        let is_corrected = Self::correct(&mut bytes);
        Ok((Self::decode(&bytes, file, kind)?, is_corrected))
    }

    /// Parses bytes that have been read from `file` already.
    pub fn decode(bytes: &[u8], file: &Handle, kind: FileKind) -> Result<Self> {
        Self::parse(bytes, kind).map_err(|bad| match bad {
            BadHeader::Damaged(reason) => file.damaged(reason),
            BadHeader::NewerFormat(found) => {
                Error::NewerFormat { path: file.folder().path().into(), found }
            }
        })
    }

    /// The fields of a file that must belong to the given store.
    pub fn fields_of(self, file: &Handle, store_id: u64) -> Result<[u64; 3]> {
        if self.store_id != store_id {
            return Err(file.damaged("it belongs to another store"));
        }
        Ok(self.fields)
    }

    /// Reads a header without checking it. `None` if the file is too short.
    pub fn glimpse(file: &Handle) -> Result<Option<Glimpse>> {
        let mut bytes = [0; Glimpse::BYTES];
        if file.bytes()? < bytes.len() as u64 {
            return Ok(None);
        }
        file.read_at(0, &mut bytes)?;
        Ok(Some(Glimpse::parse(&bytes)))
    }
}
