//! The names of coordinate frames, and what REP 105 lets us read from them.

use std::collections::HashMap;
use std::sync::Arc;

/// Far more than a robot has. Later frames count as unnamed.
const FRAMES_MAX: usize = 4096;
/// It leaves room for the name of a run within a store's limit.
const NAME_BYTES_MAX: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FrameId(u16);

impl FrameId {
    /// The frame of a message that names none.
    pub const UNNAMED: Self = Self(0);
}

#[derive(Clone, Copy, PartialEq)]
pub enum FrameRole {
    /// It is fixed to the world, and the same at each boot.
    Map,
    /// It is fixed to the world, but starts afresh at each boot.
    Odom,
    /// The robot itself.
    Base,
    /// A sensor or another part of the robot.
    Part,
    /// Its name says nothing.
    Unknown,
}

impl FrameRole {
    fn of(name: &str) -> Self {
        let name = name.rsplit('/').next().unwrap_or(name).to_lowercase();
        let has = |words: &[&str]| name.split('_').any(|word| words.contains(&word));
        if name.contains("odom") {
            Self::Odom
        } else if has(&["map", "world", "earth", "utm"]) {
            Self::Map
        } else if matches!(&*name, "base" | "body")
            || name.ends_with("base_link")
            || name.ends_with("base_footprint")
        {
            Self::Base
        } else if name == "camera" || has(&["base", "link", "optical", "laser", "lidar"]) {
            Self::Part
        } else {
            Self::Unknown
        }
    }

    pub fn is_fixed(self) -> bool {
        matches!(self, Self::Map | Self::Odom)
    }
}

pub struct Frames {
    ids: HashMap<Arc<str>, FrameId>,
    all: Vec<(Arc<str>, FrameRole)>,
}

impl Frames {
    pub fn new() -> Self {
        Self { ids: HashMap::new(), all: vec![("".into(), FrameRole::Unknown)] }
    }

    /// `None` if the name is too long, or there are too many.
    pub fn id(&mut self, name: &str) -> Option<FrameId> {
        if name.is_empty() {
            return Some(FrameId::UNNAMED);
        }
        if let Some(id) = self.ids.get(name) {
            return Some(*id);
        }
        if self.all.len() == FRAMES_MAX || name.len() > NAME_BYTES_MAX {
            return None;
        }
        let (id, name) = (FrameId(self.all.len() as u16), Arc::<str>::from(name));
        self.all.push((name.clone(), FrameRole::of(&name)));
        self.ids.insert(name, id);
        Some(id)
    }

    pub fn name(&self, frame: FrameId) -> &Arc<str> {
        &self.all[usize::from(frame.0)].0
    }

    /// Whether two frames lack different prefixes, such as `r1/base_link` and `r2/laser` have.
    pub fn may_share_robot(&self, frame: FrameId, other: FrameId) -> bool {
        let prefix = |frame| self.name(frame).split_once('/').map(|(prefix, _)| prefix);
        prefix(frame).zip(prefix(other)).is_none_or(|(own, other)| own == other)
    }

    pub fn role(&self, frame: FrameId) -> FrameRole {
        self.all[usize::from(frame.0)].1
    }
}
