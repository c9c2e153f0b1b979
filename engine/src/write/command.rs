//! The commands that the writer takes: a user's operation, or an internal one from a dream, a merge
//! or a restore.

use std::sync::Arc;

use crate::model::{NumberedSchema, Score};
use crate::{Change, Memory, MemoryId, Merge, Operation, Result, Rows, Step, Time, Vector, limits};

pub(crate) enum Command<'a> {
    /// The time is given to a new memory that has none of its own.
    User(Operation, Time),
    RememberRows(Box<Rows<'a>>, Time),
    /// Removes a memory that nobody asked to forget, so its dreams stay and nothing is erased.
    Displace(MemoryId),
    /// Folds memories into one, as a night has planned.
    Merge(&'a Merge),
    /// Raises the score of a memory that a dream was made from.
    Boost(MemoryId),
    /// Adds a memory under a given id, which must be higher than any used so far.
    RememberAs(MemoryId, Box<Memory>, Time),
    /// Replaces all parts of a memory with those of a later version.
    Replace(MemoryId, Box<Memory>, Time),
    /// Makes a stored memory count as written since the last sleep, if it is still there.
    Touch(MemoryId),
    /// Sets the number of the first step, in a store that has had none.
    RestoreFirstStep(u64),
    /// Raises the store's counters to those of the store that is being restored.
    RestoreHistory {
        last_id: MemoryId,
        sleeps: u64,
        evicted: u64,
    },
    /// Sets how often a memory was dreamt of, and its score, which may be above `score_max`.
    RestoreStanding {
        id: MemoryId,
        score: Option<Score>,
        dreamt: u8,
    },
    /// Makes all memories so far count as having been through a night.
    RestoreSlept,
    /// Marks the budget in this commit as one that the store has had before, so that the states'
    /// share of it is not checked.
    RestoreBudget,
}

/// Ids and counts that a user may restore stay below this, which JSON and `f64` hold exactly.
const RESTORED_MAX: usize = 1 << 53;

impl Command<'_> {
    /// For an operation that adds no memory, and so needs no time.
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

    /// Checks what can be checked without the stored memories, and applies the command's change to
    /// `schema`, if it makes one.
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

    /// Roughly how much heap a user's operation holds.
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
