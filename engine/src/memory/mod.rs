//! Plain types: what a memory is made of.

/// Names a memory. Ids start at 1, rise, and are never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct MemoryId(pub u64);

/// How a modality measures the distance between two vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// One minus the cosine of the angle between them.
    Cosine,
    /// The Euclidean distance, not squared.
    L2,
}
