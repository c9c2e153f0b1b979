//! Bytes, arrays and objects. Arrays and objects are bounded while they are read.

use std::fmt;
use std::marker::PhantomData;

use base64::Engine;
use base64::display::Base64Display;
use base64::prelude::BASE64_STANDARD;
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::limits;

/// Bytes as Base64.
pub struct Base64<B = Vec<u8>>(pub B);

impl<B: AsRef<[u8]>> Serialize for Base64<B> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&Base64Display::new(self.0.as_ref(), &BASE64_STANDARD))
    }
}

impl<'de> Deserialize<'de> for Base64 {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = BASE64_STANDARD.decode(String::deserialize(deserializer)?);
        bytes.map(Self).map_err(|error| D::Error::custom(format!("not Base64: {error}")))
    }
}

/// For a field of bytes.
pub(crate) mod bytes {
    use super::{Base64, Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        Base64(bytes).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        Base64::deserialize(deserializer).map(|Base64(bytes)| bytes)
    }
}

/// An array of at most `MAX` values.
#[derive(Serialize)]
pub struct List<T, const MAX: usize>(pub Vec<T>);

impl<'de, T: Deserialize<'de>, const MAX: usize> Deserialize<'de> for List<T, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(JsonVisitor::<Self>(PhantomData))
    }
}

/// Reads the rest of an array of at most `most` values.
pub(super) fn read_array<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(
    mut array: A,
    most: usize,
) -> Result<Vec<T>, A::Error> {
    let mut values = Vec::new();
    while let Some(value) = array.next_element()? {
        if values.len() == most {
            return Err(A::Error::custom(format!("an array is over its limit of {most} values")));
        }
        values.push(value);
    }
    Ok(values)
}

/// An object with a value for each of some modalities, in their order.
pub(super) struct ByModality<T, N = String>(pub Vec<(N, T)>);

impl<T: Serialize, N: Serialize> Serialize for ByModality<T, N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for ByModality<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(JsonVisitor::<Self>(PhantomData))
    }
}

/// The visitor that reads a `T`.
pub(super) struct JsonVisitor<T>(pub PhantomData<T>);

impl<'de, T: Deserialize<'de>, const MAX: usize> Visitor<'de> for JsonVisitor<List<T, MAX>> {
    type Value = List<T, MAX>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, array: A) -> Result<Self::Value, A::Error> {
        read_array(array, MAX).map(List)
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for JsonVisitor<ByModality<T>> {
    type Value = ByModality<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object with modalities as its keys")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let (mut entries, most) = (Vec::new(), limits::MODALITIES_MAX);
        while let Some(entry) = object.next_entry()? {
            if entries.len() == most {
                return Err(A::Error::custom(format!("over the limit of {most} modalities")));
            }
            entries.push(entry);
        }
        Ok(ByModality(entries))
    }
}
