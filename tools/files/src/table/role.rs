//! What a column of a table can mean, and what its name suggests.

use std::str::FromStr;

use serde::Serialize;

use crate::{Error, Result};

/// A full turn, rounded up. Headings beyond it may be in degrees.
pub const YAW_MAX: f64 = 6.3;

/// What a column is read as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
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
    #[default]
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

    pub(crate) const PLACE: [Self; 3] = [Self::X, Self::Y, Self::Z];
    pub(crate) const QUATERNION: [Self; 4] = [Self::Qx, Self::Qy, Self::Qz, Self::Qw];

    /// As users write it, such as `qx`.
    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(crate) fn is_orientation(self) -> bool {
        self == Self::Yaw || Self::QUATERNION.contains(&self)
    }

    pub(crate) fn is_pose(self) -> bool {
        Self::PLACE.contains(&self) || self.is_orientation()
    }

    /// Whether the option `fill` fills its gaps.
    pub(crate) fn is_filled(self) -> bool {
        self == Self::Vector || self.is_pose()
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

/// The role that a name alone suggests.
pub fn role_by_name(name: &str) -> Option<Role> {
    /// Words that add nothing to a name, as in `robot.position.x (m)`.
    const FILLERS: &[&str] = &[
        "pos", "pose", "position", "place", "odom", "robot", "field", "header", "unix", "epoch",
        "utc", "elapsed", "m", "metres", "meters", "s", "sec", "secs", "seconds", "ms", "us", "ns",
    ];
    let words = words(name);
    let rest = words.iter().filter(|word| words.len() == 1 || !FILLERS.contains(&word.as_str()));
    Some(match &*rest.map(String::as_str).collect::<String>() {
        "time" | "t" | "ts" | "timestamp" | "stamp" | "datetime" | "date" | "uptime"
        | "elapsed" | "sec" | "secs" | "seconds" | "millis" | "micros" => Role::Time,
        "" if words.iter().any(|word| matches!(&**word, "unix" | "epoch" | "elapsed")) => {
            Role::Time
        }
        // EuRoC's `p_RS_R_x` and `q_RS_w` are the pose of a sensor S in a reference frame R.
        "x" | "posx" | "posex" | "positionx" | "prsrx" => Role::X,
        "y" | "posy" | "posey" | "positiony" | "prsry" => Role::Y,
        "z" | "posz" | "posez" | "positionz" | "prsrz" => Role::Z,
        "qx" | "orientationx" | "qrsx" => Role::Qx,
        "qy" | "orientationy" | "qrsy" => Role::Qy,
        "qz" | "orientationz" | "qrsz" => Role::Qz,
        "qw" | "orientationw" | "qrsw" => Role::Qw,
        "yaw" | "yawrad" => Role::Yaw,
        "frame" => Role::Frame,
        "episode" => Role::Episode,
        "key" => Role::Key,
        "tags" | "tag" | "label" | "labels" | "class" | "category" => Role::Tags,
        "note" | "notes" | "comment" | "comments" | "description" | "remark" => Role::Note,
        "source" => Role::Source,
        "score" => Role::Score,
        "pinned" => Role::Pinned,
        "id" | "index" | "idx" | "row" | "seq" | "sequence" | "unnamed0" | "indexlevel0" => {
            Role::Ignore
        }
        _ => return None,
    })
}

/// As [`role_by_name`], but beside a quaternion `tx`, `ty` and `tz` are the place, as in TUM's
/// trajectories. Elsewhere they may be torques.
pub fn role_in_header(name: &str, header: &[String]) -> Option<Role> {
    let role = match &*name.to_lowercase() {
        "tx" => Role::X,
        "ty" => Role::Y,
        "tz" => Role::Z,
        _ => return role_by_name(name),
    };
    let has = |role| header.iter().any(|name| role_by_name(name) == Some(role));
    (has(Role::Qw) && !has(role)).then_some(role)
}

/// The words of a name in lower case: `Pose.X (m)` gives `pose`, `x` and `m`.
pub fn words(name: &str) -> Vec<String> {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}
