//! One hit as it is printed, and the saving of its picture.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use dormouse::{Details, Hit, MemoryId, Snapshot, Time, if_sound};
use dormouse_ask::{Visit, heading};
use serde::Serialize;

use super::args::Args;
use crate::save::write_whole;
use crate::terminal::memories::HitColumns;

/// A hit, with the times of its visit if visits were asked for.
pub struct Match {
    pub hit: Hit,
    visit: Option<Span>,
}

#[derive(Clone, Copy, Serialize)]
struct Span {
    since: Time,
    until: Time,
}

impl From<Hit> for Match {
    fn from(hit: Hit) -> Self {
        Self { hit, visit: None }
    }
}

impl From<Visit> for Match {
    fn from(Visit { hit, since, until }: Visit) -> Self {
        Self { hit, visit: Some(Span { since, until }) }
    }
}

#[derive(Serialize)]
pub struct ShownHit {
    #[serde(flatten)]
    memory: Details,
    distance: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    heading: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    visit: Option<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    picture: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    dream: bool,
}

impl ShownHit {
    /// Reads the memory, and saves its picture if that was asked for. Returns `None` if it is
    /// damaged.
    pub fn read(found: &Match, args: &Args, snapshot: &Snapshot) -> Result<Option<Self>> {
        let Hit { id, distance, .. } = found.hit;
        let Some(memory) = if_sound(snapshot.details(id))? else { return Ok(None) };
        let picture = match &args.save_pictures {
            Some(folder) => save_picture(id, snapshot, &args.store, folder)?,
            None => None,
        };
        // Other queries print just what `list` does, with the distance.
        let heading =
            memory.orientation.filter(|_| args.text.is_some() || args.visits).map(heading);
        let dream = memory.dream.is_some();
        Ok(Some(Self { memory, distance, heading, visit: found.visit, picture, dream }))
    }

    pub fn into_row(self, query: Option<usize>) -> (Details, HitColumns) {
        let visit_seconds = self.visit.map(|visit| visit.until.seconds() - visit.since.seconds());
        let distance = Some(self.distance.into());
        (self.memory, HitColumns { query, distance, visit_seconds, picture: self.picture })
    }
}

/// Returns the file's path, or `None` if the memory has no picture.
fn save_picture(
    id: MemoryId,
    snapshot: &Snapshot,
    store: &Path,
    folder: &Path,
) -> Result<Option<String>> {
    let Some(payload) = if_sound(snapshot.payload(id))?.flatten() else { return Ok(None) };
    let extension = match payload.media_type.strip_prefix("image/") {
        None => return Ok(None),
        Some("jpeg") => "jpg",
        Some(format @ ("png" | "webp" | "gif" | "tiff" | "bmp")) => format,
        // A media type is stored text, so an unknown one does not get into a path.
        Some(_) => "image",
    };
    std::fs::create_dir_all(folder).with_context(|| format!("making {}", folder.display()))?;
    let path = folder.join(format!("{id}.{extension}"));
    write_whole(store, &path, |file| Ok(file.write_all(&payload.bytes)?))?;
    Ok(Some(path.display().to_string()))
}
