//! The native part of the Python package. `python/dormouse` puts arrays, times and places into
//! canonical form for it, and it gives back dictionaries and arrays. Its stub is `_native.pyi`.
//!
//! No thread of the engine ever takes the GIL, and no Python code runs while a lock of the engine
//! is held. So callbacks, log handlers and signal handlers may use the store.

mod care;
mod columns;
mod condition;
mod encoder;
mod errors;
mod fork;
mod lock;
mod logging;
mod memory;
mod night;
mod options;
mod push;
mod recall;
mod recorder;
mod replay;
mod sample;
mod settings;
mod sharing;
mod snapshot;
mod steps;
mod store;
mod table;
mod transaction;
mod update;
mod value;
mod waiting;

use pyo3::prelude::*;

/// A `PyResult` of a dictionary, from `"name": value` pairs.
macro_rules! record {
    ($py:expr, { $($name:literal: $value:expr),* $(,)? }) => {{
        let record = pyo3::types::PyDict::new($py);
        $(record.set_item(pyo3::intern!($py, $name), $value)?;)*
        PyResult::Ok(record)
    }};
}
use record;

type Record<'py> = Bound<'py, pyo3::types::PyDict>;

// Copying a step's arrays relies on the GIL, so a free-threaded Python must turn that on.
#[pymodule(gil_used = true)]
mod _native {
    use numpy::{PyArray1, PyArrayMethods};
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        care::{salvage, verify},
        encoder::Encoder,
        memory::nanoseconds,
        night::{Night, Scene},
        recall::Hit,
        recorder::Recorder,
        replay::Replay,
        sharing::{Claim, Follower},
        snapshot::Snapshot,
        store::Store,
        table::Table,
        transaction::Transaction,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        // The first array imports modules under a lock, which a fork must not find taken.
        PyArray1::<f32>::zeros(module.py(), 0, false).try_readonly()?;
        crate::logging::install();
        Ok(crate::fork::install()?)
    }
}
