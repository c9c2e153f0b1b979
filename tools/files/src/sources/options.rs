//! The user's choices for reading files.

use std::path::PathBuf;
use std::time::Duration;

use dormouse::Metric;
use dormouse_ros::Selection;

use crate::table::Role;

/// How the user wants files read. The default suits most.
#[derive(Clone, Default)]
pub struct Options {
    /// The modality that all vectors go to.
    pub modality: Option<String>,
    /// A new modality's metric.
    pub metric: Option<Metric>,
    /// For pictures, a pretrained model's hub name or folder. For bare vectors, what made them.
    pub encoder: Option<String>,
    /// Whether a file, row or message that cannot be read is named and left out.
    pub skip_bad: bool,
    /// The roles of a table's columns, each given by its name or its number from 1.
    pub columns: Vec<(String, Role)>,
    /// Whether a missing number in a table is the one above it.
    pub fill: bool,
    /// Whether a new modality scales each column of a table to a spread of 1.
    pub standardize: bool,
    /// Which topics of a recording to read, and which give its poses and times.
    pub selection: Selection,
    /// The least time between two memories of one topic.
    pub every: Option<Duration>,
    /// The folder to unpack a compressed recording into. The default is the system's.
    pub scratch: Option<PathBuf>,
}
