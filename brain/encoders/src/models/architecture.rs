//! What each kind of model provides.

use std::sync::Arc;

use crate::error::fail;
use crate::{Pixels, Result};

/// A model whose settings have been read, and whose weights are still on disk.
pub trait Architecture: Send + Sync {
    /// The architecture and a hash of all that decides its vectors.
    fn name(&self) -> Result<String>;
    /// The values in a vector.
    fn width(&self) -> usize;
    fn load_for_pictures(&self) -> Result<Arc<dyn Network<Pixels>>>;
    fn load_for_texts(&self) -> Result<Arc<dyn Network<str>>> {
        fail!(Model, "it does not read words")
    }
}

/// The layers that turn one kind of input into a vector.
pub trait Network<T: ?Sized>: Send + Sync {
    fn encode(&self, input: &T) -> Result<Vec<f32>>;
}
