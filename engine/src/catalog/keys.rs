//! Finding a memory by its key. RAM holds only the keys' hashes, so a match must be checked against
//! the memory's record.

use std::sync::Arc;

use super::IdMap;
use crate::MemoryId;
use crate::format::checksum;

/// Hashes and ids in 4,096 shards. The entries of forgotten memories are pruned only when a shard's
/// length reaches a power of two.
#[derive(Clone, Default)]
pub(crate) struct Keys(IdMap<Arc<Vec<(u64, MemoryId)>>>);

/// The top 12 bits of a hash.
pub(super) fn shard_of(hash: u64) -> u64 {
    hash >> (u64::BITS - 12)
}

impl Keys {
    pub fn hash(key: &str) -> u64 {
        checksum(key.as_bytes(), 0)
    }

    /// The memories whose keys may have this hash.
    pub fn candidates(&self, hash: u64) -> impl Iterator<Item = MemoryId> {
        let entries = self.0.get(shard_of(hash)).into_iter().flat_map(|shard| shard.iter());
        entries.filter(move |(own, _)| *own == hash).map(|(_, id)| *id)
    }

    pub fn insert(&mut self, hash: u64, id: MemoryId, is_live: impl Fn(MemoryId) -> bool) {
        let Some((shard, ())) = self.0.get_mut(shard_of(hash)) else {
            self.0.insert(shard_of(hash), Arc::new(vec![(hash, id)]));
            return;
        };
        let shard = Arc::make_mut(shard);
        if shard.len().is_power_of_two() {
            shard.retain(|(_, id)| is_live(*id));
        }
        shard.push((hash, id));
    }

    pub fn remove(&mut self, hash: u64, id: MemoryId) {
        if let Some((shard, ())) = self.0.get_mut(shard_of(hash)) {
            Arc::make_mut(shard).retain(|entry| *entry != (hash, id));
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, MemoryId)> {
        self.0.iter().flat_map(|(_, shard)| shard.iter().copied())
    }
}
