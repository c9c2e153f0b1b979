//! Answering queries, one at a time or in batches.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{Explanation, FilterCache, Query, SearchPath};
use crate::catalog::Partition;
use crate::contents::Contents;
use crate::error::require;
use crate::index::{self, Cost, Hit, Originals, Search};
use crate::indexing::Indexes;
use crate::select::Selection;
use crate::{Filter, Result, Time};

/// Answers queries from one view of the store.
#[derive(Clone, Copy)]
pub(crate) struct Recall<'a> {
    pub contents: &'a Contents,
    pub indexes: &'a Indexes,
    pub filter_cache: &'a FilterCache,
    pub clock: &'a (dyn Fn() -> Time + Send + Sync),
}

impl<'a> Recall<'a> {
    pub fn one(self, query: &'a Query<'_>) -> Result<Vec<Hit>> {
        self.answer(query, &mut None, &mut Cost::default())
    }

    pub fn explain(self, query: &'a Query<'_>) -> Result<(Vec<Hit>, Explanation)> {
        let catalog = &self.contents.catalog;
        let mut cost = Cost::default();
        let hits = self.answer(query, &mut None, &mut cost)?;
        let (mut vectors, mut is_indexed) = (0, true);
        for cue in query.cues() {
            for partition in self.partitions(query, catalog.schema.number(cue.modality)?) {
                vectors += catalog.vectors[partition.0];
                is_indexed &= self.indexes.get(partition).is_some();
            }
        }
        let path = match query.plain_cue() {
            _ if !is_indexed => SearchPath::Originals,
            None => SearchPath::Blend,
            Some(_) if query.recall >= 1.0 => SearchPath::Exact,
            Some(_) => SearchPath::NearCells,
        };
        Ok((hits, Explanation::new(path, vectors, cost)))
    }

    pub fn many(self, queries: &'a [Query<'_>], threads: usize) -> Result<Vec<Vec<Hit>>> {
        const QUERIES_PER_JOB: usize = 16;
        let jobs: Vec<_> =
            queries.chunks(QUERIES_PER_JOB).map(|job| (job, OnceLock::new())).collect();
        let next = AtomicUsize::new(0);
        let work = || {
            let mut matches = None;
            while let Some((job, answers)) = jobs.get(next.fetch_add(1, Relaxed)) {
                let answer = |query| self.answer(query, &mut matches, &mut Cost::default());
                answers.get_or_init(|| job.iter().map(answer).collect::<Vec<_>>());
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..threads.min(jobs.len()) {
                scope.spawn(work);
            }
            work();
        });
        jobs.into_iter().filter_map(|(_, answers)| answers.into_inner()).flatten().collect()
    }

    /// Answers one query. `last` holds the filter, modalities and selection of the query before it,
    /// so that a batch with one filter works it out once.
    fn answer(
        self,
        query: &'a Query<'_>,
        last: &mut Option<(&'a Filter, u64, Selection<'a>)>,
        cost: &mut Cost,
    ) -> Result<Vec<Hit>> {
        let catalog = &self.contents.catalog;
        let (mut modalities, mut distance_min) = (0, 0f32);
        for cue in query.cues() {
            let number = catalog.schema.number(cue.modality)?;
            if let Some(encoder) = cue.encoder {
                catalog.schema.modalities[number].check_encoder(encoder)?;
            }
            catalog.schema.modalities[number].check_vector(cue.vector)?;
            modalities |= 1 << number;
            distance_min =
                distance_min.min(catalog.schema.modalities[number].metric.distance_min());
        }
        query.check(distance_min)?;
        let filter = &query.filter;
        let matches = match last.take().filter(|last| (last.0, last.1) == (filter, modalities)) {
            Some((.., same)) => same,
            None => Selection::within_indexes(catalog, self.contents, filter, modalities)?,
        };
        require!(
            query.uses_disk || !matches.reads_disk(),
            "a condition on the key, note, source or payload reads the disk, so it cannot be asked \
             without the disk; keep that value in a field, or allow the disk"
        );
        let limit = query.limit.min(catalog.rows.len());
        let hits = match query.plain_cue() {
            _ if limit == 0 => Vec::new(),
            Some(cue) => {
                let modality = modalities.trailing_zeros() as usize;
                self.nearest(query, &matches, modality, cue.vector, cost)?
            }
            None => self.blend(query, &matches, limit, cost)?,
        };
        matches.check()?;
        *last = Some((filter, modalities, matches));
        Ok(hits)
    }

    /// The partitions of a modality that the query asks for and that are not empty.
    fn partitions(self, query: &Query<'_>, modality: usize) -> impl Iterator<Item = Partition> {
        let kinds = [false, true].into_iter().filter(|&dreams| query.filter.dreams.admits(dreams));
        let partitions = kinds.map(move |dreams| Partition::new(modality, dreams));
        partitions.filter(move |partition| self.contents.catalog.vectors[partition.0] > 0)
    }

    /// The nearest matches in one modality.
    fn nearest(
        self,
        query: &Query<'_>,
        matches: &Selection<'_>,
        modality: usize,
        vector: &[f32],
        cost: &mut Cost,
    ) -> Result<Vec<Hit>> {
        let originals = self.contents.originals(modality);
        let search = query.search(vector, matches, &originals);
        let mut hits = Vec::new();
        for partition in self.partitions(query, modality) {
            let found = match self.indexes.get(partition) {
                // Listing the members of a filter that reads the disk would read every record.
                Some(index) if matches.narrows() && !matches.reads_disk() => {
                    self.filter_cache.search((partition, index), &query.filter, &search, cost)?
                }
                Some(index) => index.search(&search, cost)?,
                None => self.scan_originals(partition, &search, matches, cost)?,
            };
            if hits.is_empty() {
                hits = found;
            } else {
                hits.extend(found);
                keep_nearest(&mut hits, search.limit);
            }
        }
        Ok(hits)
    }

    /// Exact search with no index.
    fn scan_originals(
        self,
        partition: Partition,
        search: &Search<'_>,
        matches: &Selection<'_>,
        cost: &mut Cost,
    ) -> Result<Vec<Hit>> {
        let catalog = &self.contents.catalog;
        let modality = catalog.modality(partition);
        require!(search.originals.is_some(), "the {:?} index is not in RAM", modality.name);
        let originals = self.contents.originals(partition.modality());
        let mut hits = Vec::new();
        let mut original = vec![0.0; modality.width];
        for (id, row) in matches.rows()? {
            if row.is_in(partition) {
                originals.read(id, &mut original)?;
                cost.reads += 1;
                let distance = index::distance(modality.metric, search.vector, &original);
                if distance <= search.distance_max {
                    hits.push(Hit { id, distance });
                }
            }
        }
        keep_nearest(&mut hits, search.limit);
        Ok(hits)
    }
}

fn keep_nearest(hits: &mut Vec<Hit>, limit: usize) {
    // The second sort is stable, so ties stay in the order of their ids.
    hits.sort_by_cached_key(|hit| hit.id.0);
    hits.sort_by_cached_key(|hit| u64::from(index::sort_key(hit.distance)));
    hits.truncate(limit);
    hits.shrink_to_fit();
}
