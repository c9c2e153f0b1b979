//! Helpers for text that people read.

use std::path::Path;

/// A number with its noun, such as "1 memory" or "12,000 memories".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    if number == 1 {
        return format!("1 {noun}");
    }
    let mut digits = number.to_string();
    let mut group_start = digits.len();
    while group_start > 3 {
        group_start -= 3;
        digits.insert(group_start, ',');
    }
    match noun.strip_suffix("ry") {
        Some(stem) => format!("{digits} {stem}ries"),
        None => format!("{digits} {noun}s"),
    }
}

/// Whether a terminal would obey a character and not show it. That holds for control codes and for
/// changes of writing direction.
pub fn is_terminal_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A path for a message. One with a backtick or a double quote is put in quotes, as all other text
/// of the user's is, so that no part of it can pass for the message's own words.
pub(crate) fn shown(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.contains(['`', '"']) { format!("{text:?}") } else { text.into() }
}

/// A file's extension in lower case, or an empty text if it has none.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
