//! What a column of a table can mean.

use std::str::FromStr;

use serde::Serialize;

use crate::{Error, Result};

/// What a column is read as.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[allow(missing_docs, reason = "most are named after the part of a memory that they fill")]
pub enum Role {
    /// One of the vector's values.
    Vector,
    /// A time, or its date.
    Time,
    /// The time of day that goes with a date, or the nanoseconds that go with seconds.
    Clock,
    X,
    Y,
    Z,
    Qx,
    Qy,
    Qz,
    Qw,
    /// The orientation as a heading, in radians.
    Yaw,
    Frame,
    Episode,
    Key,
    Tags,
    /// The note, or a line of it.
    Note,
    Source,
    Score,
    Pinned,
    /// A field that has the column's name.
    Field,
    /// The column is not read.
    Ignore,
}

impl Role {
    pub(crate) const ALL: [Self; 21] = {
        use Role::*;
        [
            Vector, Time, Clock, X, Y, Z, Qx, Qy, Qz, Qw, Yaw, Frame, Episode, Key, Tags, Note,
            Source, Score, Pinned, Field, Ignore,
        ]
    };

    pub(crate) const QUATERNION: [Self; 4] = [Self::Qx, Self::Qy, Self::Qz, Self::Qw];

    /// As users write it, such as `qx`.
    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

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
        Self::ALL.into_iter().find(|role| role.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let roles = Self::ALL.map(Self::name).join(", ");
            Error::BadOptions(format!("{name:?} is not a role; the roles are {roles}"))
        })
    }
}
