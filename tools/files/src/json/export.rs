//! A whole store as JSON Lines.
//!
//! ```text
//! {"store":{"format":3,"modalities":[…],"settings":{…},"last_id":9,"sleeps":2,"first_step":0}}
//! {"id":1,…,"vectors":{…},"has_slept":true} each memory and dream, by rising id
//! {"step":{…}}                              each step, oldest first
//! {"state":{"name":…,"version":0,…}}        each state in pieces, the older version first
//! {"end":{"lines":12}}                      how many lines came before, so that a cut shows
//! ```
//!
//! Format 2 is read too. It has no orientations, frames or fields, and says in another way which
//! memories have slept.

use dormouse::json::{Base64, List, WithId};
use dormouse::{Header, Modality, Schema, Settings, Step, limits};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::require;

const FORMAT: u64 = 3;
const OLDEST_FORMAT: u64 = 2;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct HeaderLine {
    pub format: u64,
    modalities: List<Modality, { limits::MODALITIES_MAX }>,
    settings: Settings,
    last_id: u64,
    sleeps: u64,
    first_step: u64,
    /// Left out if it is 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    evicted: Option<u64>,
}

impl From<Header> for HeaderLine {
    fn from(Header { schema, last_id, sleeps, evicted, first_step }: Header) -> Self {
        let modalities = List(schema.modalities);
        let (settings, evicted) = (schema.settings, (evicted > 0).then_some(evicted));
        Self { format: FORMAT, modalities, settings, last_id, sleeps, first_step, evicted }
    }
}

impl HeaderLine {
    pub fn into_header(self) -> Result<Header> {
        let Self { format, modalities, settings, last_id, sleeps, first_step, evicted } = self;
        require!(format <= FORMAT, "the export has format {format}; upgrade Dormouse to read it");
        require!(
            format >= OLDEST_FORMAT,
            "the export has format {format}, which is no longer read"
        );
        let schema = Schema { modalities: modalities.0, settings };
        schema.check()?;
        Ok(Header { schema, last_id, sleeps, first_step, evicted: evicted.unwrap_or(0) })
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
    Step(Step),
    State(StatePiece),
    End(Trailer),
}

/// A memory with what sleep has done to it.
#[derive(Serialize)]
pub(crate) struct MemoryLine<'a> {
    #[serde(flatten)]
    pub memory: WithId<'a>,
    #[serde(skip_serializing_if = "is_default")]
    pub dreamt: u8,
    #[serde(skip_serializing_if = "is_default")]
    pub has_slept: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
