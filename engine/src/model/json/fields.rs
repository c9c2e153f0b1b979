//! Fields and their values. A number keeps its kind: `1` is an integer and `1.0` a float.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::collections::{JsonVisitor, read_array};
use crate::{Fields, Value, limits};

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Boolean(value) => value.serialize(serializer),
            Self::Integer(value) => value.serialize(serializer),
            Self::Float(value) => value.serialize(serializer),
            Self::Text(text) => text.serialize(serializer),
            Self::Texts(texts) => texts.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(JsonVisitor::<Self>(PhantomData))
    }
}

impl<'de> Visitor<'de> for JsonVisitor<Value> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a boolean, a number, a text or a list of texts")
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Value, E> {
        let too_large =
            |_| E::custom(format!("{value} is too large an integer; give it as a text"));
        i64::try_from(value).map(Value::Integer).map_err(too_large)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, array: A) -> Result<Value, A::Error> {
        // Each text counts as at least one byte.
        read_array(array, limits::FIELDS_BYTES_MAX).map(Value::Texts)
    }
}

impl Serialize for Fields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

/// A field that is `null` counts as left out.
impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(JsonVisitor::<Self>(PhantomData))
    }
}

impl<'de> Visitor<'de> for JsonVisitor<Fields> {
    type Value = Fields;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object with the names of fields as its keys")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Fields, A::Error> {
        let (mut fields, most) = (Fields::default(), limits::FIELDS_MAX);
        while let Some(name) = object.next_key::<String>()? {
            let named = |error| A::Error::custom(format!("field {name:?}: {error}"));
            let Some(value) = object.next_value::<Option<Value>>().map_err(named)? else {
                continue;
            };
            if fields.get(&name).is_some() {
                return Err(A::Error::custom(format!("field {name:?} is given twice")));
            }
            if fields.len() == most {
                return Err(A::Error::custom(format!("over the limit of {most} fields")));
            }
            fields.insert(name, value);
        }
        Ok(fields)
    }
}
