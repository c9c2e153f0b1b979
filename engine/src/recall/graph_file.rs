//! Graph files: `header | graph | checksum`.
//!
//! A graph can always be rebuilt from the originals, so the log does not name it. It says itself
//! which commit it was built at, and a row of it counts if its memory has not been rewritten since.
//! A graph that is stale, missing or damaged thus costs speed and never an answer.

use std::io::{BufWriter, Write};
use std::sync::Arc;

use crate::catalog::{Catalog, Space};
use crate::disk::{Folder, Handle, Stream};
use crate::format::{HEADER_BYTES, Header, Kind, SEAL_BYTES, names};
use crate::index::Graph;
use crate::{Modality, Result};

/// Which memories of its space a graph holds: those written after commit `after`, up to and with
/// `built_at`. A main graph is after 0, and a recent one is after its main graph.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stamp {
    pub after: u64,
    pub built_at: u64,
    pub rows: usize,
}

impl Stamp {
    pub fn covers(&self, revision: u64) -> bool {
        self.after < revision && revision <= self.built_at
    }

    pub fn tier(&self) -> usize {
        usize::from(self.after > 0)
    }
}

pub(crate) struct GraphFile {
    pub stamp: Stamp,
    pub file: Handle,
}

impl GraphFile {
    /// The main and recent graphs of a space, as far as they fit together and fit the catalog.
    /// `open` gives the file of a name.
    pub fn chain(
        store_id: u64,
        catalog: &Catalog,
        space: Space,
        mut open: impl FnMut(&str) -> Option<Handle>,
    ) -> Vec<Self> {
        let mut chain: Vec<Self> = Vec::new();
        for file in (0..2).map_while(|tier| open(&names::graph(space.0, tier))) {
            let after = chain.last().map_or(0, |main| main.stamp.built_at);
            match Header::read_of(&file, Kind::Graph, store_id) {
                Ok([found, built_at, packed])
                    if (found, packed % 256) == (after, space.0 as u64)
                        && (after + 1..=catalog.counters.revision).contains(&built_at) =>
                {
                    chain.push(Self {
                        stamp: Stamp { after, built_at, rows: packed as usize / 256 },
                        file,
                    });
                }
                Ok(_) => break,
                Err(error) => {
                    log::warn!("{error}; the index is made again from the originals");
                    break;
                }
            }
        }
        chain
    }

    pub fn write(
        folder: &Arc<Folder>,
        store_id: u64,
        space: Space,
        stamp: Stamp,
        graph: &Graph,
    ) -> Result<()> {
        let mut file = folder.create(names::NEXT_GRAPH)?;
        let fields = [stamp.after, stamp.built_at, (stamp.rows * 256 + space.0) as u64];
        let mut out = BufWriter::new(Stream::new(&file));
        (out.write_all(&Header { store_id, fields }.encode(Kind::Graph)))
            .and_then(|()| graph.write(&mut out))
            .and_then(|()| out.flush())
            .map_err(|cause| file.describe(cause))?;
        let (stream, _) = out.into_parts();
        file.write_at(stream.offset, &stream.checksum().to_le_bytes())?;
        // Or a cut could leave a damaged graph in the place of a sound one.
        file.sync()?;
        folder.rename(&mut file, &names::graph(space.0, stamp.tier()))
    }

    pub fn read(&self, modality: &Modality) -> Result<Graph> {
        let (file, end) = (&self.file, body_end(&self.file)?);
        let mut stream = Stream::new(file);
        stream.read_to(HEADER_BYTES as u64, |_, _| Ok(()))?;
        let bytes = end - stream.offset;
        let graph = Graph::read(modality.metric, modality.width, &mut stream, bytes);
        finish(stream, end)?;
        graph.map_err(|cause| file.damaged(cause.to_string()))
    }
}

/// Reads every byte against the checksum.
pub(crate) fn check(file: &Handle) -> Result<()> {
    finish(Stream::new(file), body_end(file)?)
}

fn body_end(file: &Handle) -> Result<u64> {
    Ok(file.bytes()?.saturating_sub(SEAL_BYTES as u64).max(HEADER_BYTES as u64))
}

fn finish(mut stream: Stream<&Handle>, end: u64) -> Result<()> {
    stream.read_to(end, |_, _| Ok(()))?;
    let mut sum = [0; SEAL_BYTES];
    stream.file.read_at(end, &mut sum)?;
    if u64::from_le_bytes(sum) != stream.checksum() {
        return Err(stream.file.damaged("it fails its checksum"));
    }
    Ok(())
}
