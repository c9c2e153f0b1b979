//! `file://`. Files are written here, since `object_store` cannot both stream a file and refuse a
//! name that is taken, except by hard links, which the file systems of USB sticks lack.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use object_store::local::LocalFileSystem;
use object_store::path::Path;
use percent_encoding::percent_decode_str;
use tempfile::NamedTempFile;
use tokio::runtime::Runtime;

use super::access::Access;
use super::direct::DirectWriter;
use super::objects::{Backend, Content, Objects};
use crate::{Error, Result};

pub(super) struct Folder {
    /// Where files are written before they are renamed. Its name starts with an underscore, so
    /// readers of Parquet skip it.
    drafts: PathBuf,
    access: Access,
}

impl Folder {
    /// From what follows `file://`.
    pub fn open(url: &str) -> Result<Objects> {
        let given =
            url.strip_prefix("localhost").filter(|path| path.starts_with('/')).unwrap_or(url);
        let given = PathBuf::from(&*percent_decode_str(given).decode_utf8_lossy());
        if url.is_empty() || url.starts_with('~') {
            return Err(Error::Invalid("name the folder in full, as in file:///srv/fleet".into()));
        }
        let root = resolve(&std::path::absolute(&given).map_err(Error::at(&given))?);
        let prefix =
            Path::from_absolute_path(&root).map_err(|cause| Error::Invalid(cause.to_string()))?;
        let folder = Self { drafts: root.join("_drafts"), access: Access::of_fleet(&root) };
        Objects::new(format!("file://{}", root.display()), prefix, LocalFileSystem::new(), folder)
    }

    /// Makes a temporary file, and locks it. An unlocked one was left by an interrupted push, so it
    /// is removed.
    fn draft(&self) -> io::Result<NamedTempFile> {
        self.access.make_folder(&self.drafts)?;
        for path in fs::read_dir(&self.drafts)?.flatten().map(|entry| entry.path()) {
            // NFS gives an exclusive lock only on a file that is open for writing.
            if let Ok(file) = File::options().write(true).open(&path)
                && file.try_lock().is_ok()
            {
                let _ = fs::remove_file(path);
            }
        }
        loop {
            let draft = self.access.temporary_file_in(&self.drafts)?;
            draft.as_file().lock()?;
            // Until it was locked, another push could take it for a dead one.
            if draft.path().try_exists()? {
                return Ok(draft);
            }
        }
    }

    fn publish(&self, draft: NamedTempFile, path: &std::path::Path) -> io::Result<bool> {
        // Without this sync, a power cut could leave the name without the bytes.
        draft.as_file().sync_all()?;
        if let Some(folder) = path.parent() {
            self.access.make_folder(folder)?;
        }
        match draft.persist_noclobber(path) {
            Err(refusal) if refusal.error.kind() == ErrorKind::AlreadyExists => return Ok(false),
            persisted => persisted?,
        };
        // Without these, a power cut could undo a push that was reported. The robot's folder and
        // the fleet's may both be new, so three levels are synced.
        for folder in path.ancestors().skip(1).take(3).filter_map(|path| File::open(path).ok()) {
            folder.sync_all()?;
        }
        Ok(true)
    }
}

impl Backend for Folder {
    fn create(&self, _: &Runtime, path: &Path, _: u64, content: &mut Content<'_>) -> Result<bool> {
        let path = PathBuf::from(format!("/{path}"));
        let draft = self.draft().map_err(Error::at(&self.drafts))?;
        let mut file = DirectWriter::new(draft.as_file());
        content(&mut |bytes| file.write(bytes).map_err(Error::at(&path)))?;
        file.finish().map_err(Error::at(&path))?;
        self.publish(draft, &path).map_err(Error::at(&path))
    }
}

/// Resolves links and `..` in the part of the path that exists.
fn resolve(path: &std::path::Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match path.parent().zip(path.file_name()) {
        Some((parent, name)) => resolve(parent).join(name),
        None => path.into(),
    })
}
