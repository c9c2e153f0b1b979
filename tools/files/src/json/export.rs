//! A whole store as JSON Lines.
//!
//! ```text
//! {"store":{"format":2,"modalities":[…],"settings":{…},"last_id":9,"sleeps":2,"first_step":0}}
//! {"id":1,…,"vectors":{…}}                  each memory and dream, by rising id
//! {"slept":true}                            among them: those above have been through a sleep,
//! {"updated":"door"}                        but this one was updated since
//! {"step":{…}}                              each step, oldest first
//! {"state":{"name":…,"version":0,…}}        each state in pieces, the older version first
//! {"end":{"lines":12}}                      how many lines came before, so that a cut shows
//! ```

use anyhow::Result;
use dormouse::{End, Modality, Settings, Step, limits};
use serde::{Deserialize, Serialize};

use super::{Base64, List, Shown};

pub(crate) const FORMAT: u64 = 2;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Header {
    pub format: u64,
    pub modalities: List<ModalityFields, { limits::MODALITIES_MAX }>,
    pub settings: SettingsFields,
    pub last_id: u64,
    pub sleeps: u64,
    #[serde(default)]
    pub first_step: u64,
    /// Left out if it is 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evicted: Option<u64>,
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
    Store(Header),
    Slept(bool),
    Updated(String),
    Step(StepLine),
    State(StatePiece),
    End(Trailer),
    #[serde(untagged)]
    Memory(Shown),
}
