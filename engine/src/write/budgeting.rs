//! Finding room under a budget: first by giving space back, and only then by forgetting.

use std::collections::BTreeMap;

use super::Writer;
use super::compaction::Chore;
use super::staging::Staged;
use crate::disk::BLOCK_BYTES;
use crate::format::names;
use crate::indexing;
use crate::sleep::budget::{self, Claim, Eviction};
use crate::{Error, Result};

/// Under a budget a segment is copied once this much of it is garbage: less would wear the card,
/// and more would waste the budget.
const GARBAGE_SHARE_MIN: f64 = 1.0 / 6.0;

/// One step towards room.
enum Remedy {
    Run(Chore),
    TrimLog,
    DropTables,
    Evict(Eviction),
}

impl Writer {
    /// Frees space and forgets until the commit fits, or without one until any small one would.
    pub(super) fn make_room(&mut self, mut staged: Option<&mut Staged<'_>>) -> Result<()> {
        let Some(bytes_max) = self.bytes_max else { return Ok(()) };
        // While newcomers are losing, space is worth more copying than usual.
        let mut is_contested = false;
        while let Some(remedy) = self.remedy(staged.as_deref(), bytes_max, is_contested)? {
            // States that are over their share may shrink, but not at the cost of memories.
            if let (Remedy::Evict(_), Some(staged)) = (&remedy, &staged)
                && !staged.restores_budget
            {
                budget::check_save(self.catalog(), bytes_max, staged.state_bytes())?;
            }
            match remedy {
                Remedy::Run(chore) => self.run(&chore)?,
                Remedy::TrimLog => self.log.trim()?,
                Remedy::DropTables => indexing::space::give_up(&self.folder)?,
                Remedy::Evict(eviction) if eviction.takes_stored(self.catalog()) => {
                    self.append_plain(|catalog| eviction.delta(catalog))?;
                }
                Remedy::Evict(eviction) => match staged.as_deref_mut().filter(|_| is_contested) {
                    Some(staged) => {
                        staged.turn_away(&eviction.turned_away)?;
                        if staged.record_bytes == 0 {
                            break;
                        }
                    }
                    None => is_contested = true,
                },
            }
        }
        Ok(())
    }

    /// The cheapest step that is still needed.
    fn remedy(
        &self,
        staged: Option<&Staged<'_>>,
        bytes_max: u64,
        is_contested: bool,
    ) -> Result<Option<Remedy>> {
        let tables = indexing::space::bytes_taken(&self.folder);
        let tables_due = indexing::space::bytes_needed(self.catalog(), &self.catalog().vectors);
        let taken = self.folder.bytes() - self.folder.bytes_of(|name| name == names::RESERVE);
        let incoming = self.incoming(staged, bytes_max);
        let needed =
            taken + tables_due.saturating_sub(tables) + self.reserve_bytes_max() + incoming;
        let (garbage_share_min, log_waste_max) = match is_contested {
            true => (0.0, bytes_max / 64),
            false => (GARBAGE_SHARE_MIN, bytes_max / 16),
        };
        Ok(if needed <= bytes_max {
            self.oversized_segment(bytes_max).map(Remedy::Run)
        } else if self.log.spare_bytes() > bytes_max / 64 {
            Some(Remedy::TrimLog)
        } else if let Some(chore) = self.waste(garbage_share_min, log_waste_max) {
            Some(Remedy::Run(chore))
        } else if indexing::space::is_bloated(tables, tables_due) {
            Some(Remedy::DropTables)
        } else {
            self.last_resort(staged, needed - bytes_max, bytes_max)?
        })
    }

    /// Forgetting, if that is known to help, and else whatever space can still be given back.
    fn last_resort(
        &self,
        staged: Option<&Staged<'_>>,
        shortfall: u64,
        bytes_max: u64,
    ) -> Result<Option<Remedy>> {
        let eviction = self.eviction(staged, shortfall, bytes_max);
        // Nothing is forgotten for a write that would be refused anyway. That is hard to tell when
        // pins nearly fill the budget, and then only a small one gets the benefit.
        let is_sure =
            self.floor(&eviction, bytes_max) + self.incoming(staged, bytes_max) <= bytes_max;
        let is_likely = staged
            .is_some_and(|it| (1..=small_bytes(bytes_max)).contains(&it.record_bytes))
            && eviction.bytes_freed >= shortfall;
        Ok(Some(match self.waste(0.0, 2 * BLOCK_BYTES) {
            _ if is_sure && eviction.bytes_freed > 0 => Remedy::Evict(eviction),
            // Room for a commit that may never come is not worth a higher score.
            _ if is_sure && staged.is_none() => return Ok(None),
            Some(chore) => Remedy::Run(chore),
            None if self.log.spare_bytes() > 0 => Remedy::TrimLog,
            None if is_likely => Remedy::Evict(eviction),
            None => return Err(Error::BudgetFull { bytes_max }),
        }))
    }

    /// What the commit will take on disk, or without one what a small one would.
    fn incoming(&self, staged: Option<&Staged<'_>>, bytes_max: u64) -> u64 {
        let (records, entries) =
            staged.map_or((small_bytes(bytes_max), 0), |it| (it.record_bytes, it.catalog_bytes));
        records + self.rounding(records, 2) + 2 * entries
    }

    fn eviction(&self, staged: Option<&Staged<'_>>, shortfall: u64, bytes_max: u64) -> Eviction {
        let catalog = self.catalog();
        let mut newcomers = BTreeMap::new();
        newcomers.extend(staged.into_iter().flat_map(|staged| staged.newcomers(catalog)));
        let claim = Claim {
            newcomers,
            ceiling: staged.map_or(self.last_ceiling, |it| it.ceiling(catalog)),
            is_spared: &|id| staged.is_some_and(|it| it.touches(id)),
        };
        Eviction::new(catalog, shortfall.max(bytes_max / 64), bytes_max, &claim)
    }

    fn waste(&self, garbage_share_min: f64, log_waste_max: u64) -> Option<Chore> {
        let fold = (self.log_waste() > log_waste_max).then_some(Chore::Fold);
        self.wasteful_segments(garbage_share_min).or(fold)
    }

    /// A budget that has just been lowered finds segments too large for its scratch space.
    fn oversized_segment(&self, bytes_max: u64) -> Option<Chore> {
        let mut segments = self.catalog().segments.iter().filter(|it| it.entry.records > 1);
        segments.find(|it| it.live > bytes_max / 32).map(|it| Chore::Rewrite(vec![it.entry.number]))
    }

    /// At most what the store would need with all gone that may go.
    fn floor(&self, eviction: &Eviction, bytes_max: u64) -> u64 {
        let left = eviction.bytes_left_min;
        left + self.rounding(left, 12) + bytes_max / 16 + self.slack_bytes()
    }

    /// The last blocks of the segments for so many bytes, and of some more files.
    fn rounding(&self, bytes: u64, files: u64) -> u64 {
        (bytes / self.segment_bytes_max(bytes) + files) * BLOCK_BYTES
    }
}

/// The records of a commit that counts as small.
fn small_bytes(bytes_max: u64) -> u64 {
    bytes_max / 32
}
