//! Finding the files to read, under the paths that the user named.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::dataset::{self, Datasets, Membership};
use super::input::Input;
use super::kind::FileKind;
use super::unsupported::{Format, LeftOut};
use crate::Result;
use crate::error::{Context, require};
use crate::text::{extension, shown};

/// Replaces each folder by the files in and below it, in the order of their names. Hidden files
/// and `except` are left out.
pub fn files(paths: &[PathBuf], except: Option<&Path>) -> Result<Vec<Input>> {
    let except = except.and_then(|path| path.canonicalize().ok());
    let mut finder = Finder { except, datasets: Datasets::default(), found: Vec::new() };
    for path in paths {
        if path.is_dir() {
            finder.add_folder(path)?;
        } else {
            let kind = kind_of_named(path).with_context(|| shown(path))?;
            finder.add_file(path.clone(), kind, path, 0)?;
        }
    }
    Ok(finder.found)
}

struct Finder {
    except: Option<PathBuf>,
    datasets: Datasets,
    found: Vec<Input>,
}

impl Finder {
    fn add_folder(&mut self, folder: &Path) -> Result<()> {
        let walk = WalkDir::new(folder).follow_links(true).min_depth(1).sort_by_key(natural_order);
        let is_visible = |entry: &DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
        let found_before = self.found.len();
        let mut left_out = LeftOut::default();
        for entry in walk.into_iter().filter_entry(is_visible) {
            let entry = entry.map_err(std::io::Error::from)?;
            if !self.is_wanted(&entry) {
                continue;
            }
            let (depth, file) = (entry.depth(), entry.into_path());
            match FileKind::of(&file) {
                // rosbag2 removes the plain file only once it has compressed all of it.
                Some(FileKind::Bag)
                    if extension(&file) == "zstd" && file.with_extension("").exists() => {}
                Some(kind) => self.add_file(file, kind, folder, depth)?,
                None if dataset::is_description(&file) => {}
                None => left_out.add(file),
            }
        }
        left_out.report();
        require!(
            self.found.len() > found_before,
            "{}: the folder holds no file to read",
            shown(folder)
        );
        Ok(())
    }

    fn is_wanted(&self, entry: &DirEntry) -> bool {
        // Every ROS 2 recording has a `metadata.yaml`, which says nothing that its other files do
        // not.
        entry.file_type().is_file()
            && entry.file_name() != "metadata.yaml"
            && (self.except.is_none() || entry.path().canonicalize().ok() != self.except)
    }

    /// Adds a file that lies `depth` levels below the path that the user `named`.
    fn add_file(
        &mut self,
        path: PathBuf,
        kind: FileKind,
        named: &Path,
        depth: usize,
    ) -> Result<()> {
        let (sensor, taken) = match self.datasets.membership(&path, kind, depth)? {
            Membership::None => (None, None),
            Membership::Sensor { sensor, taken } => (Some(sensor), taken),
            Membership::Auxiliary => return Ok(()),
        };
        let base = named.file_name().and(named.parent()).unwrap_or(named);
        let name = path.strip_prefix(base).unwrap_or(&path).to_string_lossy().into();
        self.found.push(Input { path, name, kind, sensor, taken });
        Ok(())
    }
}

/// A `.txt` file is a table only if the user names it. In a folder it is more likely a README.
fn kind_of_named(path: &Path) -> Result<FileKind> {
    require!(path.metadata()?.is_file(), "it is not an ordinary file");
    if matches!(&*extension(path), "txt" | "dat" | "log") {
        return Ok(FileKind::Table);
    }
    FileKind::of(path).with_context(|| match Format::of(path) {
        Some(format) => format.refusal(),
        None => format!(
            "it is an unknown kind of file; the name must end in .{}",
            FileKind::all_extensions().join(", .")
        ),
    })
}

/// Puts `day2` before `day10`, by padding each run of digits with zeros.
fn natural_order(entry: &DirEntry) -> (Vec<u8>, Vec<u8>) {
    const DIGITS: usize = 20;
    let name = entry.file_name().as_encoded_bytes();
    let mut padded = Vec::new();
    for run in name.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            padded.resize(padded.len() + DIGITS.saturating_sub(run.len()), b'0');
        }
        padded.extend_from_slice(run);
    }
    (padded, name.into())
}
