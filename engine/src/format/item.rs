//! An [`Item`] as bytes, for scratch files and fleets. No store holds this form.

use super::codec::{Decoder, Encoder};
use super::step;
use super::step_list::{ENDS, end_number};
use crate::model::NumberedSchema;
use crate::{Error, Header, Item, Memory, MemoryId, Result, Step};

// The number that each kind of item starts with.
const HEADER: u64 = 0;
const MEMORY: u64 = 1;
const STEP: u64 = 2;
const STATE: u64 = 3;

impl Item {
    /// Appends it in a compact form, as [`Memory::to_bytes`] does.
    pub fn to_bytes(&self, bytes: &mut Vec<u8>) {
        let mut out = Encoder::new(bytes);
        match self {
            Self::Header(Header { schema, last_id, sleeps, evicted, first_step }) => {
                out.number(HEADER)
                    .number(*last_id)
                    .number(*sleeps)
                    .number(*evicted)
                    .number(*first_step);
                out.raw(&super::schema::encode(&NumberedSchema::new(schema.clone())));
            }
            Self::Memory { id, memory, dreamt, has_slept } => {
                out.number(MEMORY).number(id.0).raw(&[*dreamt, (*has_slept).into()]);
                memory.to_bytes(bytes);
            }
            Self::Step(step) => {
                out.number(STEP);
                step.to_bytes(bytes);
            }
            Self::State { name, versions } => {
                out.number(STATE).text(name).number(versions.len() as u64);
                for version in versions {
                    out.bytes(version);
                }
            }
        }
    }

    /// Reads what [`to_bytes`](Self::to_bytes) appended.
    ///
    /// # Errors
    /// If the bytes are malformed.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        decode(Decoder(bytes)).ok_or_else(|| Error::Invalid("the bytes are not an item".into()))
    }
}

fn decode(mut input: Decoder<'_>) -> Option<Item> {
    Some(match input.number()? {
        HEADER => Item::Header(Header {
            last_id: input.number()?,
            sleeps: input.number()?,
            evicted: input.number()?,
            first_step: input.number()?,
            schema: super::schema::decode(input.0)?.live,
        }),
        MEMORY => {
            let id = MemoryId(input.number()?);
            let [dreamt, has_slept] = input.array()?;
            Item::Memory {
                id,
                memory: Memory::from_bytes(input.0).ok()?,
                dreamt,
                has_slept: has_slept != 0,
            }
        }
        STEP => Item::Step(decode_step(input)?),
        STATE => {
            let (name, count) = (input.string()?, input.number()?);
            let versions = (0..count).map(|_| input.bytes().map(Vec::from));
            Item::State { name, versions: versions.collect::<Option<_>>()? }
        }
        _ => return None,
    })
}

impl Step {
    /// Appends it in a compact form that includes its layout.
    pub fn to_bytes(&self, bytes: &mut Vec<u8>) {
        let mut out = Encoder::new(bytes);
        out.number(self.stream.into());
        out.raw(&[end_number(self.end), self.final_observation.is_some().into()]);
        step::encode_layout(&mut out, &self.layout());
        step::encode_content(bytes, self);
    }

    /// Reads what [`to_bytes`](Self::to_bytes) appended.
    ///
    /// # Errors
    /// If the bytes are malformed.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        decode_step(Decoder(bytes)).ok_or_else(|| Error::Invalid("the bytes are not a step".into()))
    }
}

fn decode_step(mut input: Decoder<'_>) -> Option<Step> {
    let stream = input.number()?.try_into().ok()?;
    let [end, has_final] = input.array()?;
    let mut decoded = Step { stream, end: *ENDS.get(usize::from(end))?, ..Step::default() };
    let layout = step::decode_layout(&mut input)?;
    step::decode_content(input.0, Some(&layout), has_final != 0, &mut decoded)?;
    Some(decoded)
}
