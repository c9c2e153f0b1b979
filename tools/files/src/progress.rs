//! How long work shows its progress, and keeps it.

use std::time::Duration;

/// A callback that is given the name of the work, and how much of it is done, from 0 to 1.
pub type Progress = fn(&str, f32);

/// Work that is slow to repeat is committed this often.
pub(crate) const COMMIT_INTERVAL: Duration = Duration::from_secs(1);
