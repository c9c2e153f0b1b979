//! RAM must depend on what a store holds now and on what a commit changes, not on its history.

use dormouse::{Memory, Metric, Store};

use crate::{ONE_AT_A_TIME, RAM};

#[test]
fn under_a_budget_ram_follows_the_live_memories_without_any_sleep() {
    let (_alone, folder) = (ONE_AT_A_TIME.lock(), tempfile::tempdir().unwrap());
    let builder = Store::builder().modality("visual", 128, Metric::L2).background(false);
    let store = builder.bytes_max(1_000_000).open(folder.path()).unwrap();
    let (start, mut rng) = (RAM.allocated(), fastrand::Rng::with_seed(1));
    let mut highest_over = |batches| {
        let mut highest = 0;
        for _ in 0..batches {
            // Scattered scores leave a few survivors among many dead rows.
            let mut memory = |_| Memory::new().vector("visual", [rng.f32(); 128]).score(rng.f64());
            store.remember_many((0..100).map(&mut memory)).unwrap();
            highest = highest.max(RAM.allocated().saturating_sub(start));
        }
        highest
    };
    let (early, late) = (highest_over(50), highest_over(500));
    assert!(store.snapshot().stats().evicted > 50_000);
    assert!(late < 2 * early, "{early} bytes at first, and {late} later");
}

#[test]
fn a_commit_copies_little_however_many_states_there_are() {
    let (_alone, folder) = (ONE_AT_A_TIME.lock(), tempfile::tempdir().unwrap());
    let store = Store::builder().background(false).open(folder.path()).unwrap();
    let put_states = |count| {
        let mut transaction = store.transaction();
        for number in 0..count {
            transaction.put_state(format!("state {number}"), [1]);
        }
        let before = RAM.total_allocated();
        transaction.commit().unwrap();
        RAM.total_allocated() - before
    };
    put_states(50_000);
    // The first few also lengthen the log.
    let least = (0..10).map(|_| put_states(1)).min().unwrap();
    assert!(least < 50_000, "{least} bytes");
}
