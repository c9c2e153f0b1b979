//! Reading every byte of a store against its checksums.

use std::path::Path;
use std::sync::Arc;

use super::{Damage, noting};
use crate::creation;
use crate::disk::{Folder, Handle, Stream};
use crate::format::names;
use crate::indexing::TableFiles;
use crate::log::{ReadScope, receipt};
use crate::parallel::side_by_side;
use crate::recovery::{Flaw, Recovered};
use crate::{Builder, Error, Result, scrub};

/// What [`Builder::verify`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Verification {
    /// How many files the store has.
    pub files: usize,
    /// Their length.
    pub bytes: u64,
    /// How many memories and dreams were read whole.
    pub memories: usize,
    /// Empty if the store is sound.
    pub damage: Vec<Damage>,
}

impl Builder {
    /// Reads every byte of the store at `path`, which need not open, and names what is damaged.
    ///
    /// # Errors
    /// If there is no store, or it has a newer format. Damage is a result, not an error.
    pub fn verify(&self, path: impl AsRef<Path>) -> Result<Verification> {
        let folder = self.folder(path.as_ref())?;
        let mut listing = creation::require_store(&folder)?;
        listing.retain(|(name, _)| names::is_ours(name));
        let bytes = listing.iter().map(|(_, bytes)| bytes).sum();
        let (mut damage, mut memories) = (Vec::new(), 0);

        // The log is read by one thread, so another can check the other files meanwhile.
        let (mut recovered, mut harmless) = (None, Vec::new());
        let mut read_log = || {
            let read = Recovered::read(&folder, None, ReadScope::SEARCHED);
            noting(&mut damage, read).map(|read| recovered = read)
        };
        let mut check_others =
            || check_replaceable_files(&folder, &listing).map(|found| harmless = found);
        if scrub::threads_for(bytes, self.thread_count()) > 1 {
            side_by_side(vec![Box::new(check_others), Box::new(read_log)])?;
        } else {
            read_log().and_then(|()| check_others())?;
        }

        if let Some(Recovered { contents, faults, flaws, .. }) = recovered {
            damage.extend(faults.iter().filter_map(Damage::of));
            for Damage { path, what } in flaws.iter().filter_map(|flaw| Damage::of(&flaw.error)) {
                damage.push(Damage { path, what: format!("{what}; {}", Flaw::CONSEQUENCE) });
            }
            let report = |share| self.report("checking", share);
            let found = scrub::scrub(&contents, self.thread_count(), &report)?;
            memories = found.sound_memories;
            let faults = found.file_faults.iter().chain(&found.record_faults);
            damage.extend(faults.filter_map(Damage::of));
        }
        // Every record of a missing file reports the same fault.
        damage.dedup();
        damage.append(&mut harmless);
        Ok(Verification { files: listing.len(), bytes, memories, damage })
    }
}

/// Checks the files that hold no data of their own.
fn check_replaceable_files(folder: &Arc<Folder>, listing: &[(String, u64)]) -> Result<Vec<Damage>> {
    let mut damage = Vec::new();
    for checked in TableFiles::open(folder, listing)?.check_each() {
        noting(&mut damage, checked)?;
    }
    noting(&mut damage, check_receipt(folder))?;
    noting(&mut damage, check_reserve(folder))?;
    for harmless in &mut damage {
        harmless.what += "; no memory is lost, and compacting makes it again";
    }
    Ok(damage)
}

/// A receipt that never reached the disk is empty or zeros.
fn check_receipt(folder: &Arc<Folder>) -> Result<()> {
    // Read it twice, since one read can catch a live writer in the middle of writing it.
    let is_sound = || receipt::read(folder).map(|receipt| receipt.is_some());
    match folder.open(names::RECEIPT, false)? {
        Some(file) if !is_sound()? && !is_zeros(&file)? && !is_sound()? => {
            Err(file.damaged("it fails its checksum"))
        }
        _ => Ok(()),
    }
}

fn check_reserve(folder: &Arc<Folder>) -> Result<()> {
    match folder.open(names::RESERVE, false)? {
        Some(file) if !is_zeros(&file)? => Err(file.damaged("it should hold only zeros")),
        _ => Ok(()),
    }
}

fn is_zeros(file: &Handle) -> Result<bool> {
    let mut bits = 0;
    let read = Stream::new(file).read_to(file.bytes()?, |_, piece| {
        bits = piece.iter().fold(bits, |bits, byte| bits | byte);
        Ok(())
    });
    match read {
        // A live writer has shortened it.
        Ok(()) | Err(Error::Damaged { .. }) => Ok(bits == 0),
        Err(error) => Err(error),
    }
}
