//! Verifying and salvaging a store, even one that is too damaged to open.

use std::path::PathBuf;

use dormouse::Damage;
use pyo3::prelude::*;

use crate::memory::id_array;
use crate::waiting::{Progress, builder, run_interruptibly};
use crate::{Record, record};

fn pairs(damage: Vec<Damage>) -> Vec<(PathBuf, String)> {
    damage.into_iter().map(|damage| (damage.path, damage.what)).collect()
}

#[pyfunction]
pub fn verify(py: Python<'_>, path: PathBuf, progress: Progress) -> PyResult<Record<'_>> {
    let found = run_interruptibly(py, progress, |_| builder().verify(path)).value(py)?;
    record!(py, {
        "files": found.files,
        "bytes": found.bytes,
        "memories": found.memories,
        "damage": pairs(found.damage),
    })
}

#[pyfunction]
pub fn salvage(
    py: Python<'_>,
    path: PathBuf,
    new: PathBuf,
    progress: Progress,
) -> PyResult<Record<'_>> {
    let saved = run_interruptibly(py, progress, |_| builder().salvage(path, new))
        .written(py, "the new store")?;
    record!(py, {
        "memories": saved.memories,
        "steps": saved.steps,
        "states": saved.states,
        "lost_memories": id_array(py, saved.lost_memories),
        "lost_steps": saved.lost_steps,
        "lost_states": saved.lost_states,
        "damage": pairs(saved.damage),
    })
}
