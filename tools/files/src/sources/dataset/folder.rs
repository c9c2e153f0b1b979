//! The folders of a data set.

use std::path::Path;
use std::sync::Arc;

use dormouse::Time;

use super::listing::Listing;
use super::sensor::Sensor;
use crate::Result;
use crate::sources::kind::FileKind;
use crate::text::{count, shown};

/// What one folder of a data set holds.
pub enum Folder {
    Pictures(Arc<Sensor>, Listing),
    /// A sensor's readings, in a table.
    Readings(Arc<Sensor>),
    /// Poses, which are no memories of their own.
    Poses,
    Depths,
    /// The list of a camera's pictures.
    Listing,
}

/// A camera's folder. It warns of pictures that are missing, not listed, or without a pose.
pub fn pictures(path: &Path, sensor: Sensor, listing: Listing) -> Result<Folder> {
    let (mut unlisted, mut times) = (0, Vec::new());
    for entry in path.read_dir()? {
        let file = entry?.path();
        match listing.time_of(&file) {
            Some(time) => times.push(time),
            None => unlisted += usize::from(FileKind::of(&file) == Some(FileKind::Photo)),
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
            log::warn!("{}: {} {verb} {flaw}", shown(path), count(pictures, "picture"));
        }
    }
    Ok(Folder::Pictures(Arc::new(sensor), listing))
}

/// A folder of depth pictures. It tells the user that they are left out.
pub fn depths(path: &Path) -> Folder {
    log::info!("{}: depth pictures are left out unless they are named", shown(path));
    Folder::Depths
}
