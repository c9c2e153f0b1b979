//! One of the vectors that the brain is given at each tick.

use dormouse::{Metric, Modality};

use crate::Result;
use crate::error::require;

/// Far above any sensible input, and far below what would overflow a sum.
pub(crate) const VALUE_MAX: f32 = 1e6;

/// A named input. Networks learn best from values of about ±1.
///
/// ```
/// # use dormouse::{Metric, Modality};
/// # use dormouse_brain::Sense;
/// let sight = Sense::remembered(Modality::new("visual", 64, Metric::Cosine)).cue(0.1);
/// let map = Sense::new("map", 25);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Sense {
    pub(crate) name: String,
    pub(crate) width: usize,
    pub(crate) modality: Option<Modality>,
    pub(crate) radius: Option<f32>,
}

impl Sense {
    /// An input for the network alone.
    pub fn new(name: impl Into<String>, width: usize) -> Self {
        Self { name: name.into(), width, modality: None, radius: None }
    }

    /// An input that is also part of each memory, and so of dreams. The store gains the modality.
    pub fn remembered(modality: Modality) -> Self {
        let plain = Self::new(&modality.name, modality.width);
        Self { modality: Some(modality), ..plain }
    }

    /// Makes a remembered sense call up memories at each tick. Their likeness falls from 1 at
    /// distance zero to nothing at `radius`. A cue's metric must be cosine or L2.
    #[must_use]
    pub fn cue(self, radius: f32) -> Self {
        Self { radius: Some(radius), ..self }
    }

    /// The modality to keep or look up `values` in. Under cosine, silence and darkness have none.
    pub(crate) fn modality_for(&self, values: &[f32]) -> Option<&Modality> {
        let blank = || values.iter().all(|&value| value == 0.0);
        self.modality.as_ref().filter(|modality| modality.metric != Metric::Cosine || !blank())
    }

    /// A memory's or a scene's vector under this sense's name, if it can stand for the sense.
    pub(crate) fn remembered_values<'a>(&self, values: Option<&'a [f32]>) -> Option<&'a [f32]> {
        values.filter(|values| self.modality.is_some() && self.check_values(values).is_ok())
    }

    pub(crate) fn check(&self) -> Result<()> {
        let Self { name, width, modality, radius } = self;
        require!(*width > 0, "sense {name:?} needs a width of at least 1");
        require!(name != dormouse::EMOTION, "the name {name:?} is taken by the hormones");
        if let Some(radius) = radius {
            require!(modality.is_some(), "sense {name:?} must be remembered to be a cue");
            require!(radius.is_normal() && *radius > 0.0, "cue {name:?} has radius {radius}");
            require!(
                modality.as_ref().is_some_and(|modality| modality.metric != Metric::Dot),
                "cue {name:?} has the metric dot, under which a longer vector is nearer than the \
                 same scene seen again; give it cosine or l2, or remember it without a cue"
            );
        }
        Ok(())
    }

    pub(crate) fn check_values(&self, values: &[f32]) -> Result<()> {
        let (Self { name, width, .. }, found) = (self, values.len());
        require!(found == *width, "sense {name:?} has width {width}, but was given {found} values");
        for (at, value) in values.iter().enumerate() {
            require!(
                value.abs() <= VALUE_MAX,
                "sense {name:?} holds {value:e} at index {at}; values must be within ±{VALUE_MAX:e}"
            );
        }
        Ok(())
    }
}
