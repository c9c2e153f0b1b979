//! What the reader of each format of sound implements.

use std::ops::Range;

use crate::Result;

/// What is known of a sound before it is decoded.
#[derive(Clone, Copy)]
pub struct Extent {
    /// Frames a second. A frame is one sample of each channel.
    pub rate: u32,
    /// How many frames there are. It is at least one.
    pub frames: u64,
    /// Whether the file ends before its recorder had finished it.
    pub is_cut: bool,
}

/// A part of a sound that has been read, and that any core can decode.
pub struct Window {
    pub bytes: usize,
    /// Gives the mean of the channels in each frame, with full scale at ±1.
    pub decode: Box<dyn FnOnce() -> Result<Vec<f32>> + Send>,
}

pub trait Samples {
    fn extent(&self) -> Extent;

    /// Each range of frames must begin where the last one ended.
    fn read(&mut self, frames: Range<u64>) -> Result<Window>;
}
