//! The catalog's list of states: where the kept versions of each one lie.

use std::sync::Arc;

use super::IdMap;
use super::keys::shard_of;
use crate::format::{Extent, checksum};

/// The most that one entry of a state takes in a checkpoint, without its name.
const ENTRY_BYTES: usize = 56;

/// A few states with their versions, by rising name.
type Shard = Vec<(String, Vec<Extent>)>;

/// Names are spread over 4,096 shards by their hashes. Clones share the shards, so a commit copies
/// only the one that it changes, and keeps the sums up to date as it goes.
#[derive(Clone, Default)]
pub(crate) struct States {
    shards: IdMap<Arc<Shard>>,
    /// The bytes of all versions' records.
    pub record_bytes: u64,
    /// The most that listing all states once adds to a checkpoint.
    pub entry_bytes: u64,
}

/// Where a name is in a shard, or else where it belongs.
fn find(shard: &Shard, name: &str) -> Result<usize, usize> {
    shard.binary_search_by_key(&name, |(name, _)| name)
}

impl States {
    pub fn hash(name: &str) -> u64 {
        checksum(name.as_bytes(), 0)
    }

    /// The versions, newest first. There are none if the state does not exist.
    pub fn versions(&self, name: &str) -> &[Extent] {
        let shard = self.shards.get(shard_of(Self::hash(name)));
        shard.and_then(|shard| Some(&shard[find(shard, name).ok()?].1[..])).unwrap_or_default()
    }

    /// The name that has this hash.
    pub fn name(&self, hash: u64) -> Option<&str> {
        let mut names = self.shards.get(shard_of(hash))?.iter().map(|(name, _)| name);
        names.find(|name| Self::hash(name) == hash).map(String::as_str)
    }

    /// Each state's name and versions, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&String, &Vec<Extent>)> {
        self.shards
            .iter()
            .flat_map(|(_, shard)| shard.iter())
            .map(|(name, versions)| (name, versions))
    }

    /// Replaces a state's versions, and returns the old ones. With no new ones, the state is
    /// removed.
    pub(super) fn set(&mut self, name: &str, versions: &[Extent]) -> Vec<Extent> {
        let number = shard_of(Self::hash(name));
        let mut shard = self.shards.remove(number).unwrap_or_default();
        let states = Arc::make_mut(&mut shard);
        let (place, old) = match find(states, name) {
            Ok(place) => (place, states.remove(place).1),
            Err(place) => (place, Vec::new()),
        };
        if !versions.is_empty() {
            states.insert(place, (name.into(), versions.to_vec()));
        }
        if !shard.is_empty() {
            self.shards.insert(number, shard);
        }
        let records = |all: &[Extent]| all.iter().map(|one| u64::from(one.bytes)).sum::<u64>();
        let entry =
            |all: &[Extent]| if all.is_empty() { 0 } else { ENTRY_BYTES + name.len() } as u64;
        self.record_bytes = self.record_bytes + records(versions) - records(&old);
        self.entry_bytes = self.entry_bytes + entry(versions) - entry(&old);
        old
    }
}
