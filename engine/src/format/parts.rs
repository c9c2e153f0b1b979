//! A memory's parts as bytes: a series of entries, each a tag and a value. A part that is absent
//! takes no room, and a later format can add a tag.

use super::codec::{Decoder, Encoder, kind_number};
use crate::model::NumberedSchema;
use crate::{
    Dream, Error, Kind, Memory, MemoryId, Orientation, Payload, Place, Result, Time, Vector,
};

const KEY: u64 = 1;
const PLACE: u64 = 2;
const HEIGHT: u64 = 3;
const ORIENTATION: u64 = 4;
const FRAME: u64 = 5;
const FIELD: u64 = 6;
const EPISODE: u64 = 7;
const TAGS: u64 = 8;
const NOTE: u64 = 9;
const SOURCE: u64 = 10;
const MEDIA_TYPE: u64 = 11;
const DREAM: u64 = 12;
// A record keeps these parts elsewhere, so only `Memory::to_bytes` has entries for them.
const TIME: u64 = 64;
const SCORE: u64 = 65;
const PINNED: u64 = 66;
const PAYLOAD: u64 = 67;
const VECTOR: u64 = 68;
const ENCODER: u64 = 69;

/// Encodes the parts that a head holds. With a schema, a dream's modalities get their record names.
pub(super) fn encode(memory: &Memory, schema: Option<&NumberedSchema>, out: &mut Encoder<'_>) {
    let Memory {
        key,
        place,
        orientation,
        frame,
        fields,
        episode,
        tags,
        note,
        source,
        payload,
        dream,
        time: _,
        score: _,
        pinned: _,
        vectors: _,
    } = memory;
    let media_type = payload.as_ref().map(|payload| &payload.media_type);
    let texts = [(KEY, key), (FRAME, frame), (NOTE, note), (SOURCE, source)];
    for (tag, text) in
        texts.map(|(tag, text)| (tag, text.as_ref())).into_iter().chain([(MEDIA_TYPE, media_type)])
    {
        if let Some(text) = text {
            out.number(tag).text(text);
        }
    }
    if let Some(Place { x, y, z }) = *place {
        out.number(PLACE).floats(&[x, y]);
        if let Some(z) = z {
            out.number(HEIGHT).floats(&[z]);
        }
    }
    if let Some(orientation) = orientation {
        out.number(ORIENTATION).floats(&orientation.quaternion());
    }
    for (name, value) in fields.iter() {
        out.number(FIELD).text(name).number(kind_number(value.kind()).into()).value(value);
    }
    if let Some(episode) = episode {
        out.number(EPISODE).number(*episode);
    }
    if let Some(tags) = tags {
        out.number(TAGS).texts(tags);
    }
    if let Some(Dream { sources, reaction, night }) = dream {
        out.number(DREAM).raw(&reaction.to_le_bytes()).number(*night).number(sources.len() as u64);
        for (name, id) in sources {
            let recorded =
                schema.and_then(|schema| schema.record_names.get(schema.number(name).ok()?));
            out.text(recorded.unwrap_or(name)).number(id.0);
        }
    }
}

/// Which of a head's parts a reader wants.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    All,
    /// Skips the frame, orientation, fields and tags. The catalog has those, and copying them is
    /// most of the cost.
    OnDisk,
}

/// Fills an empty memory.
pub(super) fn decode(mut input: Decoder<'_>, wanted: Wanted, memory: &mut Memory) -> Option<()> {
    while !input.is_empty() {
        match input.number()? {
            FRAME if wanted == Wanted::OnDisk => input.skip(Kind::Text)?,
            TAGS if wanted == Wanted::OnDisk => input.skip(Kind::Texts)?,
            ORIENTATION if wanted == Wanted::OnDisk => drop(input.array::<32>()?),
            FIELD if wanted == Wanted::OnDisk => {
                let (_, kind) = (input.bytes()?, input.kind()?);
                input.skip(kind)?;
            }
            KEY => memory.key = Some(input.string()?),
            PLACE => memory.place = Some(Place::new(input.float()?, input.float()?)),
            HEIGHT => memory.place.as_mut()?.z = Some(input.float()?),
            ORIENTATION => {
                let quaternion = [input.float()?, input.float()?, input.float()?, input.float()?];
                memory.orientation = Some(Orientation::new(quaternion).ok()?);
            }
            FRAME => memory.frame = Some(input.string()?),
            FIELD => {
                let (name, kind) = (input.text()?, input.kind()?);
                memory.fields.insert(name, input.value(kind)?);
            }
            EPISODE => memory.episode = Some(input.number()?),
            TAGS => memory.tags = Some(input.texts()?),
            NOTE => memory.note = Some(input.string()?),
            SOURCE => memory.source = Some(input.string()?),
            MEDIA_TYPE => {
                memory.payload = Some(Payload { media_type: input.string()?, bytes: Vec::new() });
            }
            DREAM => {
                let reaction = f32::from_le_bytes(input.array()?);
                let night = input.number()?;
                let count = input.number()?;
                let sources =
                    (0..count).map(|_| Some((input.string()?, MemoryId(input.number()?))));
                memory.dream =
                    Some(Dream { sources: sources.collect::<Option<_>>()?, reaction, night });
            }
            TIME => memory.time = Some(Time(input.number()? as i64)),
            SCORE => memory.score = Some(input.float()?),
            PINNED => memory.pinned = Some(input.number()? != 0),
            PAYLOAD => memory.payload.as_mut()?.bytes = input.bytes()?.into(),
            VECTOR => {
                let (modality, values) = (input.string()?, input.bytes()?);
                let values = bytemuck::pod_collect_to_vec(values);
                memory.vectors.push(Vector { modality, values, encoder: None });
            }
            ENCODER => memory.vectors.last_mut()?.encoder = Some(input.string()?),
            _ => return None,
        }
    }
    Some(())
}

impl Memory {
    /// Appends the whole memory in a compact form, for a scratch file or a pipe. Only the same
    /// release is sure to read it.
    pub fn to_bytes(&self, bytes: &mut Vec<u8>) {
        let mut out = Encoder::new(bytes);
        encode(self, None, &mut out);
        if let Some(time) = self.time {
            out.number(TIME).number(time.0 as u64);
        }
        if let Some(score) = self.score {
            out.number(SCORE).floats(&[score]);
        }
        if let Some(pinned) = self.pinned {
            out.number(PINNED).number(pinned.into());
        }
        if let Some(payload) = &self.payload {
            out.number(PAYLOAD).bytes(&payload.bytes);
        }
        for Vector { modality, values, encoder } in &self.vectors {
            out.number(VECTOR).text(modality).bytes(bytemuck::cast_slice(values));
            if let Some(encoder) = encoder {
                out.number(ENCODER).text(encoder);
            }
        }
    }

    /// Reads what [`to_bytes`](Self::to_bytes) appended.
    ///
    /// # Errors
    /// If the bytes are malformed.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut memory = Self::new();
        decode(Decoder(bytes), Wanted::All, &mut memory)
            .ok_or_else(|| Error::Invalid("the bytes are not a memory".into()))?;
        Ok(memory)
    }
}
