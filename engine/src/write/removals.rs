//! Finding out what new settings would remove, by a dry run.
//!
//! What a budget evicts depends on garbage, scratch space and the rounding of files. Rather than
//! estimate that, a second writer makes the same commit on a disk that keeps only the sizes of
//! files.

use std::sync::Arc;

use super::evictor::Evictor;
use super::{Command, Committer, OnMissing, Writer};
use crate::catalog::Catalog;
use crate::contents::Contents;
use crate::disk::{Folder, HollowDisk};
use crate::format::{LOG_FILE, names};
use crate::indexing::Indexes;
use crate::log::{Log, Position};
use crate::reader::Files;
use crate::view::{Latest, View};
use crate::{Error, Operation, Removals, Result, Settings, SettingsPatch};

/// Refuses a lower limit that would remove anything at once. Limits that stay or rise always pass,
/// so that a program can name the same ones at every start.
pub(super) fn check_none(committer: &Committer, new: &Settings) -> Result<()> {
    let old = committer.catalog().schema.settings();
    if !new.has_lower_budget_than(old) && new.steps_max >= old.steps_max {
        return Ok(());
    }
    // The other settings remove nothing at once, and may name modalities that the commit adds.
    let bytes_max = Some(new.bytes_max);
    let steps_max = Some(new.steps_max);
    let limits = SettingsPatch { bytes_max, steps_max, ..SettingsPatch::default() };
    let removals =
        forecast(committer.folder(), committer.view().clone(), committer.position(), limits)?;
    if removals == Removals::default() { Ok(()) } else { Err(Error::WouldRemove { removals }) }
}

/// What a commit of `patch` would remove from the store in the folder `real`. `view` must be what
/// its log holds at `position`.
pub(crate) fn forecast(
    real: &Arc<Folder>,
    view: Arc<View>,
    position: Position,
    patch: SettingsPatch,
) -> Result<Removals> {
    let catalog = &view.contents.catalog;
    let mut writer = Writer::new(hollow_copy(real, catalog, position)?)?;
    writer.recover()?;
    writer.evictor = Evictor::for_dry_run(view.clone());
    let configure = Command::undated(Operation::Configure { patch: patch.into(), force: true });
    writer.commit(&mut [configure].iter(), OnMissing::Refuse)?;
    let after = writer.committer.catalog();
    Ok(Removals {
        memories: catalog.facts() - after.facts(),
        dreams: catalog.dreams - after.dreams,
        steps: catalog.steps.len() - after.steps.len(),
    })
}

/// A store with the same catalog and the same sizes of files, on a disk that holds no bytes.
fn hollow_copy(real: &Arc<Folder>, catalog: &Catalog, position: Position) -> Result<Committer> {
    let mut listing = real.list()?;
    listing.retain(|(name, _)| names::is_ours(name) && names::segment_number(name).is_none());
    // A live writer may have moved on, so these come from the catalog.
    let segments = catalog.segments.iter().map(|segment| segment.entry);
    listing.retain(|(name, _)| name != names::LOG);
    listing.push((names::LOG.into(), position.end));
    listing.extend(segments.clone().map(|entry| (names::segment(entry.number), entry.bytes)));
    let block_bytes = real.open_needed(names::LOG, false)?.block_bytes()?;
    let sizes = listing.iter().map(|(name, bytes)| (real.path().join(name), *bytes));
    let disk = HollowDisk::new(sizes, block_bytes);
    let folder = Folder::new(Arc::new(disk), real.path())?;
    folder.count_files(listing.into_iter());

    let mut files = Files::new();
    files.insert(LOG_FILE, folder.open_needed(names::LOG, false)?.into());
    for entry in segments {
        files
            .insert(entry.number, folder.open_needed(&names::segment(entry.number), false)?.into());
    }
    let contents =
        Contents { catalog: catalog.clone(), files: files.into(), set_aside: Arc::default() };
    let latest = Latest::new(View::new(contents, Indexes::default()));
    let log = Log::new(folder.open_needed(names::LOG, true)?.into(), position)?;
    Ok(Committer::new(log, latest, &[], Arc::default()))
}
