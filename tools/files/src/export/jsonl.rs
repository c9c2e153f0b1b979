//! A whole store as JSON Lines, in the form that [`crate::json::export`] describes.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::Result;
use dormouse::{Dreams, End, Error, MemoryId, Snapshot, Step};

use super::{ids, in_order};
use crate::Progress;
use crate::import::user_states;
use crate::json::export::{FORMAT, Header, Part, StatePiece, Trailer};
use crate::json::{Base64, List, Shown, write_line};

/// Keeps the lines of a large state short.
const PIECE_BYTES: usize = 3 << 20;

/// What a line is made from.
enum Item {
    Memory(MemoryId),
    Slept,
    Updated(MemoryId),
    /// `ends_episode` is set if the next step is damaged.
    Step {
        number: u64,
        ends_episode: bool,
    },
}

/// Writes all that the snapshot holds, but for damaged states and the steps known to be damaged.
pub fn jsonl(snapshot: &Snapshot, file: &mut impl Write, progress: Progress) -> Result<()> {
    let stats = snapshot.stats();
    let header = Header {
        format: FORMAT,
        modalities: List(snapshot.modalities().iter().map(Into::into).collect()),
        settings: snapshot.settings().into(),
        last_id: stats.last_id.0,
        sleeps: stats.sleeps,
        first_step: snapshot.step_range().start,
        evicted: (stats.evicted > 0).then_some(stats.evicted),
    };
    write_line(file, &Part::Store(header))?;
    let items = items(snapshot)?;
    in_order(&items, progress, |item| line(snapshot, item), |_, line| Ok(file.write_all(line)?))?;
    let mut lines = 1 + items.len() as u64;
    for name in user_states(snapshot) {
        let versions = [if_sound(snapshot.previous_state(name))?, if_sound(snapshot.state(name))?];
        let pieces = versions.iter().flatten().enumerate().flat_map(|(version, bytes)| {
            let pieces = bytes.chunks(PIECE_BYTES).chain(bytes.is_empty().then_some(&[][..]));
            pieces.map(move |piece| (version, piece))
        });
        let mut pieces = pieces.peekable();
        while let Some((version, piece)) = pieces.next() {
            let (more, base64) = (pieces.peek().is_some(), Base64(piece.to_vec()));
            write_line(
                file,
                &Part::State(StatePiece { name: name.into(), version, more, base64 }),
            )?;
            lines += 1;
        }
    }
    Ok(write_line(file, &Part::End(Trailer { lines }))?)
}

fn if_sound(state: dormouse::Result<Option<Vec<u8>>>) -> dormouse::Result<Option<Vec<u8>>> {
    match state {
        Err(Error::Damaged { .. }) => Ok(None),
        state => state,
    }
}

fn items(snapshot: &Snapshot) -> Result<Vec<Item>> {
    let ids = ids(snapshot, Dreams::With)?;
    let has_slept = |id: &MemoryId| snapshot.summary(*id).is_ok_and(|memory| memory.has_slept);
    let (old, new) = ids.split_at(ids.iter().rposition(has_slept).map_or(0, |last| last + 1));
    let mut items: Vec<_> = old.iter().copied().map(Item::Memory).collect();
    items.extend((!old.is_empty()).then_some(Item::Slept));
    items.extend(old.iter().copied().filter(|id| !has_slept(id)).map(Item::Updated));
    items.extend(new.iter().copied().map(Item::Memory));
    let damaged: BTreeSet<_> = snapshot.damaged_steps().collect();
    for number in snapshot.step_range().filter(|number| !damaged.contains(number)) {
        items.push(Item::Step { number, ends_episode: damaged.contains(&(number + 1)) });
    }
    Ok(items)
}

fn line(snapshot: &Snapshot, item: &Item) -> Result<Vec<u8>> {
    let part = match *item {
        Item::Memory(id) => {
            let dreamt = snapshot.summary(id)?.dreamt;
            Part::Memory(Shown::whole(id, snapshot.memory(id)?).dreamt(dreamt))
        }
        Item::Slept => Part::Slept(true),
        // Only a key can update a memory.
        Item::Updated(id) => Part::Updated(snapshot.details(id)?.key.unwrap_or_default()),
        Item::Step { number, ends_episode } => {
            let mut step = Step::default();
            snapshot.read_steps(number, std::slice::from_mut(&mut step))?;
            step.end = step.end.or(ends_episode.then_some(End::Truncated));
            Part::Step(step.into())
        }
    };
    let mut line = Vec::with_capacity(4096);
    write_line(&mut line, &part)?;
    Ok(line)
}
