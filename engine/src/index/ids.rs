//! Rising ids, and the way back from an id to its row.

use crate::MemoryId;

/// About so many rows share a bucket.
const BUCKET_ROWS: u64 = 16;

pub struct Ids {
    pub all: Vec<u64>,
    /// The range of ids is cut into even buckets. This has the first row of each, and then the end.
    starts: Vec<u32>,
    /// The base-2 logarithm of the ids that a bucket spans.
    shift: u32,
}

impl Ids {
    pub fn new(all: Vec<u64>) -> Self {
        let (Some(&first), Some(&last)) = (all.first(), all.last()) else {
            return Self { all, starts: Vec::new(), shift: 0 };
        };
        let span =
            ((last - first) / all.len() as u64).saturating_add(1).saturating_mul(BUCKET_ROWS);
        let (shift, mut starts) = (span.ilog2(), Vec::new());
        for (row, id) in (0..).zip(&all) {
            starts.resize(((id - first) >> shift) as usize + 1, row);
        }
        starts.push(all.len() as u32);
        Self { all, starts, shift }
    }

    #[inline]
    pub fn row(&self, MemoryId(id): MemoryId) -> Option<u32> {
        let past_first = id.checked_sub(*self.all.first()?)?;
        let bucket = usize::try_from(past_first >> self.shift).ok()?;
        let &[start, end] = self.starts.get(bucket..)?.first_chunk()?;
        let span = 1 << self.shift;
        let place = match u64::from(end - start) == span {
            // No id of this bucket is missing.
            true => (past_first % span) as u32,
            false => self.all[start as usize..end as usize].binary_search(&id).ok()? as u32,
        };
        Some(start + place)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_exactly_its_own_ids() {
        let sparse = (0..500).filter(|id| id % 7 < 3 || *id > 400);
        let lists =
            [vec![], vec![0, u64::MAX], (5..300).collect(), sparse.chain([1 << 40]).collect()];
        for all in lists {
            let ids = Ids::new(all.clone());
            for id in (0..600).chain([1 << 40, u64::MAX]) {
                let row = all.binary_search(&id).ok().map(|row| row as u32);
                assert_eq!(ids.row(MemoryId(id)), row);
            }
        }
    }
}
