//! Reading and writing whole objects under one prefix, in a folder or a bucket.

use std::ops::Range;

use bytes::Bytes;
use object_store::path::Path;
use object_store::{ListResult, ObjectStore, ObjectStoreExt};
use tokio::runtime::Runtime;

use crate::client::runtime;
use crate::error::with_causes;
use crate::{Error, Result};

/// More than a robot's name or the description of a column takes.
const TEXT_BYTES_MAX: u64 = 4096;

/// Produces an object: it hands the bytes, in order, to the function that it is given.
pub(super) type Content<'a> = dyn FnMut(&mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> + 'a;

/// What differs between a folder and a bucket, beyond what `object_store` covers.
pub(super) trait Backend {
    /// Makes an object appear whole and durable. Returns false if the name is taken.
    fn create(
        &self,
        runtime: &Runtime,
        path: &Path,
        bytes_max: u64,
        content: &mut Content<'_>,
    ) -> Result<bool>;

    /// The error's message, without any credential.
    fn describe(&self, error: &object_store::Error) -> String {
        with_causes(error)
    }
}

/// A blocking client.
pub(super) struct Objects {
    pub address: String,
    pub prefix: Path,
    store: Box<dyn ObjectStore>,
    backend: Box<dyn Backend>,
    runtime: Runtime,
}

impl Objects {
    pub fn new(
        address: String,
        prefix: Path,
        store: impl ObjectStore,
        backend: impl Backend + 'static,
    ) -> Result<Self> {
        Ok(Self {
            address,
            prefix,
            store: Box::new(store),
            backend: Box::new(backend),
            runtime: runtime()?,
        })
    }

    /// `relative` must need no escaping.
    pub fn path(&self, relative: &str) -> Path {
        Path::parse(format!("{}/{relative}", self.prefix)).expect("both parts are valid paths")
    }

    /// The objects and the folders that lie directly in a folder.
    pub fn list(&self, folder: &Path) -> Result<ListResult> {
        let listed = self.runtime.block_on(self.store.list_with_delimiter(Some(folder)));
        listed.map_err(|error| self.failed(&error))
    }

    pub fn read(&self, path: &Path, range: Range<u64>) -> Result<Bytes> {
        self.runtime
            .block_on(self.store.get_range(path, range))
            .map_err(|error| self.failed(&error))
    }

    /// The content of a small object, if there is one.
    pub fn read_text(&self, path: &Path) -> Result<Option<String>> {
        match self.runtime.block_on(self.store.get_range(path, 0..TEXT_BYTES_MAX)) {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(self.failed(&error)),
            Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).into())),
        }
    }

    /// Makes an object appear whole and durable. Returns false if the name is taken.
    pub fn create(&self, path: &Path, bytes_max: u64, content: &mut Content<'_>) -> Result<bool> {
        self.backend.create(&self.runtime, path, bytes_max, content)
    }

    /// As [`create`](Self::create), for a small object.
    pub fn create_text(&self, path: &Path, text: &str) -> Result<bool> {
        self.create(path, 0, &mut |sink| sink(text.as_bytes()))
    }

    /// It is no error if the object is gone already.
    pub fn remove(&self, path: &Path) -> Result<()> {
        match self.runtime.block_on(self.store.delete(path)) {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(self.failed(&error)),
        }
    }

    fn failed(&self, error: &object_store::Error) -> Error {
        Error::Destination(format!("{}: {}", self.address, self.backend.describe(error)))
    }
}
