//! Memories and dreams as JSON messages in MCAP, which Foxglove and the `mcap` libraries open.

use std::collections::BTreeMap;
use std::io::{Seek, Write};

use anyhow::Result;
use dormouse::json::WithId;
use dormouse::{Filter, MemoryId, Snapshot};
use mcap::WriteOptions;
use mcap::records::MessageHeader;

use super::{ids, in_order};
use crate::Progress;

const SCHEMA: &str = include_str!("memory.schema.json");

/// Writes what passes the filter to the topics `/memories` and `/dreams`, in the order of time.
pub fn mcap(
    snapshot: &Snapshot,
    filter: &Filter,
    file: impl Write + Seek,
    progress: Progress,
) -> Result<()> {
    let library = concat!("dormouse ", env!("CARGO_PKG_VERSION"));
    let mut writer = WriteOptions::new().library(library).compression_level(1).create(file)?;
    let schema = writer.add_schema("dormouse.Memory", "jsonschema", SCHEMA.as_bytes())?;
    let mut channel = |topic| writer.add_channel(schema, topic, "json", &BTreeMap::new());
    let channels = [channel("/memories")?, channel("/dreams")?];
    let mut ids = ids(snapshot, filter)?;
    ids.sort_by_cached_key(|id| snapshot.summary(*id).map(|memory| memory.time).ok());
    let message = |id: &MemoryId| Ok(serde_json::to_vec(&WithId(*id, &snapshot.memory(*id)?))?);
    in_order(&ids, progress, message, |id, message| {
        let memory = snapshot.summary(*id)?;
        // MCAP has no times before 1970. The message has the true one.
        let time = memory.time.0.try_into().unwrap_or(0);
        let channel_id = channels[usize::from(memory.is_dream)];
        let header =
            MessageHeader { channel_id, sequence: id.0 as u32, log_time: time, publish_time: time };
        Ok(writer.write_to_known_channel(&header, message)?)
    })?;
    writer.finish()?;
    Ok(())
}
