//! A line of input.
//!
//! The engine reads the memory. The keys that an export adds are taken out on the way to it, since
//! serde's `flatten` would buffer every vector and let a misspelt key pass.

use std::fmt;

use dormouse::{Memory, Step};
use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{DeserializeSeed, Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::export::{HeaderLine, StatePiece, Trailer};
use crate::Result;
use crate::error::require;

/// A memory, or one of the other parts of an export. A misspelt key is an error.
#[derive(Default)]
pub struct Line {
    memory: Memory,
    /// The id that it had where it was printed.
    pub id: Option<u64>,
    pub(crate) dreamt: Option<u8>,
    pub(crate) has_slept: Option<bool>,

    pub(crate) store: Option<Box<HeaderLine>>,
    pub(crate) slept: Option<bool>,
    pub(crate) updated: Option<String>,
    pub(crate) state: Option<StatePiece>,
    pub(crate) step: Option<Step>,
    pub(crate) end: Option<Trailer>,
}

impl Line {
    pub(crate) fn is_memory(&self) -> bool {
        self.store.is_none()
            && self.state.is_none()
            && self.step.is_none()
            && self.end.is_none()
            && self.slept.is_none()
            && self.updated.is_none()
    }

    /// Fails for the other parts of an export.
    pub fn into_memory(self) -> Result<Memory> {
        require!(self.is_memory(), "this is part of an export, which `dormouse import` reads");
        Ok(self.memory)
    }
}

impl<'de> Deserialize<'de> for Line {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(LineVisitor)
    }
}

struct LineVisitor;

impl<'de> Visitor<'de> for LineVisitor {
    type Value = Line;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<Line, A::Error> {
        let mut line = Line::default();
        let keys = MemoryKeys { object, line: &mut line };
        line.memory = Memory::deserialize(MapAccessDeserializer::new(keys))?;
        Ok(line)
    }
}

/// Hands on the keys of a memory, and puts the values of the others in the line.
struct MemoryKeys<'a, A> {
    object: A,
    line: &'a mut Line,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for MemoryKeys<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        let Self { object, line } = self;
        while let Some(key) = object.next_key::<String>()? {
            match key.as_str() {
                "id" => read_once(object, &key, &mut line.id)?,
                "dreamt" => read_once(object, &key, &mut line.dreamt)?,
                "has_slept" => read_once(object, &key, &mut line.has_slept)?,
                "store" => read_once(object, &key, &mut line.store)?,
                "slept" => read_once(object, &key, &mut line.slept)?,
                "updated" => read_once(object, &key, &mut line.updated)?,
                "state" => read_once(object, &key, &mut line.state)?,
                "step" => read_once(object, &key, &mut line.step)?,
                "end" => read_once(object, &key, &mut line.end)?,
                key => return seed.deserialize(StrDeserializer::new(key)).map(Some),
            }
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.object.next_value_seed(seed)
    }
}

fn read_once<'de, T: Deserialize<'de>, A: MapAccess<'de>>(
    object: &mut A,
    key: &str,
    value: &mut Option<T>,
) -> Result<(), A::Error> {
    if value.is_some() {
        return Err(A::Error::custom(format!("duplicate field `{key}`")));
    }
    *value = object.next_value()?;
    Ok(())
}
