//! A step. A vector of floats is written as numbers, and any other array as Base64.
//!
//! ```text
//! {"observation":[0.5,1.0],"action":1,"reward":0.25,"end":null}
//! {"arrays":[{"name":"image","dtype":"u8","shape":[2,2],"base64":"AAECAw=="}],
//!  "action_array":{"dtype":"f32","shape":[1],"base64":"AACAPw=="},"reward":0.25,"end":null,"stream":3}
//! ```

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Base64, List};
use crate::{Action, Array, Dtype, End, Observation, Step, limits};

type FloatList = List<f32, { limits::OBSERVATION_MAX }>;
type Arrays = List<ArrayJson, { limits::ARRAYS_MAX }>;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ArrayJson {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    name: String,
    dtype: Dtype,
    shape: List<usize, { limits::ARRAY_AXES_MAX }>,
    base64: Base64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StepJson {
    #[serde(skip_serializing_if = "Option::is_none")]
    observation: Option<FloatList>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arrays: Option<Arrays>,
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    action_array: Option<ArrayJson>,
    reward: f32,
    end: Option<End>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    final_observation: Option<FloatList>,
    #[serde(skip_serializing_if = "Option::is_none")]
    final_arrays: Option<Arrays>,
}

impl From<&Array> for ArrayJson {
    fn from(array: &Array) -> Self {
        let Array { layout, bytes } = array.clone();
        let (shape, base64) = (List(layout.shape), Base64(bytes));
        Self { name: layout.name, dtype: layout.dtype, shape, base64 }
    }
}

impl From<ArrayJson> for Array {
    fn from(ArrayJson { name, dtype, shape, base64 }: ArrayJson) -> Self {
        Self::from_bytes(dtype, &shape.0, base64.0).named(name)
    }
}

fn split(observation: &Observation) -> (Option<FloatList>, Option<Arrays>) {
    match observation.vector() {
        Some(vector) => (Some(List(vector.into())), None),
        None => (None, Some(List(observation.arrays().iter().map(Into::into).collect()))),
    }
}

fn join<E: Error>(
    vector: Option<FloatList>,
    arrays: Option<Arrays>,
) -> Result<Option<Observation>, E> {
    match (vector, arrays) {
        (Some(_), Some(_)) => {
            Err(E::custom("an observation is given both as numbers and as arrays"))
        }
        (Some(List(vector)), None) => Ok(Some(vector.into())),
        (None, Some(List(arrays))) => {
            Ok(Some(arrays.into_iter().map(Array::from).collect::<Vec<_>>().into()))
        }
        (None, None) => Ok(None),
    }
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (observation, arrays) = split(&self.observation);
        let (final_observation, final_arrays) =
            self.final_observation.as_ref().map(split).unwrap_or_default();
        let json = StepJson {
            observation,
            arrays,
            action: self.action.integer(),
            action_array: self.action.array().map(Into::into),
            reward: self.reward,
            end: self.end,
            stream: (self.stream != 0).then_some(self.stream),
            final_observation,
            final_arrays,
        };
        json.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = StepJson::deserialize(deserializer)?;
        let action = match (json.action, json.action_array) {
            (Some(number), None) => Action::Integer(number),
            (None, Some(array)) => Action::Array(array.into()),
            _ => return Err(Error::custom("a step needs either `action` or `action_array`")),
        };
        Ok(Self {
            observation: join(json.observation, json.arrays)?
                .ok_or_else(|| Error::custom("a step needs either `observation` or `arrays`"))?,
            action,
            reward: json.reward,
            end: json.end,
            stream: json.stream.unwrap_or(0),
            final_observation: join(json.final_observation, json.final_arrays)?,
        })
    }
}
