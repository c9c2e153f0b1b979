//! Copying a snapshot into a new store.

use std::path::Path;
use std::sync::Arc;

use crate::contents::Contents;
use crate::creation::Creation;
use crate::disk::Folder;
use crate::format::{Erasure, names};
use crate::indexing::TableFiles;
use crate::scrub::{self, Findings};
use crate::segment::SegmentWriter;
use crate::space::{head_growth_max, segment_bytes_max};
use crate::view::View;
use crate::write::relocate;
use crate::{Error, Result, Store};

impl Store {
    /// Makes a whole, durable copy of the store as it is now, in a new or empty folder, while
    /// others go on writing. A cut leaves the whole copy or no store, and it can be run again.
    ///
    /// A damaged memory is left out, with an error in the log. A damaged step or state is copied as
    /// it is, so that its loss still shows.
    ///
    /// # Errors
    /// If the folder holds anything else, or the copy does not read back as it was written.
    pub fn backup(&self, path: impl AsRef<Path>) -> Result<()> {
        self.commit_backlog_if_room();
        if !self.options().read_only {
            match self.refresh() {
                // The last commit that this process has seen can still be copied.
                Err(Error::Closed | Error::Busy { .. } | Error::Failed { .. }) => {}
                refreshed => refreshed?,
            }
        }
        let tables = TableFiles::open(self.folder(), &self.folder().list()?)?;
        let view = self.view();

        let target = self.folder().other(path.as_ref())?;
        let (creation, _lock) = Creation::claim(&target)?;
        let copied = (|| {
            let catalog = &view.contents.catalog;
            tables.chains(self.identity(), catalog).copy_to(&target, &catalog.counters.erasure)?;
            let copy = view.without_damage(|view| self.copy_and_check(view, &target))?;
            creation.finish(self.identity(), &copy.catalog)
        })();
        // An unfinished copy is no store, but its files would fill the disk.
        copied.inspect_err(|_| {
            if target.check_writable().is_ok() {
                let _ = target.remove_all(|name| name != names::FIRST_LOG);
            }
        })
    }

    /// Fails if the copy has damage that the original is not known to have.
    fn copy_and_check(&self, view: &View, target: &Arc<Folder>) -> Result<Contents> {
        let original = &view.contents;
        // An earlier try may have met damage, and left its segments.
        target.remove_all(|name| names::segment_number(name).is_some())?;
        let report = |share| self.options().report("copying", share);
        let copy = copy_records(original, self.identity(), target, &report)?;
        let options = self.options();
        let report = |share| options.report("checking", share);
        let find_damage = |contents| scrub::find_damage(contents, options.thread_count(), &report);
        let Findings { mut file_faults, mut record_faults, .. } = find_damage(&copy)?;
        if record_faults.len() > original.set_aside.live(&original.catalog).len() {
            // If the original is at fault, this sets its records aside, and the copy starts again.
            find_damage(original)?;
            return Err(record_faults.swap_remove(0));
        }
        if let Some(fault) = file_faults.pop() {
            return Err(fault);
        }
        Ok(copy)
    }
}

fn copy_records(
    contents: &Contents,
    store_id: u64,
    target: &Arc<Folder>,
    report: &dyn Fn(f32) -> Result<()>,
) -> Result<Contents> {
    let mut catalog = contents.catalog.clone();
    let live_bytes = catalog.live_bytes();
    let budget = catalog.schema.settings().bytes_max;
    let bytes_max = segment_bytes_max(live_bytes, catalog.step_bytes, budget);
    let growth_max = head_growth_max(live_bytes, catalog.checkpoint_bytes(), budget);
    let schema = catalog.schema.clone();
    let last = catalog.counters.last_segment;
    let mut segments = SegmentWriter::new(target.clone(), store_id, schema, last, bytes_max);
    let files: Vec<_> = contents.files.keys().copied().collect();
    let mut delta = relocate(contents, &files, Some(growth_max), &mut segments, report)?;
    delta.counters.erasure = Erasure::default();
    let segments = segments.finish()?;
    delta.add_segments(segments.iter().map(|(entry, _)| *entry));
    catalog
        .apply(&delta, 0)
        .map_err(|fault| Error::Damaged { path: target.path().into(), what: fault.into() })?;
    let files = segments.into_iter().map(|(entry, file)| (entry.number, file));
    Ok(Contents { catalog, files: Arc::new(files.collect()), set_aside: Arc::default() })
}
