//! A step from Python's values. A control loop pushes one each tick, so arrays that are ready to be
//! copied are taken here, and only the rest go to `dormouse._steps` to be converted.

use dormouse::{Action, Array, Dtype, End, Observation, Step};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// The arguments of `push_step`, in their order.
#[derive(FromPyObject)]
pub struct StepParts<'py>(
    Bound<'py, PyAny>,
    Bound<'py, PyAny>,
    f32,
    bool,
    bool,
    Bound<'py, PyAny>,
    Option<Bound<'py, PyAny>>,
);

impl StepParts<'_> {
    pub fn into_step(self) -> PyResult<Step> {
        let Self(observed, chosen, reward, terminated, truncated, stream, last) = self;
        Ok(Step {
            observation: observation(&observed)?,
            action: action(&chosen)?,
            reward,
            end: terminated.then_some(End::Terminal).or(truncated.then_some(End::Truncated)),
            stream: stream.extract().or_else(|_| converted("stream", &stream)?.extract())?,
            final_observation: last.as_ref().map(observation).transpose()?,
        })
    }
}

/// NumPy's letter for the kind of a type.
pub fn kind(dtype: Dtype) -> u8 {
    // The names start with the same letters: b, u, i and f.
    dtype.name().as_bytes()[0]
}

fn observation(value: &Bound<'_, PyAny>) -> PyResult<Observation> {
    if let Ok(named) = value.cast::<PyDict>() {
        let arrays = named.iter().map(|(name, array)| {
            Some(
                ready_array(&array)?
                    .named(name.extract::<&str>().ok().filter(|name| !name.is_empty())?),
            )
        });
        if let Some(arrays) = arrays.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty()) {
            return Ok(arrays.into());
        }
    } else if let Some(array) = ready_array(value) {
        // NumPy makes float64 unless it is told otherwise, and that would double the log.
        let Some(doubles) = array.to_vec::<f64>() else { return Ok(array.into()) };
        let floats: Vec<_> = doubles.into_iter().map(|value| value as f32).collect();
        return Ok(Array::new(&array.layout.shape, &floats).into());
    }
    observation(&converted("observation", value)?)
}

fn action(value: &Bound<'_, PyAny>) -> PyResult<Action> {
    match ready_array(value).filter(|array| !array.layout.shape.is_empty()) {
        Some(array) => Ok(Action::Array(array)),
        None => {
            value.extract().map(Action::Integer).or_else(|_| action(&converted("action", value)?))
        }
    }
}

/// Converts a value with the function of this name in `dormouse._steps`. The result needs no
/// further conversion, so the callers' recursion ends.
fn converted<'py>(function: &str, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    value.py().import("dormouse._steps")?.call_method1(function, (value,))
}

/// A copy of a plain NumPy array, if it is C-ordered and has one of the engine's types.
#[allow(unsafe_code, reason = "NumPy's crate lends the values of an array only by their Rust type")]
fn ready_array(value: &Bound<'_, PyAny>) -> Option<Array> {
    let array =
        value.cast_exact::<PyUntypedArray>().ok().filter(|array| array.is_c_contiguous())?;
    let found = Some(array.dtype()).filter(|found| found.is_native_byteorder() != Some(false))?;
    let is_same = |dtype: &Dtype| (kind(*dtype), dtype.bytes()) == (found.kind(), found.itemsize());
    let dtype = Dtype::ALL.into_iter().find(is_same)?;
    let mut bytes = Vec::new();
    if !array.is_empty() {
        // SAFETY: a contiguous array has so many bytes at its data pointer. This thread holds the GIL
        // and runs no Python code before they are copied, so the array is neither freed nor resized.
        bytes.extend_from_slice(unsafe {
            let data = (*numpy::npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data;
            std::slice::from_raw_parts(data.cast::<u8>(), array.len() * dtype.bytes())
        });
    }
    Some(Array::from_bytes(dtype, array.shape(), bytes))
}
