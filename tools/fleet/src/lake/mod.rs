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
mod direct;
mod folder;
mod objects;

use object_store::path::Path;
use xxhash_rust::xxh3::xxh3_128;

use self::bucket::Bucket;
use self::folder::Folder;
use self::objects::Objects;
use crate::destination::{Destination, Head, PushFile};
use crate::fields::Column;
use crate::names::{self, FIELDS_FOLDER, STORES_FOLDER};
use crate::outgoing::Outgoing;
use crate::row::{EntryChange, Row};
use crate::table::{self, Reader};
use crate::{Error, Result};

pub(crate) struct Lake {
    objects: Objects,
}

impl Lake {
    /// Takes what follows `file://`.
    pub fn in_folder(url: &str) -> Result<Self> {
        Ok(Self { objects: Folder::open(url)? })
    }

    /// Takes what follows `s3://`.
    pub fn in_bucket(url: &str) -> Result<Self> {
        Ok(Self { objects: Bucket::open(url)? })
    }

    fn push_path(&self, robot: &str, push: u64) -> Path {
        self.objects.path(&format!("{}/{push:010}.parquet", names::partition(robot)))
    }

    fn name_path(&self, identity: u64) -> Path {
        self.objects.path(&format!("{STORES_FOLDER}/{identity:016x}"))
    }

    /// Registers the `wanted` column if its name is free. Returns the column that then has the
    /// name.
    fn claim(&self, wanted: &Column) -> Result<Column> {
        let path = self
            .objects
            .path(&format!("{FIELDS_FOLDER}/{:032x}", xxh3_128(wanted.name.as_bytes())));
        let mut owner = self.objects.read_text(&path)?;
        if owner.is_none() {
            let json = serde_json::to_string(wanted).expect("plain data can be written");
            if self.objects.create_text(&path, &json)? {
                return Ok(wanted.clone());
            }
            owner = self.objects.read_text(&path)?;
        }
        serde_json::from_str(&owner.unwrap_or_default())
            .map_err(|cause| Error::Damaged(format!("{path}: {cause}")))
    }

    fn open(&self, robot: &str, PushFile { push, bytes }: PushFile) -> Result<Reader<'_>> {
        let path = self.push_path(robot, push);
        let name = path.to_string();
        let fetch = move |range| self.objects.read(&path, range);
        let reader = Reader::open(name.clone(), bytes, Box::new(fetch))?;
        match reader.manifest.push {
            found if found == push => Ok(reader),
            found => Err(Error::Damaged(format!("{name}: it is push {found} under another name"))),
        }
    }

    /// The pushes that make up the head.
    fn readers<'a>(&'a self, head: &'a Head) -> impl Iterator<Item = Result<Reader<'a>>> {
        (head.manifest.base..=head.manifest.push).map(|push| {
            let at = head.files.binary_search_by_key(&push, |file| file.push).map_err(|_| {
                Error::Damaged(format!("{} is missing", self.push_path(&head.robot, push)))
            })?;
            self.open(&head.robot, head.files[at])
        })
    }
}

impl Destination for Lake {
    fn address(&self) -> &str {
        &self.objects.address
    }

    fn robots(&self) -> Result<Vec<String>> {
        let folders = self.objects.list(&self.objects.prefix)?;
        let folders = folders.common_prefixes.iter().filter_map(Path::filename);
        Ok(folders.filter_map(names::robot_of_partition).collect())
    }

    fn robot_of(&self, identity: u64) -> Result<Option<String>> {
        self.objects.read_text(&self.name_path(identity))
    }

    fn head(&self, robot: &str) -> Result<Option<Head>> {
        let folder = self.objects.path(&names::partition(robot));
        let listing = self.objects.list(&folder)?;
        let pushes = listing.objects.iter().filter_map(|object| {
            let push = object.location.filename()?.strip_suffix(".parquet")?.parse().ok()?;
            (object.location == self.push_path(robot, push))
                .then_some(PushFile { push, bytes: object.size })
        });
        let mut files: Vec<_> = pushes.collect();
        files.sort_unstable();
        let Some(newest) = files.last() else { return Ok(None) };
        Ok(Some(Head { robot: robot.into(), manifest: self.open(robot, *newest)?.manifest, files }))
    }

    fn read_changes(
        &self,
        head: &Head,
        take: &mut dyn FnMut(EntryChange) -> Result<()>,
    ) -> Result<()> {
        self.readers(head).try_for_each(|reader| reader?.changes(take))
    }

    fn read_rows(&self, head: &Head, take: &mut dyn FnMut(Row) -> Result<()>) -> Result<()> {
        self.readers(head).try_for_each(|reader| reader?.rows(take))
    }

    fn write(&self, robot: &str, push: &mut Outgoing<'_>) -> Result<Option<u64>> {
        let (number, identity) = (push.plan.manifest.push, push.plan.manifest.store);
        if number == 1 {
            self.objects.create_text(&self.name_path(identity), robot)?;
        }
        let usage = push.plan.field_usage(push.snapshot)?;
        let fields = usage.choose(|wanted| self.claim(wanted).map(Some))?;
        usage.warn_of_missing(&fields);
        let (path, mut length) = (self.push_path(robot, number), 0);
        let is_made = self.objects.create(&path, push.bytes_max, &mut |sink| {
            table::write(push, &fields, &mut |bytes| {
                length += bytes.len() as u64;
                sink(bytes)
            })
        })?;
        // The number may have been free only because a later whole push has removed that file. Then
        // this push lies before the base, where no reader looks, and has lost the race.
        let counts = is_made && self.head(robot)?.is_some_and(|head| head.manifest.base <= number);
        Ok(counts.then_some(length))
    }

    fn remove_before(&self, head: &Head, base: u64) -> Result<()> {
        for file in head.files.iter().filter(|file| file.push < base) {
            self.objects.remove(&self.push_path(&head.robot, file.push))?;
        }
        Ok(())
    }
}
