//! Deciding which table of a partition is due for a build. This reads no file.
//!
//! An ordinary night rebuilds only the recent table. The main table waits until a quarter of it is
//! dead, or a third as much again lies outside it. By day, a table is built only once thousands of
//! vectors are unindexed or most of the main table is dead. A table that holds the codes of a
//! memory that was forgotten on request is always rebuilt or dropped at night.

use super::TIERS;
use super::table_file::TableStamp;
use crate::catalog::Partition;
use crate::contents::Contents;
use crate::index::Table;
use crate::set_aside::Record;
use crate::space;

/// This many unindexed vectors are put into a table without waiting for the night.
pub(super) const UNINDEXED_ROWS_MAX: usize = 4096;
/// Fewer than this are not worth a build even at night.
const UNINDEXED_ROWS_MIN: usize = 256;
/// A night rebuilds the main table if it has fewer rows than this for each row outside it.
const MAIN_ROWS_PER_OUTSIDE: usize = 3;
/// It also does if the main table has fewer rows than this for each dead one.
const MAIN_ROWS_PER_DEAD: usize = 4;

/// Why the tables are being looked at.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum BuildTrigger {
    /// The store has just been opened, perhaps with tables that could not be used.
    Opening,
    /// Many memories have come or gone.
    Writes,
    /// [`Store::reindex`](crate::Store::reindex).
    Request,
    Night,
    Compaction,
}

impl BuildTrigger {
    /// Whether the build runs on the store's own thread, where it gives way to any caller.
    pub fn is_background(self) -> bool {
        matches!(self, Self::Opening | Self::Writes)
    }

    /// Whether the caller has time for every build that would improve the tables.
    pub fn is_thorough(self) -> bool {
        matches!(self, Self::Night | Self::Compaction)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Due {
    Nothing,
    /// Builds a table of the memories written after this commit. That is 0 for a main table.
    Build {
        after: u64,
    },
    /// Drops this tier and any above it.
    Drop {
        tier: usize,
    },
}

/// What to do next about a partition's tables. `stamps` are those of its usable tables, main first.
pub(super) fn due(
    contents: &Contents,
    partition: Partition,
    stamps: &[TableStamp],
    trigger: BuildTrigger,
) -> Due {
    let catalog = &contents.catalog;
    let rows = catalog.vectors[partition.0];
    if rows < Table::ROWS_MIN {
        return if trigger.is_thorough() { Due::Drop { tier: 0 } } else { Due::Nothing };
    }
    let Some(main) = stamps.first() else {
        let can_wait = trigger == BuildTrigger::Writes && rows < UNINDEXED_ROWS_MAX;
        return if can_wait { Due::Nothing } else { Due::Build { after: 0 } };
    };

    let [in_main, in_recent, unindexed] = sound_rows_by_tier(contents, partition, stamps);
    let outside = in_recent + unindexed;
    let dead = main.rows.saturating_sub(in_main);
    let recent_is_stale = stamps.get(1).is_some_and(|recent| in_recent < recent.rows / 2);
    let fills_recent = outside >= Table::ROWS_MIN;

    let bytes = |rows| Table::bytes_estimate(rows, catalog.modality(partition).width);
    let bytes_with_recent = bytes(main.rows) + if fills_recent { bytes(outside) } else { 0 };
    let strains_budget = catalog.schema.settings().bytes_max.is_some()
        && dead > 0
        && space::tables_are_nearly_bloated(bytes_with_recent, bytes(rows));
    let main_is_due = match trigger {
        BuildTrigger::Compaction => outside + dead > 0 || recent_is_stale,
        BuildTrigger::Night => {
            outside > main.rows / MAIN_ROWS_PER_OUTSIDE
                || dead > main.rows / MAIN_ROWS_PER_DEAD
                || strains_budget
        }
        // By day, wait until the main table would double or halve, so that the work stays linear.
        BuildTrigger::Opening | BuildTrigger::Writes | BuildTrigger::Request => {
            (outside > in_main && unindexed >= UNINDEXED_ROWS_MAX)
                || dead > in_main.max(UNINDEXED_ROWS_MAX)
        }
    };
    let recent_is_due = if trigger.is_thorough() {
        fills_recent && (unindexed >= UNINDEXED_ROWS_MIN || recent_is_stale)
    } else {
        unindexed >= UNINDEXED_ROWS_MAX.max(in_recent / 2)
    };
    let erasure = &catalog.counters.erasure;
    let erases = trigger.is_thorough() && erasure.concerns_modality(partition.modality());
    let holds_forgotten =
        |stamp: &TableStamp| erases && erasure.concerns_table(partition.modality(), stamp.built_at);
    if main_is_due || holds_forgotten(main) {
        Due::Build { after: 0 }
    } else if recent_is_due || (fills_recent && stamps.get(1).is_some_and(holds_forgotten)) {
        Due::Build { after: main.built_at }
    } else if erases && stamps.get(1).is_none_or(holds_forgotten) {
        // A recent table that is not usable may still have a file.
        Due::Drop { tier: 1 }
    } else {
        Due::Nothing
    }
}

/// How many of a partition's sound rows each table holds, and then how many none does. Most are in
/// the main table, so those are found by subtraction, and their pages are not read.
fn sound_rows_by_tier(
    contents: &Contents,
    partition: Partition,
    stamps: &[TableStamp],
) -> [usize; TIERS + 1] {
    let (catalog, main) = (&contents.catalog, stamps[0]);
    let tier =
        |revision| stamps.iter().position(|stamp| revision <= stamp.built_at).unwrap_or(TIERS);
    let mut counts = [0; TIERS + 1];
    counts[0] = catalog.vectors[partition.0];
    for page in catalog.rows.pages().filter(|page| page.zone.revision_max > main.built_at) {
        for (_, row) in page.iter() {
            if row.is_in(partition) {
                counts[0] -= 1;
                counts[tier(row.revision)] += 1;
            }
        }
    }
    for record in contents.set_aside.live(catalog) {
        if let Record::Memory { id, revision } = record
            && catalog.row(id).is_ok_and(|row| row.is_in(partition))
        {
            counts[tier(revision)] -= 1;
        }
    }
    counts
}
