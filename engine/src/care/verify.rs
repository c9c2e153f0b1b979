//! ReadMode every byte of a store against its checksums.

use std::path::Path;
use std::sync::Arc;

use super::{Damage, noting};
use crate::contents::Contents;
use crate::creation;
use crate::disk::{Folder, Handle, Stream};
use crate::format::{Extent, SegmentEntry, names};
use crate::indexing::TableFiles;
use crate::log::{ReadScope, receipt};
use crate::recovery::{Flaw, Recovered};
use crate::{Builder, Error, Result, Step};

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
            for (done, segment) in segments.iter().enumerate() {
                self.report("checking files", done as f32 / segments.len() as f32)?;
                let file = contents.files.get(&segment.entry.number);
                noting(
                    &mut damage,
                    file.map_or(Ok(()), |file| check_segment(file, &segment.entry)),
                )?;
            }
            memories = self
                .read_records(&contents, |error| noting::<()>(&mut damage, Err(error)).map(drop))?;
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

    /// Reads every record, which sets the damaged ones aside, and returns what is wrong with them.
    pub(crate) fn find_damage(&self, contents: &Contents) -> Result<Vec<Error>> {
        let mut faults = Vec::new();
        self.read_records(contents, |error| {
            if !matches!(error, Error::Damaged { .. }) {
                return Err(error);
            }
            faults.push(error);
            Ok(())
        })?;
        Ok(faults)
    }

    /// Reads each record in the files that are open, and returns how many memories were whole.
    fn read_records(
        &self,
        contents: &Contents,
        mut on_error: impl FnMut(Error) -> Result<()>,
    ) -> Result<usize> {
        let (catalog, mut sound) = (&contents.catalog, 0);
        let is_open = |extent: Extent| contents.files.contains_key(&extent.file);
        let rows = catalog.memories().filter(|(_, row)| is_open(row.extent));
        let ids: Vec<_> = rows.map(|(id, _)| id).collect();
        for (done, memory) in contents.memories(ids.iter().copied()).enumerate() {
            if done % 1024 == 0 {
                self.report("checking memories", done as f32 / catalog.rows.len() as f32)?;
            }
            memory.map(|_| sound += 1).or_else(&mut on_error)?;
        }
        let mut step = [Step::default()];
        for (number, _) in catalog.steps.iter().filter(|(_, step)| is_open(step.extent)) {
            contents.read_steps(number, &mut step).or_else(&mut on_error)?;
        }
        for (name, versions) in catalog.states.iter() {
            for (age, _) in versions.iter().enumerate().filter(|(_, extent)| is_open(**extent)) {
                contents.state(name, age).map(drop).or_else(&mut on_error)?;
            }
        }
        Ok(sound)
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
    // A read can catch a live writer in the middle of it, but hardly twice.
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
