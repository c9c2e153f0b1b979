//! Who may read a fleet's folder.
//!
//! A new fleet is its owner's alone. What later pushes add gets the mode of the fleet's own folder
//! `_stores`, so one `chmod -R` shares a fleet, or closes it, for good. The folder that the user
//! named would not do as the model, since `mkdir` opens a folder to everybody.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::names::STORES_FOLDER;

const OWNER_ONLY: u32 = 0o700;
/// With the bit that hands a folder's group on to what is made in it.
const FOLDER_BITS: u32 = 0o2777;
const FILE_BITS: u32 = 0o666;

#[derive(Clone, Copy)]
pub(super) struct Access {
    folder_mode: u32,
}

impl Access {
    pub fn of_fleet(root: &Path) -> Self {
        let model = fs::metadata(root.join(STORES_FOLDER));
        let mode = model.map_or(OWNER_ONLY, |model| model.permissions().mode());
        Self { folder_mode: mode & FOLDER_BITS }
    }

    /// Makes a folder, and those above it, unless it exists.
    pub fn make_folder(self, path: &Path) -> io::Result<()> {
        if let Some(parent) = path.parent().filter(|parent| !parent.exists()) {
            self.make_folder(parent)?;
        }
        match DirBuilder::new().mode(self.folder_mode).create(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            made => made.map(|()| undo_umask(path, self.folder_mode)),
        }
    }

    pub fn temporary_file_in(self, folder: &Path) -> io::Result<NamedTempFile> {
        let mode = self.folder_mode & FILE_BITS;
        let permissions = Permissions::from_mode(mode);
        let file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
        undo_umask(file.path(), mode);
        Ok(file)
    }
}

/// This only ever adds rights. So a refusal, as from a USB stick that has no modes, leaks nothing.
fn undo_umask(path: &Path, mode: u32) {
    _ = fs::set_permissions(path, Permissions::from_mode(mode));
}
