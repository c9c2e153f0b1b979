//! The header of NumPy's `.npy` format, versions 1 to 3: a magic string, a length, and a Python
//! dictionary with three keys. Nothing in it is trusted with an allocation.

use std::io::{ErrorKind, Read};

use anyhow::{Context, Result, anyhow, bail, ensure};
use dormouse::limits;
use half::f16;

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself refuses a longer one.
const TEXT_BYTES_MAX: usize = 10_000;

/// What a header says of any array.
pub struct Description {
    /// NumPy's name for the type, such as `<f4`, or `[` for records with named fields.
    pub descr: String,
    pub shape: Vec<u64>,
    pub is_fortran_order: bool,
    pub data_offset: u64,
}

/// An array that is rows of numbers.
pub struct Header {
    pub rows: u64,
    pub width: usize,
    pub value_bytes: usize,
    /// Appends the values that some bytes hold.
    pub decode: Decode,
    pub is_fortran_order: bool,
    pub data_offset: u64,
}

type Decode = fn(&[u8], &mut Vec<f32>);

impl Description {
    pub fn read(file: &mut impl Read) -> Result<Self> {
        let mut start = Vec::new();
        file.take(8).read_to_end(&mut start)?;
        ensure!(!start.is_empty(), "the file is empty");
        ensure!(!start.starts_with(b"PK"), "not a .npy file but a zip archive; name it .npz");
        ensure!(start.iter().zip(MAGIC).all(|(a, b)| a == b), "not a .npy file: no NumPy header");
        let mut fill = |buffer: &mut [u8]| {
            file.read_exact(buffer).map_err(|error| match error.kind() {
                ErrorKind::UnexpectedEof => anyhow!("the file is cut short, in its header"),
                _ => error.into(),
            })
        };
        let length_bytes = match start.get(6) {
            None | Some(1) => 2,
            Some(2 | 3) => 4,
            Some(version) => bail!("it has .npy format {version}, but only 1 to 3 are known"),
        };
        let mut length = [0; 4];
        fill(&mut length[..length_bytes])?;
        let length = u32::from_le_bytes(length) as usize;
        ensure!(
            length <= TEXT_BYTES_MAX,
            "its header's length is over the limit of {TEXT_BYTES_MAX}"
        );
        let mut text = vec![0; length];
        fill(&mut text)?;
        Self::parse(&String::from_utf8_lossy(&text), (8 + length_bytes + length) as u64)
    }

    fn parse(text: &str, data_offset: u64) -> Result<Self> {
        let text: String = text.replace('"', "'").split_whitespace().collect();
        let between = |start: &str, ends: &[char]| {
            let value = text.split_once(start).and_then(|(_, rest)| rest.split_once(ends));
            value.map(|(value, _)| value).context("its .npy header is malformed")
        };
        let descr = if text.contains("'descr':[") { "[" } else { between("'descr':'", &['\''])? };
        let is_fortran_order = match between("'fortran_order':", &[',', '}'])? {
            "True" => true,
            "False" => false,
            other => bail!("its .npy header gives {other:?} for the order"),
        };
        let shape = between("'shape':(", &[')'])?;
        // Python 2 wrote an L after each.
        let sizes = shape.split_terminator(',').map(|size| size.trim_end_matches('L').parse().ok());
        let shape = sizes
            .collect::<Option<_>>()
            .with_context(|| format!("its shape is ({shape}): no array has such sizes"))?;
        Ok(Self { descr: descr.into(), shape, is_fortran_order, data_offset })
    }
}

impl Header {
    pub fn of(description: &Description) -> Result<Self> {
        let &Description { ref descr, ref shape, is_fortran_order, data_offset } = description;
        ensure!(descr != "[", "it holds records with named fields, not numbers");
        let (value_bytes, decode) = decoder(descr)?;
        let (rows, width) = rows_and_width(shape).with_context(|| {
            let sizes: Vec<_> = shape.iter().map(u64::to_string).collect();
            format!("its shape is ({})", sizes.join(","))
        })?;
        Ok(Self { rows, width, value_bytes, decode, is_fortran_order, data_offset })
    }
}

fn rows_and_width(sizes: &[u64]) -> Result<(u64, usize)> {
    let (rows, row) = match sizes {
        [] => bail!("it holds one number, not rows"),
        [_] => (1, sizes),
        [rows, row @ ..] => (*rows, row),
    };
    ensure!(
        row.iter().filter(|size| **size != 1).count() <= 1,
        "rows need two dimensions; to flatten each, save `array.reshape(len(array), -1)`"
    );
    let (width, most) = (row.iter().product::<u64>(), limits::WIDTH_MAX);
    ensure!(width > 0, "its rows are empty");
    ensure!(width <= most as u64, "a width of {width} is over the limit of {most}");
    Ok((rows, width as usize))
}

/// The size of one value of a NumPy type such as `<f4`, and how to read such values.
fn decoder(descr: &str) -> Result<(usize, Decode)> {
    macro_rules! number {
        ($kind:ty, $convert:expr) => {{
            let little: Decode = |bytes, values| {
                values.extend(
                    bytes.as_chunks().0.iter().map(|it| <$kind>::from_le_bytes(*it)).map($convert),
                );
            };
            let big: Decode = |bytes, values| {
                values.extend(
                    bytes.as_chunks().0.iter().map(|it| <$kind>::from_be_bytes(*it)).map($convert),
                );
            };
            (size_of::<$kind>(), if descr.starts_with('>') { big } else { little })
        }};
        ($kind:ty) => {
            number!($kind, |value| value as f32)
        };
    }
    Ok(match descr.trim_start_matches(['<', '>', '|', '=']) {
        "f2" => number!(f16, f16::to_f32),
        "f4" => number!(f32, |value| value),
        "f8" => number!(f64),
        "i1" => number!(i8),
        "i2" => number!(i16),
        "i4" => number!(i32),
        "i8" => number!(i64),
        "u1" | "b1" => number!(u8),
        "u2" => number!(u16),
        "u4" => number!(u32),
        "u8" => number!(u64),
        kind => {
            let what = match kind.chars().next() {
                Some('O') => "Python objects",
                Some('U' | 'S') => "text",
                Some('c') => "complex numbers",
                Some('M' | 'm') => "dates or durations",
                _ => "an unusual type",
            };
            bail!("it holds {what} (dtype {descr}); save floats or integers, with `.astype('f4')`")
        }
    })
}

/// The header of a file of little-endian `f32` rows.
pub fn header_for(rows: usize, width: usize) -> Vec<u8> {
    let text = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({rows}, {width}), }}");
    // The data begins at byte 128.
    [MAGIC, &[1, 0, 118, 0], format!("{text:117}\n").as_bytes()].concat()
}
