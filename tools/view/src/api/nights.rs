//! When the nights were.
//!
//! A store only counts them. But a dream knows its night, and a robot lists its days, and each of
//! those gives an id that parts one day from the next. Ids rise whatever the clock does.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use dormouse::{Dreams, Filter, MemoryId, Snapshot};
use dormouse_robot::PastDay;
use serde::Serialize;

/// The page is told of so many of the latest.
const NIGHTS_SHOWN: usize = 500;

pub(super) struct Nights {
    /// By rising number and id.
    marks: Vec<Night>,
    /// How many marks lie before the memory that was observed last, and that memory's time.
    passed: (usize, Option<i64>),
    /// The dreams of each night that has any left, by rising id.
    pub dreams: BTreeMap<u64, Vec<MemoryId>>,
}

#[derive(Serialize)]
pub(super) struct Night {
    number: u64,
    #[serde(skip)]
    last_id: MemoryId,
    /// The times of the memories just before and after it, where there are any.
    dusk: Option<i64>,
    dawn: Option<i64>,
}

impl Nights {
    pub fn find(snapshot: &Snapshot, days: &[PastDay]) -> dormouse::Result<Self> {
        let only_dreams = Filter::new().dreams(Dreams::Only);
        let ids: Vec<_> = snapshot.list(&only_dreams)?.map(|dream| dream.id).collect();
        let mut dreams = BTreeMap::new();
        group(snapshot, &ids, &mut dreams);

        let dreamt = dreams.iter().filter_map(|(&night, ids)| Some((night, *ids.last()?)));
        let ends: BTreeMap<_, _> =
            dreamt.chain(days.iter().map(|day| (day.number, day.last_id))).collect();
        let mut marks: Vec<Night> = Vec::new();
        // Dreams that were copied from another store count that one's nights.
        for (&number, &last_id) in ends.range(..=snapshot.stats().sleeps) {
            if marks.last().is_none_or(|last| last.last_id <= last_id) {
                marks.push(Night { number, last_id, dusk: None, dawn: None });
            }
        }
        Ok(Self { marks, passed: (0, None), dreams })
    }

    /// Gives the nights their times. Call it for every memory, by rising id.
    pub fn observe(&mut self, id: MemoryId, time: i64) {
        let (next, before) = &mut self.passed;
        while let Some(night) = self.marks.get_mut(*next).filter(|night| night.last_id < id) {
            (night.dusk, night.dawn) = (*before, Some(time));
            *next += 1;
        }
        *before = Some(time);
    }

    pub fn known(&self) -> Vec<Night> {
        let marks = self.marks.iter().skip(self.marks.len().saturating_sub(NIGHTS_SHOWN));
        let dusk = |night: &Night| if night.dawn.is_some() { night.dusk } else { self.passed.1 };
        marks.map(|night| Night { dusk: dusk(night), ..*night }).collect()
    }

    /// The ids between the known nights around a day.
    pub fn ids_of_day(&self, day: u64) -> RangeInclusive<u64> {
        let (before, after) =
            self.marks.split_at(self.marks.partition_point(|night| night.number < day));
        let first = before.last().map_or(0, |night| night.last_id.0.saturating_add(1));
        first..=after.first().map_or(u64::MAX, |night| night.last_id.0)
    }
}

/// A night's dreams lie together, so halving finds its ends without reading each from the disk.
fn group(snapshot: &Snapshot, ids: &[MemoryId], dreams: &mut BTreeMap<u64, Vec<MemoryId>>) {
    let night = |id: Option<&MemoryId>| Some(snapshot.details(*id?).ok()?.dream?.night);
    match (night(ids.first()), night(ids.last())) {
        (Some(first), Some(last)) if first == last => dreams.entry(first).or_default().extend(ids),
        _ if ids.len() > 1 => {
            ids.chunks(ids.len().div_ceil(2)).for_each(|half| group(snapshot, half, dreams));
        }
        _ => {}
    }
}
