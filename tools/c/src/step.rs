//! A step as C fills it in.

use std::ffi::c_void;

use dormouse::{Action, Array, End, Error, Observation, Result, Step, limits};

use crate::input::{Text, array};
use crate::output::copy;

/// Whether and how a step ends its episode.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum dormouse_end {
    DORMOUSE_END_NONE = 0,
    /// The task was over, so no reward follows.
    DORMOUSE_END_TERMINAL = 1,
    /// The episode was cut short.
    DORMOUSE_END_TRUNCATED = 2,
}

/// Values of one type in a shape, such as a picture. The last axis varies fastest.
#[repr(C)]
pub struct dormouse_array {
    /// NULL for an action, and for an observation that is a single array.
    name: Text,
    /// "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "f32", "f64" or "bool".
    dtype: Text,
    shape: *const usize,
    axes: usize,
    values: *const c_void,
    /// In bytes.
    size: usize,
}

/// What was observed, what was done, and the reward that followed. What is not used is 0 or NULL.
#[repr(C)]
#[derive(Default)]
pub struct dormouse_step {
    /// The observation, if it is a vector of floats.
    observation: *const f32,
    width: usize,
    /// The action, if it is an integer.
    action: u32,
    reward: f32,
    /// A `dormouse_end`.
    end: u32,
    /// The environment or robot that it comes from.
    stream: u32,
    /// The observation, if it is one or several arrays.
    arrays: *const dormouse_array,
    array_count: usize,
    /// The action, if it is an array.
    action_array: *const dormouse_array,
    /// What the last action of an episode led to: `width` floats, or `array_count` arrays.
    final_observation: *const f32,
    final_arrays: *const dormouse_array,
}

const ENDS: [(dormouse_end, Option<End>); 3] = [
    (dormouse_end::DORMOUSE_END_NONE, None),
    (dormouse_end::DORMOUSE_END_TERMINAL, Some(End::Terminal)),
    (dormouse_end::DORMOUSE_END_TRUNCATED, Some(End::Truncated)),
];

/// The number that stands for an end in C.
pub fn end_code(end: Option<End>) -> u32 {
    ENDS.iter().find(|(_, other)| *other == end).map_or(0, |(code, _)| *code as u32)
}

impl dormouse_array {
    fn read(&self) -> Result<Array> {
        // SAFETY: only C makes this struct, and it promises the lengths.
        let (shape, bytes) = unsafe {
            (
                array(self.shape, self.axes, limits::ARRAY_AXES_MAX, "an array's shape")?,
                array(self.values.cast::<u8>(), self.size, limits::STEP_BYTES_MAX, "an array")?,
            )
        };
        let dtype = self.dtype.required("an array's dtype")?.parse()?;
        let name = self.name.optional("an array's name")?.unwrap_or_default();
        Ok(Array::from_bytes(dtype, shape, bytes.into()).named(name))
    }
}

impl dormouse_step {
    pub(crate) fn read(&self) -> Result<Step> {
        let Self { reward, end, stream, .. } = *self;
        let observation = self.read_observation(self.observation, self.arrays)?;
        let Some(&(_, end)) = ENDS.iter().find(|(code, _)| *code as u32 == end) else {
            return Err(Error::Invalid(format!("a step's end is {end}, which is no dormouse_end")));
        };
        let count = usize::from(!self.action_array.is_null());
        // SAFETY: it is null, or C promises that it points to one array.
        let action = match unsafe { array(self.action_array, count, 1, "the action") }? {
            [values] => Action::Array(values.read()?),
            _ => Action::Integer(self.action),
        };
        let has_final = !self.final_observation.is_null() || !self.final_arrays.is_null();
        let last =
            has_final.then(|| self.read_observation(self.final_observation, self.final_arrays));
        Ok(Step { observation, action, reward, end, stream, final_observation: last.transpose()? })
    }

    fn read_observation(
        &self,
        vector: *const f32,
        arrays: *const dormouse_array,
    ) -> Result<Observation> {
        // SAFETY: C has made this struct, and promises the lengths.
        let (vector, arrays) = unsafe {
            (
                array(vector, self.width, limits::OBSERVATION_MAX, "the observation")?,
                array(arrays, self.array_count, limits::ARRAYS_MAX, "the list of arrays")?,
            )
        };
        match (vector, arrays) {
            (vector, []) => Ok(vector.to_vec().into()),
            ([], arrays) => {
                Ok(arrays.iter().map(dormouse_array::read).collect::<Result<Vec<_>>>()?.into())
            }
            _ => Err(Error::Invalid("a step has both a width and arrays; give only one".into())),
        }
    }

    /// A copy of a plain step, without any final observation.
    pub(crate) fn copy_of(step: &Step) -> Result<Self> {
        let Some((vector, action)) = step.observation.vector().zip(step.action.integer()) else {
            return Err(Error::Invalid(
                "the step has arrays; read it with dormouse_snapshot_steps".into(),
            ));
        };
        let (observation, width) = copy(vector);
        let (reward, end, stream) = (step.reward, end_code(step.end), step.stream);
        Ok(Self { observation, width, action, reward, end, stream, ..Self::default() })
    }
}
