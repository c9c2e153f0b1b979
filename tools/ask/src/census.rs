//! What a store holds that can be asked about.

use std::collections::{BTreeMap, BTreeSet};

use dormouse::{Filter, Kind, Result, Snapshot};

/// What one pass over the memories in RAM finds.
#[derive(Default)]
pub struct Census<'a> {
    /// How many are pinned.
    pub pinned: usize,
    /// How many memories have a vector, for each modality in order.
    pub vectors: Vec<usize>,
    /// How many memories each frame has. `None` counts the places that have no frame.
    pub frames: BTreeMap<Option<&'a str>, usize>,
    /// The fields, by name.
    pub field_uses: BTreeMap<&'a str, FieldUse>,
}

/// How one field is used.
#[derive(Default)]
pub struct FieldUse {
    kinds: BTreeSet<Kind>,
    /// How many memories have it.
    pub memories: usize,
}

impl<'a> Census<'a> {
    /// Counts the memories that pass a filter.
    pub fn take(snapshot: &'a Snapshot, filter: &'a Filter) -> Result<Self> {
        let mut census = Self { vectors: vec![0; snapshot.modalities().len()], ..Self::default() };
        for memory in snapshot.list(filter)? {
            census.pinned += usize::from(memory.pinned);
            for (position, count) in census.vectors.iter_mut().enumerate() {
                *count += usize::from(memory.has_modality(position));
            }
            if memory.frame.is_some() || memory.place.is_some() {
                *census.frames.entry(memory.frame).or_default() += 1;
            }
            for (name, kind) in memory.fields.kinds() {
                let used = census.field_uses.entry(name).or_default();
                used.kinds.insert(kind);
                used.memories += 1;
            }
        }
        Ok(census)
    }
}

impl FieldUse {
    /// The kinds of its values, such as `float`.
    pub fn kind_names(&self) -> Vec<&'static str> {
        self.kinds.iter().map(|kind| kind.name()).collect()
    }
}
