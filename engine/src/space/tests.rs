//! The space policy, tested on plain figures.

use super::Maintenance::{Checkpoint, Compact};
use super::*;
use crate::Error;
use crate::format::SegmentEntry;

const BUDGET: u64 = 6_400_000;
const COMMIT: CommitSize = CommitSize { record_bytes: 10_000, catalog_bytes: 100 };

/// Segments of 200,000 bytes, numbered from 0, with so much garbage in each.
fn segments(garbage: &[u64]) -> Vec<Segment> {
    let segment = |(number, garbage)| Segment {
        entry: SegmentEntry { number, records: 20, record_bytes: 200_000, ..Default::default() },
        live: 200_000 - garbage,
    };
    (0..).zip(garbage).map(segment).collect()
}

fn usage(segments: &[Segment]) -> Usage<'_> {
    let (checkpoint_bytes, block_bytes) = (80_000, 4096);
    Usage { budget: Some(BUDGET), segments, checkpoint_bytes, block_bytes, ..Usage::default() }
}

fn files(bytes: u64) -> FileSizes {
    FileSizes { bytes, ..FileSizes::default() }
}

fn planned(bytes_freed: u64, bytes_left_min: u64) -> Option<EvictionEstimate> {
    Some(EvictionEstimate { bytes_freed, bytes_left_min })
}

fn step(garbage: &[u64], files: FileSizes) -> Option<SpaceAction> {
    usage(&segments(garbage)).next_action(files, COMMIT, Demand::Commit, None).unwrap()
}

#[test]
fn the_example_in_the_module_header_holds() {
    assert_eq!(usage(&[]).reserve_bytes_max(), 425_984);
    assert_eq!(step(&[], files(5_955_624)), None);
    assert_ne!(step(&[], files(5_955_625)), None);

    let mut garbage = [0; 29];
    (garbage[7], garbage[8]) = (60_000, 10_000);
    let with_spare = FileSizes { log_spare_bytes: 150_000, ..files(6_200_000) };
    assert_eq!(step(&garbage, with_spare), Some(SpaceAction::TrimLog));
    assert_eq!(step(&garbage, files(6_050_000)), Some(SpaceAction::Maintain(Compact(vec![7]))));
    garbage[7] = 0;
    assert_eq!(step(&garbage, files(5_990_000)), Some(SpaceAction::PlanEviction(100_000)));
    let proposed = usage(&segments(&garbage)).next_action(
        files(5_990_000),
        COMMIT,
        Demand::Commit,
        planned(100_000, 0),
    );
    assert_eq!(proposed.unwrap(), Some(SpaceAction::Evict));
    garbage[1] = 100_000;
    assert_eq!(step(&garbage, files(5_990_000)), Some(SpaceAction::Maintain(Compact(vec![1]))));
    garbage[1] = 0;
    assert_eq!(step(&garbage, files(5_890_000)), None);
}

#[test]
fn bloated_tables_go_before_any_memory() {
    let tables =
        |table_bytes| FileSizes { table_bytes, table_bytes_needed: 400_000, ..files(BUDGET) };
    assert_eq!(step(&[], tables(500_001)), Some(SpaceAction::DropTables));
    assert!(matches!(step(&[], tables(500_000)), Some(SpaceAction::PlanEviction(_))));
}

#[test]
fn spare_room_is_given_up_when_nothing_may_be_evicted() {
    let segments = segments(&[0, 1]);
    let nothing = planned(0, 0);
    let step =
        |demand| usage(&segments).next_action(files(BUDGET), COMMIT, demand, nothing).unwrap();
    assert_eq!(step(Demand::Spare), None);
    assert_eq!(step(Demand::Commit), Some(SpaceAction::Maintain(Compact(vec![1]))));
}

#[test]
fn beside_many_pins_only_a_small_commit_may_evict() {
    let step = |record_bytes| {
        let commit = CommitSize { record_bytes, ..COMMIT };
        usage(&[]).next_action(
            files(6_000_000),
            commit,
            Demand::Commit,
            planned(300_000, 5_900_000),
        )
    };
    assert!(matches!(step(200_000), Ok(Some(SpaceAction::Evict))));
    assert!(matches!(step(200_001), Err(Error::BudgetFull { bytes_max: BUDGET })));
}

#[test]
fn more_effort_compacts_segments_with_less_garbage() {
    let efforts = [Effort::Commit, Effort::Purge, Effort::Night, Effort::DiskFull, Effort::All];
    for (first, garbage) in [200_000, 50_000, 12_500, 3_125, 1].into_iter().enumerate() {
        for (position, effort) in efforts.into_iter().enumerate() {
            let next = usage(&segments(&[0, garbage])).next_maintenance(effort);
            assert_eq!(next, (position >= first).then(|| Compact(vec![1])), "{effort:?} {garbage}");
        }
    }
}

#[test]
fn segments_with_nothing_to_copy_go_first_and_by_themselves() {
    let segments = segments(&[190_000, 200_000, 0, 200_000]);
    assert_eq!(usage(&segments).next_maintenance(Effort::All), Some(Compact(vec![1, 3])));
}

#[test]
fn a_long_or_fragile_log_gets_a_checkpoint() {
    let long = |log_commit_bytes| Usage { log_commit_bytes, ..usage(&[]) };
    assert_eq!(long(400_000).next_maintenance(Effort::Commit), None);
    assert_eq!(long(400_001).next_maintenance(Effort::Commit), Some(Checkpoint));
    let unlimited = Usage { budget: None, ..long(2 << 20) };
    assert_eq!(unlimited.next_maintenance(Effort::Commit), Some(Checkpoint));
    let shared = Usage { has_other_writers: true, ..unlimited };
    assert_eq!(shared.next_maintenance(Effort::Commit), None);
    let fragile = Usage { log_is_fragile: true, ..usage(&[]) };
    assert_eq!(fragile.next_maintenance(Effort::Close), Some(Checkpoint));
}

#[test]
fn closing_after_a_bulk_load_leaves_a_checkpoint() {
    let after = |log_commit_bytes| {
        let (checkpoint_bytes, log_bytes) = (30 << 20, 30 << 20);
        Usage { budget: None, checkpoint_bytes, log_bytes, log_commit_bytes, ..usage(&[]) }
    };
    assert_eq!(after(29 << 20).next_maintenance(Effort::Commit), None);
    assert_eq!(after(29 << 20).next_maintenance(Effort::Close), Some(Checkpoint));
    assert_eq!(after(10 << 20).next_maintenance(Effort::Close), None);
}

#[test]
fn a_reserve_that_is_slightly_too_large_is_kept() {
    let segments = segments(&[0]);
    let sizes = [0, 327_680, 409_600, 409_601].map(|held| usage(&segments).reserve_bytes(held));
    assert_eq!(sizes, [327_680, 327_680, 409_600, 327_680]);
}
