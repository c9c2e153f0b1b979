//! What each push says of the whole store. A robot's newest manifest is the truth about it, and
//! holds checksums of all else.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use dormouse::Schema;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::row::MemoryEntry;
use crate::{Error, Result};

/// Format 2 added orientations, frames and fields. A push of format 2 may follow those of format 1.
pub(crate) const FORMAT: u64 = 2;
/// Far above any real count, and low enough that sums of counts cannot overflow.
const COUNT_LIMIT: u64 = 1 << 55;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub format: u64,
    /// The identity of the store's lineage.
    pub store: u64,
    /// The identity of the store that pushed. It differs from `store` if that one came from a pull.
    pub writer: u64,
    /// Tells the store that pushed from its copies.
    pub folder: u64,
    /// The push's number, from 1.
    pub push: u64,
    /// The last push that was whole. Those before it are of no more use.
    pub base: u64,
    /// The store's revision, as its lineage counts.
    pub revision: u64,
    /// The memories up to this revision have been through an NREM.
    pub slept: u64,
    #[serde(rename = "life")]
    pub info: StoreInfo,
    /// What all nights have taken from an unpinned score, in millionths.
    pub faded: u64,
    /// The checksum of the entries of all memories, by rising id.
    pub digest: u64,
    #[serde(default, skip_serializing_if = "LeftOut::is_empty")]
    pub left_out: LeftOut,
}

/// What was damaged in the store before it could be sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LeftOut {
    /// The destination has no version of these, or an older one.
    pub memories: BTreeSet<u64>,
    pub steps: BTreeSet<u64>,
}

impl LeftOut {
    pub fn is_empty(&self) -> bool {
        self.memories.is_empty() && self.steps.is_empty()
    }
}

/// All of a store but its memories.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoreInfo {
    pub schema: Schema,
    pub last_id: u64,
    pub sleeps: u64,
    #[serde(default)]
    pub evicted: u64,
    pub steps: Range<u64>,
    /// The checksum of the last step, unless that is left out.
    pub last_step: Option<u64>,
    /// The newest step of each stream whose episode goes on, but for the last step of all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub open_steps: Vec<u64>,
    /// The checksums of each state's versions, newest first.
    pub states: BTreeMap<String, Vec<u64>>,
}

impl Manifest {
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("plain data can be written")
    }

    pub fn from_json(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u64,
        }
        let Version { format } = serde_json::from_str(json).map_err(Error::damaged)?;
        if format > FORMAT {
            return Err(Error::Invalid(format!(
                "the push has format {format}, but this release reads {FORMAT}; upgrade Dormouse"
            )));
        }
        let manifest: Self = serde_json::from_str(json).map_err(Error::damaged)?;
        manifest.info.schema.check().map_err(Error::damaged)?;
        let Self { push, base, revision, faded, .. } = manifest;
        let is_sound = (1..=push).contains(&base)
            && [push, revision, faded].iter().all(|count| *count < COUNT_LIMIT)
            && manifest.left_out.steps.iter().all(|number| manifest.info.steps.contains(number));
        if !is_sound {
            return Err(Error::damaged("a count is out of range"));
        }
        Ok(manifest)
    }

    pub fn has_step(&self, number: u64) -> bool {
        self.info.steps.contains(&number) && !self.left_out.steps.contains(&number)
    }

    /// A store's steps have no gaps, so a pull moves those before a gap up to close it.
    pub fn first_pulled_step(&self) -> u64 {
        self.info.steps.start + self.left_out.steps.len() as u64
    }

    pub fn is_whole(&self) -> bool {
        self.base == self.push
    }
}

impl StoreInfo {
    /// The checksums of all versions of all states.
    pub fn versions(&self) -> impl Iterator<Item = u64> {
        self.states.values().flatten().copied()
    }
}

pub(crate) fn digest(entries: &[MemoryEntry]) -> u64 {
    xxh3_64(bytemuck::cast_slice(entries))
}
