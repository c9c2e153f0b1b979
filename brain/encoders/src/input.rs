//! The kinds of input, and how an encoder's name tells which of them it reads.

use std::fmt;

use crate::{Look, Outline, Scan, Sound};

/// What an encoder can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// For [`Encoder::picture`](crate::Encoder::picture).
    Pictures,
    /// For [`Encoder::text`](crate::Encoder::text).
    Texts,
    /// For [`Encoder::sound`](crate::Encoder::sound).
    Sounds,
    /// For [`Encoder::scan`](crate::Encoder::scan).
    Scans,
}

impl Input {
    /// Whether the encoder of this [name](crate::Encoder::name) reads it. No model is loaded to
    /// tell.
    pub fn is_read_by(self, encoder: &str) -> bool {
        match self {
            Self::Pictures => encoder == Look::ENCODER || is_pretrained(encoder),
            Self::Texts => architecture(encoder) == Some("siglip"),
            Self::Sounds => encoder == Sound::ENCODER,
            Self::Scans => encoder == Outline::ENCODER || encoder == Scan::ENCODER,
        }
    }
}

impl fmt::Display for Input {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Pictures => "pictures",
            Self::Texts => "words",
            Self::Sounds => "sounds",
            Self::Scans => "scans",
        })
    }
}

/// A pretrained encoder's name is its architecture and a hash, as in `siglip-0123456789abcdef`.
fn architecture(encoder: &str) -> Option<&str> {
    let (architecture, hash) = encoder.split_once('-')?;
    let is_known = matches!(architecture, "siglip" | "dinov2") || architecture.contains("resnet");
    let is_hash = hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_known && is_hash).then_some(architecture)
}

pub(crate) fn is_pretrained(encoder: &str) -> bool {
    architecture(encoder).is_some()
}
