//! A whole store as JSON Lines, in the form that [`crate::json::export`] describes.

use std::io::Write;

use dormouse::json::{Base64, WithId};
use dormouse::{Dreams, Filter, Item, MemoryId, Snapshot, Summary};
use rayon::prelude::*;

use super::pipeline::{ROUND_BYTES, write_in_order};
use super::select::ids;
use crate::Result;
use crate::import::is_user_state;
use crate::json::export::{MemoryLine, Part, StatePiece, Trailer};
use crate::json::write_line;
use crate::progress::Progress;

/// Keeps the lines of a large state short.
const PIECE_BYTES: usize = 3 << 20;
/// A number takes up to about four times as many bytes in JSON as in RAM.
const TEXT_BYTES_PER_BYTE: usize = 4;

/// Writes all that the snapshot holds, but for damaged states and the steps known to be damaged.
/// With a filter, it writes the schema and the memories that pass, and no steps or states.
pub fn jsonl(
    snapshot: &Snapshot,
    filter: Option<&Filter>,
    file: &mut impl Write,
    progress: Progress,
) -> Result<()> {
    write_line(file, &Part::Store(snapshot.header().into()))?;
    let ids = ids(snapshot, filter.unwrap_or(&Filter::new().dreams(Dreams::With)))?;
    let line = |id: &MemoryId| {
        let Summary { dreamt, has_slept, .. } = snapshot.summary(*id)?;
        let memory = WithId(*id, &snapshot.memory(*id)?);
        let mut text = Vec::with_capacity(4096);
        write_line(&mut text, &MemoryLine { memory, dreamt, has_slept })?;
        Result::<_>::Ok(text)
    };
    write_in_order(&ids, progress, line, |_, text| Ok(file.write_all(text)?))?;
    let mut buffer =
        LineBuffer { file, waiting: Vec::new(), waiting_bytes: 0, lines: 1 + ids.len() as u64 };
    if filter.is_none() {
        let steps = snapshot.stats().steps;
        for (done, item) in snapshot.step_and_state_items().enumerate() {
            let item = item?;
            let bytes = item.bytes();
            match item {
                Item::Step(step) => buffer.push(Part::Step(step), bytes)?,
                Item::State { name, versions } if is_user_state(&name) => {
                    buffer.push_state(&name, &versions)?;
                }
                Item::State { .. } | Item::Header(_) | Item::Memory { .. } => {}
            }
            if buffer.waiting.is_empty() && done < steps {
                progress("exporting steps", done as f32 / steps as f32);
            }
        }
    }
    buffer.push(Part::End(Trailer { lines: buffer.lines }), 0)?;
    buffer.flush()
}

/// Gathers lines, so that all cores can turn them into text.
struct LineBuffer<'a, W> {
    file: &'a mut W,
    waiting: Vec<Part>,
    waiting_bytes: usize,
    lines: u64,
}

impl<W: Write> LineBuffer<'_, W> {
    fn push(&mut self, part: Part, bytes: usize) -> Result<()> {
        self.waiting.push(part);
        self.waiting_bytes += bytes;
        self.lines += 1;
        if self.waiting_bytes * TEXT_BYTES_PER_BYTE >= ROUND_BYTES { self.flush() } else { Ok(()) }
    }

    fn push_state(&mut self, name: &str, versions: &[Vec<u8>]) -> Result<()> {
        let pieces = versions.iter().enumerate().flat_map(|(version, bytes)| {
            let pieces = bytes.chunks(PIECE_BYTES).chain(bytes.is_empty().then_some(&[][..]));
            pieces.map(move |piece| (version, piece))
        });
        let mut pieces = pieces.peekable();
        while let Some((version, piece)) = pieces.next() {
            let (more, base64) = (pieces.peek().is_some(), Base64(piece.to_vec()));
            let line = StatePiece { name: name.into(), version, more, base64 };
            self.push(Part::State(line), piece.len())?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let texts = self.waiting.par_drain(..).map(|part| {
            let mut text = Vec::with_capacity(4096);
            write_line(&mut text, &part).map(|()| text)
        });
        for text in texts.collect::<Vec<_>>() {
            self.file.write_all(&text?)?;
        }
        self.waiting_bytes = 0;
        Ok(())
    }
}
