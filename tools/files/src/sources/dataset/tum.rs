//! The layout of TUM's RGB-D data sets.
//!
//! ```text
//! rgb/  rgb.txt  depth/  depth.txt  groundtruth.txt
//! ```
//!
//! The lists give times in seconds. The ground truth is the pose of the colour camera itself.

use std::path::Path;

use anyhow::Result;
use dormouse_ros::Transform;

use super::{Datasets, Folder, GroundTruth, Listing, Sensor, name_of, pictures};

const LISTING: &str = "rgb.txt";
const GROUND_TRUTH: &str = "groundtruth.txt";

pub fn is_description(file: &Path) -> bool {
    [LISTING, "depth.txt", GROUND_TRUTH].iter().any(|name| file.ends_with(name))
        && file.with_file_name(LISTING).is_file()
}

/// `None` if the folder is no part of such a data set.
pub fn folder(path: &Path, datasets: &mut Datasets) -> Result<Option<Folder>> {
    let (name, root) = (name_of(path), path.parent().unwrap_or(path));
    if name == "depth" && root.join(LISTING).is_file() {
        log::info!("{}: depth pictures are left out unless they are named", path.display());
        return Ok(Some(Folder::Depths));
    }
    if name != "rgb" {
        return Ok(None);
    }
    let Some(listing) = Listing::read(&root.join(LISTING), b' ', |cell| cell.parse().ok())? else {
        return Ok(None);
    };
    let ground_truth = datasets.ground_truth(root, || {
        let path = root.join(GROUND_TRUTH);
        path.is_file().then(|| GroundTruth::read(&path, root)).transpose()
    })?;
    pictures(path, Sensor { name, ground_truth, mount: Transform::IDENTITY }, listing).map(Some)
}
