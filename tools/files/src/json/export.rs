//! A whole store as JSON Lines.
//!
//! ```text
//! {"store":{"format":3,"modalities":[…],"settings":{…},"last_id":9,"sleeps":2,"first_step":0}}
//! {"id":1,…,"has_slept":true,"vectors":{…}} each memory and dream, by rising id
//! {"step":{…}}                              each step, oldest first
//! {"state":{"name":…,"version":0,…}}        each state in pieces, the older version first
//! {"end":{"lines":12}}                      how many lines came before, so that a cut shows
//! ```
//!
//! Format 2 is read too. It differs only in how it says which memories have slept.

use anyhow::{Result, ensure};
use dormouse::{End, Header, Modality, Schema, Settings, Step, limits};
use serde::{Deserialize, Serialize};

use super::{Base64, List, Shown};

const FORMAT: u64 = 3;
const OLDEST_FORMAT: u64 = 2;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct HeaderLine {
    pub format: u64,
    modalities: List<ModalityFields, { limits::MODALITIES_MAX }>,
    settings: SettingsFields,
    last_id: u64,
    sleeps: u64,
    first_step: u64,
    /// Left out if it is 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    evicted: Option<u64>,
}

impl From<Header> for HeaderLine {
    fn from(Header { schema, last_id, sleeps, evicted, first_step }: Header) -> Self {
        let modalities = List(schema.modalities.iter().map(Into::into).collect());
        let (settings, evicted) = ((&schema.settings).into(), (evicted > 0).then_some(evicted));
        Self { format: FORMAT, modalities, settings, last_id, sleeps, first_step, evicted }
    }
}

impl HeaderLine {
    pub fn into_header(self) -> Result<Header> {
        let Self { format, modalities, settings, last_id, sleeps, first_step, evicted } = self;
        ensure!(format <= FORMAT, "the export has format {format}; upgrade Dormouse to read it");
        ensure!(format >= OLDEST_FORMAT, "the export has format {format}, which is no longer read");
        let modalities = modalities.0.into_iter().map(ModalityFields::into_modality);
        let modalities = modalities.collect::<Result<_>>()?;
        let schema = Schema { modalities, settings: settings.into() };
        schema.check()?;
        Ok(Header { schema, last_id, sleeps, first_step, evicted: evicted.unwrap_or(0) })
    }
}

/// A modality as it is printed.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModalityFields {
    name: String,
    width: usize,
    metric: String,
    encoder: Option<String>,
}

impl From<&Modality> for ModalityFields {
    fn from(modality: &Modality) -> Self {
        let (name, metric) = (modality.name.clone(), modality.metric.to_string());
        let encoder = Some(modality.encoder.clone()).filter(|encoder| !encoder.is_empty());
        Self { name, width: modality.width, metric, encoder }
    }
}

impl ModalityFields {
    pub(crate) fn into_modality(self) -> Result<Modality> {
        let modality = Modality::new(self.name, self.width, self.metric.parse()?);
        Ok(modality.encoder(self.encoder.unwrap_or_default()))
    }
}

macro_rules! settings_fields {
    ($($name:ident: $kind:ty,)*) => {
        /// Settings as they are printed.
        #[derive(Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct SettingsFields {
            $($name: $kind,)*
        }

        impl From<&Settings> for SettingsFields {
            fn from(settings: &Settings) -> Self {
                Self { $($name: settings.$name,)* }
            }
        }

        impl From<SettingsFields> for Settings {
            fn from(fields: SettingsFields) -> Self {
                let mut settings = Self::default();
                $(settings.$name = fields.$name;)*
                settings
            }
        }
    };
}

settings_fields! {
    score_initial: f64,
    score_max: f64,
    reinforcement: f64,
    decay: f64,
    dream_boost: f64,
    dream_share: f64,
    dream_cap_min: u64,
    steps_max: u64,
    bytes_max: Option<u64>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StepLine {
    observation: List<f32, { limits::OBSERVATION_MAX }>,
    action: u32,
    reward: f32,
    end: Option<EndName>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum EndName {
    Terminal,
    Truncated,
}

impl From<Step> for StepLine {
    fn from(Step { observation, action, reward, end }: Step) -> Self {
        let end = end.map(|end| match end {
            End::Terminal => EndName::Terminal,
            End::Truncated => EndName::Truncated,
        });
        Self { observation: List(observation), action, reward, end }
    }
}

impl From<StepLine> for Step {
    fn from(StepLine { observation, action, reward, end }: StepLine) -> Self {
        let end = end.map(|end| match end {
            EndName::Terminal => End::Terminal,
            EndName::Truncated => End::Truncated,
        });
        Self { observation: observation.0, action, reward, end }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StatePiece {
    pub name: String,
    /// 0 for the older version, and 1 for the newer if there are two.
    pub version: usize,
    /// Whether the next line belongs to this state too.
    pub more: bool,
    pub base64: Base64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Trailer {
    pub lines: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Part {
    Store(HeaderLine),
    Step(StepLine),
    State(StatePiece),
    End(Trailer),
    #[serde(untagged)]
    Memory(Shown),
}
