//! The layout of TUM's RGB-D data sets.
//!
//! ```text
//! rgb/  rgb.txt  depth/  depth.txt  groundtruth.txt
//! ```
//!
//! The lists give times in seconds. The ground truth is the pose of the colour camera itself.

use std::path::Path;

use dormouse_ros::Transform;

use super::folder::{Folder, depths, pictures};
use super::ground_truth::{GroundTruth, GroundTruths, name_of};
use super::listing::Listing;
use super::sensor::Sensor;
use crate::Result;

const LISTING: &str = "rgb.txt";
const GROUND_TRUTH: &str = "groundtruth.txt";

pub fn is_description(file: &Path) -> bool {
    [LISTING, "depth.txt", GROUND_TRUTH].iter().any(|name| file.ends_with(name))
        && file.with_file_name(LISTING).is_file()
}

/// `None` if the folder is no part of such a data set.
pub fn folder(path: &Path, ground_truths: &mut GroundTruths) -> Result<Option<Folder>> {
    let (name, root) = (name_of(path), path.parent().unwrap_or(path));
    if name == "depth" && root.join(LISTING).is_file() {
        return Ok(Some(depths(path)));
    }
    if name != "rgb" {
        return Ok(None);
    }
    let Some(listing) = Listing::read(&root.join(LISTING), b' ', |cell| cell.parse().ok())? else {
        return Ok(None);
    };
    let ground_truth = ground_truths.get_or_read(root, || {
        let path = root.join(GROUND_TRUTH);
        path.is_file().then(|| GroundTruth::read(&path, root)).transpose()
    })?;
    pictures(path, Sensor { name, ground_truth, mount: Transform::IDENTITY }, listing).map(Some)
}
