//! Saving part of a store as a file.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// Writes a file atomically and durably, and returns its length. After a failure, `path` is as it
/// was.
///
/// The file must lie outside the folder `store`. Only its owner can read it, even if it replaces a
/// file that others could read.
pub fn write_whole(
    store: &Path,
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
) -> Result<u64> {
    let whole = || {
        // Follow any link, and never replace a device or a folder.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let old = path.metadata().ok();
        ensure!(old.is_none_or(|old| old.is_file()), "it is not an ordinary file");
        let folder = path.parent().context("it is not a file's name")?;
        let is_in_store = folder.canonicalize()? == store.canonicalize()?;
        ensure!(!is_in_store, "it is in the store's own folder; choose another");
        let folder_handle = File::open(folder)?;
        // A temporary file has mode 600.
        let draft = tempfile::Builder::new().prefix(".dormouse-").tempfile_in(folder)?;
        let mut file = BufWriter::with_capacity(1 << 20, draft.as_file());
        write(&mut file)?;
        file.into_inner().map_err(|error| error.into_error())?.sync_all()?;
        let bytes = draft.persist(&path).map_err(|error| error.error)?.metadata()?.len();
        folder_handle.sync_all()?;
        anyhow::Ok(bytes)
    };
    whole().with_context(|| format!("writing {}", path.display()))
}
