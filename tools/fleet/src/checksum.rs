//! The checksums of memories and steps, which tell that a destination holds all of each.

use bytemuck::Pod;
use dormouse::{Dream, Fields, Memory, Payload, Place, Step, Value};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::row::end_name;
use crate::step_cells;

/// Each part is hashed by itself and then mixed in, so bytes cannot move between parts unnoticed.
struct Checksum(u64);

impl Checksum {
    fn bytes(self, part: impl AsRef<[u8]>) -> Self {
        // Seeding the hash of a long part would take as long as hashing it.
        Self(xxh3_64_with_seed(&xxh3_64(part.as_ref()).to_le_bytes(), self.0))
    }

    fn numbers<T: Pod>(self, numbers: &[T]) -> Self {
        self.bytes(bytemuck::cast_slice(numbers))
    }

    fn maybe<T>(self, part: Option<T>, add: impl FnOnce(Self, T) -> Self) -> Self {
        match part {
            Some(part) => add(self, part),
            None => Self(!self.0.rotate_left(1)),
        }
    }

    /// Starts a part that format 1 lacks. Such a part adds nothing where it is absent, so the rows
    /// that were pushed before it existed keep their checksums.
    fn section(self, name: &str) -> Self {
        Self(!self.0).bytes(name)
    }

    fn field(self, (name, value): (&str, &Value)) -> Self {
        match value {
            Value::Boolean(value) => self.section("boolean").bytes([u8::from(*value)]),
            Value::Integer(number) => self.section("integer").numbers(&[*number]),
            Value::Float(number) => self.section("float").numbers(&[*number]),
            Value::Text(text) => self.section("text").bytes(text),
            Value::Texts(texts) => texts.iter().fold(self.section("texts"), Self::bytes),
        }
        .bytes(name)
    }
}

pub(crate) fn memory_checksum(id: u64, memory: &Memory) -> u64 {
    checksum_with(id, memory, &memory.fields)
}

/// Whether the checksum is that of the memory, or of the row in format 1 that it was upgraded from.
pub(crate) fn has_checksum(id: u64, memory: &Memory, checksum: u64) -> bool {
    memory_checksum(id, memory) == checksum || was_upgraded(id, memory, checksum)
}

/// Whether the memory has only the fields that its note gives it, and had this checksum without them.
pub(crate) fn was_upgraded(id: u64, memory: &Memory, checksum: u64) -> bool {
    let mut upgraded = Memory { note: memory.note.clone(), ..Memory::default() };
    upgraded.upgrade_from_format_1();
    !memory.fields.is_empty()
        && memory.fields == upgraded.fields
        && checksum_with(id, memory, &Fields::default()) == checksum
}

fn checksum_with(id: u64, memory: &Memory, fields: &Fields) -> u64 {
    // The score and the pin are in the entry's score state, which the manifest's digest covers.
    let Memory {
        vectors,
        key,
        time,
        place,
        orientation,
        frame,
        fields: _,
        episode,
        tags,
        note,
        source,
        payload,
        score: _,
        pinned: _,
        dream,
    } = memory;
    let mut sum = Checksum(id)
        .numbers(&[time.unwrap_or_default().0])
        .maybe(key.as_ref(), Checksum::bytes)
        .maybe(note.as_ref(), Checksum::bytes)
        .maybe(source.as_ref(), Checksum::bytes)
        .maybe(*episode, |sum, episode| sum.numbers(&[episode]))
        .maybe(*place, |sum, Place { x, y, z }| {
            sum.numbers(&[x, y]).maybe(z, |sum, z| sum.numbers(&[z]))
        })
        .maybe(payload.as_ref(), |sum, Payload { media_type, bytes }| {
            sum.bytes(media_type).bytes(bytes)
        })
        .maybe(dream.as_ref(), |sum, Dream { sources, reaction, night }| {
            let mut sum = sum.numbers(&[*night, reaction.to_bits().into()]);
            for (name, id) in sources {
                sum = sum.bytes(name).numbers(&[id.0]);
            }
            sum
        });
    for tag in tags.iter().flatten() {
        sum = sum.bytes(tag);
    }
    for vector in vectors {
        sum = sum.bytes(&vector.modality).numbers(&vector.values);
    }
    if let Some(orientation) = orientation {
        sum = sum.section("orientation").numbers(&orientation.quaternion());
    }
    if let Some(frame) = frame {
        sum = sum.section("frame").bytes(frame);
    }
    for field in fields.iter() {
        sum = sum.field(field);
    }
    sum.0
}

pub(crate) fn step_checksum(number: u64, step: &Step) -> u64 {
    let sum = Checksum(number).numbers(&[step_cells::action(step) as u32, step.reward.to_bits()]);
    let mut sum =
        sum.numbers(step_cells::observation(step)).maybe(step.end.map(end_name), Checksum::bytes);
    // A step that format 1 can hold keeps the checksum that it had there.
    if step.stream != 0 {
        sum = sum.section("stream").numbers(&[step.stream]);
    }
    if let Some(arrays) = step_cells::arrays(step) {
        sum = sum.section("arrays").bytes(arrays);
    }
    sum.0
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use dormouse::Orientation;

    use super::*;

    #[test]
    fn poses_and_the_names_kinds_and_values_of_fields_all_count() {
        let facing = |yaw| Memory::new().orientation(Orientation::from_yaw(yaw).unwrap());
        let values: [Value; 9] = [
            true.into(),
            false.into(),
            0.into(),
            0.0.into(),
            (-0.0).into(),
            "a".into(),
            ["a"].into(),
            ["a", ""].into(),
            [].into(),
        ];
        let mut memories = vec![Memory::new(), facing(0.0), facing(1.0)];
        for name in ["a", "b"] {
            memories.extend([Memory::new().frame(name), Memory::new().tag("frame").tag(name)]);
            memories.extend(values.clone().map(|value| Memory::new().field(name, value)));
        }
        let checksums: BTreeSet<_> =
            memories.iter().map(|memory| memory_checksum(1, memory)).collect();
        assert_eq!(checksums.len(), memories.len());
    }
}
