//! What the writer can be told: a user's operation, or a step of a dream or of a restore.

use std::sync::Arc;

use crate::model::{NumberedSchema, Score};
use crate::{Change, Memory, MemoryId, Merge, Operation, Result, Rows, Step, Time, Vector, limits};

pub(crate) enum Command<'a> {
    /// The time dates a new memory that has none.
    User(Operation, Time),
    RememberRows(Box<Rows<'a>>, Time),
    /// Removes a memory that nobody asked to forget, so its dreams stay and nothing is erased.
    Displace(MemoryId),
    /// Folds memories into one, as a night has planned.
    Merge(&'a Merge),
    /// What a dream does for its source.
    Boost(MemoryId),
    /// Adds a memory under an id that is above all used so far.
    RememberAs(MemoryId, Box<Memory>, Time),
    /// Puts a later version of a memory in the place of all that it held.
    Replace(MemoryId, Box<Memory>, Time),
    /// Makes a stored memory count as written since the last sleep, if it is still there.
    Touch(MemoryId),
    RestoreFirstStep(u64),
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

impl Command<'_> {
    /// For an operation that dates no memory.
    pub fn undated(operation: Operation) -> Self {
        Self::User(operation, Time(0))
    }

    pub fn operation(&self) -> Option<&Operation> {
        if let Self::User(operation, _) = self { Some(operation) } else { None }
    }

    /// Whether staging it needs the indexes.
    pub fn searches(&self) -> bool {
        matches!(self.operation(), Some(Operation::RememberUnlessKnown(_)))
    }

    /// Checks all that needs no stored memory, and makes any change to the schema.
    pub fn check(&self, schema: &mut Arc<NumberedSchema>) -> Result<()> {
        let check_restored = |what, number: u64| limits::check(what, number as usize, RESTORED_MAX);
        match self {
            Self::User(operation, _) => operation.check(schema),
            Self::RememberRows(rows, _) => rows.check(&schema.live),
            Self::RememberAs(id, memory, _) | Self::Replace(id, memory, _) => {
                check_restored("a restored id", id.0)?;
                memory.check(&schema.live)
            }
            Self::RestoreFirstStep(number) => check_restored("a restored step's number", *number),
            Self::RestoreHistory { last_id, sleeps, evicted } => {
                check_restored("a restored count", last_id.0.max(*sleeps).max(*evicted))
            }
            Self::Displace(_)
            | Self::Merge(_)
            | Self::Boost(_)
            | Self::Touch(_)
            | Self::RestoreStanding { .. }
            | Self::RestoreSlept
            | Self::RestoreBudget => Ok(()),
        }
    }

    /// Roughly the RAM that a user's operation points to.
    pub fn bytes(&self) -> usize {
        let memory_bytes = |memory: &Memory| {
            let tags = memory.tags.as_ref().map_or(0, Vec::capacity) * size_of::<String>();
            memory.bytes() + memory.vectors.capacity() * size_of::<Vector>() + tags
        };
        match self.operation() {
            Some(Operation::Remember(memory) | Operation::RememberUnlessKnown(memory)) => {
                memory_bytes(memory)
            }
            Some(Operation::Update { target, change }) => {
                size_of::<Change>() + change.bytes() + target.bytes()
            }
            Some(Operation::PutState { name, bytes }) => name.len() + bytes.len(),
            Some(Operation::PushStep(step) | Operation::PushStepOfAnyWidth(step)) => {
                size_of::<Step>() + step.bytes()
            }
            _ => 0,
        }
    }
}
