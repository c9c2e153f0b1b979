//! JSON Lines: an export, or lines such as `remember` reads.

use std::fs::File;

use anyhow::{Context, Result, bail, ensure};
use dormouse::{Item, MemoryId, Modality, limits};

use super::{Entry, Source, Work};
use crate::json::export::{HeaderLine, StatePiece};
use crate::json::{Line, Lines};

pub fn open(file: File) -> Result<Box<dyn Source>> {
    let bytes = file.metadata()?.len();
    Ok(Box::new(JsonLines { lines: Lines::new(file), bytes, lines_met: 0, export: None }))
}

struct JsonLines {
    lines: Lines<File>,
    bytes: u64,
    /// Blank ones left out.
    lines_met: u64,
    export: Option<Export>,
}

struct Export {
    format: u64,
    modalities: Vec<Modality>,
    previous_id: u64,
}

const CUT: &str = "the export is cut short: its `end` line is missing";

impl Source for JsonLines {
    fn read(&mut self, _: &mut super::Context<'_>) -> Result<Option<Work>> {
        Ok(self.entry()?.map(Work::Done))
    }

    fn position(&self) -> u64 {
        self.lines.number
    }

    fn share(&self) -> f32 {
        self.lines.bytes_read as f32 / self.bytes as f32
    }
}

impl JsonLines {
    fn entry(&mut self) -> Result<Option<Entry>> {
        let Some(mut line) = self.next_line()? else {
            ensure!(self.export.is_none(), CUT);
            ensure!(self.lines_met > 0, "the file is empty");
            return Ok(None);
        };
        if let Some(header) = line.store.take_if(|_| self.lines_met == 1) {
            return self.begin(*header).map(Some);
        }
        let Some(export) = &mut self.export else {
            ensure!(line.is_memory(), "this is part of an export whose first line is missing");
            let memory = line.into_memory()?;
            ensure!(memory.dream.is_none(), "a dream can come only in a whole export");
            return Ok(Some(Entry::Memory(memory)));
        };
        if let Some(step) = line.step {
            return Ok(Some(Entry::Exported(Item::Step(step))));
        }
        let is_of_format_2 = line.slept.is_some() || line.updated.is_some();
        ensure!(!is_of_format_2 || export.format == 2, "only format 2 has such a line");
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
            ensure!(
                written == found,
                "the export had {written} lines before this, but has {found}"
            );
            ensure!(self.next_line()?.is_none(), "there is more after the export's `end` line");
            return Ok(None);
        }
        ensure!(line.is_memory(), "a second export begins inside the first");
        let id = line.id.context("a memory in an export needs its `id`")?;
        ensure!(id > export.previous_id, "id {id} follows {}, but ids rise", export.previous_id);
        export.previous_id = id;
        let (dreamt, has_slept) = (line.dreamt.unwrap_or(0), line.has_slept.unwrap_or(false));
        let mut memory = line.into_memory()?;
        if export.format == 2 {
            memory.upgrade_from_format_1();
        }
        for vector in &mut memory.vectors {
            let modality = export.modalities.iter().find(|known| known.name == vector.modality);
            let encoder = modality.map(|modality| modality.encoder.clone());
            vector.encoder = encoder.filter(|encoder| !encoder.is_empty());
        }
        Ok(Some(Entry::Exported(Item::Memory { id: MemoryId(id), memory, dreamt, has_slept })))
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
            ensure!(bytes.len() <= most, "state {name:?} is over the limit of {most} bytes");
            if !piece.more {
                return Ok(Entry::Exported(Item::State { name, versions }));
            }
            let next = self.next_line()?.context(CUT)?.state;
            piece = next.with_context(|| format!("a piece of state {name:?} is missing"))?;
        }
    }
}
