//! The roles that the names of columns suggest.

use crate::sheet::Role;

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
pub fn role_by_name_among(name: &str, header: &[String]) -> Option<Role> {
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
