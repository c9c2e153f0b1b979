//! Reading the log into a catalog, perhaps while another process appends to it.

use std::sync::Arc;

use super::frame::{self, Frame, ReadMode};
use super::receipt::Receipt;
use crate::catalog::Catalog;
use crate::disk::{Folder, Handle};
use crate::format::{Delta, FileHeader, FileKind, HEADER_BYTES, names};
use crate::{Error, Result, if_sound};

/// How far a log has been read or written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Position {
    pub store_id: u64,
    /// Rises each time that the log is replaced.
    pub generation: u64,
    pub checkpoint_end: u64,
    pub end: u64,
    /// The commits from here to the end may not have been synced yet.
    pub(super) durable_end: u64,
    /// The offset and checksum of the last commit that is whole.
    pub(super) last: Option<(u64, u64)>,
    /// Whether the log has damage or frames of an earlier format, so that it should be replaced.
    pub is_fragile: bool,
}

/// How far and how carefully to read. The commits after the receipt's may be in the middle of their
/// syncs.
#[derive(Clone, Copy, Default)]
pub(crate) struct ReadScope {
    /// Whether to read the commits after the receipt's.
    pub past_receipt: bool,
    /// Whether those commits are read from the disk itself, and not from the page cache. After a
    /// failed sync, Linux goes on showing bytes that never reached the disk, and reports the
    /// failure only to those who had the file open by then.
    pub past_cache: bool,
    /// Whether to search past the last sound commit for a later frame, which would show damage.
    /// That search is long, and a live writer's receipt tells as much.
    pub searches: bool,
}

impl ReadScope {
    /// Only the commits that will never be taken back.
    pub const ACKNOWLEDGED: Self = Self { past_receipt: false, past_cache: false, searches: false };
    /// All commits that have been written whole.
    pub const WRITTEN: Self = Self { past_receipt: true, ..Self::ACKNOWLEDGED };
    /// For opening, perhaps after a power cut.
    pub const SEARCHED: Self = Self { searches: true, ..Self::WRITTEN };
    /// For a writer that is about to build on the log, whatever has happened to it.
    pub const RECOVERED: Self = Self { past_cache: true, ..Self::SEARCHED };
}

/// Opens the log and holds it, so that no writer reuses its file for a later log meanwhile.
pub(crate) fn open(folder: &Arc<Folder>) -> Result<Handle> {
    loop {
        let log = folder.open_needed(names::LOG, false)?;
        log.hold()?;
        // It may have been replaced before it was held.
        if FileHeader::glimpse(&log)?
            == FileHeader::glimpse(&folder.open_needed(names::LOG, false)?)?
        {
            return Ok(log);
        }
    }
}

impl Position {
    pub(super) fn after_checkpoint(store_id: u64, generation: u64, end: u64) -> Self {
        let (checkpoint_end, durable_end, last) = (end, end, None);
        Self { store_id, generation, checkpoint_end, end, durable_end, last, is_fragile: false }
    }

    pub fn salt(&self) -> u64 {
        frame::salt(self.store_id, self.generation)
    }

    /// Whether the log is still the one that was read this far. It may have been replaced, or its
    /// writer may have taken back a commit that it could not sync.
    pub fn continues_in(&self, log: &Handle) -> Result<bool> {
        let (FileHeader { store_id, fields: [generation, ..] }, _) =
            FileHeader::read_correcting(log, FileKind::Log)?;
        if (store_id, generation) != (self.store_id, self.generation) {
            return Ok(false);
        }
        let Some((offset, checksum)) = self.last else { return Ok(true) };
        Ok(commit_at(log, self.salt(), offset)?.is_some_and(|frame| frame.checksum == checksum))
    }

    /// Whether a frame begins here, whole or not.
    pub fn has_head_in(&self, log: &Handle) -> Result<bool> {
        let mut head = [0; frame::HEAD_BYTES];
        let read = log.read_at(self.end, &mut head);
        unless_trimmed(read.map(|()| frame::head(&head, self.salt(), self.end).is_some()))
    }

    /// Reads the checkpoint. Damage that loses none of it is added to `flaws`.
    pub fn start(log: &Handle, flaws: &mut Vec<Error>) -> Result<(Self, Catalog)> {
        let (FileHeader { store_id, fields: [generation, checkpoint_end, _] }, is_corrected) =
            FileHeader::read_correcting(log, FileKind::Log)?;
        if is_corrected {
            flaws.push(log.damaged("its header has a flipped bit"));
        }
        if log.bytes()? < checkpoint_end {
            return Err(log.damaged("it is cut short"));
        }
        let mut position = Self::after_checkpoint(store_id, generation, checkpoint_end);
        position.end = HEADER_BYTES as u64;
        position.is_fragile = is_corrected;
        let mut catalog = Catalog::default();
        while position.end < checkpoint_end {
            let (salt, offset) = (position.salt(), position.end);
            let frame = frame::read(log, checkpoint_end, salt, offset, ReadMode::Correcting)?;
            let frame = frame.ok_or_else(|| damaged(log, offset, "it fails its checksum"))?;
            position.apply_frame(log, &frame, &mut catalog, flaws)?;
        }
        Ok((position, catalog))
    }

    /// Applies the frame that lies here, and moves to its end.
    fn apply_frame<'a>(
        &mut self,
        log: &Handle,
        frame: &'a Frame,
        catalog: &mut Catalog,
        flaws: &mut Vec<Error>,
    ) -> Result<&'a Delta> {
        let offset = self.end;
        let fault = if frame.whole { "it cannot be decoded" } else { "it fails its checksum" };
        let delta = frame.delta.as_ref().ok_or_else(|| damaged(log, offset, fault))?;
        catalog.apply(delta, frame.end).map_err(|fault| damaged(log, offset, fault))?;
        if !frame.whole {
            flaws.push(log.damaged(format!("the frame at byte {offset} fails its checksum")));
        }
        self.is_fragile |= !frame.whole || frame.is_outdated;
        self.end = frame.end;
        Ok(delta)
    }
}

/// Applies the commits after `position`, and calls `visit` with each. The receipt must have been
/// read before the log was opened, or it could name a commit of a later log. Damage that loses no
/// commit is added to `flaws`.
pub(crate) fn catch_up(
    log: &Handle,
    receipt: Option<&Receipt>,
    mut scope: ReadScope,
    position: &mut Position,
    catalog: &mut Catalog,
    flaws: &mut Vec<Error>,
    mut visit: impl FnMut(&Delta),
) -> Result<()> {
    let salt = position.salt();
    let own_receipt = receipt.filter(|receipt| receipt.store_id == position.store_id);
    let acknowledged = own_receipt.map_or(0, |receipt| receipt.revision);
    loop {
        let offset = position.end;
        let expected = catalog.counters.revision + 1;
        // All that lies before this offset has been acknowledged, and so is durable.
        if expected <= acknowledged + 1 {
            position.durable_end = offset;
        }
        if expected > acknowledged && !scope.past_receipt {
            break;
        }
        let mut frame = commit_at(log, salt, offset)?;
        if frame.is_some() && expected > acknowledged && std::mem::take(&mut scope.past_cache) {
            log.drop_cache()?;
            continue;
        }
        if frame.is_none() {
            let is_followed = scope.searches && is_proven_synced(log, salt, offset)?;
            if is_followed || expected <= acknowledged {
                // It is damaged, or a live writer has finished it since the first look.
                frame = frame_at(log, salt, offset, ReadMode::Correcting)?;
            }
            if is_followed && frame.is_none() {
                return Err(damaged(log, offset, "it fails its checksum, yet commits follow"));
            }
        }
        let Some(frame) = frame else { break };
        visit(position.apply_frame(log, &frame, catalog, flaws)?);
        if catalog.counters.revision != expected {
            return Err(damaged(log, offset, "it is out of order"));
        }
        if frame.whole {
            position.last = Some((offset, frame.checksum));
        }
    }
    let found = catalog.counters.revision;
    if acknowledged > found {
        let what =
            format!("commit {acknowledged} was acknowledged, but it is sound only up to {found}");
        return Err(log.damaged(what));
    }
    Ok(())
}

/// The frame at `offset`, if every byte of it is sound.
fn commit_at(log: &Handle, salt: u64, offset: u64) -> Result<Option<Frame>> {
    Ok(frame_at(log, salt, offset, ReadMode::AsStored)?.filter(|frame| frame.whole))
}

fn frame_at(log: &Handle, salt: u64, offset: u64, reading: ReadMode) -> Result<Option<Frame>> {
    unless_trimmed(frame::read(log, log.bytes()?, salt, offset, reading))
}

fn is_proven_synced(log: &Handle, salt: u64, offset: u64) -> Result<bool> {
    unless_trimmed(frame::is_proven_synced(log, salt, offset))
}

/// Treats a read past the end of the file as finding nothing. A writer that closes trims the log's
/// unused end, perhaps while it is being read.
fn unless_trimmed<T: Default>(result: Result<T>) -> Result<T> {
    Ok(if_sound(result)?.unwrap_or_default())
}

fn damaged(log: &Handle, offset: u64, fault: &str) -> Error {
    log.damaged(format!("the frame at byte {offset} is unusable: {fault}"))
}
