//! Where a model's files are: in a folder, or on the hub.

use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::error::require;
use crate::{Download, Error, Result};

pub enum Files<'a> {
    Folder(PathBuf),
    Hub(&'a str, Download<'a>),
}

impl<'a> Files<'a> {
    /// A folder comes before a hub name that is spelt the same.
    pub fn find(origin: &'a str, download: Download<'a>) -> Result<Self> {
        if let Ok(folder) = Path::new(origin).canonicalize()
            && folder.is_dir()
        {
            return Ok(Self::Folder(folder));
        }
        let is_word = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        require!(
            origin.split_once('/').is_some_and(|(owner, name)| is_word(owner) && is_word(name)),
            Model,
            "it is neither a built-in encoder, a folder nor a hub name such as \
             google/siglip-base-patch16-224"
        );
        Ok(Self::Hub(origin, download))
    }

    /// What finds the same files again, from any working directory.
    pub fn origin(&self) -> String {
        match self {
            Self::Folder(folder) => folder.to_string_lossy().into(),
            Self::Hub(model, _) => (*model).into(),
        }
    }

    /// The path of one of the files, which is downloaded if need be.
    pub fn path(&self, file: &str) -> Result<PathBuf> {
        match self {
            Self::Folder(folder) => Ok(folder.join(file)),
            Self::Hub(model, download) => download(model, file).map_err(|source| Error::Download {
                model: (*model).into(),
                file: file.into(),
                source,
            }),
        }
    }

    pub fn json<T: DeserializeOwned>(&self, file: &'static str) -> Result<T> {
        let bytes = fs::read(self.path(file)?).map_err(Error::in_file(file))?;
        serde_json::from_slice(&bytes).map_err(Error::in_file(file))
    }
}
