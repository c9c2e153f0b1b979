//! Reading the log into a catalog, perhaps while another process appends to it.

use std::sync::Arc;

use super::frame::{self, Frame};
use super::receipt::Receipt;
use crate::catalog::Catalog;
use crate::disk::{BLOCK_BYTES, Folder, Handle};
use crate::format::{Delta, HEADER_BYTES, Header, Kind, names};
use crate::{Error, Result};

/// How far a log has been read or written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Position {
    pub store_id: u64,
    /// Rises each time that the log is replaced.
    pub generation: u64,
    pub checkpoint_end: u64,
    pub end: u64,
    /// The offset and checksum of the last commit.
    pub(super) last: Option<(u64, u64)>,
}

/// Opens the log and holds it, so that the writer does not use the file for a later one.
pub(crate) fn open(folder: &Arc<Folder>) -> Result<Handle> {
    loop {
        let log = folder.open_needed(names::LOG, false)?;
        log.hold()?;
        // It may have been replaced before it was held.
        if Header::glimpse(&log)? == Header::glimpse(&folder.open_needed(names::LOG, false)?)? {
            return Ok(log);
        }
    }
}

impl Position {
    pub fn salt(&self) -> u64 {
        frame::salt(self.store_id, self.generation)
    }

    /// Whether the log is still the one that was read this far. It may have been replaced, or its
    /// writer may have taken back a commit that it could not sync.
    pub fn continues_in(&self, log: &Handle) -> Result<bool> {
        let Header { store_id, fields: [generation, ..] } = Header::read(log, Kind::Log)?;
        if (store_id, generation) != (self.store_id, self.generation) {
            return Ok(false);
        }
        let Some((offset, checksum)) = self.last else { return Ok(true) };
        Ok(commit_at(log, self.salt(), offset)?.is_some_and(|frame| frame.checksum == checksum))
    }

    /// Reads the checkpoint.
    pub fn start(log: &Handle) -> Result<(Self, Catalog)> {
        let Header { store_id, fields: [generation, checkpoint_end, _] } =
            Header::read(log, Kind::Log)?;
        if log.bytes()? < checkpoint_end {
            return Err(log.damaged("it is cut short"));
        }
        let (mut catalog, mut end) = (Catalog::default(), HEADER_BYTES as u64);
        while end < checkpoint_end {
            let frame = frame::read(log, checkpoint_end, frame::salt(store_id, generation), end)?
                .filter(|frame| frame.whole);
            let frame = frame.ok_or_else(|| damaged(log, end, "it fails its checksum"))?;
            apply(log, end, &frame, &mut catalog)?;
            end = frame.end;
        }
        Ok((Self { store_id, generation, checkpoint_end: end, end, last: None }, catalog))
    }
}

/// Applies the commits after `position`, and shows each to `visit`. The receipt must have been
/// read before the log was opened.
pub(crate) fn catch_up(
    log: &Handle,
    receipt: Option<&Receipt>,
    position: &mut Position,
    catalog: &mut Catalog,
    mut visit: impl FnMut(&Delta),
) -> Result<()> {
    let (store_id, salt) = (position.store_id, position.salt());
    // Frames past a bad one are a long search away, and a live writer's receipt tells as much.
    let is_first_look = position.last.is_none() || receipt.is_none();
    loop {
        let offset = position.end;
        let frame = match commit_at(log, salt, offset)? {
            Some(frame) => frame,
            None if !(is_first_look && has_frame_after(log, salt, offset)?) => break,
            // A live writer may have finished both frames since the first look.
            None => commit_at(log, salt, offset)?
                .ok_or_else(|| damaged(log, offset, "it fails its checksum, yet commits follow"))?,
        };
        let expected = catalog.counters.revision + 1;
        visit(apply(log, offset, &frame, catalog)?);
        if catalog.counters.revision != expected {
            return Err(damaged(log, offset, "it is out of order"));
        }
        (position.end, position.last) = (frame.end, Some((offset, frame.checksum)));
    }
    let found = catalog.counters.revision;
    match receipt {
        Some(&Receipt { store_id: owner, revision, .. })
            if owner == store_id && revision > found =>
        {
            Err(log.damaged(format!(
                "commit {revision} was acknowledged, but it is sound only up to {found}"
            )))
        }
        _ => Ok(()),
    }
}

fn apply<'a>(
    log: &Handle,
    offset: u64,
    frame: &'a Frame,
    catalog: &mut Catalog,
) -> Result<&'a Delta> {
    let delta = frame.delta.as_ref().ok_or_else(|| damaged(log, offset, "it cannot be decoded"))?;
    catalog.apply(delta, frame.end).map_err(|fault| damaged(log, offset, fault))?;
    Ok(delta)
}

fn commit_at(log: &Handle, salt: u64, offset: u64) -> Result<Option<Frame>> {
    let frame = unless_trimmed(frame::read(log, log.bytes()?, salt, offset))?;
    Ok(frame.filter(|frame| frame.whole))
}

fn has_frame_after(log: &Handle, salt: u64, offset: u64) -> Result<bool> {
    Ok(unless_trimmed(frame::find(log, log.bytes()?, salt, offset + 1, BLOCK_BYTES))?.is_some())
}

/// A writer that closes trims the unused end, perhaps while they are being read.
fn unless_trimmed<T>(result: Result<Option<T>>) -> Result<Option<T>> {
    match result {
        Err(Error::Damaged { .. }) => Ok(None),
        result => result,
    }
}

fn damaged(log: &Handle, offset: u64, fault: &str) -> Error {
    log.damaged(format!("the frame at byte {offset} is unusable: {fault}"))
}
