//! What a tool returns.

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
