//! The fields of a message, in order. ROS 2's CDR aligns each field to its size, and ROS 1 packs
//! them.
//!
//! One reader serves ROS 1 and both versions of CDR, and lends pixels and ranges without a copy.
//! The crates for CDR read only its first version, and those for ROS 1 copy.

use crate::{Error, Result};

/// How messages are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// ROS 2's, beginning with the four bytes that name the byte order.
    Cdr,
    /// ROS 1's.
    Ros1,
}

impl Encoding {
    /// From the name that a recording gives it.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "cdr" => Some(Self::Cdr),
            "ros1" => Some(Self::Ros1),
            _ => None,
        }
    }
}

/// Reads the fields of one message, from first to last.
pub struct FieldReader<'a> {
    pub encoding: Encoding,
    body: &'a [u8],
    at: usize,
    is_big_endian: bool,
    alignment_max: usize,
}

/// Values of `N` bytes, as they lie in a message.
#[derive(Clone, Copy)]
pub struct Values<'a, const N: usize> {
    values: &'a [[u8; N]],
    is_big_endian: bool,
}

impl<'a, const N: usize> Values<'a, N> {
    pub fn little_endian(self) -> impl ExactSizeIterator<Item = [u8; N]> + Clone + 'a {
        self.values.iter().map(move |&(mut value)| {
            if self.is_big_endian {
                value.reverse();
            }
            value
        })
    }
}

impl<'a> FieldReader<'a> {
    pub fn new(bytes: &'a [u8], encoding: Encoding) -> Result<Self> {
        if encoding == Encoding::Ros1 {
            return Ok(Self {
                encoding,
                body: bytes,
                at: 0,
                is_big_endian: false,
                alignment_max: 1,
            });
        }
        let (head, body) = bytes.split_first_chunk::<4>().ok_or_else(cut_short)?;
        let alignment_max = match head[..2] {
            [0, 0 | 1] => 8,
            // Version 2, of XTypes.
            [0, 6 | 7] => 4,
            _ => return Err(Error::bad_message("the message is not in plain CDR")),
        };
        Ok(Self { encoding, body, at: 0, is_big_endian: head[1] % 2 == 0, alignment_max })
    }

    pub fn values<const N: usize>(&mut self, count: usize) -> Result<Values<'a, N>> {
        self.at = self.at.next_multiple_of(N.min(self.alignment_max));
        let values = self.take(count.saturating_mul(N))?.as_chunks().0;
        Ok(Values { values, is_big_endian: self.is_big_endian })
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        let bytes =
            self.body.get(self.at..).and_then(|rest| rest.get(..count)).ok_or_else(cut_short)?;
        self.at += count;
        Ok(bytes)
    }

    pub fn u8(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.values(1)?.little_endian().map(u32::from_le_bytes).next().ok_or_else(cut_short)
    }

    pub fn f32s<const N: usize>(&mut self) -> Result<[f32; N]> {
        let mut values = self.values(N)?.little_endian().map(f32::from_le_bytes);
        Ok(std::array::from_fn(|_| values.next().unwrap_or_default()))
    }

    pub fn f64s<const N: usize>(&mut self) -> Result<[f64; N]> {
        let mut values = self.values(N)?.little_endian().map(f64::from_le_bytes);
        Ok(std::array::from_fn(|_| values.next().unwrap_or_default()))
    }

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let count = self.u32()?;
        self.take(count as usize)
    }

    pub fn text(&mut self) -> Result<&'a str> {
        let text = str::from_utf8(self.bytes()?)
            .map_err(|_| Error::bad_message("a name in the message is not UTF-8"))?;
        Ok(text.trim_end_matches('\0'))
    }
}

fn cut_short() -> Error {
    Error::bad_message("the message is cut short")
}
