//! A night that merges, under faults and under a budget.

use dormouse::disk::SimulatedDisk;
use dormouse::{Builder, Memory, Metric, SettingsPatch};

use crate::sample::{STORE, builder};
use crate::simulation::{FAULTS, Model, check_recall};

fn merging(disk: &SimulatedDisk) -> Builder {
    let merge_within = Some([("visual".into(), 0.5)].into());
    let settings = SettingsPatch { merge_within, ..SettingsPatch::default() };
    builder(disk).modality("visual", 16, Metric::L2).settings(settings)
}

/// Sightings of so many things, each in turn.
fn sightings(things: usize) -> impl Iterator<Item = Memory> {
    (0..).map(move |number| Memory::new().vector("visual", [(number % things) as f32; 16]))
}

#[test]
fn a_fault_leaves_the_whole_night_or_none_of_it_and_the_next_night_makes_up_for_it() {
    let day = |seed| {
        let disk = SimulatedDisk::new(seed);
        let store = merging(&disk).open(STORE).unwrap();
        store.remember_many(sightings(10).take(300)).unwrap();
        (disk, store)
    };
    let (_, store) = day(0);
    let before = Model::read(&store.snapshot()).unwrap();
    store.nrem().unwrap();
    let after = Model::read(&store.snapshot()).unwrap();
    assert_eq!(after.memories.len(), 10);

    for fault in FAULTS {
        for operations in 0.. {
            let (disk, store) = day(operations);
            disk.fail_after(operations, fault);
            let is_acknowledged = store.nrem().is_ok();
            drop(store);
            let was_spared = disk.cancel_fault();
            disk.restart();
            let store = merging(&disk).open(STORE).unwrap();
            if store.snapshot().stats().sleeps == 0 {
                assert!(!is_acknowledged);
                before.expect(&Model::read(&store.snapshot()).unwrap()).unwrap();
                store.nrem().unwrap();
            }
            after.expect(&Model::read(&store.snapshot()).unwrap()).unwrap();
            check_recall(&store.snapshot(), &after).unwrap();
            if was_spared {
                break;
            }
        }
    }
}

#[test]
fn a_full_budget_holds_through_nights_that_merge_most_of_the_store() {
    for things in [10, 500, 900] {
        let disk = SimulatedDisk::new(0);
        let store = merging(&disk).bytes_max(500_000).open(STORE).unwrap();
        let mut sightings = sightings(things);
        for _ in 0..3 {
            (0..100).for_each(|_| drop(store.remember_many(sightings.by_ref().take(30)).unwrap()));
            assert!(store.nrem().unwrap().unfinished().is_none());
            assert_eq!(store.snapshot().stats().memories, things);
        }
        assert!(store.snapshot().stats().evicted > 0 && disk.take_bytes_peak() <= 500_000);
    }
}
