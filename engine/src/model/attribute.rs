//! The parts of a memory by name, as conditions, orders and updates call them.

use std::fmt;

use crate::{Error, Kind, Memory, Orientation, Place, Result, Time, Value};

/// A part of a memory that has a name: one that is built in, or one of the user's fields.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "documented on Memory")]
pub enum Attribute {
    Id,
    Key,
    Time,
    Place,
    Orientation,
    Frame,
    Episode,
    Tags,
    Note,
    Source,
    Payload,
    Score,
    Pinned,
    Field(String),
}

impl Attribute {
    /// Every attribute that is not a field. No field may take one of these names.
    pub const BUILT_IN: &[Self] = &[
        Self::Id,
        Self::Key,
        Self::Time,
        Self::Place,
        Self::Orientation,
        Self::Frame,
        Self::Episode,
        Self::Tags,
        Self::Note,
        Self::Source,
        Self::Payload,
        Self::Score,
        Self::Pinned,
    ];

    /// Marks a name as that of a field, which no memory need have yet.
    pub const FIELD_PREFIX: &str = "fields.";

    /// The built-in attribute of this name, in any letter case, or else the field. As in a
    /// condition, `fields.room` is the field `room`.
    pub fn new(name: &str) -> Self {
        if let Some(field) = name.strip_prefix(Self::FIELD_PREFIX) {
            return Self::Field(field.into());
        }
        Self::built_in(name).cloned().unwrap_or_else(|| Self::Field(name.into()))
    }

    /// What it is called.
    pub fn name(&self) -> &str {
        match self {
            Self::Id => "id",
            Self::Key => "key",
            Self::Time => "time",
            Self::Place => "place",
            Self::Orientation => "orientation",
            Self::Frame => "frame",
            Self::Episode => "episode",
            Self::Tags => "tags",
            Self::Note => "note",
            Self::Source => "source",
            Self::Payload => "payload",
            Self::Score => "score",
            Self::Pinned => "pinned",
            Self::Field(name) => name,
        }
    }

    /// The kind of its values. A time counts as its nanoseconds. `None` for a field, which has no
    /// fixed kind, and for a pose or a payload, which is not a [`Value`].
    pub fn kind(&self) -> Option<Kind> {
        match self {
            Self::Id | Self::Time | Self::Episode => Some(Kind::Integer),
            Self::Key | Self::Frame | Self::Note | Self::Source => Some(Kind::Text),
            Self::Tags => Some(Kind::Texts),
            Self::Score => Some(Kind::Float),
            Self::Pinned => Some(Kind::Boolean),
            Self::Place | Self::Orientation | Self::Payload | Self::Field(_) => None,
        }
    }

    pub(crate) fn built_in(name: &str) -> Option<&'static Self> {
        Self::BUILT_IN.iter().find(|attribute| attribute.name().eq_ignore_ascii_case(name))
    }

    /// Whether only a memory's record holds it, and RAM does not.
    pub(crate) fn is_on_disk(&self) -> bool {
        matches!(self, Self::Key | Self::Note | Self::Source | Self::Payload)
    }
}

impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Memory {
    /// Sets an attribute. A time may be Unix seconds or text, an orientation a heading, and a place
    /// or an orientation a text of numbers with commas between them.
    ///
    /// # Errors
    /// If the attribute cannot hold such a value.
    pub fn set(&mut self, attribute: Attribute, value: Value) -> Result<()> {
        let numbers = |text: &str| {
            let numbers = text.split(',').map(|number| number.trim().parse());
            let numbers: Result<Vec<f64>, _> = numbers.collect();
            numbers.map_err(|_| Error::Invalid(format!("{text:?} is not a list of numbers")))
        };
        match (attribute, value.as_f64(), value) {
            (Attribute::Field(name), _, value) => drop(self.fields.insert(name, value)),
            (Attribute::Key, _, Value::Text(text)) => self.key = Some(text),
            (Attribute::Frame, _, Value::Text(text)) => self.frame = Some(text),
            (Attribute::Note, _, Value::Text(text)) => self.note = Some(text),
            (Attribute::Source, _, Value::Text(text)) => self.source = Some(text),
            (Attribute::Tags, _, Value::Texts(tags)) => self.tags = Some(tags),
            (Attribute::Tags, _, Value::Text(tag)) => self.tags = Some(vec![tag]),
            (Attribute::Pinned, _, Value::Boolean(pinned)) => self.pinned = Some(pinned),
            (Attribute::Score, Some(score), _) => self.score = Some(score),
            (Attribute::Episode, _, Value::Integer(episode @ 0..)) => {
                self.episode = Some(episode as u64);
            }
            (Attribute::Time, _, Value::Text(text)) => self.time = Some(text.parse()?),
            (Attribute::Time, Some(seconds), _) => self.time = Some(Time::from_seconds(seconds)?),
            (Attribute::Place, _, Value::Text(text)) => {
                self.place = Some(Place::from_slice(&numbers(&text)?)?);
            }
            (Attribute::Orientation, _, Value::Text(text)) => {
                self.orientation = Some(Orientation::from_slice(&numbers(&text)?)?);
            }
            (Attribute::Orientation, Some(yaw), _) => {
                self.orientation = Some(Orientation::from_yaw(yaw)?);
            }
            (attribute, number, value) => {
                let given = number.map_or(value.kind().to_string(), |number| number.to_string());
                return Err(Error::Invalid(format!("the {attribute} cannot be set to {given}")));
            }
        }
        Ok(())
    }

    /// Removes an attribute. Every stored memory has an id, a time, a score and a pin, which stay.
    pub(crate) fn unset(&mut self, attribute: &Attribute) {
        match attribute {
            Attribute::Key => self.key = None,
            Attribute::Place => self.place = None,
            Attribute::Orientation => self.orientation = None,
            Attribute::Frame => self.frame = None,
            Attribute::Episode => self.episode = None,
            Attribute::Tags => self.tags = None,
            Attribute::Note => self.note = None,
            Attribute::Source => self.source = None,
            Attribute::Payload => self.payload = None,
            Attribute::Field(name) => drop(self.fields.remove(name)),
            Attribute::Id | Attribute::Time | Attribute::Score | Attribute::Pinned => {}
        }
    }
}
