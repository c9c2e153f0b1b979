//! The header of a `.npy` file, versions 1 to 3: a magic string, a length, and a Python dictionary.
//!
//! ```text
//! {'descr': '<f4', 'fortran_order': False, 'shape': (1000, 512), }
//! ```
//!
//! The three values are cut out of that text. The `npyz` crate would parse it properly, but adds a
//! parser generator and a dozen other crates to every build.

use std::io::{ErrorKind, Read};

use dormouse::limits;

use super::dtype::{Decode, number_decoder};
use crate::error::{Context, bail, require};
use crate::{Error, Result};

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself refuses a longer one.
const TEXT_BYTES_MAX: usize = 10_000;

/// What a header says of any array.
pub struct Header {
    /// NumPy's name for the type, such as `<f4`, or `[` for records with named fields.
    pub descr: String,
    pub shape: Vec<u64>,
    pub is_fortran_order: bool,
    /// Where in the file the values begin.
    pub data_offset: u64,
}

/// An array that is rows of numbers.
pub struct Matrix {
    pub rows: u64,
    pub width: usize,
    pub value_bytes: usize,
    pub decode: Decode,
    pub is_fortran_order: bool,
    pub data_offset: u64,
}

impl Header {
    pub fn read(file: &mut impl Read) -> Result<Self> {
        let mut start = Vec::new();
        file.take(8).read_to_end(&mut start)?;
        require!(!start.is_empty(), "the file is empty");
        require!(
            !start.starts_with(b"PK"),
            "it is a zip archive and not a .npy file; rename it to .npz"
        );
        require!(
            start.iter().zip(MAGIC).all(|(a, b)| a == b),
            "it is not a .npy file, because it lacks NumPy's header"
        );
        let mut fill = |buffer: &mut [u8]| {
            file.read_exact(buffer).map_err(|error| match error.kind() {
                ErrorKind::UnexpectedEof => {
                    Error::bad_input("the file is cut short, in its header")
                }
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
        require!(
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
        // Python 2 wrote an L after each size.
        let sizes = shape.split_terminator(',').map(|size| size.trim_end_matches('L').parse().ok());
        let shape = sizes
            .collect::<Option<_>>()
            .with_context(|| format!("its shape is ({shape}), and no array has such sizes"))?;
        Ok(Self { descr: descr.into(), shape, is_fortran_order, data_offset })
    }
}

impl Matrix {
    pub fn of(header: &Header) -> Result<Self> {
        let &Header { ref descr, ref shape, is_fortran_order, data_offset } = header;
        require!(descr != "[", "it holds records with named fields, not numbers");
        let (value_bytes, decode) = number_decoder(descr)?;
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
    require!(
        row.iter().filter(|size| **size != 1).count() <= 1,
        "rows need two dimensions; to flatten each, save `array.reshape(len(array), -1)`"
    );
    let (width, most) = (row.iter().product::<u64>(), limits::WIDTH_MAX);
    require!(width > 0, "its rows are empty");
    require!(width <= most as u64, "a width of {width} is over the limit of {most}");
    Ok((rows, width as usize))
}

/// The header of a file of little-endian `f32` rows.
pub fn header_for(rows: usize, width: usize) -> Vec<u8> {
    let text = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({rows}, {width}), }}");
    // The data begins at byte 128.
    [MAGIC, &[1, 0, 118, 0], format!("{text:117}\n").as_bytes()].concat()
}
