//! `file://`. Files are written here, since `object_store` cannot both stream a file and refuse a
//! name that is taken, except by hard links, which the file systems of USB sticks lack.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;

use object_store::local::LocalFileSystem;
use object_store::path::Path;
use percent_encoding::percent_decode_str;
use tempfile::NamedTempFile;
use tokio::runtime::Runtime;

use super::access::Access;
use super::uncached::Uncached;
use super::{Content, Home, Lake};
use crate::destination::runtime;
use crate::{Error, Result};

pub(crate) struct Folder {
    /// Readers skip a name that starts with an underscore.
    drafts: PathBuf,
    access: Access,
}

impl Folder {
    /// From what follows `file://`.
    pub fn open(url: &str) -> Result<Lake> {
        let given = url.strip_prefix("localhost").filter(|it| it.starts_with('/')).unwrap_or(url);
        let given = PathBuf::from(&*percent_decode_str(given).decode_utf8_lossy());
        if url.is_empty() || url.starts_with('~') {
            return Err(Error::Invalid("name the folder in full, as in file:///srv/fleet".into()));
        }
        let root = resolve(&std::path::absolute(&given).map_err(Error::at(&given))?);
        let prefix =
            Path::from_absolute_path(&root).map_err(|it| Error::Invalid(it.to_string()))?;
        Ok(Lake {
            address: format!("file://{}", root.display()),
            prefix,
            objects: Arc::new(LocalFileSystem::new()),
            home: Box::new(Self { drafts: root.join("_drafts"), access: Access::of_fleet(&root) }),
            runtime: runtime()?,
        })
    }

    /// Also removes what cut pushes left: each draft is locked for as long as its writer lives.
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
        // Or a power cut could leave the name without the bytes.
        draft.as_file().sync_all()?;
        path.parent().map(|folder| self.access.make_folder(folder)).transpose()?;
        match draft.persist_noclobber(path) {
            Err(refusal) if refusal.error.kind() == ErrorKind::AlreadyExists => return Ok(false),
            persisted => persisted?,
        };
        // Or it could take back a push that was reported. Any of these folders may be new.
        let folders = path.ancestors().skip(1).take(3).filter_map(|it| File::open(it).ok());
        folders.into_iter().try_for_each(|folder| folder.sync_all()).map(|()| true)
    }
}

impl Home for Folder {
    fn create(&self, _: &Runtime, path: &Path, _: u64, content: &mut Content<'_>) -> Result<bool> {
        let path = PathBuf::from(format!("/{path}"));
        let draft = self.draft().map_err(Error::at(&self.drafts))?;
        let mut file = Uncached::new(draft.as_file());
        content(&mut |bytes| file.write(bytes).map_err(Error::at(&path)))?;
        file.finish().map_err(Error::at(&path))?;
        self.publish(draft, &path).map_err(Error::at(&path))
    }
}

/// Without links and `..`, as far as it exists.
fn resolve(path: &std::path::Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match path.parent().zip(path.file_name()) {
        Some((parent, name)) => resolve(parent).join(name),
        None => path.into(),
    })
}
