//! How often and when a merged memory was seen.
//!
//! The count and the first time are ordinary fields, so conditions, exports and fleets carry them
//! like any other. The last time is the memory's own, so "when did I last see it?" stays right.

use crate::{Fields, Memory, Time, Value};

/// The field that tells how many memories were merged into one, itself included.
pub const SEEN_COUNT: &str = "seen_count";
/// The field that holds the earliest time of those memories, in RFC 3339. The latest is the merged
/// memory's own time.
pub const FIRST_SEEN: &str = "first_seen";

#[derive(Clone, Copy)]
pub(crate) struct Sightings {
    count: i64,
    first: Time,
    pub last: Time,
}

impl Sightings {
    pub const FIELDS: [&str; 2] = [SEEN_COUNT, FIRST_SEEN];

    /// `None` if the memory has no time, or uses one of the two fields for something else.
    pub fn of(memory: &Memory) -> Option<Self> {
        let last = memory.time?;
        let count = match memory.fields.get(SEEN_COUNT) {
            None => 1,
            Some(Value::Integer(count @ 1..)) => *count,
            Some(_) => return None,
        };
        let first = match memory.fields.get(FIRST_SEEN) {
            None => last,
            Some(Value::Text(text)) => Time::from_rfc_3339(text)?,
            Some(_) => return None,
        };
        Some(Self { count, first, last })
    }

    /// Whether a memory with these fields has room for the two that merging adds.
    pub fn fit_beside(fields: &Fields) -> bool {
        let longest = Self { count: 1, first: Time(1), last: Time(1) };
        let mut memory = Memory { fields: fields.clone(), ..Memory::default() };
        longest.write_to(&mut memory);
        memory.fields.check().is_ok()
    }

    /// The sightings of two memories together.
    pub fn and(self, other: Self) -> Self {
        Self {
            count: self.count.saturating_add(other.count),
            first: self.first.min(other.first),
            last: self.last.max(other.last),
        }
    }

    pub fn write_to(self, memory: &mut Memory) {
        memory.fields.insert(SEEN_COUNT, self.count);
        memory.fields.insert(FIRST_SEEN, self.first.to_string());
        memory.time = Some(self.last);
    }
}
