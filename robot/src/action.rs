//! What the robot can do for one tick.

/// A way to run the wheels. Its number, as the brain knows it, is its place in [`Action::ALL`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Action {
    /// Brakes.
    #[default]
    Stop,
    /// Full speed ahead.
    Forward,
    /// Ahead in a curve to the left.
    VeerLeft,
    /// Ahead in a curve to the right.
    VeerRight,
    /// Turns left on the spot.
    Left,
    /// Turns right on the spot.
    Right,
    /// Reverses, slowly, because it cannot see behind.
    Backward,
}

impl Action {
    /// Every action, by its number.
    pub const ALL: [Self; 7] = [
        Self::Stop,
        Self::Forward,
        Self::VeerLeft,
        Self::VeerRight,
        Self::Left,
        Self::Right,
        Self::Backward,
    ];

    /// The power of the left and right wheel, in percent.
    pub fn wheels(self) -> [i8; 2] {
        match self {
            Self::Stop => [0, 0],
            Self::Forward => [100, 100],
            Self::VeerLeft => [45, 100],
            Self::VeerRight => [100, 45],
            Self::Left => [-45, 45],
            Self::Right => [45, -45],
            Self::Backward => [-50, -50],
        }
    }

    /// Whether it takes the robot ahead.
    pub fn advances(self) -> bool {
        matches!(self, Self::Forward | Self::VeerLeft | Self::VeerRight)
    }
}
