//! Values as text for a terminal.

use std::borrow::Cow;

use console::style;
use dormouse_ask::forecast::MergeDistances;
use dormouse_files::text::is_terminal_control;

/// Makes a user's text safe to print, by escaping the characters that a terminal would obey.
pub fn escaped(text: &str) -> Cow<'_, str> {
    if !text.contains(is_terminal_control) {
        return text.into();
    }
    let escape = |letter: char| {
        if is_terminal_control(letter) {
            letter.escape_default().to_string()
        } else {
            letter.into()
        }
    };
    text.chars().map(escape).collect()
}

/// A number of bytes, such as "1.5 MB".
pub fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().si().to_string()
}

/// A name and a value on each line, the values lined up.
pub fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let line = |(name, value): (&str, String)| {
        format!("{} {}", style(format!("{name:<14}")).dim(), escaped(&value))
    };
    fields.into_iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Merge distances as they are typed: `visual=0.05 laser=0.3`.
pub fn merge_distances(distances: &MergeDistances) -> String {
    let each: Vec<_> = distances.iter().map(|(name, within)| format!("{name}={within}")).collect();
    if each.is_empty() { "none".into() } else { each.join(" ") }
}
