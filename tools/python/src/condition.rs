//! Conditions and their parameters, from `where=` and `params=`.

use std::cell::RefCell;
use std::collections::VecDeque;

use dormouse::{Condition, Error, Parameter, Time, Value};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use crate::errors::{OrRaise, naming};
use crate::value::{in_python, is_scalar, value};

const CACHED_MAX: usize = 8;

// A control loop asks the same few questions again and again. Each thread has its own cache, so
// that there is no lock for a fork to find taken.
thread_local!(static CACHE: RefCell<VecDeque<Condition>> = RefCell::default());

pub fn condition(
    py: Python<'_>,
    text: &str,
    params: Option<&Bound<'_, PyAny>>,
) -> PyResult<Condition> {
    let parameters = params.map_or(Ok(Vec::new()), parameters)?;
    let parsed = CACHE.with_borrow_mut(|cache| {
        let is_same = |old: &&Condition| old.text() == text && old.parameters() == parameters;
        if let Some(known) = cache.iter().find(is_same) {
            return Ok(known.clone());
        }
        // A list may take megabytes, which the cache should not keep alive.
        let has_list = parameters.iter().any(|(_, given)| matches!(given, Parameter::List(_)));
        let parsed = Condition::new(text, parameters)?;
        if !has_list {
            cache.truncate(CACHED_MAX - 1);
            cache.push_front(parsed.clone());
        }
        Ok(parsed)
    });
    parsed.or_raise(py)
}

fn parameters(given: &Bound<'_, PyAny>) -> PyResult<Vec<(String, Parameter)>> {
    let py = given.py();
    let Ok(given) = given.cast::<PyDict>() else {
        return parameters(&in_python(py, "by_name", (given, "params"))?);
    };
    let mut parameters = Vec::with_capacity(given.len());
    for (name, item) in given {
        let name: String = name.extract().map_err(|error| naming(py, "params", error))?;
        let parameter = parameter(&name, &item)
            .map_err(|error| naming(py, &format!("parameter :{name}"), error))?;
        parameters.push((name, parameter));
    }
    Ok(parameters)
}

fn parameter(name: &str, given: &Bound<'_, PyAny>) -> PyResult<Parameter> {
    let py = given.py();
    if is_scalar(given) {
        return Ok(Parameter::Value(scalar(name, given)?));
    }
    let plain = in_python(py, "plain_parameter", (given,))?;
    if let Ok(list) = plain.cast::<PyList>() {
        let values = list.iter().map(|item| scalar(name, &item));
        return Ok(Parameter::List(values.collect::<PyResult<_>>()?));
    }
    Ok(Parameter::Value(scalar(name, &plain)?))
}

fn scalar(name: &str, plain: &Bound<'_, PyAny>) -> PyResult<Value> {
    // A time comes as a tuple of its nanoseconds, all of which its text keeps.
    if let Ok(time) = plain.cast::<PyTuple>() {
        return Ok(Time(time.get_item(0)?.extract()?).to_string().into());
    }
    let missing = || {
        Error::Invalid(format!(
            "parameter :{name} holds {plain}; to test for a missing value, write `is null`"
        ))
    };
    value(plain)?.ok_or_else(missing).or_raise(plain.py())
}
