//! Building a store from a stream, in batches.
//!
//! **Ids.** All ids of a stream are raised by the last id that the store has used, which is 0 in a
//! new store. If that is 40, memory 7 becomes 47, and a dream of memory 7 becomes a dream of 47,
//! even if 7 is long forgotten. A memory whose key the store has already updates that one instead.
//! Other writers may take ids meanwhile, and then the rest is raised further: see
//! [`super::placing`].
//!
//! **Sleep.** A store does not note for each memory whether it has slept. It notes one commit, and
//! all that was written up to then has slept. So each batch that holds a slept memory moves that
//! mark to its own commit. The mark then also covers the awake memories that came earlier or in the
//! same batch, so those are touched when the stream ends, which wakes them. A store that has
//! memories of its own keeps its mark, so there all that arrives is awake.
//!
//! **Scores and states.** A store may hold scores above its ceiling, and states above their share
//! of its budget, because its settings can have changed since. A store that is to equal the source
//! takes both as they are. Any other store caps the scores and applies its usual rule to states.
//!
//! **Resuming.** Each batch is committed together with a [`Bookmark`]. A second run is given the
//! whole stream again, and writes only what lies past the bookmark.

use super::placing::{Arrival, Placing};
use super::{Bookmark, Bookmarks};
use crate::error::require;
use crate::model::Score;
use crate::replay::Replay;
use crate::write::Command;
use crate::{Claim, Header, Item, Memory, MemoryId, Result, Settings, Store, Transaction, limits};

/// Large enough to hide the cost of a sync, and small enough to hold in RAM.
const BATCH_BYTES_MAX: u64 = 16 << 20;
/// A batch takes at most one part in this many of a budget, so that little is evicted for it at
/// once.
const BATCHES_PER_BUDGET: u64 = 32;

impl Settings {
    /// How many bytes a bulk load should commit at once.
    pub fn batch_bytes(&self) -> usize {
        (self.bytes_max.unwrap_or(u64::MAX) / BATCHES_PER_BUDGET).min(BATCH_BYTES_MAX) as usize
    }
}

/// Writes streams of [`Item`]s, and plain memories, to a store. It commits in batches, so a failure
/// or a power cut leaves the earlier batches in the store.
///
/// ```
/// # use dormouse::{Memory, Metric, Restore, Store};
/// # let folder = tempfile::tempdir().unwrap();
/// # let old = Store::builder().modality("v", 1, Metric::L2).open(folder.path().join("old"))?;
/// # old.remember(Memory::new().vector("v", [1.0]))?;
/// let new = Store::builder().create(true).open(folder.path().join("new"))?;
/// let mut restore = Restore::copy(&new);
/// for item in old.snapshot().items() {
///     restore.add(item?)?;
/// }
/// assert_eq!(restore.finish()?.added, 1);
/// # Ok::<(), dormouse::Error>(())
/// ```
///
/// # Errors
/// Any method may commit a batch, and then fails as [`Transaction::commit`] does. After an error,
/// drop the restore.
#[must_use = "the last batch is written by `finish`"]
pub struct Restore<'a> {
    store: &'a Store,
    is_copy: bool,
    bookmarks: Option<&'a mut dyn Bookmarks>,
    source: Source,
    batch: Transaction,
    batch_bytes: usize,
    /// Held from the first step on, since steps of two sources would pass for one sequence.
    steps_claim: Option<Claim>,
    /// The store's settings as of the last commit.
    settings: Settings,
    /// The settings with the budget, which a copy gets last.
    final_settings: Option<Settings>,
    /// Whether the states may take any share of the budget.
    restores_budget: bool,
    restored: Restored,
}

/// What a [`Restore`] has done, in memories and dreams.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Restored {
    /// How many are new to the store.
    pub added: usize,
    /// How many updated a memory that had their key.
    pub updated: usize,
    /// How many an earlier run had written.
    pub skipped: usize,
}

/// What is known of the source that is being read.
#[derive(Default)]
struct Source {
    name: u128,
    bookmark: Bookmark,
    bookmark_has_moved: bool,
    records_met: u64,
    /// A source of plain memories has none.
    header: Option<Header>,
    /// The last id that the store had used when this run met the header.
    last_id_before: u64,
    /// The highest id that the stream has given so far.
    last_id_met: u64,
    placing: Placing,
    /// The ids, in the stream, of the memories that have not slept.
    awake: Vec<MemoryId>,
    steps_met: u64,
}

#[allow(clippy::missing_errors_doc, reason = "they are the same for all, and stand on the type")]
impl<'a> Restore<'a> {
    /// Makes a new store equal to the one that a stream came from. The budget is applied only by
    /// [`finish`](Self::finish), so that nothing is evicted before all has arrived.
    pub fn copy(store: &'a Store) -> Self {
        Self { is_copy: true, ..Self::merge(store) }
    }

    /// Adds to a store, which keeps its own settings, memories and states.
    pub fn merge(store: &'a Store) -> Self {
        Self {
            store,
            is_copy: false,
            bookmarks: None,
            source: Source::default(),
            batch: store.transaction(),
            batch_bytes: 0,
            steps_claim: None,
            settings: store.snapshot().settings().clone(),
            final_settings: None,
            restores_budget: false,
            restored: Restored::default(),
        }
    }

    /// As [`merge`](Self::merge), but it can be cut and run again. Call
    /// [`begin_source`](Self::begin_source) before the records of each source.
    pub fn resumable(store: &'a Store, bookmarks: &'a mut dyn Bookmarks) -> Self {
        Self { bookmarks: Some(bookmarks), ..Self::merge(store) }
    }

    /// Ends any source before this one, and returns how many of this one's records an earlier run
    /// has written. Give them all again: each call of [`add`](Self::add),
    /// [`remember`](Self::remember) or [`skip`](Self::skip) is one record.
    pub fn begin_source(&mut self, name: u128) -> Result<u64> {
        self.end_source()?;
        let bookmark = self.bookmarks.as_ref().map(|bookmarks| bookmarks.get(name));
        self.source = Source { name, bookmark: bookmark.unwrap_or_default(), ..Source::default() };
        Ok(self.source.bookmark.done)
    }

    /// Takes the next item of a stream. A memory may come again in a later version, which replaces
    /// it.
    pub fn add(&mut self, item: Item) -> Result<()> {
        let is_header = matches!(item, Item::Header(_));
        require!(is_header == self.source.header.is_none(), "a stream starts with its one header");
        let is_new = self.begin_record(item.bytes())?;
        match item {
            Item::Header(header) => self.add_header(header, is_new)?,
            Item::Memory { id, memory, dreamt, has_slept } => {
                let follows = self.meet_memory(id, &memory, has_slept)?;
                if is_new {
                    let (mut memory, now) = (Box::new(memory), self.store.now());
                    let high_score =
                        cap_score(&mut memory, &self.settings).filter(|_| self.equals_source());
                    let score = high_score.map(|score| Score::new(score.min(limits::SCORE_MAX)));
                    let arrival = Arrival { id, follows, memory, now, score, dreamt, has_slept };
                    self.source.placing.arrivals.push(arrival);
                } else {
                    self.restored.skipped += 1;
                }
            }
            Item::Step(step) => {
                if is_new {
                    if self.steps_claim.is_none() {
                        self.steps_claim = Some(self.store.claim(Claim::STEPS)?);
                    }
                    if self.source.steps_met == 0 {
                        // The source's steps must not carry on the episodes of the store's.
                        self.batch.end_episode();
                    }
                    // A log of release 0.1.0 may hold several widths.
                    self.batch.push_step_of_any_width(step);
                }
                self.source.steps_met += 1;
            }
            Item::State { name, versions } if is_new => self.add_state(&name, versions)?,
            Item::State { .. } => {}
        }
        self.end_record();
        Ok(())
    }

    /// Adds a memory under a new id, or updates the one that has its key. Its score is capped.
    pub fn remember(&mut self, mut memory: Memory) -> Result<()> {
        if self.begin_record(memory.bytes())? {
            cap_score(&mut memory, &self.settings);
            self.batch.remember(memory);
        } else {
            self.restored.skipped += 1;
        }
        self.end_record();
        Ok(())
    }

    /// Counts a record of the source that has nothing to write.
    pub fn skip(&mut self) {
        self.end_record();
    }

    /// The batch that is being gathered, for small writes that belong with it.
    pub fn transaction(&mut self) -> &mut Transaction {
        &mut self.batch
    }

    /// What has been done up to the last commit.
    pub fn restored(&self) -> Restored {
        self.restored
    }

    /// Ends the source. If it is a stream, all of it is in the store when this returns.
    /// [`finish`](Self::finish) does this too.
    pub fn end_source(&mut self) -> Result<()> {
        if let Some(header) = self.source.header.take() {
            self.source.placing.last_id = Some(MemoryId(header.last_id));
            self.commit()?;
            // If the store has slept since an earlier run, its memories really have slept.
            if self.store.snapshot().stats().sleeps == header.sleeps {
                self.wake_memories()?;
            }
        }
        self.set_bookmark();
        self.source = Source::default();
        Ok(())
    }

    /// Commits what is left. A copy gets its budget now, and loses whatever does not fit in it.
    pub fn finish(&mut self) -> Result<Restored> {
        self.end_source()?;
        if let Some(settings) = self.final_settings.take() {
            self.batch.force_configure(settings);
            self.restores_budget = true;
        }
        self.commit().map(|()| self.restored)
    }

    /// Returns whether the record is still to be written, and if so makes room in the batch.
    fn begin_record(&mut self, bytes: usize) -> Result<bool> {
        let is_new = self.source.records_met >= self.source.bookmark.done;
        if is_new {
            self.make_room(bytes)?;
        }
        Ok(is_new)
    }

    fn end_record(&mut self) {
        let source = &mut self.source;
        source.records_met += 1;
        if source.records_met > source.bookmark.done {
            source.bookmark.done = source.records_met;
            source.bookmark_has_moved = true;
        }
    }

    fn add_header(&mut self, header: Header, is_new: bool) -> Result<()> {
        if self.is_copy {
            let has_memories = self.store.snapshot().stats().last_id.0 > 0;
            require!(!has_memories, "a copy needs a store that has never held a memory");
            // The settings can name modalities.
            for modality in &header.schema.modalities {
                self.batch.define(modality.clone());
            }
            let settings = header.schema.settings.clone();
            self.batch.force_configure(Settings { bytes_max: None, ..settings.clone() });
            self.final_settings = Some(settings);
        }
        // The ids and keys of the sources before this one must be known.
        self.commit()?;
        let snapshot = self.store.snapshot();
        self.source.last_id_before = snapshot.stats().last_id.0;
        if is_new {
            self.source.bookmark.shift_from(0, self.source.last_id_before);
            for modality in &header.schema.modalities {
                self.batch.define(modality.clone());
            }
            if snapshot.step_range().end == 0 {
                self.batch.command(Command::RestoreFirstStep(header.first_step));
            }
            if self.source.last_id_before == 0 {
                let last_id = MemoryId(0);
                let sleeps = header.sleeps;
                let evicted = header.evicted;
                self.batch.command(Command::RestoreHistory { last_id, sleeps, evicted });
            }
        }
        self.source.header = Some(header);
        Ok(())
    }

    /// Notes what later records depend on, even if an earlier run has written this memory. Returns
    /// the highest id that came before it.
    fn meet_memory(&mut self, id: MemoryId, memory: &Memory, has_slept: bool) -> Result<u64> {
        let source = &mut self.source;
        let last = source.last_id_met;
        source.last_id_met = last.max(id.0);
        if !has_slept && source.bookmark.began_empty() {
            source.awake.push(id);
        }
        if let Some(key) = &memory.key
            && source.last_id_before > 0
            && let Some(known) = self.store.snapshot().find(key)?
        {
            source.placing.merged.insert(id, known);
        }
        Ok(last)
    }

    /// A state of the store's own, such as its robot's brain, is never replaced.
    fn add_state(&mut self, name: &str, versions: Vec<Vec<u8>>) -> Result<()> {
        self.restores_budget |= self.equals_source();
        if !self.store.view().contents.catalog.states.versions(name).is_empty() {
            log::info!("the store keeps its own state {name:?}");
        } else if versions.iter().any(|bytes| Replay::is_saved_state(bytes))
            && self.renumbers_steps()?
        {
            log::info!("the priorities {name:?} are left out, since their steps have new numbers");
        } else {
            for bytes in versions {
                self.batch.put_state(name, bytes);
            }
        }
        Ok(())
    }

    /// Whether the source's steps, which have all been met, have other numbers in the store.
    fn renumbers_steps(&mut self) -> Result<bool> {
        self.commit()?;
        let first = self.source.header.as_ref().map_or(0, |header| header.first_step);
        Ok(self.store.snapshot().step_range().end != first.saturating_add(self.source.steps_met))
    }

    /// Whether the store is to equal the source: it has no other memories, and the same settings.
    fn equals_source(&self) -> bool {
        let settings = self.source.header.as_ref().map(|header| &header.schema.settings);
        self.source.bookmark.is_alone() && (self.is_copy || settings == Some(&self.settings))
    }

    fn wake_memories(&mut self) -> Result<()> {
        for id in std::mem::take(&mut self.source.awake) {
            let id = self.source.bookmark.shifted(id);
            if self.store.snapshot().summary(id).is_ok_and(|memory| memory.has_slept) {
                self.make_room(size_of::<Memory>())?;
                self.batch.command(Command::Touch(id));
            }
        }
        self.commit()
    }

    fn make_room(&mut self, bytes: usize) -> Result<()> {
        if self.batch_bytes > 0 && self.batch_bytes + bytes > self.settings.batch_bytes() {
            self.commit()?;
        }
        self.batch_bytes += bytes;
        Ok(())
    }

    fn set_bookmark(&mut self) {
        if let Some(bookmarks) = &mut self.bookmarks
            && std::mem::take(&mut self.source.bookmark_has_moved)
        {
            bookmarks.set(self.source.name, self.source.bookmark.clone());
        }
    }

    /// Commits what it has taken so far, without waiting for a full batch.
    pub fn commit(&mut self) -> Result<()> {
        let batch = std::mem::replace(&mut self.batch, self.store.transaction());
        self.batch_bytes = 0;
        let mut last_id = MemoryId(0);
        let committed = batch.commit_after(&mut |batch, last_used| {
            last_id = last_used;
            self.source.placing.place(batch, &mut self.source.bookmark, last_used);
            self.set_bookmark();
            if let Some(bookmarks) = &mut self.bookmarks {
                bookmarks.write(batch);
            }
            if self.restores_budget {
                batch.command(Command::RestoreBudget);
            }
        })?;
        for id in committed.remembered {
            if id > last_id {
                self.restored.added += 1;
                last_id = id;
            } else {
                self.restored.updated += 1;
            }
        }
        self.settings = self.store.snapshot().settings().clone();
        Ok(())
    }
}

/// Lowers a score that is above `score_max`, and then returns what it was.
fn cap_score(memory: &mut Memory, settings: &Settings) -> Option<f64> {
    let high_score = memory.score.filter(|score| *score > settings.score_max)?;
    memory.score = Some(settings.score_max);
    Some(high_score)
}
