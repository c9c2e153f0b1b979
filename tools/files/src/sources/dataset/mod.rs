//! Data sets whose files belong together: those in the layouts of EuRoC and of TUM RGB-D.
//!
//! Their pictures and tables are read as any others. Beside them are lists that date the pictures,
//! and a ground truth that gives poses. Those are looked for next to each file, so it makes no
//! difference whether the whole data set is named, or one camera, or one picture.

mod euroc;
mod folder;
mod ground_truth;
mod listing;
mod sensor;
mod tum;

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use dormouse::Time;
use folder::Folder;
use ground_truth::GroundTruths;
pub use sensor::Sensor;

use super::kind::FileKind;
use crate::Result;

/// What a file is to the data set around it.
pub enum Membership {
    /// It is read as a file of its own.
    None,
    /// It holds the readings of a sensor, or one of its pictures with the time when that was taken.
    Sensor { sensor: Arc<Sensor>, taken: Option<Time> },
    /// It makes no memories, being a list of pictures, a ground truth or a depth picture.
    Auxiliary,
}

/// What is known of the folders that have been met so far.
#[derive(Default)]
pub struct Datasets {
    /// `None` for a folder that belongs to no data set.
    folders: HashMap<PathBuf, Option<Folder>>,
    ground_truths: GroundTruths,
}

impl Datasets {
    /// `depth` is how many levels the file lies below the path that the user named.
    pub fn membership(&mut self, file: &Path, kind: FileKind, depth: usize) -> Result<Membership> {
        let is_table = file.ends_with(euroc::TABLE);
        if kind != FileKind::Photo && !is_table {
            return Ok(Membership::None);
        }
        Ok(match self.folder_of(file)? {
            Some(Folder::Pictures(sensor, listing)) if !is_table => match listing.time_of(file) {
                None => Membership::None,
                taken => Membership::Sensor { sensor: sensor.clone(), taken },
            },
            Some(Folder::Readings(sensor)) if is_table => {
                Membership::Sensor { sensor: sensor.clone(), taken: None }
            }
            // A user who names such a file, or its own folder, wants it read.
            Some(Folder::Poses) if is_table && depth > 1 => Membership::Auxiliary,
            Some(Folder::Depths) if depth > 1 => Membership::Auxiliary,
            Some(Folder::Listing) if is_table && depth > 0 => Membership::Auxiliary,
            _ => Membership::None,
        })
    }

    fn folder_of(&mut self, file: &Path) -> Result<&Option<Folder>> {
        let mut path = std::path::absolute(file)?;
        path.pop();
        // The names of its parents tell which data set it is.
        if path.components().any(|part| part == Component::ParentDir) {
            path = path.canonicalize()?;
        }
        if !self.folders.contains_key(&path) {
            let mut folder = euroc::folder(&path, &mut self.ground_truths)?;
            if folder.is_none() {
                folder = tum::folder(&path, &mut self.ground_truths)?;
            }
            self.folders.insert(path.clone(), folder);
        }
        Ok(&self.folders[&path])
    }
}

/// Whether a file only describes a data set, and so need not be reported as left out.
pub fn is_description(file: &Path) -> bool {
    euroc::is_description(file) || tum::is_description(file)
}
