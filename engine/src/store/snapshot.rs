//! Reading the store as it was at one commit.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use super::builder::Clock;
use crate::catalog::{Catalog, Row};
use crate::contents::Contents;
use crate::index::Subset;
use crate::recall::Recall;
use crate::select::Selection;
use crate::set_aside::Record;
use crate::space::states;
use crate::view::View;
use crate::{
    Changes, Details, End, Explanation, Filter, Hit, Listing, Memory, MemoryId, Modality, OnDisk,
    Orientation, Payload, Place, Query, Result, Schema, Settings, Step, StoredFields, Time, Value,
    scrub,
};

/// The store at one commit. Get one from [`Store::snapshot`](crate::Store::snapshot).
///
/// It never changes, never waits for a writer, and is cheap to take, clone and send to another
/// thread. While it lives, the space of what has since been forgotten is not given back.
///
/// # Errors
/// Methods that return a `Result` fail for an unknown id or modality, and with
/// [`Error::Damaged`](crate::Error::Damaged) rather than return bytes that fail their checksum.
#[derive(Clone)]
pub struct Snapshot {
    pub(super) view: Arc<View>,
    pub(super) clock: Clock,
}

/// What RAM holds of a memory. See [`Memory`] for the fields they share.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "documented on Memory")]
pub struct Summary<'a> {
    pub id: MemoryId,
    pub time: Time,
    pub place: Option<Place>,
    pub orientation: Option<Orientation>,
    pub frame: Option<&'a str>,
    pub episode: Option<u64>,
    pub fields: StoredFields<'a>,
    pub tags: &'a [String],
    pub score: f64,
    pub pinned: bool,
    pub is_dream: bool,
    /// The commit that last wrote or updated it. Scores and pins change without this.
    pub revision: u64,
    /// The commit that made it, unless its vectors or payload may have been written again since.
    pub created: Option<u64>,
    /// Whether an NREM has come since its `revision`.
    pub has_slept: bool,
    /// How many dreams have boosted it, up to 255. Each boost is half the last.
    pub dreamt: u8,
    /// A bit for each position among the modalities.
    modalities: u64,
}

impl Summary<'_> {
    /// Whether it has a vector in the modality at this position of [`Snapshot::modalities`].
    pub fn has_modality(&self, position: usize) -> bool {
        position < 64 && self.modalities >> position & 1 == 1
    }
}

/// Counts of what a store holds, and of what has happened to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Stats {
    /// How many memories are kept, not counting dreams.
    pub memories: usize,
    /// How many dreams are kept.
    pub dreams: usize,
    /// How many steps are kept.
    pub steps: usize,
    /// How many NREMs there have been.
    pub sleeps: u64,
    /// How many memories a budget has ever removed, dreams left out.
    pub evicted: u64,
    /// How many memories, steps and versions of states are known to be damaged, and so are set
    /// aside. [`verify`](crate::Builder::verify) also finds those that nothing has read yet.
    pub damaged: usize,
    /// The highest id that was ever used, or 0.
    pub last_id: MemoryId,
    /// The number of the last commit.
    pub revision: u64,
}

#[allow(clippy::missing_errors_doc, reason = "they are the same for all, and stand on the type")]
impl Snapshot {
    /// Those of the ids whose memories pass a filter. It looks at no others.
    pub fn passing(&self, filter: &Filter, ids: &[MemoryId]) -> Result<Vec<MemoryId>> {
        let selection = self.select(filter)?;
        let passes = |id: &MemoryId| self.contains(*id) && selection.contains(*id);
        let passing = ids.iter().copied().filter(passes).collect();
        selection.check().map(|()| passing)
    }

    /// Which memories were added, changed and removed since an older snapshot of the same store.
    pub fn changes_since(&self, older: &Self) -> Changes {
        self.view.contents.catalog.changes_since(&older.view.contents.catalog)
    }

    /// The best matches, best first. A memory that is found damaged is left out.
    pub fn recall(&self, query: Query<'_>) -> Result<Vec<Hit>> {
        self.view.without_damage(|view| self.recaller(view).one(&query))
    }

    /// Answers a query as [`recall`](Self::recall) does, and tells which way it took and how many
    /// rows and reads it cost.
    pub fn explain(&self, query: Query<'_>) -> Result<(Vec<Hit>, Explanation)> {
        self.view.without_damage(|view| self.recaller(view).explain(&query))
    }

    /// Answers each query, on up to so many threads. With a filter and several threads, the few
    /// neighbours that an approximate search misses may differ from run to run.
    pub fn recall_many(&self, queries: &[Query<'_>], threads: usize) -> Result<Vec<Vec<Hit>>> {
        self.view.without_damage(|view| self.recaller(view).many(queries, threads))
    }

    /// The memories that pass the filter, by rising id. Only a condition on the key, note, source
    /// or payload reads the disk.
    pub fn list<'a>(&'a self, filter: &'a Filter) -> Result<impl Iterator<Item = Summary<'a>>> {
        Ok(self.select(filter)?.rows()?.map(|(id, row)| self.summarise(id, row)))
    }

    /// The ids that a listing asks for, in its order.
    pub fn ids(&self, listing: &Listing) -> Result<Vec<MemoryId>> {
        self.select(&listing.filter)?.ordered(listing)
    }

    /// How many memories pass the filter.
    pub fn count(&self, filter: &Filter) -> Result<usize> {
        self.select(filter)?.count()
    }

    /// How many memories that pass the filter have each value of a field or other
    /// [`Attribute`](crate::Attribute), the most common first. A list counts for each of its items,
    /// and `None` counts the memories that have no value.
    pub fn count_by(&self, filter: &Filter, name: &str) -> Result<Vec<(Option<Value>, usize)>> {
        self.select(filter)?.count_by(name)
    }

    /// The frames that places lie in, in order. The empty name stands for places without one.
    pub fn frames(&self) -> impl Iterator<Item = &str> {
        self.catalog().vocabulary.frames()
    }

    /// Reads every record, and returns this snapshot without the memories that are damaged. Use it
    /// to copy out all that is sound once a read has failed.
    pub fn without_damaged_memories(&self) -> Result<Self> {
        scrub::find_damage(self.contents(), crate::parallel::cores(), &|_| Ok(()))?;
        Ok(Self { view: self.view.sound_view(), clock: self.clock.clone() })
    }

    /// The memories and dreams that are known to be damaged, from RAM.
    pub fn damaged_memories(&self) -> impl Iterator<Item = MemoryId> {
        let records = self.contents().set_aside.live(self.catalog()).into_iter();
        records.filter_map(|record| match record {
            Record::Memory { id, .. } => Some(id),
            _ => None,
        })
    }

    /// Whether the memory is there.
    pub fn contains(&self, id: MemoryId) -> bool {
        self.catalog().contains(id)
    }

    /// The memory that has this key.
    pub fn find(&self, key: &str) -> Result<Option<MemoryId>> {
        self.contents().find(key)
    }

    /// A memory's time, pose, fields, tags and score, from RAM.
    pub fn summary(&self, id: MemoryId) -> Result<Summary<'_>> {
        self.catalog().row(id).map(|row| self.summarise(id, row))
    }

    /// All of a memory but its vectors and payload.
    pub fn details(&self, id: MemoryId) -> Result<Details> {
        self.contents().details(id, self.contents().on_disk_of(id)?)
    }

    /// As [`details`](Self::details) for each id, but faster where they were written together.
    pub fn details_many(&self, ids: &[MemoryId]) -> impl Iterator<Item = Result<Details>> {
        ids.iter()
            .zip(self.on_disk(ids))
            .map(|(id, on_disk)| self.contents().details(*id, on_disk?))
    }

    /// For each id, the parts of its details that its [`summary`](Self::summary) lacks. The two
    /// together are the fastest way to read many memories.
    pub fn on_disk(&self, ids: &[MemoryId]) -> impl Iterator<Item = Result<OnDisk>> {
        self.contents().on_disk(ids.iter().copied())
    }

    /// A memory's vector in one modality, exactly as it was given.
    pub fn vector(&self, id: MemoryId, modality: &str) -> Result<Option<Vec<f32>>> {
        let row = self.catalog().row(id)?;
        let number = self.catalog().schema.number(modality)?;
        row.has(number).then(|| self.contents().vector(id, number)).transpose()
    }

    /// As [`vector`](Self::vector) for each id, but faster where they were written together.
    pub fn vectors(
        &self,
        ids: &[MemoryId],
        modality: &str,
    ) -> Result<impl Iterator<Item = Result<Option<Vec<f32>>>>> {
        Ok(self.contents().vectors(ids.iter().copied(), self.catalog().schema.number(modality)?))
    }

    /// A memory's payload.
    pub fn payload(&self, id: MemoryId) -> Result<Option<Payload>> {
        self.contents().payload(&self.contents().head(id)?)
    }

    /// A memory, whole, as another store could remember it.
    pub fn memory(&self, id: MemoryId) -> Result<Memory> {
        self.contents().memory(id)
    }

    /// As [`memory`](Self::memory) for each id, but faster where they were written together.
    pub fn memories(
        &self,
        ids: impl Iterator<Item = MemoryId> + Clone,
    ) -> impl Iterator<Item = Result<Memory>> {
        self.contents().memories(ids)
    }

    /// The checksum of the immutable file that holds a memory, from RAM. It is `None` while the log
    /// holds any part of the memory. A program that has read the memory from a file with this
    /// checksum need not read it again, even in a copy of the store.
    pub fn segment_checksum(&self, id: MemoryId) -> Result<Option<u64>> {
        let at = self.catalog().segment_position(self.catalog().row(id)?.extent.file);
        let at = at.filter(|_| !self.catalog().is_head_stale(id));
        Ok(at.map(|at| self.catalog().segments[at].entry.checksum))
    }

    /// The newest version of a state.
    pub fn state(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.contents().state(name, 0)
    }

    /// The version before the newest, to fall back on.
    pub fn previous_state(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.contents().state(name, 1)
    }

    /// The newest version of a state, or the one before if that is damaged. It fails with the
    /// damage only if no version is sound.
    pub fn sound_state(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.contents().sound_state(name)
    }

    /// The names of the states, in order.
    pub fn state_names(&self) -> impl Iterator<Item = &str> {
        let names = self.catalog().states.iter().map(|(name, _)| name.as_str());
        names.collect::<BTreeSet<_>>().into_iter()
    }

    /// Checks that the budget has room for memories if this state is saved again and again with so
    /// many bytes. Call it before work whose result could otherwise not be saved.
    pub fn check_room_for_state(&self, name: &str, bytes: u64) -> Result<()> {
        let Some(bytes_max) = self.settings().bytes_max else { return Ok(()) };
        states::check_plan(self.catalog(), bytes_max, Some((name, bytes)))
    }

    /// The numbers of the steps that are kept. They count from 0 and are never reused.
    pub fn step_range(&self) -> Range<u64> {
        self.catalog().counters.first_step..self.catalog().counters.next_step
    }

    /// How a kept step ends its episode, if it does, from RAM.
    pub fn step_end(&self, number: u64) -> Option<End> {
        self.catalog().steps.get(number)?.end
    }

    /// The stream of a kept step, from RAM.
    pub fn step_stream(&self, number: u64) -> Option<u32> {
        Some(self.catalog().steps.get(number)?.stream)
    }

    /// The layout that a new step must have, or `None` if the log takes any.
    pub fn step_layout(&self) -> Option<crate::StepLayout> {
        self.catalog().step_layout().map(Arc::unwrap_or_clone)
    }

    /// The steps that are known to be damaged, from RAM.
    pub fn damaged_steps(&self) -> impl Iterator<Item = u64> {
        let records = self.contents().set_aside.live(self.catalog()).into_iter();
        records.filter_map(
            |record| if let Record::Step(number) = record { Some(number) } else { None },
        )
    }

    /// Fills `steps` with those from number `first` on, reusing their buffers.
    pub fn read_steps(&self, first: u64, steps: &mut [Step]) -> Result<()> {
        self.contents().read_steps(first, steps)
    }

    /// The modalities, in the order that they were added.
    pub fn modalities(&self) -> &[Modality] {
        &self.schema().modalities
    }

    /// The modalities and settings.
    pub fn schema(&self) -> &Schema {
        &self.catalog().schema.live
    }

    /// The modality of this name.
    pub fn modality(&self, name: &str) -> Result<&Modality> {
        Ok(&self.modalities()[self.schema().position(name)?])
    }

    /// A name for the modality that renaming does not change, and that no other modality of this
    /// store has had. If the store has no such modality, it is the name that a new one would get.
    pub fn lasting_name(&self, modality: &str) -> String {
        self.catalog().schema.record_name(modality)
    }

    /// The store's settings.
    pub fn settings(&self) -> &Settings {
        self.catalog().schema.settings()
    }

    /// Counts, from RAM.
    pub fn stats(&self) -> Stats {
        let catalog = self.catalog();
        Stats {
            memories: catalog.facts(),
            dreams: catalog.dreams,
            steps: catalog.steps.len(),
            sleeps: catalog.counters.sleeps,
            evicted: catalog.counters.evicted,
            damaged: self.contents().set_aside.live(catalog).len(),
            last_id: MemoryId(catalog.counters.last_id),
            revision: catalog.counters.revision,
        }
    }

    fn summarise<'a>(&'a self, id: MemoryId, row: &'a Row) -> Summary<'a> {
        let catalog = self.catalog();
        let fields = self.catalog().fields(id, row);
        let revision = catalog.updated(id, row);
        Summary {
            id,
            orientation: catalog.orientation(id),
            frame: row.labels.frame.as_deref(),
            episode: fields.episode(),
            fields,
            time: row.time,
            place: catalog.place(id),
            tags: &row.labels.tags,
            score: catalog.score(row).value(),
            pinned: row.standing.pinned,
            is_dream: row.labels.dream,
            created: (!row.labels.is_rewritten).then_some(row.revision),
            revision,
            has_slept: revision <= catalog.counters.slept_at,
            dreamt: row.standing.dreamt,
            modalities: catalog.schema.positions(row.labels.modalities),
        }
    }

    fn select<'a>(&'a self, filter: &'a Filter) -> Result<Selection<'a>> {
        Selection::new(self.catalog(), self.contents(), filter)
    }

    pub(crate) fn contents(&self) -> &Contents {
        &self.view.contents
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.view.contents.catalog
    }

    fn recaller<'a>(&'a self, view: &'a View) -> Recall<'a> {
        let View { contents, indexes, filter_cache, .. } = view;
        Recall { contents, indexes, filter_cache, clock: &*self.clock }
    }
}
