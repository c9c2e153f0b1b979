//! Filtered copies of the indexes, for the filters that are used again and again.
//!
//! A search with a narrow filter spends most of its time on rows that do not pass. A
//! [filtered index](Index::filtered) has only those that do, but takes as long to make as some tens
//! of searches. So the cache adds up the work of each recent filter's searches, and makes the
//! filtered index once that work has cost about as much as making it will. A filter that is used
//! only a few times never pays for one.
//!
//! Each view has a cache of its own. A view never changes, so nothing in the cache can go stale.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crate::catalog::Partition;
use crate::index::{Cost, Hit, Index, Search, Subset};
use crate::lock::Mutex;
use crate::{Filter, Result};

/// The cache keeps at most this many filters, and this many bytes of filtered indexes.
const FILTERS_MAX: usize = 32;
const BYTES_MAX: usize = 32 << 20;

/// Work is counted in scanned rows. Measuring a row takes about this many.
const MEASURING_WORK: usize = 8;
/// Making a filtered index takes up to about this many for each row of the whole index.
const MAKING_WORK_PER_ROW: usize = 4;
/// However cheap its searches are, a filter gets its index after this many, since evaluating the
/// filter takes time too.
const SEARCHES_MAX: usize = 256;
/// However costly they are, it gets none before this many.
const SEARCHES_MIN: usize = 8;

/// A filter gets no index if more than one row in this many passes, since it would gain little.
const ROWS_PER_MEMBER_MIN: usize = 4;

/// The filter that was used last comes first.
#[derive(Default)]
pub(crate) struct FilterCache(Mutex<Vec<Arc<CachedFilter>>>);

struct CachedFilter {
    filter: Filter,
    partition: Partition,
    /// The work of its searches in the whole index.
    work: AtomicUsize,
    /// It is set to `None` if the filter turns out to pass too many rows.
    filtered: OnceLock<Option<Index>>,
}

impl FilterCache {
    /// Searches the `index` of a partition. The subset of the `search` must be that of `filter`.
    pub fn search(
        &self,
        (partition, index): (Partition, &Index),
        filter: &Filter,
        search: &Search<'_>,
        cost: &mut Cost,
    ) -> Result<Vec<Hit>> {
        let cached = self.find_or_add(partition, filter);
        let making_work = MAKING_WORK_PER_ROW * index.len();
        if cached.filtered.get().is_none() && cached.work.load(Relaxed) >= making_work {
            cached.filtered.get_or_init(|| filtered_if_narrow(index, search.subset?));
            self.trim(BYTES_MAX);
        }
        if let Some(Some(filtered)) = cached.filtered.get() {
            return filtered.search(&Search { subset: None, ..*search }, cost);
        }
        let work_so_far = |cost: &Cost| cost.scanned + MEASURING_WORK * cost.measured;
        let before = work_so_far(cost);
        let hits = index.search(search, cost);
        let [least, most] = [SEARCHES_MAX, SEARCHES_MIN].map(|count| making_work.div_ceil(count));
        cached.work.fetch_add((work_so_far(cost) - before).clamp(least, most), Relaxed);
        hits
    }

    fn find_or_add(&self, partition: Partition, filter: &Filter) -> Arc<CachedFilter> {
        let mut recent = self.0.lock();
        let is_same =
            |cached: &Arc<CachedFilter>| cached.partition == partition && cached.filter == *filter;
        let cached = match recent.iter().position(is_same) {
            Some(position) => recent.remove(position),
            None => {
                let (work, filtered) = Default::default();
                Arc::new(CachedFilter { filter: filter.clone(), partition, work, filtered })
            }
        };
        recent.insert(0, cached.clone());
        recent.truncate(FILTERS_MAX);
        cached
    }

    /// Drops the filtered indexes that were used longest ago, until the rest fit.
    fn trim(&self, bytes_max: usize) {
        let mut bytes = 0;
        self.0.lock().retain(|cached| {
            let Some(Some(filtered)) = cached.filtered.get() else { return true };
            bytes += filtered.filtered_bytes();
            bytes <= bytes_max
        });
    }
}

fn filtered_if_narrow(index: &Index, subset: &dyn Subset) -> Option<Index> {
    let members = subset.members()?;
    let is_narrow = members.len() * ROWS_PER_MEMBER_MIN <= index.len();
    (is_narrow && index.sign_bytes(members.len()) <= BYTES_MAX)
        .then(|| index.filtered(members))
        .filter(|filtered| filtered.filtered_bytes() <= BYTES_MAX)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{MemoryId, Metric};

    #[test]
    fn keeps_the_latest_filters_and_the_indexes_that_fit() {
        let mut index = Index::new(Metric::L2, 1);
        (1..=100).for_each(|id| index.insert(MemoryId(id), &[id as f32]));
        index.flush();
        let filtered = index.filtered(&[MemoryId(7)]);
        let cache = FilterCache::default();
        let add =
            |number: usize| cache.find_or_add(Partition(0), &Filter::new().tag(number.to_string()));
        for number in 0..=FILTERS_MAX {
            add(number).filtered.get_or_init(|| Some(filtered.clone()));
            add(0);
        }
        assert_eq!(cache.0.lock().len(), FILTERS_MAX);
        cache.trim(2 * filtered.filtered_bytes());
        let kept =
            [0, FILTERS_MAX, FILTERS_MAX - 1].map(|number| add(number).filtered.get().is_some());
        assert_eq!(kept, [true, true, false]);
    }
}
