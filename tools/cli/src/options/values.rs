//! Values in arguments, whose kind is told from how they are written.
//!
//! ```text
//! true   2   0.5   ["cup","sink"]   hall   "2"   007
//! ```
//!
//! These are a boolean, an integer, a float, a list of texts, and three texts.

use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use dormouse::{Attribute, Fields, Kind, Memory, Parameter, Place, Value};
use serde_json::value::RawValue;

/// Numbers between commas or spaces, with or without brackets around them.
pub fn numbers<T: FromStr>(text: &str) -> Result<Vec<T>> {
    let inner = text.trim().trim_matches(['[', ']', '(', ')']).trim();
    let parts: Vec<_> = if inner.contains(',') {
        inner.split(',').map(str::trim).collect()
    } else {
        inner.split_whitespace().collect()
    };
    parts.iter().map(|part| part.parse().or_else(|_| bail!("{part:?} is not a number"))).collect()
}

pub fn place(text: &str) -> Result<Place> {
    Ok(Place::from_slice(&numbers(text)?)?)
}

/// Reads `--param NAME=VALUE`. A list may also hold numbers, for `in`.
pub fn parameter(text: &str) -> Result<(String, Parameter)> {
    let (name, text) = split(text)?;
    let parameter = match serde_json::from_str::<Vec<&RawValue>>(text) {
        Ok(items) if items.iter().any(|item| !item.get().starts_with('"')) => {
            Parameter::List(items.into_iter().map(list_item).collect::<Result<_>>()?)
        }
        _ => Parameter::Value(value(text)?),
    };
    Ok((name.strip_prefix(':').unwrap_or(name).into(), parameter))
}

/// Reads the name in `--set` or `--unset`.
pub fn attribute(name: &str) -> Result<Attribute> {
    let attribute = Attribute::new(name);
    if let Attribute::Field(name) = &attribute {
        Fields::check_name(name)?;
    }
    Ok(attribute)
}

/// Reads `--set NAME=VALUE`, and checks that the attribute can hold the value.
pub fn assignment(text: &str) -> Result<(Attribute, Value)> {
    let (name, text) = split(text)?;
    let attribute = attribute(name)?;
    let value = match &attribute {
        // The digits of a time hold nanoseconds that a float does not.
        Attribute::Time => text.into(),
        Attribute::Place | Attribute::Orientation => text.trim_matches(['[', ']']).into(),
        Attribute::Tags if !text.starts_with('[') => text.into(),
        built_in if built_in.kind() == Some(Kind::Text) => text.into(),
        _ => value(text)?,
    };
    Memory::new().set(attribute.clone(), value.clone())?;
    Ok((attribute, value))
}

fn split(text: &str) -> Result<(&str, &str)> {
    let (name, value) =
        text.split_once('=').context("write it as NAME=VALUE, such as room=hall")?;
    Ok((name.trim(), value))
}

fn list_item(item: &RawValue) -> Result<Value> {
    let text = item.get();
    ensure!(!text.starts_with(['[', '{']) && text != "null", "a list cannot hold {text}");
    value(text)
}

fn value(text: &str) -> Result<Value> {
    if let Ok(boolean) = text.parse() {
        return Ok(Value::Boolean(boolean));
    }
    if let Some(number) = number(text) {
        return number;
    }
    if serde_json::from_str::<Vec<&RawValue>>(text).is_ok() {
        let texts = serde_json::from_str(text).map(Value::Texts);
        return texts.map_err(|_| anyhow!(r#"a list holds only texts, as in ["cup","2"]"#));
    }
    if text.starts_with('[') && text.ends_with(']') {
        log::warn!(r#"{text} is read as one text; write a list as '["cup","sink"]'"#);
    }
    Ok(Value::Text(serde_json::from_str(text).unwrap_or_else(|_| text.into())))
}

/// `None` unless it is written as a number. Codes such as 007 and +4420, and words such as nan, are
/// not.
fn number(text: &str) -> Option<Result<Value>> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    if !matches!(unsigned.as_bytes(), [b'1'..=b'9' | b'.', ..] | [b'0'] | [b'0', b'.', ..]) {
        return None;
    }
    let float: f64 = text.parse().ok()?;
    let number = if unsigned.bytes().all(|byte| byte.is_ascii_digit()) {
        text.parse().ok().map(Value::Integer)
    } else {
        float.is_finite().then_some(Value::Float(float))
    };
    Some(number.ok_or_else(|| {
        anyhow!("the number is too large; to store it as a text, write '\"{text}\"'")
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_has_the_kind_that_it_looks_like() {
        for (text, expected) in [
            ("true", Value::from(true)),
            ("-2", Value::from(-2)),
            ("0", Value::from(0)),
            ("2.0", Value::from(2.0)),
            ("-.5", Value::from(-0.5)),
            ("1e-3", Value::from(0.001)),
            (r#"["cup", "2"]"#, Value::from(["cup", "2"])),
            ("[]", Value::Texts(Vec::new())),
            (r#""12""#, Value::from("12")),
        ] {
            assert_eq!(value(text).unwrap(), expected, "{text}");
        }
        for text in ["", "hall", "007", "+4420", "nan", "-inf", "1.2.3", "2026-01-31", "\"a", "[a]"]
        {
            assert_eq!(value(text).unwrap(), Value::from(text));
        }
        for text in ["99999999999999999999", "1e999", "[1,2]"] {
            assert!(value(text).is_err(), "{text}");
        }
    }
}
