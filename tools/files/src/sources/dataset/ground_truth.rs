//! A data set's measured poses, and the poses between them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dormouse::{Memory, Place, Time};
use dormouse_ros::Transform;

use crate::Result;
use crate::error::{Context, require};
use crate::table::{Layout, Role, Rows, Table};
use crate::text::shown;

/// Poses are interpolated across this many of their usual periods. A longer gap means that the
/// tracker had lost its target.
const GAP_PERIODS: u64 = 4;
/// In nanoseconds: a gap that is always bridged, and one beyond which none is.
const GAP_LIMITS: (u64, u64) = (100_000_000, 1_000_000_000);

pub struct GroundTruth {
    pub path: PathBuf,
    /// Each data set has an origin of its own, so the frame is named after its folder.
    pub frame: String,
    /// In the order of time.
    poses: Vec<(Time, Transform)>,
    /// The longest gap that poses are interpolated across, in nanoseconds.
    gap_max: u64,
}

impl GroundTruth {
    /// `dataset` is the folder that names the frame.
    pub fn read(path: &Path, dataset: &Path) -> Result<Self> {
        let mut poses = poses(path).with_context(|| shown(path))?;
        poses.sort_by_key(|(time, _)| *time);
        let mut periods: Vec<_> =
            poses.windows(2).map(|pair| pair[1].0.0.abs_diff(pair[0].0.0)).collect();
        periods.sort_unstable();
        let usual = periods.get(periods.len().saturating_sub(1) / 2).copied().unwrap_or(0);
        let gap_max = usual.saturating_mul(GAP_PERIODS).clamp(GAP_LIMITS.0, GAP_LIMITS.1);
        Ok(Self { path: path.into(), frame: name_of(&dataset.canonicalize()?), poses, gap_max })
    }

    /// `None` before the first pose, after the last, and in a gap.
    pub fn pose_at(&self, time: Time) -> Option<Transform> {
        let next = self.poses.partition_point(|(measured, _)| *measured < time);
        let &(end, after) = self.poses.get(next)?;
        if end == time {
            return Some(after);
        }
        let (start, before) = self.poses[next.checked_sub(1)?];
        let (gap, elapsed) = (end.0.abs_diff(start.0), time.0.abs_diff(start.0));
        (gap <= self.gap_max).then(|| before.interpolate(after, elapsed as f64 / gap as f64))
    }
}

/// A row without a whole pose is left out, which makes a gap.
fn poses(path: &Path) -> Result<Vec<(Time, Transform)>> {
    let layout = Layout::find(path)?;
    require!(
        layout.is_trajectory(),
        "a ground truth needs a time, a position and a quaternion in each row"
    );
    let table = Table::infer_trajectory(path, layout, Role::Ignore)?;
    let (mut rows, mut poses) = (Rows::open(path, &table.layout)?, Vec::new());
    while rows.advance()? {
        let mut row = Memory::new();
        table
            .fill(&rows.cells().collect::<Vec<_>>(), &mut row)
            .with_context(|| format!("line {}", rows.line()))?;
        if let (Some(Place { x, y, z }), Some(orientation)) = (row.place, row.orientation) {
            let pose = Transform::new([x, y, z.unwrap_or(0.0)], orientation.quaternion());
            poses.extend(row.time.zip(pose));
        }
    }
    Ok(poses)
}

/// The ground truths that have been read, by the folder of their data set.
#[derive(Default)]
pub struct GroundTruths(HashMap<PathBuf, Option<Arc<GroundTruth>>>);

impl GroundTruths {
    /// Reads the ground truth of a data set once, and says what was found.
    pub fn get_or_read(
        &mut self,
        root: &Path,
        read: impl FnOnce() -> Result<Option<GroundTruth>>,
    ) -> Result<Option<Arc<GroundTruth>>> {
        if !self.0.contains_key(root) {
            let found = read()?;
            match &found {
                Some(GroundTruth { path, frame, .. }) => log::info!(
                    "poses are interpolated from {}, in the frame {frame:?}; times that it does \
                     not cover get none",
                    shown(path)
                ),
                None => {
                    log::info!("{} has no ground truth, so its memories get no poses", shown(root))
                }
            }
            self.0.insert(root.into(), found.map(Arc::new));
        }
        Ok(self.0[root].clone())
    }
}

pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}
