//! What a commit reports, and what a change of settings would remove.

use std::fmt;

use crate::MemoryId;

/// What a transaction has done.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Committed {
    /// The id of each memory that was remembered, in order.
    pub remembered: Vec<MemoryId>,
    /// How many memories were updated. A memory counts once for each update of it.
    pub updated: usize,
    /// How many calls of `remember_unless_known` found their memory known.
    pub known: usize,
}

/// What a change of settings removes at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Removals {
    /// How many memories go, not counting dreams.
    pub memories: usize,
    /// How many dreams go.
    pub dreams: usize,
    /// How many of the oldest steps go.
    pub steps: usize,
}

impl fmt::Display for Removals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { memories, dreams, steps } = *self;
        let plural = |count| if count == 1 { "" } else { "s" };
        let ending = if memories == 1 { "y" } else { "ies" };
        write!(f, "{memories} memor{ending}, {dreams} dream{}", plural(dreams))?;
        write!(f, " and {steps} step{}", plural(steps))
    }
}
