//! Encoders. Each call encodes one input without the GIL, so Ctrl-C is answered between inputs.

use std::path::PathBuf;

use dormouse_encoders::{Error, Input, Pixels};
use numpy::{PyArray1, PyArray3, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

use crate::errors::exception;
use crate::memory::{Definition, Vector, definition};
use crate::transaction::Transaction;

#[pyclass(module = "dormouse._native", frozen)]
pub struct Encoder(dormouse_encoders::Encoder);

/// Raises an encoder's error as `class`. A Ctrl-C during a download stays what it is.
fn raise(py: Python<'_>, class: &str, error: Error) -> PyErr {
    if let Error::Download { source, .. } = &error
        && let Some(raised) = source.downcast_ref::<PyErr>()
        && !raised.is_instance_of::<PyException>(py)
    {
        return raised.clone_ref(py);
    }
    exception(py, class, (format!("{:#}", anyhow::Error::new(error)),))
}

impl Encoder {
    fn encode<'py>(
        &self,
        py: Python<'py>,
        input: Input,
        encode: impl FnOnce() -> Result<Vec<f32>, Error> + Send,
    ) -> PyResult<Vector<'py>> {
        // The weights are loaded apart, so that a damaged model is not blamed on the input.
        if self.0.reads(input) {
            let loaded = py.detach(|| self.0.prepare(input));
            loaded.map_err(|error| raise(py, "EncoderError", error))?;
        }
        let vector = py.detach(encode).map_err(|error| raise(py, "InvalidError", error))?;
        Ok(PyArray1::from_vec(py, vector))
    }
}

#[pymethods]
impl Encoder {
    /// `download` takes a hub name and a file's name, and returns the path of a local copy.
    #[new]
    fn new(py: Python<'_>, name: &str, download: Py<PyAny>) -> PyResult<Self> {
        let download = |model: &str, file: &str| {
            Ok(Python::attach(|py| download.call1(py, (model, file))?.extract::<PathBuf>(py))?)
        };
        let loaded = py.detach(|| dormouse_encoders::Encoder::load_with(name, &download));
        loaded.map(Self).map_err(|error| raise(py, "EncoderError", error))
    }

    /// What loads it again: a hub name, a folder's full path or a built-in name.
    fn origin(&self) -> String {
        self.0.recipe().model.unwrap_or_else(|| self.0.name().into())
    }

    fn modality(&self, name: &str) -> Definition {
        definition(self.0.modality(name))
    }

    fn define(&self, py: Python<'_>, name: &str, transaction: &Transaction) -> PyResult<()> {
        let defined = transaction.with(py, |transaction| self.0.define(name, transaction))?;
        defined.map_err(|error| raise(py, "EncoderError", error))
    }

    fn picture<'py>(&self, rgb: &Bound<'py, PyArray3<u8>>) -> PyResult<Vector<'py>> {
        let (height, width) = (rgb.shape()[0], rgb.shape()[1]);
        // A copy, which no other thread can change once the GIL is released.
        let copy = rgb.try_readonly()?.as_slice()?.as_chunks().0.to_vec();
        let pixels = Pixels { width, height, rgb: copy };
        self.encode(rgb.py(), Input::Pictures, || self.0.picture(&pixels))
    }

    fn text<'py>(&self, py: Python<'py>, text: &str) -> PyResult<Vector<'py>> {
        self.encode(py, Input::Texts, || self.0.text(text))
    }

    fn sound<'py>(&self, samples: &Vector<'py>, rate: u32) -> PyResult<Vector<'py>> {
        let copy = samples.to_vec()?;
        self.encode(samples.py(), Input::Sounds, || self.0.sound(&copy, rate))
    }

    fn scan<'py>(&self, ranges: &Vector<'py>, range_max: f32) -> PyResult<Vector<'py>> {
        let copy = ranges.to_vec()?;
        self.encode(ranges.py(), Input::Scans, || self.0.scan(&copy, range_max))
    }
}
