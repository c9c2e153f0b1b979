//! The numbers, texts and values that heads, fields and the schema are made of.
//!
//! A number takes 7 bits a byte, lowest first, with the top bit set on all but its last byte
//! (LEB128). A text is its length and then its UTF-8.

use crate::model::Scalar;
use crate::{Kind, Value};

/// Appends to a buffer, or only counts, so that a size never has to be guessed.
pub(crate) struct Encoder<'a> {
    out: Option<&'a mut Vec<u8>>,
    length: usize,
}

impl<'a> Encoder<'a> {
    pub fn new(out: &'a mut Vec<u8>) -> Self {
        Self { out: Some(out), length: 0 }
    }

    /// How many bytes `encode` would append.
    pub fn measure(encode: impl FnOnce(&mut Self)) -> usize {
        let mut encoder = Self { out: None, length: 0 };
        encode(&mut encoder);
        encoder.length
    }

    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.length += bytes.len();
        if let Some(out) = &mut self.out {
            out.extend_from_slice(bytes);
        }
        self
    }

    pub fn number(&mut self, mut number: u64) -> &mut Self {
        let (mut bytes, mut last) = ([0; 10], 0);
        while number >= 0x80 {
            bytes[last] = number as u8 | 0x80;
            (number, last) = (number >> 7, last + 1);
        }
        bytes[last] = number as u8;
        self.raw(&bytes[..=last])
    }

    pub fn floats(&mut self, floats: &[f64]) -> &mut Self {
        self.raw(bytemuck::cast_slice(floats))
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.number(bytes.len() as u64).raw(bytes)
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes())
    }

    pub fn texts(&mut self, texts: &[String]) -> &mut Self {
        self.number(texts.len() as u64);
        for text in texts {
            self.text(text);
        }
        self
    }

    /// Writes a value without its kind, which the reader must know.
    pub fn value(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::Boolean(value) => self.number((*value).into()),
            // The sign goes to the lowest bit, so that small negative numbers are short too.
            Value::Integer(value) => self.number((value << 1 ^ value >> 63) as u64),
            Value::Float(value) => self.floats(&[*value]),
            Value::Text(text) => self.text(text),
            Value::Texts(texts) => self.texts(texts),
        }
    }
}

/// Takes from the front of some bytes. Each method gives `None` if they are malformed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Decoder<'a>(pub &'a [u8]);

impl<'a> Decoder<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    #[inline]
    pub fn number(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let [byte] = self.array()?;
            number |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    pub fn float(&mut self) -> Option<f64> {
        self.array().map(f64::from_le_bytes)
    }

    #[inline]
    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.number()?;
        self.0.split_off(..length as usize)
    }

    pub fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }

    pub fn string(&mut self) -> Option<String> {
        self.text().map(String::from)
    }

    pub fn texts(&mut self) -> Option<Vec<String>> {
        (0..self.number()?).map(|_| self.string()).collect()
    }

    #[inline]
    pub fn kind(&mut self) -> Option<Kind> {
        kind_of(self.number()?.try_into().ok()?)
    }

    /// Calls `visit` with the scalars of one value: one, or a list and then each of its items.
    pub fn scalars(&mut self, kind: Kind, visit: &mut dyn FnMut(Scalar<'a>)) -> Option<()> {
        match kind {
            Kind::Boolean => visit(Scalar::Boolean(self.number()? != 0)),
            Kind::Integer => visit(Scalar::Integer(self.integer()?)),
            Kind::Float => visit(Scalar::Float(self.float()?)),
            Kind::Text => visit(Scalar::Text(self.text()?)),
            Kind::Texts => {
                visit(Scalar::List);
                for _ in 0..self.number()? {
                    visit(Scalar::Item(self.text()?));
                }
            }
        }
        Some(())
    }

    #[inline]
    pub fn skip(&mut self, kind: Kind) -> Option<()> {
        match kind {
            Kind::Boolean | Kind::Integer => self.number().map(drop),
            Kind::Float => self.float().map(drop),
            Kind::Text => self.bytes().map(drop),
            Kind::Texts => (0..self.number()?).try_for_each(|_| self.bytes().map(drop)),
        }
    }

    pub fn value(&mut self, kind: Kind) -> Option<Value> {
        Some(match kind {
            Kind::Boolean => Value::Boolean(self.number()? != 0),
            Kind::Integer => Value::Integer(self.integer()?),
            Kind::Float => Value::Float(self.float()?),
            Kind::Text => Value::Text(self.string()?),
            Kind::Texts => Value::Texts(self.texts()?),
        })
    }

    fn integer(&mut self) -> Option<i64> {
        self.number().map(|number| (number >> 1) as i64 ^ -((number & 1) as i64))
    }
}

/// The kinds by the numbers that stand for them on disk.
const KINDS: [Kind; 5] = [Kind::Boolean, Kind::Integer, Kind::Float, Kind::Text, Kind::Texts];

pub(crate) fn kind_number(kind: Kind) -> u8 {
    KINDS.iter().take_while(|other| **other != kind).count() as u8
}

pub(crate) fn kind_of(number: u8) -> Option<Kind> {
    KINDS.get(usize::from(number)).copied()
}
