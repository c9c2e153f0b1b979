//! A memory's episode and fields as RAM holds them: the names in its shared labels, and the values
//! packed into a few bytes of its own.

use std::fmt;

use crate::format::Labels;
use crate::format::codec::{Decoder, kind_of};
use crate::model::Scalar;
use crate::{Fields, Kind, Memory, Value};

/// The fields of a [`Summary`](crate::Summary), which are read from RAM as they are asked for.
#[derive(Clone, Copy, PartialEq)]
pub struct StoredFields<'a> {
    pub(crate) labels: &'a Labels,
    pub(crate) values: &'a [u8],
}

impl<'a> StoredFields<'a> {
    /// The value of one field.
    pub fn get(&self, name: &str) -> Option<Value> {
        let (kind, mut values) = self.seek(name)?;
        values.value(kind)
    }

    /// By rising name.
    pub fn iter(&self) -> impl Iterator<Item = (&'a str, Value)> + use<'a> {
        let mut values = self.after_episode();
        self.kinds().map_while(move |(name, kind)| Some((name, values.value(kind)?)))
    }

    /// The names, rising, each with the kind of its value.
    pub fn kinds(&self) -> impl Iterator<Item = (&'a str, Kind)> + use<'a> {
        self.labels.fields.iter().map_while(|(name, kind)| Some((name.as_str(), kind_of(*kind)?)))
    }

    /// A copy of them all.
    pub fn to_fields(&self) -> Fields {
        self.iter().collect()
    }

    pub(crate) fn episode(&self) -> Option<u64> {
        Decoder(self.values).number().filter(|_| self.labels.has_episode)
    }

    /// Calls `visit` with the scalars of one field, if the memory has it.
    pub(crate) fn scalars(&self, name: &str, visit: &mut dyn FnMut(Scalar<'a>)) {
        if let Some((kind, mut values)) = self.seek(name) {
            values.scalars(kind, visit);
        }
    }

    /// Gives a memory the tags, frame, episode and fields.
    pub(crate) fn copy_to(&self, memory: &mut Memory) {
        memory.tags = Some(self.labels.tags.clone());
        memory.frame.clone_from(&self.labels.frame);
        memory.episode = self.episode();
        memory.fields = self.to_fields();
    }

    fn after_episode(&self) -> Decoder<'a> {
        let mut values = Decoder(self.values);
        if self.labels.has_episode {
            values.number();
        }
        values
    }

    /// The kind of a field, and a decoder that stands at its value.
    fn seek(&self, wanted: &str) -> Option<(Kind, Decoder<'a>)> {
        let mut values = self.after_episode();
        for (name, kind) in self.kinds() {
            if name == wanted {
                return Some((kind, values));
            }
            values.skip(kind)?;
        }
        None
    }
}

impl fmt::Debug for StoredFields<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
