//! What a column of a table can mean.

use std::str::FromStr;

use serde::Serialize;

use crate::error::bail;
use crate::{Error, Result};

/// What a column is read as.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Role {
    /// One of the vector's values.
    Vector,
    /// A time, or its date.
    Time,
    /// The time of day that goes with a date, or the nanoseconds that go with seconds.
    Clock,
    /// The first coordinate of the place.
    X,
    /// The second coordinate.
    Y,
    /// The height.
    Z,
    /// The x of the orientation's quaternion.
    Qx,
    /// Its y.
    Qy,
    /// Its z.
    Qz,
    /// Its w.
    Qw,
    /// The orientation as a heading, in radians.
    Yaw,
    /// The coordinate frame.
    Frame,
    /// The episode.
    Episode,
    /// A field that has the column's name.
    Field,
    /// The key.
    Key,
    /// Tags.
    Tags,
    /// The note, or a line of it.
    Note,
    /// The source.
    Source,
    /// The score.
    Score,
    /// Whether it is pinned.
    Pinned,
    /// The column is not read.
    Ignore,
}

impl Role {
    pub(crate) const NAMES: [(Self, &str); 21] = [
        (Self::Vector, "vector"),
        (Self::Time, "time"),
        (Self::Clock, "clock"),
        (Self::X, "x"),
        (Self::Y, "y"),
        (Self::Z, "z"),
        (Self::Qx, "qx"),
        (Self::Qy, "qy"),
        (Self::Qz, "qz"),
        (Self::Qw, "qw"),
        (Self::Yaw, "yaw"),
        (Self::Frame, "frame"),
        (Self::Episode, "episode"),
        (Self::Key, "key"),
        (Self::Tags, "tags"),
        (Self::Note, "note"),
        (Self::Source, "source"),
        (Self::Score, "score"),
        (Self::Pinned, "pinned"),
        (Self::Field, "field"),
        (Self::Ignore, "ignore"),
    ];

    pub(crate) const QUATERNION: [Self; 4] = [Self::Qx, Self::Qy, Self::Qz, Self::Qw];

    pub(crate) fn is_orientation(self) -> bool {
        self == Self::Yaw || Self::QUATERNION.contains(&self)
    }

    /// Whether the option `fill` fills its gaps.
    pub(crate) fn is_filled(self) -> bool {
        matches!(self, Self::Vector | Self::X | Self::Y | Self::Z) || self.is_orientation()
    }

    /// Whether its cells are taken as they are written.
    pub(crate) fn is_text(self) -> bool {
        matches!(self, Self::Key | Self::Tags | Self::Note | Self::Source | Self::Frame)
    }

    /// Whether a table can have only one such column.
    pub(crate) fn is_single(self) -> bool {
        !matches!(self, Self::Vector | Self::Tags | Self::Note | Self::Field | Self::Ignore)
    }
}

impl FromStr for Role {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::NAMES.iter().find(|(_, known)| known.eq_ignore_ascii_case(name));
        let Some((role, _)) = found else {
            let roles = Self::NAMES.map(|(_, name)| name).join(", ");
            bail!(BadOptions, "{name:?} is not a role; the roles are {roles}");
        };
        Ok(*role)
    }
}
