//! Arrays with one value a row: numbers, booleans, texts and times.

use dormouse::Time;
use half::f16;

use crate::npy::{Dtype, Element};
use crate::sources::columnar::column::Values;

pub fn values(bytes: &[u8], dtype: Dtype) -> Values {
    let Dtype { element, bytes: size, is_big_endian } = dtype;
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
    match element {
        Element::Float => Values::Floats(cells.map(float).collect()),
        Element::Signed => Values::Integers(cells.map(|cell| Some(signed(cell))).collect()),
        Element::Unsigned => texts(&|cell| bits(cell).to_string()),
        Element::Boolean => texts(&|cell| (cell[0] != 0).to_string()),
        Element::Unicode => texts(&|cell| {
            let codes = cell.chunks(4).map(|code| bits(code) as u32).take_while(|code| *code != 0);
            codes.map(|code| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
        }),
        Element::Ascii => {
            texts(&|cell| String::from_utf8_lossy(cell).trim_end_matches('\0').into())
        }
        Element::Time(unit) => texts(&|cell| match signed(cell) {
            // This is NumPy's NaT, which means "not a time".
            i64::MIN => String::new(),
            count => count.checked_mul(unit).map_or(String::new(), |time| Time(time).to_string()),
        }),
    }
}
