//! A condition as its text and its parameters. It is parsed as it is read.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::collections::{JsonVisitor, read_array};
use crate::{Condition, Parameter, Value, limits};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound(deserialize = "T: Deserialize<'de> + Ord, P: Deserialize<'de>"))]
struct Form<T, P> {
    text: T,
    #[serde(default = "BTreeMap::new")]
    params: BTreeMap<T, P>,
}

impl Serialize for Condition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Of two parameters with one name the parser takes the first, and a map the last.
        let params = self.parameters().iter().rev().map(|(name, value)| (name.as_str(), value));
        Form { text: self.text(), params: params.collect() }.serialize(serializer)
    }
}

/// From an object with `text` and `params`, or from the text alone.
impl<'de> Deserialize<'de> for Condition {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(JsonVisitor::<Self>(PhantomData))
    }
}

impl<'de> Visitor<'de> for JsonVisitor<Condition> {
    type Value = Condition;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a condition: its text, or an object with `text` and `params`")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Condition, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<Condition, A::Error> {
        let form = Form::<String, Parameter>::deserialize(MapAccessDeserializer::new(object))?;
        Condition::new(&form.text, form.params).map_err(A::Error::custom)
    }
}

impl Serialize for Parameter {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Value(value) => value.serialize(serializer),
            Self::List(values) => values.serialize(serializer),
        }
    }
}

/// Any array becomes a [`Parameter::List`], which serves wherever a list of texts does.
impl<'de> Deserialize<'de> for Parameter {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(JsonVisitor::<Self>(PhantomData))
    }
}

impl<'de> Visitor<'de> for JsonVisitor<Parameter> {
    type Value = Parameter;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a boolean, a number, a text or a list of these")
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Parameter, E> {
        Ok(value.into())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Parameter, E> {
        Ok(value.into())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Parameter, E> {
        JsonVisitor::<Value>(PhantomData).visit_u64(value).map(Parameter::Value)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Parameter, E> {
        Ok(value.into())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Parameter, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, array: A) -> Result<Parameter, A::Error> {
        let most = limits::CONDITION_PARAMETER_BYTES_MAX / size_of::<i64>();
        read_array(array, most).map(Parameter::List)
    }
}
