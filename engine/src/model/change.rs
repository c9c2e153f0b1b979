//! Updates: which memories change, and how.

use crate::error::require;
use crate::{Attribute, Condition, Filter, Memory, MemoryId, Result, Schema, Transform, limits};

/// The memories that an update is for.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub enum Target {
    /// The memories with these ids, which must all exist.
    Ids(Vec<MemoryId>),
    /// The memory with this key, which must exist.
    Key(String),
    /// All memories that pass the filter when the update takes effect, which may be none.
    Filter(Box<Filter>),
}

impl Target {
    /// Roughly the RAM that it points to.
    pub(crate) fn bytes(&self) -> usize {
        match self {
            Self::Ids(ids) => size_of_val(&ids[..]),
            Self::Key(key) => key.len(),
            Self::Filter(filter) => {
                size_of::<Filter>() + filter.conditions.iter().map(Condition::bytes).sum::<usize>()
            }
        }
    }
}

impl From<MemoryId> for Target {
    fn from(id: MemoryId) -> Self {
        Self::Ids(vec![id])
    }
}

impl From<Vec<MemoryId>> for Target {
    fn from(ids: Vec<MemoryId>) -> Self {
        Self::Ids(ids)
    }
}

impl From<&str> for Target {
    fn from(key: &str) -> Self {
        Self::Key(key.into())
    }
}

impl From<Filter> for Target {
    fn from(filter: Filter) -> Self {
        Self::Filter(filter.into())
    }
}

/// What an update does to each of its memories. The parts take effect in the order of the fields.
///
/// Unless it gives a vector or changes the payload, it writes neither, and the memory stays where
/// it is in its index.
///
/// ```
/// # use dormouse::{Change, Memory};
/// let change = Change::from(Memory::new().field("room", "hall")).unset("note").add_tag("checked");
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(default, deny_unknown_fields))]
#[must_use]
pub struct Change {
    /// What is removed. A memory that lacks it is left as it is.
    pub unset: Vec<Attribute>,
    /// What is given here replaces what the memory has, field by field. The rest stays.
    pub set: Memory,
    /// Tags that are removed.
    pub remove_tags: Vec<String>,
    /// Tags that are added where they are missing.
    pub add_tags: Vec<String>,
    /// Moves the place and turns the orientation. The poses must all be in one frame.
    pub transform: Option<Transform>,
}

impl From<Memory> for Change {
    fn from(set: Memory) -> Self {
        Self { set, ..Self::default() }
    }
}

impl From<Transform> for Change {
    fn from(transform: Transform) -> Self {
        Self::new().transform(transform)
    }
}

impl Change {
    /// A change that does nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Removes the field or other [`Attribute`] of this name.
    pub fn unset(mut self, name: &str) -> Self {
        self.unset.push(Attribute::new(name));
        self
    }

    /// Adds a tag.
    pub fn add_tag(mut self, tag: impl Into<String>) -> Self {
        self.add_tags.push(tag.into());
        self
    }

    /// Removes a tag.
    pub fn remove_tag(mut self, tag: impl Into<String>) -> Self {
        self.remove_tags.push(tag.into());
        self
    }

    /// Moves the poses.
    pub fn transform(self, transform: Transform) -> Self {
        Self { transform: Some(transform), ..self }
    }

    /// Checks all that does not depend on the memories.
    ///
    /// # Errors
    /// If a store with this schema would refuse it.
    pub fn check(&self, schema: &Schema) -> Result<()> {
        for attribute in &self.unset {
            let is_needed = matches!(
                attribute,
                Attribute::Id | Attribute::Time | Attribute::Score | Attribute::Pinned
            );
            require!(!is_needed, "{attribute} cannot be unset, because every memory has it");
        }
        let tags = self.add_tags.len().max(self.remove_tags.len());
        limits::check("the number of tags", tags, limits::TAGS_MAX)?;
        if let Some(transform) = &self.transform {
            transform.check()?;
        }
        self.set.check_with(std::iter::empty(), schema)
    }

    /// Roughly the bytes that it gives each memory.
    pub(crate) fn bytes(&self) -> usize {
        let tags: usize = self.add_tags.iter().map(String::len).sum();
        self.set.bytes() - size_of::<Memory>() + tags
    }

    /// Applies the change to all parts but the vectors, which the writer borrows instead of
    /// copying.
    pub(crate) fn apply(&self, memory: &mut Memory) -> Result<()> {
        let Self { unset, set, remove_tags, add_tags, transform } = self;
        unset.iter().for_each(|attribute| memory.unset(attribute));
        memory.overlay(set);
        if let Some(tags) = &mut memory.tags {
            tags.retain(|tag| !remove_tags.contains(tag));
        }
        for tag in add_tags {
            let tags = memory.tags.get_or_insert_default();
            if !tags.contains(tag) {
                tags.push(tag.clone());
            }
        }
        if let Some(transform) = transform {
            memory.place = memory.place.map(|place| transform.move_place(place));
            memory.orientation = memory.orientation.map(|facing| transform.turn(facing));
        }
        memory.check_limits()
    }
}
