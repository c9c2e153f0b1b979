//! The ids of a table's rows, which rise, and the way back from an id to its row.

use crate::MemoryId;

/// About this many rows share a bucket.
const BUCKET_ROWS: u64 = 16;

pub struct Ids {
    first: u64,
    len: usize,
    /// `None` if the ids have no gaps, since a row is then just the id less the first.
    table: Option<Buckets>,
}

struct Buckets {
    all: Vec<u64>,
    /// The range of ids is cut into even buckets. This has the first row of each, and then the end.
    starts: Vec<u32>,
    /// The base-2 logarithm of the ids that a bucket spans.
    shift: u32,
}

impl Ids {
    pub fn new(all: Vec<u64>) -> Self {
        let first = all.first().copied().unwrap_or(0);
        let len = all.len();
        let span = all.last().map(|last| last - first).filter(|&span| span >= len as u64);
        let table = span.map(|span| {
            let shift = (span / len as u64).saturating_add(1).saturating_mul(BUCKET_ROWS).ilog2();
            let mut starts = Vec::new();
            for (row, id) in (0..).zip(&all) {
                starts.resize(((id - first) >> shift) as usize + 1, row);
            }
            starts.push(len as u32);
            Buckets { all, starts, shift }
        });
        Self { first, len, table }
    }

    pub fn iter(&self) -> impl Iterator<Item = MemoryId> {
        (0..self.len as u32).map(|row| self.id(row))
    }

    #[inline(always)]
    pub fn id(&self, row: u32) -> MemoryId {
        MemoryId(
            self.table
                .as_ref()
                .map_or(self.first + u64::from(row), |table| table.all[row as usize]),
        )
    }

    /// The part of the rising `ids` that lies between this table's first id and its last.
    pub fn among<'a>(&self, ids: &'a [MemoryId]) -> &'a [MemoryId] {
        let Some(last) = self.len.checked_sub(1).map(|row| self.id(row as u32)) else { return &[] };
        let ids = &ids[..ids.partition_point(|&id| id <= last)];
        &ids[ids.partition_point(|id| id.0 < self.first)..]
    }

    #[inline]
    pub fn row(&self, MemoryId(id): MemoryId) -> Option<u32> {
        let past_first = id.checked_sub(self.first)?;
        let Some(Buckets { all, starts, shift }) = &self.table else {
            return (past_first < self.len as u64).then_some(past_first as u32);
        };
        let bucket = usize::try_from(past_first >> shift).ok()?;
        let &[start, end] = starts.get(bucket..)?.first_chunk()?;
        let span = 1 << shift;
        let place = if u64::from(end - start) == span {
            // No id of this bucket is missing.
            (past_first % span) as u32
        } else {
            all[start as usize..end as usize].binary_search(&id).ok()? as u32
        };
        Some(start + place)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_exactly_its_own_ids() {
        let sparse = (0..500).filter(|id| id % 7 < 3 || *id > 400).chain([1 << 40]).collect();
        for all in [vec![], vec![0, u64::MAX], vec![3, 5], (5..300).collect(), sparse] {
            let ids = Ids::new(all.clone());
            assert!(ids.iter().map(|id| id.0).eq(all.iter().copied()));
            for id in (0..600).chain([1 << 40, u64::MAX]) {
                let row = all.binary_search(&id).ok().map(|row| row as u32);
                assert_eq!(ids.row(MemoryId(id)), row);
            }
        }
    }
}
