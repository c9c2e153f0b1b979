//! Finding a memory by its key. RAM holds hashes alone; the record says whether a match is real.

use std::sync::Arc;

use super::IdMap;
use crate::MemoryId;
use crate::format::checksum;

/// Entries of forgotten memories linger until their shard has doubled.
#[derive(Clone, Default)]
pub(crate) struct Keys(IdMap<Arc<Vec<(u64, MemoryId)>>>);

fn shard_of(hash: u64) -> u64 {
    hash >> 52
}

impl Keys {
    pub fn hash(key: &str) -> u64 {
        checksum(key.as_bytes(), 0)
    }

    pub fn candidates(&self, hash: u64) -> impl Iterator<Item = MemoryId> {
        let entries = self.0.get(shard_of(hash)).into_iter().flat_map(|shard| shard.iter());
        entries.filter(move |entry| entry.0 == hash).map(|entry| entry.1)
    }

    pub fn insert(&mut self, hash: u64, id: MemoryId, is_live: impl Fn(MemoryId) -> bool) {
        let Some((shard, ())) = self.0.get_mut(shard_of(hash)) else {
            self.0.insert(shard_of(hash), Arc::new(vec![(hash, id)]));
            return;
        };
        let shard = Arc::make_mut(shard);
        if shard.len().is_power_of_two() {
            shard.retain(|entry| is_live(entry.1));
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
