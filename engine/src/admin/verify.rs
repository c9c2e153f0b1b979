//! Reading every byte of a store against its checksums.

use std::path::Path;
use std::sync::Arc;

use super::{Damage, noting};
use crate::creation;
use crate::disk::{Folder, Handle, Stream};
use crate::format::{SegmentEntry, names};
use crate::indexing::TableFiles;
use crate::log::{ReadScope, receipt};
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

        if let Some(Recovered { contents, faults, flaws, .. }) =
            noting(&mut damage, Recovered::read(&folder, None, ReadScope::SEARCHED))?
        {
            for fault in faults {
                noting::<()>(&mut damage, Err(fault))?;
            }
            for flaw in flaws {
                if let Error::Damaged { path, what } = flaw.error {
                    damage.push(Damage { path, what: format!("{what}; {}", Flaw::CONSEQUENCE) });
                }
            }
            let segments = &contents.catalog.segments;
            let size = (segments.len(), contents.catalog.live_bytes());
            let in_files = scrub::run_checks(self, "checking files", size, &|number, faults| {
                let entry = &segments[number].entry;
                let file = contents.files.get(&entry.number);
                faults.extend(file.and_then(|file| check_segment(file, entry).err()));
            })?;
            let in_records;
            (memories, in_records) = scrub::read_records(&contents, self)?;
            for fault in in_files.into_iter().chain(in_records) {
                noting::<()>(&mut damage, Err(fault))?;
            }
        }
        let essential = damage.len();
        for checked in TableFiles::open(&folder, &listing)?.check_each() {
            noting(&mut damage, checked)?;
        }
        noting(&mut damage, check_receipt(&folder))?;
        noting(&mut damage, check_reserve(&folder))?;
        for harmless in &mut damage[essential..] {
            harmless.what += "; no memory is lost, and compacting makes it again";
        }
        Ok(Verification { files: listing.len(), bytes, memories, damage })
    }
}

fn check_segment(file: &Handle, entry: &SegmentEntry) -> Result<()> {
    let mut stream = Stream::new(file);
    stream.read_to(entry.bytes, |_, _| Ok(()))?;
    if stream.checksum() == entry.checksum {
        Ok(())
    } else {
        Err(file.damaged("it fails its checksum"))
    }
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
