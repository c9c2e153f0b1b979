//! JSON Lines: an export, or lines such as `remember` reads.

use std::fs::File;
use std::path::Path;

use dormouse::{Item, MemoryId, Modality, limits};

use super::context::ReadContext;
use super::entry::Entry;
use super::source::{Source, Work};
use crate::Result;
use crate::error::{Context, bail, require};
use crate::json::export::{HeaderLine, StatePiece};
use crate::json::{Line, Lines};

pub fn open(path: &Path) -> Result<Box<dyn Source>> {
    let file = File::open(path)?;
    let bytes = file.metadata()?.len();
    Ok(Box::new(JsonLines { lines: Lines::new(file), bytes, lines_met: 0, export: None }))
}

struct JsonLines {
    lines: Lines<File>,
    bytes: u64,
    /// How many lines have been read, not counting blank ones.
    lines_met: u64,
    /// `None` unless the first line is the header of an export.
    export: Option<Export>,
}

struct Export {
    format: u64,
    modalities: Vec<Modality>,
    previous_id: u64,
}

impl Export {
    fn memory(&mut self, line: Line) -> Result<Item> {
        let id = line.id.context("a memory in an export needs its `id`")?;
        require!(
            id > self.previous_id,
            "id {id} follows {}, but the ids of an export must rise",
            self.previous_id
        );
        self.previous_id = id;
        let (dreamt, has_slept) = (line.dreamt.unwrap_or(0), line.has_slept.unwrap_or(false));
        let mut memory = line.into_memory()?;
        if self.format == 2 {
            memory.upgrade_from_format_1();
        }
        for vector in &mut memory.vectors {
            let modality = self.modalities.iter().find(|known| known.name == vector.modality);
            let encoder = modality.map(|modality| modality.encoder.clone());
            vector.encoder = encoder.filter(|encoder| !encoder.is_empty());
        }
        Ok(Item::Memory { id: MemoryId(id), memory, dreamt, has_slept })
    }
}

const CUT: &str = "the export is cut short: its `end` line is missing";

impl Source for JsonLines {
    fn read(&mut self, _: &mut ReadContext<'_>) -> Result<Option<Work>> {
        Ok(self.entry()?.map(Work::Ready))
    }

    fn position(&self) -> u64 {
        self.lines.number
    }

    fn progress(&self) -> f32 {
        self.lines.bytes_read as f32 / self.bytes as f32
    }
}

impl JsonLines {
    fn entry(&mut self) -> Result<Option<Entry>> {
        let Some(mut line) = self.next_line()? else {
            require!(self.export.is_none(), "{CUT}");
            require!(self.lines_met > 0, "the file is empty");
            return Ok(None);
        };
        if let Some(header) = line.store.take_if(|_| self.lines_met == 1) {
            return self.begin(*header).map(Some);
        }
        let Some(export) = &mut self.export else {
            require!(line.is_memory(), "this is part of an export whose first line is missing");
            let memory = line.into_memory()?;
            require!(
                memory.dream.is_none(),
                "a dream can be imported only as part of a whole export"
            );
            return Ok(Some(Entry::Memory(memory)));
        };
        if let Some(step) = line.step {
            return Ok(Some(Entry::Exported(Item::Step(step))));
        }
        let is_of_format_2 = line.slept.is_some() || line.updated.is_some();
        require!(
            !is_of_format_2 || export.format == 2,
            "only an export of format 2 can have this line"
        );
        if line.slept.is_some() {
            return Ok(Some(Entry::Slept));
        }
        if let Some(key) = line.updated {
            return Ok(Some(Entry::Updated(key)));
        }
        if let Some(piece) = line.state {
            return self.state(piece).map(Some);
        }
        if let Some(end) = line.end {
            let (written, found) = (end.lines, self.lines_met - 1);
            require!(
                written == found,
                "the export was written with {written} lines before this one, but now has {found}"
            );
            require!(self.next_line()?.is_none(), "there is more after the export's `end` line");
            return Ok(None);
        }
        require!(line.is_memory(), "a second export begins inside the first");
        export.memory(line).map(|item| Some(Entry::Exported(item)))
    }

    fn next_line(&mut self) -> Result<Option<Line>> {
        let line = self.lines.read()?;
        self.lines_met += u64::from(line.is_some());
        Ok(line)
    }

    fn begin(&mut self, line: HeaderLine) -> Result<Entry> {
        let (format, header) = (line.format, line.into_header()?);
        let modalities = header.schema.modalities.clone();
        self.export = Some(Export { format, modalities, previous_id: 0 });
        Ok(Entry::Exported(Item::Header(header)))
    }

    /// Joins the pieces of a state, of which this is the first.
    fn state(&mut self, mut piece: StatePiece) -> Result<Entry> {
        let (name, mut versions) = (piece.name.clone(), vec![Vec::new()]);
        loop {
            if piece.version == 1 && versions.len() == 1 {
                versions.push(Vec::new());
            }
            if piece.name != name || piece.version != versions.len() - 1 {
                bail!("the pieces of state {name:?} are out of order");
            }
            let (bytes, most) = (&mut versions[piece.version], limits::STATE_BYTES_MAX);
            bytes.append(&mut piece.base64.0);
            require!(bytes.len() <= most, "state {name:?} is over the limit of {most} bytes");
            if !piece.more {
                return Ok(Entry::Exported(Item::State { name, versions }));
            }
            let next = self.next_line()?.context(CUT)?.state;
            piece = next.with_context(|| format!("a piece of state {name:?} is missing"))?;
        }
    }
}
