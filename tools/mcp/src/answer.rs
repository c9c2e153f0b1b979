//! What a tool returns, and how that is kept small.

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::Picture;

/// A tool's result.
#[derive(Debug)]
pub struct Answer {
    /// A JSON object.
    pub data: Value,
    /// The pictures of some of the memories in it.
    pub pictures: Vec<Picture>,
}

impl From<Value> for Answer {
    fn from(data: Value) -> Self {
        Self { data, pictures: Vec::new() }
    }
}

/// Refuses a limit rather than lowering it, so that a short answer is never taken for a whole one.
pub(crate) fn check_limit(limit: usize, limit_max: usize) -> Result<()> {
    ensure!(
        (1..=limit_max).contains(&limit),
        "`limit` is {limit}, but must be from 1 to {limit_max}"
    );
    Ok(())
}

/// The first items, as far as their JSON fits in so many bytes.
pub(crate) fn first_that_fit(
    items: impl IntoIterator<Item = Value>,
    bytes_max: usize,
) -> Vec<Value> {
    let mut bytes = 0;
    let fits = |item: &Value| {
        bytes += item.to_string().len() + ",".len();
        bytes <= bytes_max
    };
    items.into_iter().take_while(fits).collect()
}

/// The start of a text, as far as it fits in so many bytes of JSON, with an ellipsis if it goes on.
pub(crate) fn shortened(text: &str, bytes_max: usize) -> String {
    let mut bytes = 0;
    for (at, letter) in text.char_indices() {
        bytes += match letter {
            '"' | '\\' | '\n' | '\t' => r"\n".len(),
            '\0'..' ' => r"\u0000".len(),
            _ => letter.len_utf8(),
        };
        if bytes > bytes_max {
            return format!("{}…", &text[..at]);
        }
    }
    text.into()
}
