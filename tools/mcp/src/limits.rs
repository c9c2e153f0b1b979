//! Keeping answers small, since they go into a model's context.

use std::collections::BTreeSet;

use dormouse::MemoryId;
use serde_json::Value;

use crate::Result;
use crate::error::require;

/// The most memories that one call may change.
pub const IDS_MAX: usize = 20;

/// The memories that a call is to change, each once.
pub fn distinct_ids(ids: Vec<MemoryId>) -> Result<BTreeSet<MemoryId>> {
    require!(
        (1..=IDS_MAX).contains(&ids.len()),
        "`ids` must name from 1 to {IDS_MAX} memories; the user can change more on the command line"
    );
    Ok(ids.into_iter().collect())
}

/// Refuses a limit rather than lowering it, so that a short answer is never taken for a whole one.
pub fn check_limit(limit: usize, limit_max: usize) -> Result<()> {
    require!(
        (1..=limit_max).contains(&limit),
        "`limit` is {limit}, but must be from 1 to {limit_max}"
    );
    Ok(())
}

/// The first items, as far as their JSON fits in this many bytes.
pub fn first_that_fit(items: impl IntoIterator<Item = Value>, bytes_max: usize) -> Vec<Value> {
    let mut bytes = 0;
    let fits = |item: &Value| {
        bytes += item.to_string().len() + ",".len();
        bytes <= bytes_max
    };
    items.into_iter().take_while(fits).collect()
}

/// The start of a text, as far as it fits in this many bytes of JSON, with an ellipsis if it goes
/// on.
pub fn shortened(text: &str, bytes_max: usize) -> String {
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
