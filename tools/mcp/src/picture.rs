//! A memory's picture in a form that models take.

use base64::prelude::{BASE64_STANDARD, Engine};
use dormouse::{MemoryId, Payload, Snapshot};
use dormouse_encoders::pictures;
use serde_json::Value;

use crate::Result;
use crate::limits::shortened;

/// Models take these formats. Others become thumbnails.
const MEDIA_TYPES: [&str; 4] = ["image/jpeg", "image/png", "image/webp", "image/gif"];
/// A larger picture becomes a thumbnail.
const BYTES_MAX: usize = 100_000;
const ERROR_BYTES_MAX: usize = 200;
/// A picture may be shrunk to this shorter side while it is decoded for a thumbnail.
const DECODED_SIDE_MIN: usize = 160;

/// The picture of a memory.
#[derive(Debug)]
pub struct Picture {
    /// The memory.
    pub id: MemoryId,
    /// Such as `image/jpeg`.
    pub media_type: String,
    /// The file.
    pub base64: String,
}

impl Picture {
    /// Returns `None` if the memory has no picture.
    fn of(snapshot: &Snapshot, id: MemoryId) -> Result<Option<Self>> {
        let payload =
            snapshot.payload(id)?.filter(|payload| payload.media_type.starts_with("image/"));
        let Some(Payload { mut media_type, mut bytes }) = payload else { return Ok(None) };
        if bytes.len() > BYTES_MAX || !MEDIA_TYPES.contains(&media_type.as_str()) {
            let (pixels, _) = pictures::decode(&bytes, DECODED_SIDE_MIN)?;
            bytes = pictures::thumbnail(&pixels)?;
            media_type = "image/jpeg".into();
        }
        Ok(Some(Self { id, media_type, base64: BASE64_STANDARD.encode(bytes) }))
    }

    /// As [`of`](Self::of), but a picture that cannot be read costs only a remark on its memory's
    /// card.
    pub(crate) fn for_card(snapshot: &Snapshot, id: MemoryId, card: &mut Value) -> Option<Self> {
        Self::of(snapshot, id).unwrap_or_else(|error| {
            card["picture_error"] = shortened(&error.to_string(), ERROR_BYTES_MAX).into();
            None
        })
    }
}
