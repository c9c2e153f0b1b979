//! What a living robot tells its caller.

use super::figures::Figures;
use super::tick::Tick;

/// What [`Robot::live`](crate::Robot::live) reports as it goes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Report<'a> {
    /// A waking tick is over.
    Tick {
        /// What happened in it.
        tick: &'a Tick,
        /// The day's figures in this run so far.
        today: &'a Figures,
    },
    /// NREM begins.
    Nrem,
    /// A tick of REM is over.
    Rem {
        /// What it made of its dream, from -1 to 1, if it had one.
        reaction: Option<f32>,
    },
    /// A day is over, or the run is.
    Day {
        /// Which day of its life that was, from 1.
        number: u64,
        /// The part of the day that fell in this run.
        figures: &'a Figures,
        /// The night that ended it, if one did.
        sleep: Option<Sleep>,
    },
}

/// What a night did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sleep {
    /// Memories that moved to long-term memory.
    pub consolidated: usize,
    /// Memories that were merged into others.
    pub merged: usize,
    /// Memories that faded away.
    pub forgotten: usize,
    /// Dreams that were had.
    pub dreams: u64,
    /// Whether a strong signal cut REM short.
    pub grouchy: bool,
}
