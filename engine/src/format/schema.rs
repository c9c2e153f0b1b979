//! The schema on disk: the modalities by number, and then each setting under a number of its own.
//! A setting that is missing has its default, so a later format can add one.

use super::codec::{Decoder, Encoder};
use super::step;
use crate::model::NumberedSchema;
use crate::{Metric, Modality, Settings};

/// The metrics by the numbers that stand for them.
pub(super) const METRICS: [Metric; 3] = [Metric::Cosine, Metric::L2, Metric::Dot];

// Settings 0 to 8 are numbered by their order in `encode`. These follow them.
const MERGE_RADIUS: u64 = 9;
const MERGED_AT: u64 = 10;
/// Comes once for each modality that has a distance, and is followed by its name.
const MERGE_WITHIN: u64 = 11;
const ERASED_AT: u64 = 12;
/// Has the value 0, and is followed by the layout.
const STEP_LAYOUT: u64 = 13;

pub(crate) fn encode(schema: &NumberedSchema) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut out = Encoder::new(&mut bytes);
    out.number(schema.dropped).number(schema.modalities.len() as u64);
    for (modality, record_name) in schema.modalities.iter().zip(&schema.record_names) {
        let Modality { name, width, metric, encoder } = modality;
        let metric = METRICS.iter().take_while(|other| *other != metric).count();
        out.text(name).text(record_name).text(encoder).number(*width as u64).number(metric as u64);
    }
    let Settings {
        score_initial,
        score_max,
        reinforcement,
        decay,
        dream_boost,
        dream_share,
        dream_cap_min,
        steps_max,
        bytes_max,
        ref merge_within,
        merge_radius,
    } = *schema.settings();
    let floats = [score_initial, score_max, reinforcement, decay, dream_boost, dream_share];
    let counts = [dream_cap_min, steps_max].into_iter().chain(bytes_max);
    for (setting, value) in (0..).zip(floats.map(f64::to_bits).into_iter().chain(counts)) {
        out.number(setting).number(value);
    }
    out.number(MERGE_RADIUS).number(merge_radius.to_bits());
    out.number(MERGED_AT).number(schema.merged_at);
    if schema.erased_at > 0 {
        out.number(ERASED_AT).number(schema.erased_at);
    }
    if let Some(layout) = &schema.step_layout {
        step::encode_layout(out.number(STEP_LAYOUT).number(0), layout);
    }
    for (name, distance) in merge_within {
        out.number(MERGE_WITHIN).number(distance.to_bits()).text(name);
    }
    bytes
}

/// `None` if the bytes are malformed, or are not a valid schema.
pub(crate) fn decode(bytes: &[u8]) -> Option<NumberedSchema> {
    let mut input = Decoder(bytes);
    let mut schema = NumberedSchema { dropped: input.number()?, ..NumberedSchema::default() };
    for number in 0..input.number().filter(|count| *count <= u64::BITS.into())? {
        let name = input.text()?;
        let record_name = input.string()?;
        let encoder = input.text()?;
        let width = input.number()?;
        let metric = METRICS.get(input.number()? as usize)?;
        let modality = Modality::new(name, width as usize, *metric).encoder(encoder);
        if !schema.is_dropped(number as usize) {
            schema.live.modalities.push(modality.clone());
        }
        schema.modalities.push(modality);
        schema.record_names.push(record_name);
    }
    let settings = &mut schema.live.settings;
    while !input.is_empty() {
        let (setting, value) = (input.number()?, input.number()?);
        let float = f64::from_bits(value);
        match setting {
            0 => settings.score_initial = float,
            1 => settings.score_max = float,
            2 => settings.reinforcement = float,
            3 => settings.decay = float,
            4 => settings.dream_boost = float,
            5 => settings.dream_share = float,
            6 => settings.dream_cap_min = value,
            7 => settings.steps_max = value,
            8 => settings.bytes_max = Some(value),
            MERGE_RADIUS => settings.merge_radius = float,
            MERGED_AT => schema.merged_at = value,
            ERASED_AT => schema.erased_at = value,
            STEP_LAYOUT => schema.step_layout = Some(step::decode_layout(&mut input)?.into()),
            MERGE_WITHIN => drop(settings.merge_within.insert(input.string()?, float)),
            _ => return None,
        }
    }
    (schema.has_all(schema.dropped) && schema.check().is_ok()).then_some(schema)
}
