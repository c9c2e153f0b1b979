//! The learner on its own thread.

use std::time::{Duration, Instant};

use dormouse::disk::SimulatedDisk;
use dormouse::{EMOTION, End, Memory, MemoryId, Metric, Modality, Settings, Step, Store};
use dormouse_brain::{Brain, Config, Error, Pace, RememberedOutcome, Sense};

use crate::support::{self, live, look};

fn config(cpu_share: f32) -> Config {
    let mut config = support::config();
    config.pace = Pace::Background { cpu_share };
    config
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn new_weights_and_new_memories_reach_the_control_loop() {
    let store = support::store();
    let mut brain = Brain::open(&store, config(1.0)).unwrap();
    let probe = |brain: &Brain| {
        let mut thinker = brain.thinker().clone();
        thinker.reset();
        thinker.think(&vec![0.5; thinker.shape().inputs]).to_vec()
    };
    let newborn = probe(&brain);
    eventually(|| {
        live(&mut brain, 24);
        store.recorder().flush().unwrap();
        probe(&brain) != newborn
            && brain.association().outcomes.iter().any(|&outcome| outcome != 0.0)
    });
    let ticks = brain.status().ticks;
    brain.close().unwrap();
    let saved = support::checkpoint(&store);
    assert_eq!((saved.ticks(), store.snapshot().step_range()), (ticks, 0..ticks));
    assert!(saved.updates() > 0);
}

#[test]
fn a_stalled_disk_holds_up_no_tick_and_lost_steps_end_the_episode() {
    let disk = SimulatedDisk::new(1);
    let store =
        Store::builder().disk(disk.clone()).backlog_bytes_max(100_000).open("/robot.mem").unwrap();
    let mut config = config(1.0);
    config.checkpoint_period = Duration::from_millis(1);
    let mut brain = Brain::open(&store, config).unwrap();
    live(&mut brain, 100);
    brain.save().unwrap();

    // If any of these ticks touched the disk, the test would never end.
    disk.set_stalled(true);
    live(&mut brain, 3000);
    let lost = brain.status().steps_lost;
    disk.set_stalled(false);
    assert!(lost > 0);

    store.recorder().flush().unwrap();
    let gap = store.snapshot().step_range().end;
    live(&mut brain, 10);
    brain.close().unwrap();
    let snapshot = store.snapshot();
    assert_eq!(snapshot.step_range().end + lost, 3110);
    assert!(snapshot.step_end(gap - 1).is_some());
}

#[test]
fn steps_that_the_store_refuses_are_counted_as_lost_end_the_episode_and_fail_the_next_save() {
    let set_budget = |store: &Store, bytes_max| {
        let (mut settings, mut transaction) = (Settings::default(), store.transaction());
        settings.bytes_max = Some(bytes_max);
        transaction.configure(settings);
        transaction.commit().unwrap();
    };
    // Each reward makes a memory. Pinned memories leave no room for it, so the store refuses it
    // together with its step.
    let sight = Sense::remembered(Modality::new("visual", 16_000, Metric::L2));
    let mut config = Config::new([sight], 2).small();
    (config.hidden, config.learning.updates_per_tick, config.recall.horizon) = (1, 0.0, 1);
    let (store, input) = (support::store(), vec![0.5; 16_000]);
    let mut brain = Brain::open(&store, config).unwrap();
    let live = |brain: &mut Brain, ticks, reward| {
        for _ in 0..ticks {
            brain.think(&[&input]).unwrap();
            brain.outcome(reward, None).unwrap();
        }
    };
    set_budget(&store, 2_000_000);
    let pin = Memory::new().vector(EMOTION, [0.0; 4]).payload("x", vec![0; 16_000]).pinned(true);
    let full = (0..).find_map(|_| store.remember(pin.clone()).err()).unwrap();
    assert!(matches!(full, dormouse::Error::BudgetFull { .. }), "{full}");
    // This makes room for a step that has no memory.
    (1..=5).for_each(|id| store.forget(MemoryId(id)).unwrap());
    live(&mut brain, 1, 0.0);
    store.recorder().flush().unwrap();

    live(&mut brain, 5, 1.0);
    // The refusals are reported to the brain.
    store.recorder().flush().unwrap();
    assert_eq!(brain.status().steps_lost, 5);
    set_budget(&store, 8_000_000);
    live(&mut brain, 2, 0.0);
    assert!(matches!(brain.save(), Err(Error::Store(dormouse::Error::BudgetFull { .. }))));
    assert_eq!(brain.status().ticks_saved, Some(8));
    assert_eq!((brain.status().steps_lost, store.snapshot().step_range()), (5, 0..3));
    assert_eq!([0, 1].map(|step| store.snapshot().step_end(step)), [Some(End::Truncated), None]);

    // Another recorder's refusal is not the brain's.
    let user = store.recorder();
    user.remember(pin.payload("x", vec![0; 8_000_000])).unwrap();
    live(&mut brain, 1, 0.0);
    brain.save().unwrap();
    assert!(matches!(user.flush(), Err(dormouse::Error::BudgetFull { .. })));
    brain.close().unwrap();
}

#[test]
fn a_memory_that_is_rewritten_steers_by_its_new_contents() {
    for pace in [Pace::LockStep, Pace::Background { cpu_share: 1.0 }] {
        let (store, mut config) = (support::store(), support::frozen());
        (config.pace, config.recall.surprise_min) = (pace, 100.0);
        let mut brain = Brain::open(&store, config).unwrap();
        let view = support::view(0);
        for outcome in [-2.0, 2.0] {
            let door = Memory::new().key("door").vector("visual", view).tag(RememberedOutcome::TAG);
            store.remember(door.field("action", 1).field("outcome", outcome)).unwrap();
            eventually(|| {
                look(&mut brain, 0);
                let remembered = brain.association().outcomes[1];
                assert!(remembered * outcome >= 0.0);
                (remembered - outcome).abs() < 0.1
            });
        }
    }
}

#[test]
fn a_small_share_of_the_cpu_slows_the_learner() {
    let store = support::store();
    let mut config = config(0.001);
    (config.hidden, config.learning.batch, config.learning.window) = (128, 16, 32);
    let mut transaction = store.transaction();
    for _ in 0..100 {
        transaction.push_step(Step::new(vec![0.1; config.shape().inputs], 0, 0.0));
    }
    transaction.commit().unwrap();

    // An update takes over a millisecond, which earns over a second of rest.
    let mut brain = Brain::open(&store, config).unwrap();
    let started = Instant::now();
    brain.rehearse(1000).unwrap();
    eventually(|| brain.status().updates > 0);
    std::thread::sleep(Duration::from_millis(300));
    assert!(brain.status().updates <= 1 + started.elapsed().as_secs());
    // Resting does not keep it from saving.
    look(&mut brain, 0);
    brain.close().unwrap();
}

#[test]
fn periodic_checkpoints_stop_when_the_daily_write_budget_is_spent() {
    let store = support::store();
    let mut config = config(1.0);
    (config.checkpoint_period, config.checkpoint_bytes_per_day) = (Duration::ZERO, 1000);
    let mut brain = Brain::open(&store, config).unwrap();
    live(&mut brain, 20);
    eventually(|| brain.status().ticks_saved.is_some());
    brain.close().unwrap();

    // The checkpoint before the one of `close` must be that of the first tick.
    support::put_checkpoint(&store, store.snapshot().previous_state("brain").unwrap().unwrap());
    assert_eq!(support::checkpoint(&store).ticks(), 1);
}
