//! Who can decide a tick, and how they rank.

use std::fmt;

use crate::Emergency;

/// Who chose what the motors did, from the highest rank down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decider {
    /// The body stopped them.
    Emergency(Emergency),
    /// A reflex, at a bump or at the distance that foretells one.
    Reflex,
    /// What the two buttons taught it, or its next try after a scolding.
    Lesson,
    /// Its plan to reach the charger.
    Plan,
    /// A habit.
    Habit,
    /// The inner voice forbade the network's choice, or broke out of an impasse.
    InnerVoice,
    /// The brain explored: it tried an action at random.
    Whim,
    /// The network, steered by memory.
    Network,
    /// Nobody proposed an action, so it went straight on.
    Default,
}

impl Decider {
    /// Every [`name`](Self::name), from the highest rank down.
    pub const NAMES: [&str; 9] =
        ["emergency", "reflex", "lesson", "plan", "habit", "voice", "whim", "network", "default"];

    /// One word, as in the day's figures.
    pub fn name(self) -> &'static str {
        Self::NAMES[self.rank()]
    }

    /// Its place in [`NAMES`](Self::NAMES).
    pub fn rank(self) -> usize {
        match self {
            Self::Emergency(_) => 0,
            Self::Reflex => 1,
            Self::Lesson => 2,
            Self::Plan => 3,
            Self::Habit => 4,
            Self::InnerVoice => 5,
            Self::Whim => 6,
            Self::Network => 7,
            Self::Default => 8,
        }
    }
}

/// Its name, and an emergency's cause.
impl fmt::Display for Decider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Emergency(why) => write!(f, "{}: {why}", self.name()),
            _ => f.pad(self.name()),
        }
    }
}
