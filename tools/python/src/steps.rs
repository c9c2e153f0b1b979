//! Columns of steps as NumPy arrays, which take over the engine's buffers without a copy.

use std::mem::take;
use std::sync::{Arc, Mutex, Weak};

use dormouse::{Array, Batch, End, Steps};
use numpy::ndarray::ArrayViewMut1;
use numpy::{Element, IntoPyArray, PyArray1, PyArrayMethods, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::lock::lock;
use crate::push::kind;
use crate::{Record, record};

/// The buffers of observations that Python is done with, by their position in a batch. The system
/// takes longer to hand out a batch of pictures' worth of fresh RAM than it takes to fill it.
#[derive(Default)]
pub struct Spares(Mutex<Vec<Vec<u8>>>);

impl Spares {
    /// Gives the batch back the buffers that it has lost to NumPy, where there are any.
    pub fn refill(&self, batch: &mut Batch) {
        let arrays = batch.steps.observations.iter_mut().chain(&mut batch.next_observations);
        for (array, spare) in arrays.zip(lock(&self.0).iter_mut()) {
            array.bytes = take(spare);
        }
    }
}

/// Keeps the values of a NumPy array alive, and then makes them a spare.
#[pyclass(module = "dormouse._native", frozen)]
struct Buffer {
    bytes: Vec<u8>,
    spares: Weak<Spares>,
    position: usize,
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // After a fork the lock may be held by a thread that is gone.
        if let Some(spares) = self.spares.upgrade()
            && let Ok(mut spares) = spares.0.try_lock()
        {
            let length = spares.len().max(self.position + 1);
            spares.resize_with(length, Vec::new);
            spares[self.position] = take(&mut self.bytes);
        }
    }
}

/// Turns columns into arrays whose first axes are `shape`.
pub struct Converter<'py, 'a> {
    pub py: Python<'py>,
    pub shape: &'a [usize],
}

impl<'py> Converter<'py, '_> {
    /// The fields of Python's `Steps`.
    pub fn steps(&self, steps: &mut Steps, spares: &Weak<Spares>) -> PyResult<Record<'py>> {
        let ending = |end| steps.ends.iter().map(|other| *other == Some(end)).collect();
        record!(self.py, {
            "numbers": self.column(steps.numbers.iter().map(|number| *number as i64).collect())?,
            "observations": self.observations(&mut steps.observations, spares, 0)?,
            "actions": self.array(&mut steps.actions, Weak::new(), 0)?,
            "rewards": self.column(steps.rewards.clone())?,
            "terminated": self.column(ending(End::Terminal))?,
            "truncated": self.column(ending(End::Truncated))?,
            "streams": self.column(steps.streams.iter().copied().map(i64::from).collect())?,
        })
    }

    /// The fields of Python's `Batch`.
    pub fn batch(&self, batch: &mut Batch, spares: &Arc<Spares>) -> PyResult<Record<'py>> {
        let (spares, position) = (Arc::downgrade(spares), batch.steps.observations.len());
        let all = record!(self.py, {
            "weights": self.column(batch.weights.clone())?,
            "returns": self.column(batch.returns.clone())?,
            "next_observations": self.observations(&mut batch.next_observations, &spares, position)?,
            "discounts": self.column(batch.discounts.clone())?,
            "has_next": self.column(batch.has_next.clone())?,
        })?;
        all.update(self.steps(&mut batch.steps, &spares)?.as_mapping())?;
        Ok(all)
    }

    fn column<T: Element>(&self, values: Vec<T>) -> PyResult<Bound<'py, PyAny>> {
        Ok(values.into_pyarray(self.py).reshape(self.shape)?.into_any())
    }

    /// One array if it has no name, and otherwise a dictionary.
    fn observations(
        &self,
        arrays: &mut [Array],
        spares: &Weak<Spares>,
        first_position: usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        let named = PyDict::new(self.py);
        for (position, array) in (first_position..).zip(arrays) {
            let values = self.array(array, spares.clone(), position)?;
            if array.layout.name.is_empty() {
                return Ok(values);
            }
            named.set_item(&array.layout.name, values)?;
        }
        Ok(named.into_any())
    }

    #[allow(unsafe_code, reason = "NumPy's crate has no safe way to learn that an array is freed")]
    fn array(
        &self,
        array: &mut Array,
        spares: Weak<Spares>,
        position: usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut bytes = take(&mut array.bytes);
        let values = ArrayViewMut1::from(&mut bytes[..]).raw_view_mut();
        let owner = Bound::new(self.py, Buffer { bytes, spares, position })?.into_any();
        // SAFETY: moving the vector has not moved its values. Their owner does not touch them until
        // it is dropped, and the array keeps it alive.
        let bytes = unsafe { PyArray1::borrow_from_array(&values.deref_into_view_mut(), owner) };
        let (dtype, shape) = (array.layout.dtype, [self.shape, &array.layout.shape[1..]].concat());
        let code = format!("{}{}", char::from(kind(dtype)), dtype.bytes());
        self.py.get_type::<PyUntypedArray>().call1((shape, code, bytes))
    }
}
