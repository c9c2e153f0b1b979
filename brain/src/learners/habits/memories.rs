//! Habits as memories: one for each cue. Its vector is the cue, its note the habit, and its payload
//! what each action did there.
//!
//! When a cue's memory has faded, the cues that led there still name it. It then counts as worth
//! nothing, and not as unexplored, so an actor is not drawn back to the dead ends that it has
//! forgotten.

use dormouse::{Filter, Memory, MemoryId, Metric, Modality, Snapshot, Transaction};

use super::table::{ActionStats, HabitTable};
use crate::state::Plain;
use crate::{Error, Result};

const MEDIA_TYPE: &str = "application/vnd.dormouse.habit";

type SavedHabit = (Vec<i16>, Vec<ActionStats<Vec<i16>>>);

pub(super) fn write<const CUE: usize>(
    table: &mut HabitTable<CUE>,
    name: &str,
    snapshot: &Snapshot,
    transaction: &mut Transaction,
) {
    table.propagate();
    // The last save's transaction may have failed, or been dropped.
    let sent = std::mem::take(&mut table.saved_rows);
    let before = std::mem::replace(&mut table.saved_after, snapshot.stats().revision);
    if !sent.is_empty() && written_since(before, name, snapshot) < sent.len() {
        for at in sent {
            table.rows[at].changed = true;
        }
    }
    if table.rows.iter().any(|row| row.changed) && snapshot.modality(name).is_err() {
        transaction.define(Modality::new(name, CUE, Metric::L2));
    }
    for at in 0..table.rows.len() {
        let stored = table.rows[at].memory.filter(|&id| snapshot.contains(id));
        if std::mem::take(&mut table.rows[at].changed) {
            // Remembering its key again would reinforce a habit that changed without being used.
            match stored {
                Some(id) => transaction.update(id, memory(table, at, name)),
                None => transaction.remember(memory(table, at, name)),
            };
            table.saved_rows.push(at);
        }
        if let Some(id) = stored
            && std::mem::take(&mut table.rows[at].used)
        {
            transaction.reinforce(id);
        }
    }
}

fn written_since(revision: u64, name: &str, snapshot: &Snapshot) -> usize {
    let filter = Filter::new().tag(name);
    snapshot
        .list(&filter)
        .map_or(0, |habits| habits.filter(|habit| habit.revision > revision).count())
}

/// Fills a blank table. A habit that is damaged is left out, and so learned again.
pub(super) fn read<const CUE: usize>(
    mut table: HabitTable<CUE>,
    name: &str,
    snapshot: &Snapshot,
) -> Result<HabitTable<CUE>> {
    let mut habits = Vec::new();
    for summary in snapshot.list(&Filter::new().tag(name))? {
        let Memory { key, payload, .. } = match snapshot.memory(summary.id) {
            Err(damage @ dormouse::Error::Damaged { .. }) => {
                log::warn!("the habit in memory {} is lost: {damage}", summary.id);
                continue;
            }
            memory => memory?,
        };
        if let Some(payload) = payload.filter(|payload| payload.media_type == MEDIA_TYPE) {
            let is_own = key.is_some_and(|key| key.starts_with(&format!("{name}/")));
            habits.push((is_own, summary.id, payload.bytes));
        }
    }
    // A habit that was merged from another robot has another key. It is never written to, and counts
    // only for a cue that has no habit of its own.
    habits.sort_by_key(|&(is_own, ..)| !is_own);
    for (is_own, id, bytes) in habits {
        add(&mut table, is_own.then_some(id), &bytes).ok_or_else(|| {
            let actions = table.actions;
            Error::Invalid(format!(
                "memory {id} of {name:?} is not a habit with a cue of {CUE} and {actions} actions"
            ))
        })?;
    }
    Ok(table)
}

fn memory<const CUE: usize>(table: &HabitTable<CUE>, at: usize, name: &str) -> Memory {
    let row = &table.rows[at];
    let stats = row.stats.iter().map(|&ActionStats { tries, relief, ref led_to }| {
        let led_to = led_to.iter().map(|&(next, share)| (table.rows[next].cue.to_vec(), share));
        ActionStats { tries, relief, led_to: led_to.collect() }
    });
    let record: SavedHabit = (row.cue.to_vec(), stats.collect());
    let habit = table.habit(at).map_or("none yet".into(), |action| format!("action {action}"));
    Memory::new()
        .key(format!("{name}/{}", row.cue.map(|value| value.to_string()).join(",")))
        .vector(name, row.cue.map(f32::from))
        .tag(name)
        .note(format!("habit: {habit}"))
        .payload(MEDIA_TYPE, record.encode())
}

/// Adds a habit unless its cue has one. `None` if the bytes do not fit the table.
fn add<const CUE: usize>(
    table: &mut HabitTable<CUE>,
    id: Option<MemoryId>,
    bytes: &[u8],
) -> Option<()> {
    let (cue, stored) =
        SavedHabit::decode(bytes).ok().filter(|(_, stats)| stats.len() == table.actions)?;
    let mut row_of = |cue: Vec<i16>| Some(table.row_of(cue.try_into().ok()?));
    let row = row_of(cue)?;
    let stats = stored.into_iter().map(|ActionStats { tries, relief, led_to }| {
        let led_to = led_to.into_iter().map(|(cue, share)| Some((row_of(cue)?, share)));
        Some(ActionStats { tries, relief, led_to: led_to.collect::<Option<_>>()? })
    });
    let stats = stats.collect::<Option<_>>()?;
    if table.rows[row].stats.is_empty() {
        table.fill(row, stats);
        table.rows[row].memory = id;
    }
    Some(())
}
