//! A memory's fields at a destination.
//!
//! Each row has all its fields as one JSON object, which is exact and is what a pull reads. Queries
//! read the typed [`Column`]s beside it, which repeat the values.

mod column;
mod usage;

pub(crate) use column::{Column, ColumnType, claim_among};
use dormouse::{Fields, Value};
use serde::{Deserialize, Serialize};
pub(crate) use usage::FieldUsage;

/// A float is always written with a point or an exponent, so it never reads back as an integer.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Json {
    Boolean(bool),
    Integer(i64),
    Float(f64),
    Text(String),
    Texts(Vec<String>),
}

type Object<Name> = std::collections::BTreeMap<Name, Json>;

/// `escape` is applied to each text in the values.
pub(crate) fn to_json(fields: &Fields, escape: fn(&str) -> String) -> String {
    let json = |value: &Value| match value {
        Value::Boolean(value) => Json::Boolean(*value),
        Value::Integer(number) => Json::Integer(*number),
        Value::Float(number) => Json::Float(*number),
        Value::Text(text) => Json::Text(escape(text)),
        Value::Texts(texts) => Json::Texts(texts.iter().map(|text| escape(text)).collect()),
    };
    let object: Object<&str> = fields.iter().map(|(name, value)| (name, json(value))).collect();
    serde_json::to_string(&object).expect("plain data can be written")
}

/// What cannot be parsed reads as no fields, and the memory then fails its checksum.
pub(crate) fn from_json(json: &str, unescape: fn(&str) -> String) -> Fields {
    let value = |json| match json {
        Json::Boolean(value) => Value::Boolean(value),
        Json::Integer(number) => Value::Integer(number),
        Json::Float(number) => Value::Float(number),
        Json::Text(text) => Value::Text(unescape(&text)),
        Json::Texts(texts) => Value::Texts(texts.iter().map(|text| unescape(text)).collect()),
    };
    let object: Object<String> = serde_json::from_str(json).unwrap_or_default();
    object.into_iter().map(|(name, json)| (name, value(json))).collect()
}
