//! The steps of one commit: stage it, check its limits, make room, write it, and maintain.

use super::committer::Committer;
use super::evictor::{self, Evictor};
use super::maintainer::Maintainer;
use super::reserve::Reserve;
use super::staging::{OnMissing, Staged};
use super::{Command, removals};
use crate::error::if_room;
use crate::format::Counters;
use crate::log::Position;
use crate::space::{Effort, Maintenance, states};
use crate::{Committed, MemoryId, Result};

/// One process's means of changing a store. It is used only in a [turn](super::turns).
pub(crate) struct Writer {
    pub(super) committer: Committer,
    pub(super) maintainer: Maintainer,
    pub(super) evictor: Evictor,
}

impl Writer {
    /// The writer must [`recover`](Self::recover) before it writes.
    pub fn new(committer: Committer) -> Result<Self> {
        let maintainer = Maintainer::new(Reserve::open(committer.folder())?);
        Ok(Self { committer, maintainer, evictor: Evictor::default() })
    }

    pub fn last_id(&self) -> MemoryId {
        MemoryId(self.committer.catalog().counters.last_id)
    }

    pub fn position(&self) -> Position {
        self.committer.position()
    }

    /// Returns whether other writers have written or forgotten at least `count` memories since the
    /// last time that this returned true.
    pub fn take_changes_by_others(&mut self, count: usize) -> bool {
        self.committer.take_changes_by_others(count)
    }

    /// Writes the commands, all or none. They become durable at the end of the turn.
    pub fn commit<'a>(
        &mut self,
        commands: &mut dyn Iterator<Item = &'a Command<'a>>,
        on_missing: OnMissing,
    ) -> Result<Committed> {
        self.committer.folder().check_writable()?;
        let (view, dream_sources) = self.committer.view_and_dream_sources();
        let mut staged = Staged::new(view, commands, on_missing, dream_sources)?;
        if staged.changes_nothing(self.committer.catalog()) {
            return Ok(staged.committed);
        }
        self.check_limits(&staged)?;

        let budget = staged.schema.settings().bytes_max;
        let changes_budget = budget != self.committer.budget();
        self.committer.expect_budget(budget);
        let written = self.make_room_and_write(&mut staged, changes_budget);
        self.committer.use_stored_budget();
        if let Err(error) = written {
            // The attempt may have released the reserve.
            let _ = self.maintainer.reserve.top_up(&self.committer);
            return Err(error);
        }
        self.maintainer.after_commit(&mut self.committer);
        Ok(staged.committed)
    }

    /// Refuses states that would crowd the budget, and settings that would remove anything unasked.
    fn check_limits(&self, staged: &Staged<'_>) -> Result<()> {
        let catalog = self.committer.catalog();
        let settings = staged.schema.settings();
        if let Some(budget) = settings.bytes_max
            && !staged.restores_budget
        {
            if settings.has_lower_budget_than(catalog.schema.settings()) {
                states::check_plan(catalog, budget, None)?;
            }
            if !staged.states.take_less_space(catalog) {
                states::check_save(catalog, budget, staged.states.new_bytes())?;
            }
        }
        if !staged.forces_settings {
            removals::check_none(&self.committer, settings)?;
        }
        Ok(())
    }

    fn make_room_and_write(&mut self, staged: &mut Staged<'_>, changes_budget: bool) -> Result<()> {
        // Dropping a modality frees space, so it is first tried without evicting anything.
        if staged.size.frees_vectors && !changes_budget && if_room(self.write(staged))?.is_some() {
            return Ok(());
        }
        if staged.size.adds_data() || changes_budget {
            self.evictor.make_room(&mut self.committer, &mut self.maintainer, staged)?;
        }
        self.write(staged)
    }

    fn write(&mut self, staged: &Staged<'_>) -> Result<()> {
        let Self { committer, maintainer, .. } = self;
        let reserve = &mut maintainer.reserve;
        if staged.size.needs_checkpoint(committer.budget()) {
            reserve.release()?;
            reserve.spend_on(committer, &mut |committer| committer.checkpoint(Some(staged), 0))?;
            committer.remove_orphans()
        } else if staged.size.adds_data() && staged.newly_dropped(committer.catalog()) == 0 {
            maintainer.write_with_retries(committer, staged)
        } else {
            // A forget, for example, which must work on a full disk.
            reserve.spend_on(committer, &mut |committer| committer.write(staged))
        }
    }

    /// Clears away what a writer that was cut short may have left.
    pub(super) fn recover(&mut self) -> Result<()> {
        let Self { committer, maintainer, .. } = self;
        committer.recover()?;
        // A log that was copied from a disk with smaller blocks ends in the middle of one. The next
        // commit would rewrite that block, and a torn write could then damage the commit before it.
        if !committer.position().end.is_multiple_of(committer.log().block_bytes)
            && let Err(error) = committer
                .attempt(&mut |committer| maintainer.run(committer, &Maintenance::Checkpoint))
        {
            log::warn!("the log still ends in the middle of a block: {error}");
        }
        Ok(())
    }

    pub(super) fn close(&mut self) -> Result<()> {
        self.committer.make_durable()?;
        self.maintainer.before_close(&mut self.committer)
    }

    /// Takes the indexes into RAM, if the store was opened without them.
    pub fn load_indexes(&mut self) -> Result<()> {
        self.committer.load_indexes()
    }

    /// Returns whether the writer itself searches the indexes, to merge or to evict. If it will
    /// soon have to evict, this loads them.
    pub fn prepare_to_search(&mut self) -> Result<bool> {
        if evictor::evicts_soon(&self.committer) {
            return self.load_indexes().map(|()| true);
        }
        let merges = !self.committer.catalog().schema.settings().merge_within.is_empty();
        Ok(merges && self.committer.view().indexes.are_in_ram())
    }

    /// See [`Maintainer::maintain_once`].
    pub fn maintain_once(&mut self, effort: Effort) -> Result<bool> {
        self.maintainer.maintain_once(&mut self.committer, effort)
    }

    /// See [`Maintainer::compact_stale_heads`].
    pub fn compact_stale_heads(&mut self, start: &Counters) -> Result<bool> {
        self.maintainer.compact_stale_heads(&mut self.committer, start)
    }

    /// See [`Maintainer::restore_headroom`].
    pub fn restore_headroom(&mut self) -> Result<()> {
        self.maintainer.restore_headroom(&mut self.committer)
    }

    /// Writes the reserve anew, which mends any damage to it.
    pub fn renew_reserve(&mut self) -> Result<()> {
        self.maintainer.reserve.release()?;
        self.maintainer.reserve.top_up(&self.committer)
    }
}
