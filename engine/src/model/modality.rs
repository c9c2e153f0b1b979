//! Modalities: the kinds of vector that a store holds, each with its width and metric.

use std::fmt;
use std::str::FromStr;

use twox_hash::XxHash3_64;

use crate::error::require;
use crate::{Error, Result, limits};

/// The usual name for what a robot saw.
pub const VISUAL: &str = "visual";
/// The usual name for what it heard.
pub const AUDIO: &str = "audio";
/// The usual name for what its other sensors read.
pub const SENSORY: &str = "sensory";
/// The usual name for what it felt.
pub const EMOTION: &str = "emotion";

/// How a modality measures the distance between two vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// One minus the cosine of the angle between them.
    Cosine,
    /// The Euclidean distance, not squared.
    L2,
    /// Minus the dot product, so that the greatest product is the nearest.
    Dot,
}

impl Metric {
    /// The metric that tells how alike two memories are. A great dot product may only mean that
    /// one vector is long, so the Euclidean distance takes its place.
    pub(crate) fn for_likeness(self) -> Self {
        if self == Self::Dot { Self::L2 } else { self }
    }

    /// The least distance that the metric can give.
    pub(crate) fn distance_min(self) -> f32 {
        match self {
            Self::Cosine | Self::L2 => 0.0,
            Self::Dot => f32::NEG_INFINITY,
        }
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cosine => "cosine",
            Self::L2 => "l2",
            Self::Dot => "dot",
        })
    }
}

impl FromStr for Metric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_lowercase().as_str() {
            "cosine" => Ok(Self::Cosine),
            "l2" => Ok(Self::L2),
            "dot" => Ok(Self::Dot),
            _ => Err(Error::Invalid(format!("unknown metric {name:?}; use cosine, l2 or dot"))),
        }
    }
}

/// One sense of the robot. Its width, metric and encoder never change.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[non_exhaustive]
pub struct Modality {
    /// Any name, such as [`VISUAL`].
    pub name: String,
    /// The number of values in each vector.
    pub width: usize,
    /// How vectors are compared.
    pub metric: Metric,
    /// What makes the vectors, such as a model and its version. Empty if it was not named.
    #[cfg_attr(feature = "serde", serde(default, with = "super::json::empty_as_null"))]
    pub encoder: String,
}

impl Modality {
    /// A modality whose encoder has no name.
    pub fn new(name: impl Into<String>, width: usize, metric: Metric) -> Self {
        Self { name: name.into(), width, metric, encoder: String::new() }
    }

    /// Names the encoder, so that a program that names another one is refused.
    #[must_use]
    pub fn encoder(self, encoder: impl Into<String>) -> Self {
        Self { encoder: encoder.into(), ..self }
    }

    /// The name of the state in which a program may note how it makes a modality's vectors. That
    /// state follows when the modality is renamed, and goes when it is dropped.
    pub fn recipe_state(modality: &str) -> String {
        // Hashed, since a modality's name may be as long as a state's.
        format!("dormouse.recipe.{:016x}", XxHash3_64::oneshot(modality.as_bytes()))
    }

    /// Checks that a vector could be stored or searched for.
    ///
    /// # Errors
    /// For a wrong width, NaN, infinity, a value past the limit, or all zeros under cosine.
    pub fn check_vector(&self, vector: &[f32]) -> Result<()> {
        self.check_width(vector.len())?;
        // One pass without branches, so that it vectorises. Magnitudes order as their bits do, with
        // NaN above infinity. So `over` turns negative if any value is past the limit, and `any`
        // stays 0 only if all are zero.
        let magnitude = |value: &f32| value.abs().to_bits() as i32;
        let allowed = magnitude(&limits::VALUE_MAX);
        let (over, any) = (vector.iter().map(magnitude))
            .fold((0, 0), |(over, any), bits| (over | (allowed - bits), any | bits));
        let name = &self.name;
        if over < 0 {
            let at = vector.iter().take_while(|value| magnitude(value) <= allowed).count();
            let (value, most) = (vector[at], limits::VALUE_MAX);
            let rule =
                if value.is_finite() { format!("within ±{most:e}") } else { "finite".into() };
            return Err(Error::Invalid(format!(
                "the {name:?} vector holds {value:e} at index {at}; values must be {rule}"
            )));
        }
        require!(
            any != 0 || self.metric != Metric::Cosine,
            "the {name:?} vector is all zeros, and a zero vector has no cosine distance"
        );
        Ok(())
    }

    /// Checks that vectors of this encoder belong here.
    ///
    /// # Errors
    /// [`Error::WrongEncoder`].
    pub fn check_encoder(&self, encoder: &str) -> Result<()> {
        if encoder == self.encoder {
            return Ok(());
        }
        let modality = self.name.clone();
        let expected = self.encoder.clone();
        Err(Error::WrongEncoder { modality, expected, found: encoder.into() })
    }

    pub(super) fn check_width(&self, found: usize) -> Result<()> {
        if found == self.width {
            return Ok(());
        }
        Err(Error::WrongWidth { modality: self.name.clone(), expected: self.width, found })
    }

    pub(super) fn check(&self) -> Result<()> {
        require!(!self.name.is_empty(), "a modality needs a name");
        limits::check("a modality's name length", self.name.len(), limits::NAME_BYTES_MAX)?;
        limits::check("an encoder's name length", self.encoder.len(), limits::NAME_BYTES_MAX)?;
        require!(self.width > 0, "modality {:?} needs a width of at least 1", self.name);
        limits::check("a modality's width", self.width, limits::WIDTH_MAX)
    }
}
