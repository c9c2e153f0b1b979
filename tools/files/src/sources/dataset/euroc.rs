//! The layout of EuRoC's data sets, which TUM-VI and others share.
//!
//! ```text
//! mav0/cam0/data.csv  mav0/cam0/data/  mav0/cam0/sensor.yaml
//! mav0/imu0/data.csv
//! mav0/state_groundtruth_estimate0/data.csv
//! ```
//!
//! Times are in nanoseconds. `T_BS` in a `sensor.yaml` is the pose of that sensor on the body. The
//! ground truth is the pose of its own sensor, such as a marker, which has a `T_BS` too.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dormouse::Time;
use dormouse_ros::Transform;
use glam::{DMat3, DMat4, DQuat, DVec4};
use yaml_rust2::Event;
use yaml_rust2::parser::Parser;

use super::folder::{Folder, depths, pictures};
use super::ground_truth::{GroundTruth, GroundTruths, name_of};
use super::listing::Listing;
use super::sensor::Sensor;
use crate::Result;
use crate::error::Context;
use crate::text::shown;

pub const TABLE: &str = "data.csv";
const CALIBRATION: &str = "sensor.yaml";
const CALIBRATION_BYTES_MAX: u64 = 1 << 20;
/// In order of preference. EuRoC's estimate is aligned with the sensors' clock, and the raw tracks
/// are not.
const GROUND_TRUTHS: [&str; 3] = ["state_groundtruth_estimate0", "mocap0", "vicon0"];
/// A laser tracker gives no orientation, and so no pose for a sensor beside its prism.
const POSITIONS: &str = "leica0";
/// How far a rotation that was written with few digits may be from orthonormal.
const ROTATION_TOLERANCE: f64 = 0.01;

pub fn is_description(file: &Path) -> bool {
    file.ends_with(CALIBRATION) && file.with_file_name(TABLE).is_file()
        || file.ends_with("body.yaml") && file.parent().is_some_and(is_root)
}

fn is_root(path: &Path) -> bool {
    ["cam0", "imu0"].iter().any(|sensor| path.join(sensor).join(TABLE).is_file())
}

/// `None` if the folder is no part of such a data set.
pub fn folder(path: &Path, ground_truths: &mut GroundTruths) -> Result<Option<Folder>> {
    let holds_pictures = path.ends_with("data");
    let home = if holds_pictures { path.parent().unwrap_or(path) } else { path };
    let Some(root) = home.parent().filter(|root| is_root(root)) else { return Ok(None) };
    let name = name_of(home);
    if GROUND_TRUTHS.contains(&&*name) || name == POSITIONS {
        return Ok(Some(Folder::Poses));
    }
    let listing = Listing::read(&home.join(TABLE), b',', |cell| cell.parse().ok().map(Time))?;
    Ok(match (listing, holds_pictures) {
        (Some(_), true) if name.starts_with("depth") => Some(depths(path)),
        (Some(listing), true) => Some(pictures(path, sensor(root, name, ground_truths)?, listing)?),
        (Some(_), false) => Some(Folder::Listing),
        (None, false) => Some(Folder::Readings(Arc::new(sensor(root, name, ground_truths)?))),
        (None, true) => None,
    })
}

fn sensor(root: &Path, name: String, ground_truths: &mut GroundTruths) -> Result<Sensor> {
    let mut trackers = GROUND_TRUTHS.iter().map(|name| root.join(name));
    let tracker: Option<PathBuf> = trackers.find(|folder| folder.join(TABLE).is_file());
    // All of EuRoC's sequences call their folder `mav0`.
    let dataset = root.parent().filter(|_| root.ends_with("mav0")).unwrap_or(root);
    let read = |tracker: &PathBuf| GroundTruth::read(&tracker.join(TABLE), dataset);
    let ground_truth =
        ground_truths.get_or_read(root, || tracker.as_ref().map(read).transpose())?;
    let mut mount = Transform::IDENTITY;
    if let Some(tracker) = tracker {
        let on_body = pose_on_body(&root.join(&name))?;
        if on_body.is_none() {
            log::info!("{name} has no T_BS in a {CALIBRATION}, so it gets the pose of the body");
        }
        let tracker_on_body = pose_on_body(&tracker)?.unwrap_or(Transform::IDENTITY);
        mount = tracker_on_body.inverse() * on_body.unwrap_or(Transform::IDENTITY);
    }
    Ok(Sensor { name, ground_truth, mount })
}

/// `None` if the sensor's folder does not say.
fn pose_on_body(folder: &Path) -> Result<Option<Transform>> {
    let path = folder.join(CALIBRATION);
    let read = || {
        let text = io::read_to_string(File::open(&path)?.take(CALIBRATION_BYTES_MAX))?;
        matrix(&text)?.map(rigid_motion).transpose()
    };
    if path.is_file() { read().with_context(|| shown(&path)) } else { Ok(None) }
}

/// The first list of numbers after the key `T_BS`. Events are read, and no tree is built, because
/// YAML's aliases can make a small tree grow without bound.
fn matrix(yaml: &str) -> Result<Option<Vec<f64>>> {
    // OpenCV's first line is not YAML.
    let mut parser = Parser::new_from_str(yaml.trim_start_matches("%YAML:1.0"));
    let (mut has_key, mut numbers) = (false, None::<Vec<f64>>);
    loop {
        match (parser.next_token()?.0, &mut numbers) {
            (Event::Scalar(cell, ..), Some(numbers)) => {
                numbers.push(
                    cell.parse()
                        .ok()
                        .with_context(|| format!("T_BS holds {cell:?}, which is not a number"))?,
                );
            }
            (Event::Scalar(key, ..), None) => has_key |= key == "T_BS",
            (Event::SequenceStart(..), None) if has_key => numbers = Some(Vec::new()),
            (Event::SequenceEnd, Some(_)) | (Event::StreamEnd, _) => return Ok(numbers),
            _ => {}
        }
    }
}

/// From a matrix of 4 × 4, row by row.
fn rigid_motion(numbers: Vec<f64>) -> Result<Transform> {
    let numbers = numbers.try_into().ok().context("T_BS does not have 16 numbers")?;
    let matrix = DMat4::from_cols_array(&numbers).transpose();
    let rotation = DMat3::from_mat4(matrix);
    let is_rigid = (rotation * rotation.transpose())
        .abs_diff_eq(DMat3::IDENTITY, ROTATION_TOLERANCE)
        && rotation.determinant() > 0.0
        && matrix.row(3) == DVec4::W;
    let motion =
        Transform::new(matrix.w_axis.truncate().into(), DQuat::from_mat3(&rotation).into());
    motion.filter(|_| is_rigid).context("T_BS is not a rotation and a shift")
}
