//! An [`Item`] as bytes, for scratch files. No store holds this form.

use super::codec::{Decoder, Encoder};
use crate::model::NumberedSchema;
use crate::{End, Error, Header, Item, Memory, MemoryId, Result, Step};

const ENDS: [Option<End>; 3] = [None, Some(End::Terminal), Some(End::Truncated)];

impl Item {
    /// Appends it in a compact form, as [`Memory::to_bytes`] does.
    pub fn to_bytes(&self, bytes: &mut Vec<u8>) {
        let mut out = Encoder::new(bytes);
        match self {
            Self::Header(Header { schema, last_id, sleeps, evicted, first_step }) => {
                out.number(0).number(*last_id).number(*sleeps).number(*evicted).number(*first_step);
                out.raw(&super::schema::encode(&NumberedSchema::new(schema.clone())));
            }
            Self::Memory { id, memory, dreamt, has_slept } => {
                out.number(1).number(id.0).raw(&[*dreamt, (*has_slept).into()]);
                memory.to_bytes(bytes);
            }
            Self::Step(Step { observation, action, reward, end }) => {
                let end = ENDS.iter().take_while(|other| *other != end).count() as u64;
                out.number(2).raw(&action.to_le_bytes()).raw(&reward.to_le_bytes()).number(end);
                out.raw(bytemuck::cast_slice(observation));
            }
            Self::State { name, versions } => {
                out.number(3).text(name).number(versions.len() as u64);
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
        0 => Item::Header(Header {
            last_id: input.number()?,
            sleeps: input.number()?,
            evicted: input.number()?,
            first_step: input.number()?,
            schema: super::schema::decode(input.0)?.live,
        }),
        1 => {
            let (id, [dreamt, has_slept]) = (MemoryId(input.number()?), input.array()?);
            Item::Memory {
                id,
                memory: Memory::from_bytes(input.0).ok()?,
                dreamt,
                has_slept: has_slept != 0,
            }
        }
        2 => Item::Step(Step {
            action: u32::from_le_bytes(input.array()?),
            reward: f32::from_le_bytes(input.array()?),
            end: *ENDS.get(input.number()? as usize)?,
            observation: bytemuck::pod_collect_to_vec(input.0),
        }),
        3 => {
            let (name, count) = (input.string()?, input.number()?);
            let versions = (0..count).map(|_| input.bytes().map(Vec::from));
            Item::State { name, versions: versions.collect::<Option<_>>()? }
        }
        _ => return None,
    })
}
