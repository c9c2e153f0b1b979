//! Copying a snapshot into a new store.

use std::path::Path;
use std::sync::Arc;

use crate::contents::Contents;
use crate::disk::Folder;
use crate::format::names;
use crate::indexing::GraphFiles;
use crate::recovery::Creation;
use crate::segment::SegmentWriter;
use crate::write::{relocate, segment_bytes_max};
use crate::{Error, Result, Store};

impl Store {
    /// Makes a whole, durable copy of the store as it is now, in a new or empty folder, while
    /// others go on writing. A cut leaves the whole copy or no store, and it can be run again.
    ///
    /// # Errors
    /// If the folder holds anything else, or a record is damaged: a backup is never less than whole.
    pub fn backup(&self, path: impl AsRef<Path>) -> Result<()> {
        let shared = self.shared();
        let graphs = GraphFiles::open(&shared.folder, &shared.folder.list()?)?;
        let contents = shared.latest.get().contents.clone();

        let target = shared.folder.other(path.as_ref())?;
        let (creation, _lock) = Creation::claim(&target)?;
        let copied = (|| {
            graphs.chains(shared.store_id, &contents.catalog).copy_to(&target)?;
            let report = |share| shared.options.report("copying", share);
            let copy = copy_records(&contents, shared.store_id, &target, &report)?;
            // It is the copy that must be sound, but an error should name the file at fault.
            shared.options.read_records(&copy, |error| {
                shared.options.read_records(&contents, Err).and(Err(error))
            })?;
            creation.finish(shared.store_id, &copy.catalog)
        })();
        // An unfinished copy is no store, but its files would fill the disk.
        copied.inspect_err(|_| {
            if target.check_writable().is_ok() {
                let _ = target.remove_all(|name| name != names::FIRST_LOG);
            }
        })
    }
}

fn copy_records(
    contents: &Contents,
    store_id: u64,
    target: &Arc<Folder>,
    report: &dyn Fn(f32) -> Result<()>,
) -> Result<Contents> {
    let mut catalog = contents.catalog.clone();
    let bytes_max = segment_bytes_max(catalog.live_bytes(), catalog.schema.settings.bytes_max);
    let (schema, last) = (catalog.schema.clone(), catalog.counters.last_segment);
    let mut segments = SegmentWriter::new(target.clone(), store_id, schema, last, bytes_max);
    let files: Vec<_> = contents.files.keys().copied().collect();
    let mut delta = relocate(contents, &files, &mut segments, report)?;
    let segments = segments.finish()?;
    delta.add_segments(segments.iter().map(|(entry, _)| *entry));
    catalog
        .apply(&delta, 0)
        .map_err(|fault| Error::Damaged { path: target.path().into(), what: fault.into() })?;
    let files = segments.into_iter().map(|(entry, file)| (entry.number, file));
    Ok(Contents { catalog, files: Arc::new(files.collect()), set_aside: Arc::default() })
}
