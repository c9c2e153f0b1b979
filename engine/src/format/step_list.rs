//! The catalog's entries for steps, packed so that most take one byte.
//!
//! A step usually has the next number, lies right behind the step before it, and has that step's
//! size and stream. So an entry is a byte of flags, and then only what breaks that pattern. Full
//! entries would take a third as much space as the steps of a small robot themselves.

use rkyv::with::Skip;
use rkyv::{Archive, Deserialize, Serialize};

use super::Extent;
use super::codec::{Decoder, Encoder};
use crate::End;

/// The ends by the numbers that stand for them.
pub(super) const ENDS: [Option<End>; 3] = [None, Some(End::Terminal), Some(End::Truncated)];

const END_BITS: u8 = 0b11;
const FINAL_OBSERVATION: u8 = 1 << 2;
// Each of these says that a number follows, or two for the place.
const NUMBER: u8 = 1 << 3;
const PLACE: u8 = 1 << 4;
const SIZE: u8 = 1 << 5;
const STREAM: u8 = 1 << 6;

/// At most what a file's number and an offset take.
const PLACE_BYTES_MAX: u64 = 11;

pub(super) fn end_number(end: Option<End>) -> u8 {
    ENDS.iter().take_while(|other| **other != end).count() as u8
}

/// What RAM holds of a step.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct StepEntry {
    pub extent: Extent,
    pub stream: u32,
    pub end: Option<End>,
    pub has_final_observation: bool,
}

impl StepEntry {
    /// At most what it takes in a list, after the step with the number before its own.
    pub fn packed_bytes(&self, previous: Option<&Self>) -> u64 {
        let differences = previous.map_or(PLACE | SIZE | STREAM, |other| self.differences(other));
        let number_bytes = |number: u32| u64::from(number.max(1).ilog2() / 7 + 1);
        let if_different = |flag: u8, bytes: u64| if differences & flag == 0 { 0 } else { bytes };
        1 + if_different(PLACE, PLACE_BYTES_MAX)
            + if_different(SIZE, number_bytes(self.extent.bytes))
            + if_different(STREAM, number_bytes(self.stream))
    }

    fn differences(&self, previous: &Self) -> u8 {
        flag_if(!previous.extent.is_followed_by(&self.extent), PLACE)
            | flag_if(previous.extent.bytes != self.extent.bytes, SIZE)
            | flag_if(previous.stream != self.stream, STREAM)
    }
}

fn flag_if(condition: bool, flag: u8) -> u8 {
    if condition { flag } else { 0 }
}

/// Numbered entries, in any order.
#[derive(Debug, Default, Archive, Serialize, Deserialize)]
pub(crate) struct StepList {
    bytes: Vec<u8>,
    /// The last that was pushed, while the list is being made.
    #[rkyv(with = Skip)]
    last: (u64, StepEntry),
}

impl StepList {
    pub fn push(&mut self, number: u64, entry: StepEntry) {
        let (last_number, last) = std::mem::replace(&mut self.last, (number, entry));
        let flags = end_number(entry.end)
            | flag_if(entry.has_final_observation, FINAL_OBSERVATION)
            | flag_if(number != last_number.wrapping_add(1), NUMBER)
            | entry.differences(&last);
        self.bytes.push(flags);
        let Extent { file, bytes, offset } = entry.extent;
        let parts = [
            (NUMBER, number),
            (PLACE, file.into()),
            (PLACE, offset),
            (SIZE, bytes.into()),
            (STREAM, entry.stream.into()),
        ];
        for (flag, value) in parts {
            if flags & flag != 0 {
                Encoder::new(&mut self.bytes).number(value);
            }
        }
    }

    /// The entries. If the list is malformed, it ends with `None`.
    pub fn iter(&self) -> impl Iterator<Item = Option<(u64, StepEntry)>> {
        let (mut input, mut last) = (Decoder(&self.bytes), Some(Default::default()));
        std::iter::from_fn(move || {
            let previous = last.filter(|_| !input.is_empty())?;
            last = decode(&mut input, previous);
            Some(last)
        })
    }
}

fn decode(input: &mut Decoder<'_>, last: (u64, StepEntry)) -> Option<(u64, StepEntry)> {
    let ([flags], (last_number, StepEntry { extent, stream, .. })) = (input.array()?, last);
    let mut part =
        |flag: u8, usual: u64| if flags & flag == 0 { Some(usual) } else { input.number() };
    let number = part(NUMBER, last_number.wrapping_add(1))?;
    let file = part(PLACE, extent.file.into())?.try_into().ok()?;
    let offset = part(PLACE, extent.offset.checked_add(extent.bytes.into())?)?;
    let bytes = part(SIZE, extent.bytes.into())?.try_into().ok()?;
    let entry = StepEntry {
        extent: Extent { file, bytes, offset },
        stream: part(STREAM, stream.into())?.try_into().ok()?,
        end: *ENDS.get(usize::from(flags & END_BITS))?,
        has_final_observation: flags & FINAL_OBSERVATION != 0,
    };
    Some((number, entry))
}
