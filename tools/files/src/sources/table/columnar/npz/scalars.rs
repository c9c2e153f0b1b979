//! Arrays with one value a row: numbers, booleans, texts and times.

use anyhow::{Context, Result, bail, ensure};
use dormouse::Time;
use half::f16;

use super::{Array, read_bytes};
use crate::sources::table::columnar::column::{Column, Values};

const TEXT_BYTES_MAX: usize = 4 << 20;
const SECOND: i64 = 1_000_000_000;

#[derive(Clone, Copy)]
enum Type {
    Float,
    Signed,
    Unsigned,
    Boolean,
    /// Four bytes a character, padded with zeros.
    Unicode,
    /// Padded with zeros.
    Ascii,
    /// A count since 1970, of units of so many nanoseconds.
    Time(i64),
}

pub fn column(array: Array) -> Result<Column> {
    let descr = &array.description.descr;
    let (kind, size) = parse(descr).with_context(|| format!("its dtype {descr} is not read"))?;
    ensure!((1..=TEXT_BYTES_MAX).contains(&size), "its texts take {size} bytes each");
    let is_big_endian = descr.starts_with('>');
    let Some(rows) = array.length else { bail!("it holds one value, not rows") };
    array.into_column((rows, size), false, move |mut from| {
        Ok(Box::new(move |count| {
            Ok(values(&read_bytes(&mut from, count * size)?, kind, size, is_big_endian))
        }))
    })
}

/// The type, and the bytes of one value, of a NumPy type such as `<i8`.
fn parse(descr: &str) -> Option<(Type, usize)> {
    let (letter, rest) = descr.trim_start_matches(['<', '>', '|', '=']).split_at_checked(1)?;
    Some(match (letter, rest) {
        ("f", "2" | "4" | "8") => (Type::Float, rest.parse().ok()?),
        ("i", "1" | "2" | "4" | "8") => (Type::Signed, rest.parse().ok()?),
        ("u", "1" | "2" | "4" | "8") => (Type::Unsigned, rest.parse().ok()?),
        ("b", "1") => (Type::Boolean, 1),
        ("U", _) => (Type::Unicode, rest.parse::<usize>().ok()?.checked_mul(4)?),
        ("S", _) => (Type::Ascii, rest.parse().ok()?),
        ("M", "8[ns]") => (Type::Time(1), 8),
        ("M", "8[us]") => (Type::Time(1000), 8),
        ("M", "8[ms]") => (Type::Time(1_000_000), 8),
        ("M", "8[s]") => (Type::Time(SECOND), 8),
        ("M", "8[m]") => (Type::Time(60 * SECOND), 8),
        ("M", "8[h]") => (Type::Time(3600 * SECOND), 8),
        ("M", "8[D]") => (Type::Time(86_400 * SECOND), 8),
        _ => return None,
    })
}

fn values(bytes: &[u8], kind: Type, size: usize, is_big_endian: bool) -> Values {
    let bits = |bytes: &[u8]| {
        let append = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        if is_big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) }
    };
    let signed = |bytes: &[u8]| {
        let spare = u64::BITS as usize - 8 * bytes.len();
        (bits(bytes) << spare) as i64 >> spare
    };
    let float = |bytes: &[u8]| match bytes.len() {
        2 => f16::from_bits(bits(bytes) as u16).into(),
        4 => f32::from_bits(bits(bytes) as u32).into(),
        _ => f64::from_bits(bits(bytes)),
    };
    let texts =
        |text: &dyn Fn(&[u8]) -> String| Values::Texts(bytes.chunks(size).map(text).collect());
    let cells = bytes.chunks(size);
    match kind {
        Type::Float => Values::Floats(cells.map(float).collect()),
        Type::Signed => Values::Integers(cells.map(|cell| Some(signed(cell))).collect()),
        Type::Unsigned => texts(&|cell| bits(cell).to_string()),
        Type::Boolean => texts(&|cell| (cell[0] != 0).to_string()),
        Type::Unicode => texts(&|cell| {
            let codes = cell.chunks(4).map(|code| bits(code) as u32).take_while(|code| *code != 0);
            codes.map(|code| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
        }),
        Type::Ascii => texts(&|cell| String::from_utf8_lossy(cell).trim_end_matches('\0').into()),
        Type::Time(unit) => texts(&|cell| match signed(cell) {
            // NumPy's NaT.
            i64::MIN => String::new(),
            count => count.checked_mul(unit).map_or(String::new(), |time| Time(time).to_string()),
        }),
    }
}
