//! NumPy's names for the types of values, such as `<f4`.

use half::f16;

use crate::Result;
use crate::error::bail;
use crate::time::SECOND;

/// The type of an array's values.
#[derive(Clone, Copy)]
pub struct Dtype {
    pub element: Element,
    /// The size of one value.
    pub bytes: usize,
    pub is_big_endian: bool,
}

/// What the bytes of a value mean.
#[derive(Clone, Copy)]
pub enum Element {
    Float,
    Signed,
    Unsigned,
    Boolean,
    /// Four bytes for each character, padded with zeros.
    Unicode,
    /// One byte for each character, padded with zeros.
    Ascii,
    /// A count since 1970, in units of this many nanoseconds.
    Time(i64),
}

/// Converts the values in some bytes to `f32`, and appends them.
pub type Decode = fn(&[u8], &mut Vec<f32>);

impl Dtype {
    /// `None` for a type that is not supported.
    pub fn parse(descr: &str) -> Option<Self> {
        let (letter, rest) = without_byte_order(descr).split_at_checked(1)?;
        let (element, bytes) = match (letter, rest) {
            ("f", "2" | "4" | "8") => (Element::Float, rest.parse().ok()?),
            ("i", "1" | "2" | "4" | "8") => (Element::Signed, rest.parse().ok()?),
            ("u", "1" | "2" | "4" | "8") => (Element::Unsigned, rest.parse().ok()?),
            ("b", "1") => (Element::Boolean, 1),
            ("U", _) => (Element::Unicode, rest.parse::<usize>().ok()?.checked_mul(4)?),
            ("S", _) => (Element::Ascii, rest.parse().ok()?),
            ("M", "8[ns]") => (Element::Time(1), 8),
            ("M", "8[us]") => (Element::Time(1000), 8),
            ("M", "8[ms]") => (Element::Time(1_000_000), 8),
            ("M", "8[s]") => (Element::Time(SECOND), 8),
            ("M", "8[m]") => (Element::Time(60 * SECOND), 8),
            ("M", "8[h]") => (Element::Time(3600 * SECOND), 8),
            ("M", "8[D]") => (Element::Time(86_400 * SECOND), 8),
            _ => return None,
        };
        Some(Self { element, bytes, is_big_endian: descr.starts_with('>') })
    }

    /// `None` unless the values are numbers. Each type gets a loop of its own, which vectorises.
    fn decoder(self) -> Option<Decode> {
        macro_rules! decoder {
            ($number:ty, $to_f32:expr) => {{
                let little: Decode = |bytes, values| {
                    let chunks = bytes.as_chunks().0.iter().copied();
                    values.extend(chunks.map(<$number>::from_le_bytes).map($to_f32));
                };
                let big: Decode = |bytes, values| {
                    let chunks = bytes.as_chunks().0.iter().copied();
                    values.extend(chunks.map(<$number>::from_be_bytes).map($to_f32));
                };
                if self.is_big_endian { big } else { little }
            }};
            ($number:ty) => {
                decoder!($number, |value| value as f32)
            };
        }
        Some(match (self.element, self.bytes) {
            (Element::Float, 2) => decoder!(f16, f16::to_f32),
            (Element::Float, 4) => decoder!(f32, |value| value),
            (Element::Float, 8) => decoder!(f64),
            (Element::Signed, 1) => decoder!(i8),
            (Element::Signed, 2) => decoder!(i16),
            (Element::Signed, 4) => decoder!(i32),
            (Element::Signed, 8) => decoder!(i64),
            (Element::Unsigned | Element::Boolean, 1) => decoder!(u8),
            (Element::Unsigned, 2) => decoder!(u16),
            (Element::Unsigned, 4) => decoder!(u32),
            (Element::Unsigned, 8) => decoder!(u64),
            _ => return None,
        })
    }
}

/// The size of one value of a numeric type, and the function that converts such values.
pub fn number_decoder(descr: &str) -> Result<(usize, Decode)> {
    if let Some(dtype) = Dtype::parse(descr)
        && let Some(decode) = dtype.decoder()
    {
        return Ok((dtype.bytes, decode));
    }
    let what = match without_byte_order(descr).chars().next() {
        Some('O') => "Python objects",
        Some('U' | 'S') => "text",
        Some('c') => "complex numbers",
        Some('M' | 'm') => "dates or durations",
        _ => "an unusual type",
    };
    bail!("it holds {what} (dtype {descr}); save floats or integers, with `.astype('f4')`")
}

fn without_byte_order(descr: &str) -> &str {
    descr.trim_start_matches(['<', '>', '|', '='])
}
