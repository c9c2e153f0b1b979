//! A step's record, and the layout that says how to read it.
//!
//! ```text
//! seal | action | reward | observation | final observation, if any
//! ```
//!
//! A record holds only values. The names, types and shapes are stored once, in the schema. A log of
//! [plain](StepLayout::plain) steps stores no layout, since a record's length gives its width.

use super::codec::{Decoder, Encoder};
use super::{SEAL_BYTES, StepEntry, checksum, record, seal};
use crate::{Action, Array, ArrayLayout, Dtype, Observation, Step, StepLayout, limits};

const REWARD_BYTES: usize = size_of::<f32>();

pub(crate) fn record_bytes(step: &Step) -> usize {
    SEAL_BYTES + step.bytes()
}

/// The length of the values of a step that has no final observation.
pub(crate) fn content_bytes(layout: &StepLayout) -> usize {
    layout.action_bytes() + REWARD_BYTES + layout.observation_bytes()
}

/// The width of the observation in a plain step's record.
pub(crate) fn plain_width(entry: &StepEntry) -> usize {
    let fixed_bytes = SEAL_BYTES + size_of::<u32>() + REWARD_BYTES;
    let values = (entry.extent.bytes as usize).saturating_sub(fixed_bytes) / size_of::<f32>();
    if entry.has_final_observation { values / 2 } else { values }
}

/// Seals the records of one log. The layout is part of the seed, so that salvage never reads a
/// record by the layout that the log had before or after it was cleared.
#[derive(Clone, Copy)]
pub(crate) struct StepSeal(u64);

impl StepSeal {
    pub fn new(stored_layout: Option<&StepLayout>) -> Self {
        Self(stored_layout.map_or(0, |layout| {
            let mut bytes = Vec::new();
            encode_layout(&mut Encoder::new(&mut bytes), layout);
            checksum(&bytes, 0)
        }))
    }

    pub fn encode(self, out: &mut Vec<u8>, number: u64, step: &Step) {
        seal(out, record::step_seed(number) ^ self.0, |out| encode_content(out, step));
    }

    /// The values in a record, if it is sound.
    pub fn open(self, part: &[u8], number: u64) -> Option<&[u8]> {
        super::unseal(part, record::step_seed(number) ^ self.0)
    }
}

pub(super) fn encode_content(out: &mut Vec<u8>, step: &Step) {
    out.extend_from_slice(step.action.as_bytes());
    out.extend_from_slice(&step.reward.to_le_bytes());
    step.observation.write(out);
    if let Some(last) = &step.final_observation {
        last.write(out);
    }
}

/// The values of a step, as they lie in its record.
#[derive(Default)]
pub(crate) struct Content<'a> {
    pub action: &'a [u8],
    pub reward: f32,
    /// The observation, and then any final observation.
    pub observations: &'a [u8],
}

impl<'a> Content<'a> {
    #[inline]
    pub fn split(bytes: &'a [u8], action_bytes: usize) -> Option<Self> {
        let (action, rest) = bytes.split_at_checked(action_bytes)?;
        let (reward, observations) = rest.split_first_chunk()?;
        Some(Self { action, reward: f32::from_le_bytes(*reward), observations })
    }
}

/// Fills in a step's values, and reuses the buffer of its vector. No layout means a plain step.
pub(crate) fn decode_content(
    bytes: &[u8],
    layout: Option<&StepLayout>,
    has_final_observation: bool,
    step: &mut Step,
) -> Option<()> {
    let content = Content::split(bytes, layout.map_or(size_of::<u32>(), StepLayout::action_bytes))?;
    step.reward = content.reward;
    step.action = match layout.and_then(|layout| layout.action.clone()) {
        Some(layout) => Action::Array(Array { layout, bytes: content.action.into() }),
        None => Action::Integer(u32::from_le_bytes(content.action.try_into().ok()?)),
    };
    let mut observations = content.observations;
    step.final_observation = None;
    if has_final_observation {
        let last = observations.split_off(observations.len() / 2..)?;
        decode_observation(last, layout, step.final_observation.insert(Observation::default()))?;
    }
    decode_observation(observations, layout, &mut step.observation)
}

fn decode_observation(
    mut bytes: &[u8],
    layout: Option<&StepLayout>,
    observation: &mut Observation,
) -> Option<()> {
    let Some(layout) = layout else {
        let (values, []) = bytes.as_chunks() else { return None };
        let mut vector = observation.vector_mut().map(std::mem::take).unwrap_or_default();
        vector.clear();
        vector.extend(values.iter().map(|value| f32::from_le_bytes(*value)));
        *observation = vector.into();
        return Some(());
    };
    let mut arrays = Vec::new();
    for layout in &layout.observation {
        let values = bytes.split_off(..layout.bytes())?;
        arrays.push(Array { layout: layout.clone(), bytes: values.into() });
    }
    *observation = Observation::from_sorted(arrays);
    bytes.is_empty().then_some(())
}

/// What a layout adds to the schema.
pub(crate) fn layout_bytes(layout: &StepLayout) -> usize {
    Encoder::measure(|out| encode_layout(out, layout))
}

/// The observation's arrays and then the action's, which is one or none, each after their count.
pub(super) fn encode_layout(out: &mut Encoder<'_>, layout: &StepLayout) {
    for arrays in [&layout.observation[..], layout.action.as_slice()] {
        out.number(arrays.len() as u64);
        for ArrayLayout { name, dtype, shape } in arrays {
            out.text(name).number(*dtype as u64).number(shape.len() as u64);
            for length in shape {
                out.number(*length as u64);
            }
        }
    }
}

pub(super) fn decode_layout(input: &mut Decoder<'_>) -> Option<StepLayout> {
    let observation = decode_arrays(input, limits::ARRAYS_MAX).filter(|all| !all.is_empty())?;
    Some(StepLayout { observation, action: decode_arrays(input, 1)?.pop() })
}

fn decode_arrays(input: &mut Decoder<'_>, count_max: usize) -> Option<Vec<ArrayLayout>> {
    let mut arrays = Vec::new();
    for _ in 0..input.number().filter(|count| *count <= count_max as u64)? {
        let (name, dtype) = (input.string()?, *Dtype::ALL.get(input.number()? as usize)?);
        let mut array = ArrayLayout { name, dtype, shape: Vec::new() };
        for _ in 0..input.number()? {
            array.shape.push(input.number()? as usize);
        }
        array.check().ok()?;
        arrays.push(array);
    }
    Some(arrays)
}
