//! Memories and dreams as JSON messages in MCAP, which Foxglove and the `mcap` libraries open.
//!
//! Foxglove reads only part of JSON Schema. Each property must have a single type, so what would be
//! null is left out of a message. Each object must list its properties, so the store's modalities
//! and fields are added to the schema.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Seek, Write};

use dormouse::json::WithId;
use dormouse::{Filter, Kind, MemoryId, Snapshot};
use mcap::records::MessageHeader;
use mcap::{McapError, WriteOptions};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::pipeline::write_in_order;
use super::select::ids;
use crate::progress::Progress;
use crate::{Error, Result};

const SCHEMA: &str = include_str!("memory.schema.json");

/// Writes what passes the filter to the topics `/memories` and `/dreams`, in the order of time.
pub fn mcap(
    snapshot: &Snapshot,
    filter: &Filter,
    file: impl Write + Seek,
    progress: Progress,
) -> Result<()> {
    let library = concat!("dormouse ", env!("CARGO_PKG_VERSION"));
    let options = WriteOptions::new().library(library).compression_level(1);
    let mut writer = options.create(file).map_err(cannot_write)?;
    let schema = writer
        .add_schema("dormouse.Memory", "jsonschema", &schema(snapshot, filter)?)
        .map_err(cannot_write)?;
    let mut channel =
        |topic| writer.add_channel(schema, topic, "json", &BTreeMap::new()).map_err(cannot_write);
    let channels = [channel("/memories")?, channel("/dreams")?];
    let mut ids = ids(snapshot, filter)?;
    ids.sort_by_cached_key(|id| snapshot.summary(*id).map(|memory| memory.time).ok());
    let message = |id: &MemoryId| message(snapshot, *id);
    write_in_order(&ids, progress, message, |id, message| {
        let memory = snapshot.summary(*id)?;
        // MCAP has no times before 1970. The message has the true one.
        let time = memory.time.0.try_into().unwrap_or(0);
        let channel_id = channels[usize::from(memory.is_dream)];
        let header =
            MessageHeader { channel_id, sequence: id.0 as u32, log_time: time, publish_time: time };
        writer.write_to_known_channel(&header, message).map_err(cannot_write)
    })?;
    writer.finish().map_err(cannot_write)?;
    Ok(())
}

fn cannot_write(error: McapError) -> Error {
    Error::Io(match error {
        McapError::Io(cause) => cause,
        other => std::io::Error::other(other),
    })
}

fn message(snapshot: &Snapshot, id: MemoryId) -> Result<Vec<u8>> {
    let whole = serde_json::to_string(&WithId(id, &snapshot.memory(id)?))?;
    let mut parts: BTreeMap<&str, &RawValue> = serde_json::from_str(&whole)?;
    parts.retain(|_, value| value.get() != "null");
    Ok(serde_json::to_vec(&parts)?)
}

fn schema(snapshot: &Snapshot, filter: &Filter) -> Result<Vec<u8>> {
    let mut schema: Value = serde_json::from_str(SCHEMA)?;
    let properties = &mut schema["properties"];
    for part in ["vectors", "encoders", "sources"] {
        let each = properties[part]["additionalProperties"].clone();
        for modality in snapshot.modalities() {
            properties[part]["properties"][&modality.name] = each.clone();
        }
    }
    let mut fields = BTreeMap::<_, BTreeSet<_>>::new();
    for memory in snapshot.list(filter)? {
        for (name, kind) in memory.fields.kinds() {
            let kind = if kind == Kind::Integer { Kind::Float } else { kind };
            fields.entry(name).or_default().insert(kind);
        }
    }
    for (name, kinds) in fields {
        properties["fields"]["properties"][name] = match Vec::from_iter(kinds)[..] {
            [Kind::Boolean] => json!({ "type": "boolean" }),
            [Kind::Float] => json!({ "type": "number" }),
            [Kind::Text] => json!({ "type": "string" }),
            [Kind::Texts] => json!({ "type": "array", "items": { "type": "string" } }),
            // A field of several kinds has no single type. The messages still hold it.
            _ => continue,
        };
    }
    Ok(serde_json::to_vec(&schema)?)
}
