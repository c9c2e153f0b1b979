//! Settings, to and from Python.

use dormouse::{Settings, SettingsPatch};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::Record;
use crate::errors::naming;

/// The patch is built without `..`, so a setting that is missing from the list does not compile.
macro_rules! settings {
    ($($name:ident),*) => {
        /// The package has checked the names.
        pub fn patch(changes: &Record<'_>) -> PyResult<SettingsPatch> {
            Ok(SettingsPatch {$(
                $name: (changes.get_item(stringify!($name))?.map(|value| value.extract()))
                    .transpose()
                    .map_err(|error| naming(changes.py(), stringify!($name), error))?,
            )*})
        }

        pub fn record<'py>(py: Python<'py>, settings: &Settings) -> PyResult<Record<'py>> {
            let record = PyDict::new(py);
            $(record.set_item(stringify!($name), &settings.$name)?;)*
            Ok(record)
        }
    };
}

settings!(
    score_initial,
    score_max,
    reinforcement,
    decay,
    dream_boost,
    dream_share,
    dream_cap_min,
    steps_max,
    bytes_max,
    merge_within,
    merge_radius
);
