//! The JSON form of times, poses and names, and helpers for values that JSON lacks, such as
//! infinity.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::collections::{JsonVisitor, List, read_array};
use crate::{Attribute, Metric, Orientation, Place, Time};

/// As RFC 3339.
impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// From RFC 3339 or Unix seconds. It reads the JSON text itself, because a number may have more
/// digits than an `f64`. So it cannot be read inside a `flatten` or an `untagged`.
impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        text_of(&Box::<RawValue>::deserialize(deserializer)?).parse().map_err(D::Error::custom)
    }
}

/// Reads the end of a range, where a date alone means its last instant.
pub(crate) fn end_of_range<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Time>, D::Error> {
    let raw = Option::<Box<RawValue>>::deserialize(from)?;
    raw.map(|raw| Time::parse_end(&text_of(&raw))).transpose().map_err(D::Error::custom)
}

fn text_of(raw: &RawValue) -> String {
    serde_json::from_str(raw.get()).unwrap_or_else(|_| raw.get().into())
}

/// As `[x, y]` or `[x, y, z]`.
impl Serialize for Place {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { x, y, z } = *self;
        serializer.collect_seq([x, y].into_iter().chain(z))
    }
}

impl<'de> Deserialize<'de> for Place {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_slice(&List::<f64, 3>::deserialize(deserializer)?.0).map_err(D::Error::custom)
    }
}

/// As `[x, y, z, w]`.
impl Serialize for Orientation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.quaternion().serialize(serializer)
    }
}

/// From a quaternion, or from a heading in radians.
impl<'de> Deserialize<'de> for Orientation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(JsonVisitor::<Self>(PhantomData))
    }
}

impl<'de> Visitor<'de> for JsonVisitor<Orientation> {
    type Value = Orientation;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an orientation: a quaternion [x, y, z, w] or a heading in radians")
    }

    fn visit_f64<E: Error>(self, yaw: f64) -> Result<Orientation, E> {
        Orientation::from_yaw(yaw).map_err(E::custom)
    }

    fn visit_i64<E: Error>(self, yaw: i64) -> Result<Orientation, E> {
        self.visit_f64(yaw as f64)
    }

    fn visit_u64<E: Error>(self, yaw: u64) -> Result<Orientation, E> {
        self.visit_f64(yaw as f64)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, array: A) -> Result<Orientation, A::Error> {
        Orientation::from_slice(&read_array(array, 4)?).map_err(A::Error::custom)
    }
}

impl Serialize for Attribute {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Attribute {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::new(&String::deserialize(deserializer)?))
    }
}

impl Serialize for Metric {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Metric {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}

/// For a field in which `null` is a value, and so differs from leaving the field out.
pub(crate) fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// For a name that may be empty.
pub(crate) mod empty_as_null {
    use super::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(name: &str, serializer: S) -> Result<S::Ok, S::Error> {
        (!name.is_empty()).then_some(name).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
        Option::deserialize(deserializer).map(Option::unwrap_or_default)
    }
}

/// Reads a bound. `serde_json` writes infinity as `null`, so that stands for no bound.
pub(crate) fn infinite_as_null<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or(f64::INFINITY))
}
