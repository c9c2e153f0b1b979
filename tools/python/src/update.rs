//! Turning the arguments of `update` into operations.

use dormouse::{
    Attribute, Change, Error, Memory, MemoryId, Operation, Orientation, Result, Target, Transform,
};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::columns::Columns;
use crate::errors::{OrRaise, naming};
use crate::options;

/// What an update does to all of its memories, besides setting values.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Edits {
    unset: Vec<String>,
    remove_tags: Vec<String>,
    add_tags: Vec<String>,
    /// A turn and a shift, as [`Orientation::from_slice`] and [`Transform`] take them.
    motion: Option<(Vec<f64>, [f64; 3])>,
}

/// Gives one operation if all memories get the same values, and otherwise one for each id.
pub fn operations(
    target: &Bound<'_, PyAny>,
    columns: &Columns<'_>,
    edits: Edits,
) -> PyResult<Vec<Operation>> {
    let (py, target) = (target.py(), read_target(target)?);
    let (common, field_names) = (edits.into_change().or_raise(py)?, columns.field_names()?);
    let operation = |(target, set): (Target, Memory)| {
        let mut change = Box::new(Change { set, ..common.clone() });
        // Setting a field to a missing value removes it, as SQL's `SET room = NULL` does.
        for name in &field_names {
            if change.set.fields.get(name).is_none() {
                change.unset.push(Attribute::Field(name.clone()));
            }
        }
        Operation::Update { target, change }
    };
    let targets = match target {
        Target::Ids(ids) if !columns.is_uniform() => {
            check_one_by_one(&ids, &common).or_raise(py)?;
            ids.into_iter().map(Target::from).collect()
        }
        target => vec![target],
    };
    let memories = columns.memories(targets.len())?;
    Ok(targets.into_iter().zip(memories).map(operation).collect())
}

/// From an array of ids, the options of a filter, or a key.
fn read_target(given: &Bound<'_, PyAny>) -> PyResult<Target> {
    if let Ok(ids) = given.cast::<PyArray1<u64>>() {
        Ok(Target::Ids(ids.to_vec()?.into_iter().map(MemoryId).collect()))
    } else if let Ok(filter) = given.cast::<PyDict>() {
        Ok(options::filter(filter)?.into())
    } else {
        Ok(Target::Key(given.extract().map_err(|error| naming(given.py(), "key", error))?))
    }
}

fn check_one_by_one(ids: &[MemoryId], common: &Change) -> Result<()> {
    // The engine could not check that the moved poses are all in one frame.
    if common.transform.is_some() {
        let message = "move cannot go with a value for each id; make two updates in a transaction";
        return Err(Error::Invalid(message.into()));
    }
    let mut sorted = ids.to_vec();
    sorted.sort_unstable();
    if let Some(pair) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
        let id = pair[0];
        return Err(Error::Invalid(format!(
            "id {id} is given twice, each time with its own values"
        )));
    }
    Ok(())
}

impl Edits {
    fn into_change(self) -> Result<Change> {
        let Self { unset, remove_tags, add_tags, motion } = self;
        let mut transform = None;
        if let Some((turn, translation)) = motion {
            transform = Some(Transform { rotation: Orientation::from_slice(&turn)?, translation });
        }
        let unset = unset.iter().map(|name| Attribute::new(name)).collect();
        Ok(Change { unset, set: Memory::new(), remove_tags, add_tags, transform })
    }
}
