//! Texts and lists of texts in cells, written so that they read back the same.

use crate::Result;
use crate::error::bail;

pub const PICTURE_EXTENSIONS: &[&str] = &["jpg", "jpeg", "png", "webp", "tif", "tiff"];
const LIST_SEPARATORS: [char; 3] = [';', ',', '|'];

/// Whether a spreadsheet could take a text for a formula or for an empty cell. Apostrophes in front
/// are ignored, so that a text which only looks guarded gets a guard of its own.
fn needs_guard(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.is_empty()
        || text.starts_with(['\t', '\r'])
        || text.trim_start().starts_with(['=', '+', '-', '@'])
}

/// Puts an apostrophe in front where a spreadsheet needs one to show the cell as text.
pub fn guarded(text: &str) -> String {
    if needs_guard(text) { format!("'{text}") } else { text.into() }
}

/// Undoes [`guarded`].
pub fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_guard(text)).unwrap_or(cell)
}

/// Reads `kitchen;night`, `kitchen, night`, JSON's `["kitchen","night"]` and Python's form of it.
pub fn read_list(cell: &str) -> Vec<String> {
    if let Some(texts) = read_quoted_list(cell) {
        return texts;
    }
    let list = cell.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let all = list.unwrap_or(cell).split(LIST_SEPARATORS).map(str::trim);
    let all = all.map(|text| if list.is_some() { text.trim_matches(['\'', '"']) } else { text });
    all.filter(|text| !text.is_empty()).map(String::from).collect()
}

/// Reads only the forms in brackets and quotes, whose texts may hold separators.
pub fn read_quoted_list(cell: &str) -> Option<Vec<String>> {
    if !cell.starts_with('[') {
        return None;
    }
    let as_python = || serde_json::from_str(&cell.replace('\'', "\""));
    serde_json::from_str(cell).or_else(|_| as_python()).ok()
}

/// Writes a list as `kitchen;night` if that reads back the same, and else as JSON.
pub fn write_list(texts: &[String]) -> String {
    let plain = texts.join(";");
    if read_list(&plain) == texts { plain } else { serde_json::Value::from(texts).to_string() }
}

pub fn yes_or_no(cell: &str) -> Result<bool> {
    match &*cell.to_lowercase() {
        "true" | "yes" | "y" | "1" | "1.0" => Ok(true),
        "false" | "no" | "n" | "0" | "0.0" => Ok(false),
        _ => bail!("{cell:?} is neither true nor false"),
    }
}

/// Whether a cell stands for no value, in a column that is not of texts.
pub fn is_missing(cell: &str) -> bool {
    const WORDS: &[&str] =
        &["", "?", "na", "n/a", "#n/a", "nan", "null", "none", "inf", "infinity"];
    !cell.ends_with(|last: char| last.is_ascii_digit())
        && WORDS.iter().any(|word| word.eq_ignore_ascii_case(cell.trim_start_matches(['-', '+'])))
}

/// Whether it is the name of a picture, as often under the header `frame`.
pub fn is_picture_name(cell: &str) -> bool {
    let extension = cell.rsplit_once('.').map_or("", |(_, extension)| extension);
    PICTURE_EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(extension))
}
