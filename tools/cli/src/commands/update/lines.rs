//! Updates that differ for each memory, such as the poses after a loop closure.

use std::collections::HashSet;
use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use dormouse::{Change, Error, Memory, MemoryId, Snapshot, Transaction};

use crate::json::Lines;
use crate::sources::vouch;

/// Adds an update for each line, and returns how many memories they are for.
pub fn stage(
    input: impl Read,
    encoders: &[String],
    snapshot: &Snapshot,
    transaction: &mut Transaction,
) -> Result<usize> {
    let (mut lines, mut ids) = (Lines::new(input), HashSet::new());
    loop {
        let update = next_update(&mut lines, encoders, snapshot);
        let Some((id, change)) = update.with_context(|| format!("line {}", lines.number))? else {
            return Ok(ids.len());
        };
        ids.insert(id);
        transaction.update(id, change);
    }
}

/// It is checked here, while its line is known.
fn next_update(
    lines: &mut Lines<impl Read>,
    encoders: &[String],
    snapshot: &Snapshot,
) -> Result<Option<(MemoryId, Change)>> {
    let Some(line) = lines.read()? else { return Ok(None) };
    let (id, mut parts) = (line.id, line.into_memory()?);
    let id = if let Some(id) = id {
        snapshot.summary(MemoryId(id))?.id
    } else if let Some(key) = parts.key.take() {
        snapshot.find(&key)?.ok_or(Error::UnknownKey(key))?
    } else {
        bail!("it needs the `id` or the `key` of a memory");
    };
    ensure!(parts != Memory::new(), "it gives nothing to set");
    ensure!(parts.dream.is_none(), "dreams are made by `dormouse sleep`");
    vouch(&mut parts, snapshot.modalities(), encoders)?;
    let change = Change::from(parts);
    change.check(snapshot.schema())?;
    Ok(Some((id, change)))
}
