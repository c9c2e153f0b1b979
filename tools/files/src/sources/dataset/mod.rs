//! Data sets whose files belong together: those in the layouts of EuRoC and of TUM RGB-D.
//!
//! Their pictures and tables are read as any others. Beside them are lists that date the pictures,
//! and a ground truth that gives poses. Those are looked for next to each file, so it makes no
//! difference whether the whole data set is named, or one camera, or one picture.

mod euroc;
mod ground_truth;
mod listing;
mod tum;

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use dormouse::{Memory, Time};
use dormouse_ros::Transform;
use ground_truth::GroundTruth;
use listing::Listing;

use super::{Input, Kind};
use crate::text::count;

/// A camera or another sensor of a data set.
pub struct Sensor {
    name: String,
    ground_truth: Option<Arc<GroundTruth>>,
    /// Its pose in the frame whose poses the ground truth holds.
    mount: Transform,
}

impl Sensor {
    /// Tags the memory with the sensor's name, and gives it the pose at its time if that is known.
    pub fn describe(&self, mut memory: Memory) -> Memory {
        if let Some(ground_truth) = &self.ground_truth
            && let Some(pose) = memory.time.and_then(|time| ground_truth.pose_at(time))
        {
            let pose = pose * self.mount;
            (memory.place, memory.orientation) = (Some(pose.place()), Some(pose.orientation()));
            memory.frame = Some(ground_truth.frame.clone());
        }
        memory.tag(&self.name)
    }
}

/// What one folder of a data set holds.
enum Folder {
    Pictures(Arc<Sensor>, Listing),
    /// A sensor's readings, in a table.
    Readings(Arc<Sensor>),
    /// Poses, which are no memories of their own.
    Poses,
    Depths,
    /// The list of a camera's pictures.
    Listing,
}

/// What is known of the folders that have been met so far.
#[derive(Default)]
pub struct Datasets {
    /// `None` for a folder that belongs to no data set.
    folders: HashMap<PathBuf, Option<Folder>>,
    /// By the folder of their data set.
    ground_truths: HashMap<PathBuf, Option<Arc<GroundTruth>>>,
}

impl Datasets {
    /// Gives a file its sensor and its time, if it belongs to a data set. `None` if it is to make no
    /// memories. `depth` is how many levels below the path that the user named it lies.
    pub fn adopt(&mut self, mut input: Input, depth: usize) -> Result<Option<Input>> {
        let is_table = input.path.ends_with(euroc::TABLE);
        if input.kind != Kind::Photo && !is_table {
            return Ok(Some(input));
        }
        match self.folder_of(&input.path)? {
            Some(Folder::Pictures(sensor, listing)) if !is_table => {
                input.taken = listing.time_of(&input.path);
                input.sensor = input.taken.map(|_| sensor.clone());
            }
            Some(Folder::Readings(sensor)) if is_table => input.sensor = Some(sensor.clone()),
            // Whoever names these, or their own folder, wants them.
            Some(Folder::Poses) if is_table && depth > 1 => return Ok(None),
            Some(Folder::Depths) if depth > 1 => return Ok(None),
            Some(Folder::Listing) if is_table && depth > 0 => return Ok(None),
            _ => {}
        }
        Ok(Some(input))
    }

    fn folder_of(&mut self, file: &Path) -> Result<&Option<Folder>> {
        let mut path = std::path::absolute(file)?;
        path.pop();
        // The names of its parents tell which data set it is.
        if path.components().any(|part| part == Component::ParentDir) {
            path = path.canonicalize()?;
        }
        if !self.folders.contains_key(&path) {
            let mut folder = euroc::folder(&path, self)?;
            if folder.is_none() {
                folder = tum::folder(&path, self)?;
            }
            self.folders.insert(path.clone(), folder);
        }
        Ok(&self.folders[&path])
    }

    /// Reads the ground truth of a data set once, and says what was found.
    fn ground_truth(
        &mut self,
        root: &Path,
        read: impl FnOnce() -> Result<Option<GroundTruth>>,
    ) -> Result<Option<Arc<GroundTruth>>> {
        if !self.ground_truths.contains_key(root) {
            let found = read()?;
            match &found {
                Some(GroundTruth { path, frame, .. }) => log::info!(
                    "poses are interpolated from {}, in the frame {frame:?}; times that it does \
                     not cover get none",
                    path.display()
                ),
                None => log::info!("{} has no ground truth, so no poses", root.display()),
            }
            self.ground_truths.insert(root.into(), found.map(Arc::new));
        }
        Ok(self.ground_truths[root].clone())
    }
}

/// Whether a file of no known kind only describes a data set, so that it is not left out.
pub fn is_description(file: &Path) -> bool {
    euroc::is_description(file) || tum::is_description(file)
}

/// A camera's folder. It says what is amiss between the list, the pictures and the poses.
fn pictures(path: &Path, sensor: Sensor, listing: Listing) -> Result<Folder> {
    let (mut unlisted, mut times) = (0, Vec::new());
    for entry in path.read_dir()? {
        let file = entry?.path();
        match listing.time_of(&file) {
            Some(time) => times.push(time),
            None => unlisted += usize::from(Kind::of(&file) == Some(Kind::Photo)),
        }
    }
    let lacks_pose = |time: &&Time| {
        sensor.ground_truth.as_ref().is_some_and(|truth| truth.pose_at(**time).is_none())
    };
    for (pictures, flaw) in [
        (listing.len() - times.len(), "listed but missing"),
        (unlisted, "not listed, and so without the data set's time or a pose"),
        (
            times.iter().filter(lacks_pose).count(),
            "outside the ground truth, and so without a pose",
        ),
    ] {
        if pictures > 0 {
            let verb = if pictures == 1 { "is" } else { "are" };
            log::warn!("{}: {} {verb} {flaw}", path.display(), count(pictures, "picture"));
        }
    }
    Ok(Folder::Pictures(Arc::new(sensor), listing))
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}
