//! The memories that `forget` and `update` act on.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};
use dormouse::{Dreams, Error, Filter, MemoryId, Snapshot};

use super::filters::Filters;
use crate::error::wrong_usage;

/// Memories by id, by key or by filter. Of those that are named, only the ones that pass count.
#[derive(clap::Args)]
pub struct Selection {
    /// The ids of the memories
    #[arg(value_name = "ID")]
    ids: Vec<u64>,
    /// Take the memory that has this key. Repeat it for several
    #[arg(long = "key", value_name = "KEY")]
    keys: Vec<String>,
    #[command(flatten)]
    filters: Filters,
    /// Take dreams, and no memories
    #[arg(long)]
    dreams: bool,
}

impl Selection {
    pub fn is_empty(&self) -> bool {
        !self.names_memories() && !self.dreams && self.filters.is_empty()
    }

    /// Refuses arguments that are wrong, or that would take every memory by accident.
    pub fn check(&self) -> Result<()> {
        if self.is_empty() {
            return Err(wrong_usage(anyhow!(
                "say which memories, by id, with --key or with a filter; --where true takes them \
                 all"
            )));
        }
        self.filters.refuse_missing_unit()?;
        self.filter().map(drop)
    }

    /// The ids in ascending order. An unknown id or key is an error.
    pub fn ids(&self, snapshot: &Snapshot) -> Result<Vec<MemoryId>> {
        let mut named = BTreeSet::new();
        for id in &self.ids {
            named.insert(snapshot.summary(MemoryId(*id))?.id);
        }
        for key in &self.keys {
            named.insert(snapshot.find(key)?.ok_or_else(|| Error::UnknownKey(key.clone()))?);
        }
        let filter = self.filter()?;
        let passing = snapshot.list(&filter)?.map(|memory| memory.id);
        Ok(passing.filter(|id| named.is_empty() || named.contains(id)).collect())
    }

    /// The noun for a report: "memory" or "dream".
    pub fn noun(&self) -> &'static str {
        if self.dreams { "dream" } else { "memory" }
    }

    fn names_memories(&self) -> bool {
        !self.ids.is_empty() || !self.keys.is_empty()
    }

    fn filter(&self) -> Result<Filter> {
        self.filters.filter(if self.dreams {
            Dreams::Only
        } else if self.names_memories() {
            Dreams::With
        } else {
            Dreams::Without
        })
    }
}
