//! Reporting on long work.

/// Is called with the name of the work, and the share of it that is done.
pub(crate) type Progress = dyn Fn(&str, f32) + Sync;
