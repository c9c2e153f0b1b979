//! Folders and buckets of Parquet files.
//!
//! ```text
//! robot=NAME/0000000001.parquet    one file for each push
//! _stores/IDENTITY                 the name that a store was first pushed under
//! _fields/HASH                     the field and the type that a column's name stands for
//! ```
//!
//! A push is one object that appears at once, and only if its number is free. So a reader that
//! simply takes all files sees whole pushes, and of two that race one loses and starts again.

mod access;
mod bucket;
mod folder;
mod uncached;

use std::sync::Arc;

pub(crate) use bucket::Bucket;
pub(crate) use folder::Folder;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use tokio::runtime::Runtime;
use xxhash_rust::xxh3::xxh3_128;

use crate::destination::{Destination, Head};
use crate::fields::{Column, Needs};
use crate::push::Outgoing;
use crate::row::{Change, Row};
use crate::table::{self, Reader};
use crate::{Error, Result, names};

const STORES_FOLDER: &str = "_stores";
const FIELDS_FOLDER: &str = "_fields";
/// More than a name or the description of a column takes.
const NOTE_BYTES_MAX: u64 = 4096;

/// Is given a function that takes an object's bytes, in order.
type Content<'a> = dyn FnMut(&mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> + 'a;

/// What differs between a folder and a bucket.
trait Home {
    /// Makes an object appear whole and durable. Returns false if the name is taken.
    fn create(
        &self,
        runtime: &Runtime,
        path: &Path,
        bytes_max: u64,
        content: &mut Content<'_>,
    ) -> Result<bool>;

    fn describe(&self, error: &object_store::Error) -> String {
        crate::error::with_causes(error)
    }
}

pub(crate) struct Lake {
    address: String,
    prefix: Path,
    objects: Arc<dyn ObjectStore>,
    home: Box<dyn Home>,
    runtime: Runtime,
}

impl Lake {
    fn wait<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        self.runtime.block_on(request).map_err(|error| self.failed(&error))
    }

    fn failed(&self, error: &object_store::Error) -> Error {
        Error::Destination(format!("{}: {}", self.address, self.home.describe(error)))
    }

    /// `rest` is safe in a path as it is.
    fn path(&self, rest: &str) -> Path {
        Path::parse(format!("{}/{rest}", self.prefix)).expect("both parts are sound")
    }

    fn push_path(&self, robot: &str, push: u64) -> Path {
        self.path(&format!("{}/{push:010}.parquet", names::partition(robot)))
    }

    fn name_path(&self, identity: u64) -> Path {
        self.path(&format!("{STORES_FOLDER}/{identity:016x}"))
    }

    /// The content of a small object, if there is one.
    fn read_note(&self, path: &Path) -> Result<Option<String>> {
        match self.runtime.block_on(self.objects.get_range(path, 0..NOTE_BYTES_MAX)) {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(self.failed(&error)),
            Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).into())),
        }
    }

    /// Returns false if the name is taken.
    fn create_note(&self, path: &Path, text: &str) -> Result<bool> {
        self.home.create(&self.runtime, path, 0, &mut |sink| sink(text.as_bytes()))
    }

    /// Returns the column that has the wanted one's name, which is that one if the name was free.
    fn claim(&self, wanted: &Column) -> Result<Column> {
        let path = self.path(&format!("{FIELDS_FOLDER}/{:032x}", xxh3_128(wanted.name.as_bytes())));
        let mut owner = self.read_note(&path)?;
        if owner.is_none() {
            let json = serde_json::to_string(wanted).expect("plain data can be written");
            if self.create_note(&path, &json)? {
                return Ok(wanted.clone());
            }
            owner = self.read_note(&path)?;
        }
        serde_json::from_str(&owner.unwrap_or_default())
            .map_err(|cause| Error::Damaged(format!("{path}: {cause}")))
    }

    fn open(&self, robot: &str, (push, bytes): (u64, u64)) -> Result<Reader<'_>> {
        let path = self.push_path(robot, push);
        let name = path.to_string();
        let fetch = move |range| self.wait(self.objects.get_range(&path, range));
        let reader = Reader::open(name.clone(), bytes, Box::new(fetch))?;
        match reader.manifest.push {
            found if found == push => Ok(reader),
            found => Err(Error::Damaged(format!("{name}: it is push {found} under another name"))),
        }
    }

    /// The pushes that make up the head.
    fn readers<'a>(&'a self, head: &'a Head) -> impl Iterator<Item = Result<Reader<'a>>> {
        (head.manifest.base..=head.manifest.push).map(|push| {
            let at = head.files.binary_search_by_key(&push, |file| file.0).map_err(|_| {
                Error::Damaged(format!("{} is missing", self.push_path(&head.robot, push)))
            })?;
            self.open(&head.robot, head.files[at])
        })
    }
}

impl Destination for Lake {
    fn address(&self) -> &str {
        &self.address
    }

    fn robots(&self) -> Result<Vec<String>> {
        let folders = self.wait(self.objects.list_with_delimiter(Some(&self.prefix)))?;
        let folders = folders.common_prefixes.iter().filter_map(Path::filename);
        Ok(folders.filter_map(names::robot_of_partition).collect())
    }

    fn robot_of(&self, identity: u64) -> Result<Option<String>> {
        self.read_note(&self.name_path(identity))
    }

    fn head(&self, robot: &str) -> Result<Option<Head>> {
        let folder = self.path(&names::partition(robot));
        let listing = self.wait(self.objects.list_with_delimiter(Some(&folder)))?;
        let pushes = listing.objects.iter().filter_map(|object| {
            let push = object.location.filename()?.strip_suffix(".parquet")?.parse().ok()?;
            (object.location == self.push_path(robot, push)).then_some((push, object.size))
        });
        let mut files: Vec<_> = pushes.collect();
        files.sort_unstable();
        let Some(newest) = files.last() else { return Ok(None) };
        Ok(Some(Head { robot: robot.into(), manifest: self.open(robot, *newest)?.manifest, files }))
    }

    fn read_changes(&self, head: &Head, take: &mut dyn FnMut(Change) -> Result<()>) -> Result<()> {
        self.readers(head).try_for_each(|reader| reader?.changes(take))
    }

    fn read_rows(&self, head: &Head, take: &mut dyn FnMut(Row) -> Result<()>) -> Result<()> {
        self.readers(head).try_for_each(|reader| reader?.rows(take))
    }

    fn write(&self, robot: &str, push: &mut Outgoing<'_>) -> Result<Option<u64>> {
        let (number, identity) = (push.plan.manifest.push, push.plan.manifest.store);
        if number == 1 {
            self.create_note(&self.name_path(identity), robot)?;
        }
        let needs = Needs::of(push.snapshot, &push.plan)?;
        let fields = needs.choose(|wanted| self.claim(wanted).map(Some))?;
        needs.warn_of_missing(&fields);
        let (path, mut length) = (self.push_path(robot, number), 0);
        let is_made = self.home.create(&self.runtime, &path, push.bytes_max, &mut |sink| {
            table::write(push, &fields, &mut |bytes| {
                length += bytes.len() as u64;
                sink(bytes)
            })
        })?;
        // The number may have been free only because a later, whole push has removed its file.
        let counts = is_made && self.head(robot)?.is_some_and(|it| it.manifest.base <= number);
        Ok(counts.then_some(length))
    }

    fn remove_before(&self, head: &Head, base: u64) -> Result<()> {
        for (push, _) in head.files.iter().filter(|(push, _)| *push < base) {
            match self.runtime.block_on(self.objects.delete(&self.push_path(&head.robot, *push))) {
                Ok(()) | Err(object_store::Error::NotFound { .. }) => {}
                Err(error) => return Err(self.failed(&error)),
            }
        }
        Ok(())
    }
}
