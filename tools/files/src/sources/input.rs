//! Which files there are, and of what kind.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use dormouse::Time;
use walkdir::WalkDir;

use super::dataset::{self, Datasets, Sensor};
use super::unread::{self, LeftOut};
use super::{Context, Options, Selection, Source, jsonl, npy, table};
use crate::sheet;

/// A file to read.
#[derive(Clone)]
pub struct Input {
    /// Where it is.
    pub path: PathBuf,
    /// What its memories call it: its path from the folder that was named, or else its name.
    pub(super) name: String,
    pub(crate) kind: Kind,
    /// The sensor of a data set that it comes from.
    pub(super) sensor: Option<Arc<Sensor>>,
    /// When a picture was taken, if its data set lists that.
    pub(super) taken: Option<Time>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Photo,
    Sound,
    Table,
    /// A table of typed columns.
    Columnar,
    Bag,
    Npy,
    JsonLines,
}

const KINDS: &[(Kind, &[&str])] = &[
    (Kind::Photo, &["jpg", "jpeg", "png", "webp", "tif", "tiff"]),
    (Kind::Sound, &["wav", "flac", "mp3", "ogg", "oga"]),
    (Kind::Table, &["csv", "tsv", "data", "tum"]),
    (Kind::Bag, &["mcap", "db3", "bag"]),
    (Kind::Columnar, &["npz"]),
    #[cfg(feature = "parquet")]
    (Kind::Columnar, &["parquet"]),
    (Kind::Npy, &["npy"]),
    (Kind::JsonLines, &["jsonl", "ndjson"]),
];

impl Kind {
    pub(super) fn of(path: &Path) -> Option<Self> {
        let extension = extension(path);
        // rosbag2 adds the first to what it compresses, and ROS 1 the last until a bag is finished.
        if matches!(&*extension, "zstd" | "zst" | "active") {
            return Self::of(&path.with_extension("")).filter(|kind| *kind == Self::Bag);
        }
        KINDS.iter().find(|(_, names)| names.contains(&&*extension)).map(|(kind, _)| *kind)
    }

    /// Of a file that was named itself. In a folder, a `.txt` is more likely to be a README.
    fn of_named(path: &Path) -> Result<Self> {
        ensure!(path.metadata()?.is_file(), "it is not an ordinary file");
        match &*extension(path) {
            "txt" | "dat" | "log" => Ok(Self::Table),
            _ => Self::of(path).with_context(|| {
                if let Some(format) = unread::Format::of(path) {
                    return format.refusal();
                }
                let known: Vec<_> = KINDS.iter().flat_map(|kind| kind.1).copied().collect();
                format!("unknown kind of file; the name must end in .{}", known.join(", ."))
            }),
        }
    }

    /// The options that were given and that change what such a file imports as.
    pub fn variant(self, options: &Options) -> String {
        let Options { columns, fill, selection: Selection { topics, pose, .. }, every, .. } =
            options;
        match self {
            Self::Table | Self::Columnar if !columns.is_empty() || *fill => {
                serde_json::json!([columns, fill]).to_string()
            }
            Self::Bag if !topics.is_empty() || pose.is_some() || every.is_some() => {
                serde_json::json!([topics, pose, every]).to_string()
            }
            _ => String::new(),
        }
    }
}

impl Input {
    pub(super) fn open(&self, context: &mut Context<'_>) -> Result<Box<dyn Source>> {
        let file = || File::open(&self.path);
        match self.kind {
            Kind::Npy => npy::open(file()?, &self.path, context),
            Kind::JsonLines => jsonl::open(file()?),
            Kind::Bag => super::bag::open(self, context),
            Kind::Table => table::open(self, context),
            Kind::Columnar => table::columnar::open(self, context),
            #[cfg(feature = "media")]
            Kind::Photo => Ok(super::photo::open(self)),
            #[cfg(feature = "media")]
            Kind::Sound => super::sound::open(file()?, self, context),
            #[cfg(not(feature = "media"))]
            _ => anyhow::bail!("this build lacks the Cargo feature `media`"),
        }
    }

    /// Such as "log.csv, line 7".
    pub(super) fn place(&self, position: Option<u64>) -> String {
        let path = self.path.display();
        match (self.kind, position) {
            (Kind::Photo | Kind::Sound, _) | (_, None) => path.to_string(),
            (Kind::Table, Some(byte)) => format!("{path}, line {}", sheet::line(&self.path, byte)),
            (Kind::Bag, Some(number)) => format!("{path}, message {number}"),
            (Kind::Npy | Kind::Columnar, Some(row)) => {
                format!("{path}, row {row} (counting from 0)")
            }
            (Kind::JsonLines, Some(line)) => format!("{path}, line {line}"),
        }
    }
}

/// In lower case.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Replaces each folder by the files in and below it, in the order of their names. Hidden files
/// and `except` are left out.
pub fn files(paths: &[PathBuf], except: Option<&Path>) -> Result<Vec<Input>> {
    let (mut files, except) = (Vec::new(), except.and_then(|path| path.canonicalize().ok()));
    let mut datasets = Datasets::default();
    for path in paths {
        let above = path.file_name().and(path.parent()).unwrap_or(path);
        let input = |path: PathBuf, kind| {
            let name = path.strip_prefix(above).unwrap_or(&path).to_string_lossy().into();
            Input { path, name, kind, sensor: None, taken: None }
        };
        if !path.is_dir() {
            let kind = Kind::of_named(path).with_context(|| path.display().to_string())?;
            files.extend(datasets.adopt(input(path.clone(), kind), 0)?);
            continue;
        }
        let walk = WalkDir::new(path).follow_links(true).min_depth(1).sort_by_key(natural_order);
        let (before, mut others) = (files.len(), LeftOut::default());
        for entry in
            walk.into_iter().filter_entry(|it| it.file_name().as_encoded_bytes()[0] != b'.')
        {
            let entry = entry?;
            // Every ROS recording has one, which says nothing that its other files do not.
            let is_wanted = entry.file_type().is_file() && entry.file_name() != "metadata.yaml";
            let (depth, file) = (entry.depth(), entry.into_path());
            if is_wanted && (except.is_none() || file.canonicalize().ok() != except) {
                match Kind::of(&file) {
                    // rosbag2 removes the plain file only once it has compressed all of it.
                    Some(Kind::Bag)
                        if extension(&file) == "zstd" && file.with_extension("").exists() => {}
                    Some(kind) => files.extend(datasets.adopt(input(file, kind), depth)?),
                    None if dataset::is_description(&file) => {}
                    None => others.add(file),
                }
            }
        }
        others.report();
        ensure!(files.len() > before, "{}: the folder holds no file to read", path.display());
    }
    Ok(files)
}

/// Puts `day2` before `day10`.
fn natural_order(entry: &walkdir::DirEntry) -> (Vec<u8>, Vec<u8>) {
    let name = entry.file_name().as_encoded_bytes();
    let runs = name.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    let padded = runs.flat_map(|run| {
        let zeros = if run[0].is_ascii_digit() { 20usize.saturating_sub(run.len()) } else { 0 };
        std::iter::repeat_n(b'0', zeros).chain(run.iter().copied())
    });
    (padded.collect(), name.into())
}
