//! What a transaction can do.

use std::sync::Arc;

use crate::error::require;
use crate::format::record;
use crate::model::{Schema, Score};
use crate::{Memory, MemoryId, Modality, Result, Rows, Settings, Step, Time, Vector, limits};

pub(crate) enum Operation<'a> {
    /// `now` dates a new memory that has no time. `id` is given when one is restored.
    Remember {
        memory: Box<Memory>,
        now: Time,
        id: Option<MemoryId>,
    },
    RememberRows(Box<Rows<'a>>, Time),
    Forget(MemoryId),
    /// Removes a memory that nobody asked to forget, so its dreams stay and nothing is erased.
    Displace(MemoryId),
    Reinforce(MemoryId),
    /// What a dream does for its source.
    Boost(MemoryId),
    Pin(MemoryId, bool),
    /// Makes a stored memory count as written since the last sleep, if it is still there.
    Touch(MemoryId),
    /// `None` removes the state.
    State(String, Option<Vec<u8>>),
    Step(Step),
    EndEpisode,
    RestoreFirstStep(u64),
    Define(Modality),
    /// Without `force`, settings that would remove anything at once are refused.
    Configure {
        settings: Box<Settings>,
        force: bool,
    },
    RestoreHistory {
        last_id: MemoryId,
        sleeps: u64,
        evicted: u64,
    },
    /// Sets how often a memory was dreamt of, and a score that may be above the ceiling.
    RestoreStanding {
        id: MemoryId,
        score: Option<Score>,
        dreamt: u8,
    },
    RestoreSlept,
    /// Says that the budget in this commit is one that the store has lived under before.
    RestoreBudget,
}

/// Ids and counts that a user may restore stay below this, which JSON and `f64` hold exactly.
const RESTORED_MAX: usize = 1 << 53;

impl Operation<'_> {
    /// Checks all that needs no stored memory, and makes any change to the schema.
    pub fn check(&self, schema: &mut Arc<Schema>) -> Result<()> {
        match self {
            Self::Remember { memory, id, .. } => {
                limits::check("a restored id", id.map_or(0, |id| id.0 as usize), RESTORED_MAX)?;
                memory.check(schema)
            }
            Self::RememberRows(rows, _) => rows.check(schema),
            Self::State(name, bytes) => {
                require!(!name.is_empty(), "a state needs a name");
                limits::check("a state's name length", name.len(), limits::NAME_BYTES_MAX)?;
                let bytes = bytes.as_ref().map_or(0, Vec::len);
                limits::check("a state's size in bytes", bytes, limits::STATE_BYTES_MAX)
            }
            Self::Step(step) => step.check(),
            Self::RestoreFirstStep(number) => {
                limits::check("a restored step's number", *number as usize, RESTORED_MAX)
            }
            Self::Define(modality) => Arc::make_mut(schema).define(modality),
            Self::Configure { settings, .. } => {
                settings.check().map(|()| Arc::make_mut(schema).settings = (**settings).clone())
            }
            Self::RestoreHistory { last_id, sleeps, evicted } => {
                let highest = last_id.0.max(*sleeps).max(*evicted);
                limits::check("a restored count", highest as usize, RESTORED_MAX)
            }
            Self::Forget(_)
            | Self::Displace(_)
            | Self::Reinforce(_)
            | Self::Boost(_)
            | Self::Pin(..)
            | Self::Touch(_)
            | Self::RestoreStanding { .. }
            | Self::RestoreSlept
            | Self::RestoreBudget
            | Self::EndEpisode => Ok(()),
        }
    }

    /// Roughly the RAM that it points to.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Remember { memory, .. } => {
                let tags = memory.tags.as_ref().map_or(0, Vec::capacity) * size_of::<String>();
                memory.bytes() + memory.vectors.capacity() * size_of::<Vector>() + tags
            }
            Self::State(name, bytes) => name.len() + bytes.as_ref().map_or(0, Vec::len),
            Self::Step(step) => record::step_bytes(step),
            _ => 0,
        }
    }
}
