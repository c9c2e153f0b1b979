//! The values of fields and parameters, to and from Python.

use dormouse::{Error, Value};
use pyo3::IntoPyObjectExt;
use pyo3::call::PyCallArgs;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyList, PyString};

use crate::errors::OrRaise;

/// Calls a function of `dormouse._values`, which knows the types of NumPy and `datetime`.
pub fn in_python<'py>(
    py: Python<'py>,
    function: &str,
    arguments: impl PyCallArgs<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    py.import("dormouse._values")?.call_method1(function, arguments)
}

/// Whether it is a `str`, `float`, `int` or `bool`, which need no help from Python.
pub fn is_scalar(given: &Bound<'_, PyAny>) -> bool {
    given.is_instance_of::<PyString>()
        || given.is_instance_of::<PyFloat>()
        || given.is_instance_of::<PyInt>()
}

/// Returns `None` for a missing value, such as `None` or NaN.
pub fn value(given: &Bound<'_, PyAny>) -> PyResult<Option<Value>> {
    let py = given.py();
    Ok(if given.is_none() {
        None
    } else if let Ok(text) = given.cast::<PyString>() {
        Some(text.to_str()?.into())
    } else if let Ok(number) = given.cast::<PyFloat>() {
        float(number.value())
    } else if let Ok(boolean) = given.cast::<PyBool>() {
        Some(boolean.is_true().into())
    } else if given.is_instance_of::<PyInt>() {
        let too_large = |_| Error::Invalid(format!("the integer {given} does not fit in 64 bits"));
        Some(Value::Integer(given.extract().map_err(too_large).or_raise(py)?))
    } else if given.is_instance_of::<PyList>() {
        let not_texts = |_| PyTypeError::new_err("a list in a field can hold only strings");
        Some(Value::Texts(given.extract().map_err(not_texts)?))
    } else {
        value(&in_python(py, "plain_value", (given,))?)?
    })
}

/// NaN stands for a missing value, as it does in NumPy and pandas.
pub fn float(number: f64) -> Option<Value> {
    (!number.is_nan()).then_some(Value::Float(number))
}

pub fn to_python(py: Python<'_>, value: Value) -> PyResult<Bound<'_, PyAny>> {
    match value {
        Value::Boolean(boolean) => boolean.into_bound_py_any(py),
        Value::Integer(number) => number.into_bound_py_any(py),
        Value::Float(number) => number.into_bound_py_any(py),
        Value::Text(text) => text.into_bound_py_any(py),
        Value::Texts(texts) => texts.into_bound_py_any(py),
    }
}
