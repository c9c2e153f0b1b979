//! One tick of experience, for learning from.

use std::fmt;

use crate::error::require;
use crate::{Array, ArrayLayout, Dtype, Result, limits};

/// What was observed, what was done, and the reward that followed.
///
/// ```
/// # use dormouse::{Array, Step};
/// # let (pixels, joints, torques) = (vec![0u8; 84 * 84 * 3], [0.5f32; 7], vec![0.1f32; 7]);
/// let simple = Step::new(vec![0.2, 0.9], 1, 0.5);
/// let image = Array::new(&[84, 84, 3], &pixels).named("image");
/// let state = Array::new(&[7], &joints).named("state");
/// let rich = Step { stream: 3, ..Step::new(vec![image, state], torques, 0.1) };
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    /// What the agent saw before it acted.
    pub observation: Observation,
    /// The action that it chose.
    pub action: Action,
    /// What the action earned.
    pub reward: f32,
    /// Set on the last step of an episode.
    pub end: Option<End>,
    /// The environment or robot that it comes from. An episode is a run of steps of one stream.
    pub stream: u32,
    /// What the last action of an episode led to. Any other step's next observation is that of the
    /// next step in its stream. A learner needs it to bootstrap from a truncated step.
    pub final_observation: Option<Observation>,
}

/// How an episode ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub enum End {
    /// The task was over: no reward follows.
    Terminal,
    /// The episode was cut short, as by a time limit or by sleep.
    Truncated,
}

/// A vector of floats, one [`Array`], or several named ones. Make it from any of those with `into`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observation {
    // At most one of the two holds anything, so that equal observations have one form.
    vector: Vec<f32>,
    arrays: Vec<Array>,
}

/// A choice among some actions, or values such as torques.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// The number of a discrete action.
    Integer(u32),
    /// An array with no name.
    Array(Array),
}

/// The names, types and shapes of a step's arrays. All steps of a log have the same.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct StepLayout {
    /// The observation's arrays, in the order of their names.
    pub observation: Vec<ArrayLayout>,
    /// `None` if the action is an integer.
    pub action: Option<ArrayLayout>,
}

impl Step {
    /// A step of stream 0 after which the episode goes on.
    pub fn new(
        observation: impl Into<Observation>,
        action: impl Into<Action>,
        reward: f32,
    ) -> Self {
        Self { observation: observation.into(), action: action.into(), reward, ..Self::default() }
    }

    /// The layout that a log must have to take it.
    pub fn layout(&self) -> StepLayout {
        let action = self.action.array().map(|array| array.layout.clone());
        StepLayout { observation: self.observation.layout(), action }
    }

    /// The size of its values.
    pub fn bytes(&self) -> usize {
        let last = self.final_observation.as_ref().map_or(0, Observation::bytes);
        self.action.as_bytes().len() + size_of::<f32>() + self.observation.bytes() + last
    }

    /// Checks that an empty log would take it.
    pub fn check(&self) -> Result<()> {
        limits::check("a step's size in bytes", self.bytes(), limits::STEP_BYTES_MAX)?;
        require!(self.reward.is_finite(), "a step's reward is {}", self.reward);
        self.observation.check("observation")?;
        if let Some(action) = self.action.array() {
            require!(action.layout.name.is_empty(), "a step's action cannot have a name");
            action.check("action")?;
        }
        if let Some(last) = &self.final_observation {
            require!(
                self.end.is_some(),
                "only a step that ends its episode has a final observation"
            );
            last.check("final observation")?;
            require!(
                last.layout() == self.observation.layout(),
                "a step's final observation must have the names, types and shapes of its observation"
            );
        }
        Ok(())
    }
}

impl Observation {
    /// Its values, if it is one vector of `f32` with no name.
    pub fn vector(&self) -> Option<&[f32]> {
        self.arrays.is_empty().then_some(&self.vector)
    }

    /// As [`vector`](Self::vector), to change them.
    pub fn vector_mut(&mut self) -> Option<&mut Vec<f32>> {
        self.arrays.is_empty().then_some(&mut self.vector)
    }

    /// Its arrays in the order of their names. There are none if it is a [`vector`](Self::vector).
    pub fn arrays(&self) -> &[Array] {
        &self.arrays
    }

    /// The array of this name.
    pub fn get(&self, name: &str) -> Option<&Array> {
        self.arrays.iter().find(|array| array.layout.name == name)
    }

    /// The arrays must be in the order of their names.
    pub(crate) fn from_sorted(arrays: Vec<Array>) -> Self {
        match &arrays[..] {
            [Array { layout, bytes }] if is_vector(layout) && layout.bytes() == bytes.len() => {
                bytemuck::pod_collect_to_vec::<u8, f32>(bytes).into()
            }
            _ => Self { vector: Vec::new(), arrays },
        }
    }

    /// Appends all its values.
    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(bytemuck::cast_slice(&self.vector));
        for array in &self.arrays {
            out.extend_from_slice(&array.bytes);
        }
    }

    fn layout(&self) -> Vec<ArrayLayout> {
        match self.vector() {
            Some(vector) => StepLayout::plain(vector.len()).observation,
            None => self.arrays.iter().map(|array| array.layout.clone()).collect(),
        }
    }

    fn bytes(&self) -> usize {
        let arrays: usize = self.arrays.iter().map(|array| array.bytes.len()).sum();
        arrays + size_of_val(&self.vector[..])
    }

    fn check(&self, what: &str) -> Result<()> {
        limits::check("an observation's width", self.vector.len(), limits::OBSERVATION_MAX)?;
        let is_finite = Dtype::F32.are_finite(bytemuck::cast_slice(&self.vector));
        require!(is_finite, "a step's {what} holds NaN or infinity");
        limits::check("an observation's number of arrays", self.arrays.len(), limits::ARRAYS_MAX)?;
        for pair in self.arrays.windows(2) {
            let name = &pair[0].layout.name;
            require!(
                !name.is_empty() && *name != pair[1].layout.name,
                "each array of a step's {what} needs a name of its own, which {name:?} is not"
            );
        }
        self.arrays.iter().try_for_each(|array| array.check(what))
    }
}

fn is_vector(layout: &ArrayLayout) -> bool {
    layout.name.is_empty() && layout.dtype == Dtype::F32 && layout.shape.len() == 1
}

impl From<Vec<f32>> for Observation {
    fn from(vector: Vec<f32>) -> Self {
        Self { vector, arrays: Vec::new() }
    }
}

impl From<Array> for Observation {
    fn from(array: Array) -> Self {
        Self::from_sorted(vec![array])
    }
}

impl From<Vec<Array>> for Observation {
    fn from(mut arrays: Vec<Array>) -> Self {
        arrays.sort_unstable_by(|a, b| a.layout.name.cmp(&b.layout.name));
        Self::from_sorted(arrays)
    }
}

impl Action {
    /// Its number, if it is discrete.
    pub fn integer(&self) -> Option<u32> {
        if let Self::Integer(number) = self { Some(*number) } else { None }
    }

    /// Its values, unless it is discrete.
    pub fn array(&self) -> Option<&Array> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Integer(number) => bytemuck::bytes_of(number),
            Self::Array(array) => &array.bytes,
        }
    }
}

impl Default for Action {
    fn default() -> Self {
        Self::Integer(0)
    }
}

impl From<u32> for Action {
    fn from(number: u32) -> Self {
        Self::Integer(number)
    }
}

impl From<Array> for Action {
    fn from(array: Array) -> Self {
        Self::Array(array)
    }
}

impl From<Vec<f32>> for Action {
    fn from(values: Vec<f32>) -> Self {
        Self::Array(Array::new(&[values.len()], &values))
    }
}

impl StepLayout {
    /// The layout of **plain** steps, which have a vector of `f32` and an integer action.
    pub fn plain(width: usize) -> Self {
        let vector = ArrayLayout { name: String::new(), dtype: Dtype::F32, shape: vec![width] };
        Self { observation: vec![vector], action: None }
    }

    /// Whether it is [plain](Self::plain), of any width.
    pub fn is_plain(&self) -> bool {
        self.action.is_none() && matches!(&self.observation[..], [only] if is_vector(only))
    }

    pub(crate) fn observation_bytes(&self) -> usize {
        self.observation.iter().map(ArrayLayout::bytes).sum()
    }

    pub(crate) fn action_bytes(&self) -> usize {
        self.action.as_ref().map_or(size_of::<u32>(), ArrayLayout::bytes)
    }
}

/// For example `observation (image u8[84, 84, 3], state f32[7]) and action f32[7]`.
impl fmt::Display for StepLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, array) in self.observation.iter().enumerate() {
            write!(f, "{}{array}", if at == 0 { "observation (" } else { ", " })?;
        }
        match &self.action {
            Some(action) => write!(f, ") and action {action}"),
            None => f.write_str(") and an integer action"),
        }
    }
}
