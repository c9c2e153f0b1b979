//! Stopping, restoring, and checkpoints that cannot be used.

use std::fs;
use std::path::Path;

use dormouse::disk::SimulatedDisk;
use dormouse::{End, Filter, Memory, Settings, Store};
use dormouse_brain::network::Weights;
use dormouse_brain::{Brain, Checkpoint, Error, RememberedOutcome, Sense};

use crate::support::{self, config, live, look, put_checkpoint, sleep};

#[test]
fn a_restored_brain_goes_on_bit_for_bit() {
    // Stops fall before the first update, on ticks with and without one, and just after a night.
    let spans = [5, 59, 1, 70, 0, 33, 150, 200];
    let life = |stopping: bool, seed: u64| {
        let disk = SimulatedDisk::new(0);
        let mut settings = Settings::default();
        settings.steps_max = 200;
        let builder = Store::builder().disk(disk.clone()).background(false).settings(settings);
        let mut config = config();
        config.seed = seed;
        let mut store = builder.open("/robot.mem").unwrap();
        let mut brain = Brain::open(&store, config.clone()).unwrap();
        brain.set_pose(1.0, 2.0, 0.5).unwrap();
        let (mut history, mut reactions) = (Vec::new(), Vec::new());
        for (at, ticks) in spans.into_iter().enumerate() {
            history.extend(live(&mut brain, ticks));
            match at {
                3 => reactions = sleep(&mut brain, &store, 40),
                5 => _ = look(&mut brain, 2),
                _ => {}
            }
            if stopping {
                brain.close().unwrap();
                drop(store);
                store = builder.open("/robot.mem").unwrap();
                brain = Brain::open(&store, config.clone()).unwrap();
            }
        }
        brain.close().unwrap();
        assert!(store.snapshot().stats().memories > 10);
        (history, reactions, store.snapshot().state("brain").unwrap())
    };
    for seed in 0..5 {
        assert!(life(true, seed) == life(false, seed), "seed {seed}");
    }
    assert!(life(false, 0).0 != life(false, 1).0);
}

#[test]
fn lock_step_does_not_depend_on_when_the_index_was_built() {
    let life = |indexed: bool| {
        let store = support::store();
        let mut brain = Brain::open(&store, config()).unwrap();
        let mut rng = fastrand::Rng::with_seed(1);
        let memory = |at: usize| {
            let view: [f32; 8] =
                std::array::from_fn(|room| rng.f32() / 8.0 + f32::from(room == at % 8));
            let memory = Memory::new().vector("visual", view).tag(RememberedOutcome::TAG);
            memory.field("action", at as i64 % 3).field("outcome", -(at as f64 % 5.0))
        };
        store.remember_many((0..1500).map(memory)).unwrap();
        if indexed {
            store.compact().unwrap();
        }
        live(&mut brain, 100)
    };
    assert!(life(true) == life(false));
}

#[test]
fn an_unclean_stop_keeps_the_saved_hormones_and_ends_the_episode() {
    let store = support::store();
    let mut brain = Brain::open(&store, config()).unwrap();
    live(&mut brain, 50);
    brain.save().unwrap();
    let hormones = brain.hormones();
    live(&mut brain, 46);
    drop(brain);

    let mut brain = Brain::open(&store, config()).unwrap();
    assert_eq!((brain.status().ticks, brain.hormones()), (50, hormones));
    live(&mut brain, 1);
    brain.close().unwrap();
    assert_eq!(store.snapshot().step_end(95), Some(End::Truncated));
}

/// Saves a brain every 64 ticks, and flips a bit in the last of these checkpoints.
fn store_with_damaged_checkpoint(path: &Path, saves: usize) -> Store {
    let store = Store::builder().open(path).unwrap();
    let mut brain = Brain::open(&store, config()).unwrap();
    for _ in 0..saves {
        live(&mut brain, 64);
        brain.save().unwrap();
    }
    drop(brain);
    store.compact().unwrap();
    let newest = store.snapshot().state("brain").unwrap().unwrap();
    drop(store);

    let sample = &newest[newest.len() / 2..][..64];
    for file in fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()) {
        let mut bytes = fs::read(&file).unwrap();
        if let Some(at) = bytes.windows(64).position(|bytes| bytes == sample) {
            bytes[at] ^= 1;
            fs::write(file, bytes).unwrap();
        }
    }
    Store::open(path).unwrap()
}

#[test]
fn a_damaged_checkpoint_falls_back_to_the_previous_one_or_a_new_brain_and_says_so() {
    for (saves, ticks) in [(2, 64), (1, 0)] {
        let folder = tempfile::tempdir().unwrap();
        let store = store_with_damaged_checkpoint(&folder.path().join("robot.mem"), saves);
        let mut brain = Brain::open(&store, config()).unwrap();
        assert_eq!(brain.status().ticks, ticks);
        assert!(brain.status().fallback.unwrap().contains("damaged"));

        live(&mut brain, 10);
        brain.close().unwrap();
        let status = Brain::open(&store, config()).unwrap().status();
        assert_eq!((status.ticks, status.fallback), (ticks + 10, None));
    }
}

#[test]
fn after_a_fallback_the_good_checkpoint_is_the_one_that_stays() {
    for importing in [false, true] {
        let store = support::store();
        Brain::open(&store, config()).unwrap().close().unwrap();
        let good = store.snapshot().state("brain").unwrap();
        put_checkpoint(&store, "rubbish");

        let mut brain = (!importing).then(|| Brain::open(&store, config()).unwrap());
        match &mut brain {
            None => Checkpoint::import(&store, Weights::random(config().shape(), 8, 0)).unwrap(),
            Some(brain) => {
                live(brain, 3);
                brain.save().unwrap();
            }
        }
        let newest = store.snapshot().state("brain").unwrap();
        assert!(newest != good && store.snapshot().previous_state("brain").unwrap() == good);
        if let Some(brain) = brain {
            brain.close().unwrap();
            assert!(store.snapshot().previous_state("brain").unwrap() == newest);
        }
    }
}

#[test]
fn a_transient_io_error_is_no_reason_to_fall_back() {
    let disk = SimulatedDisk::new(0);
    let store = support::store_on(&disk);
    (0..2).for_each(|_| Brain::open(&store, config()).unwrap().close().unwrap());
    // Files that were opened before can no longer be read, though nothing is damaged.
    disk.restart();
    assert!(matches!(Brain::open(&store, config()), Err(Error::Store(_))));
    let store = support::store_on(&disk);
    assert_eq!(Brain::open(&store, config()).unwrap().status().fallback, None);
}

#[test]
fn an_unclean_stop_just_after_a_save_ends_the_episode() {
    let store = support::store();
    let mut brain = Brain::open(&store, config()).unwrap();
    live(&mut brain, 20);
    brain.save().unwrap();
    drop(brain);
    Brain::open(&store, config()).unwrap().close().unwrap();
    assert_eq!(store.snapshot().step_end(19), Some(End::Truncated));
}

#[test]
fn no_episode_number_is_used_again_after_an_unclean_stop() {
    let store = support::store();
    Brain::open(&store, config()).unwrap().close().unwrap();
    for rooms in [0..4, 4..8] {
        let mut brain = Brain::open(&store, config()).unwrap();
        for room in rooms {
            look(&mut brain, room);
            brain.outcome(-3.0, Some(End::Terminal)).unwrap();
        }
    }
    let (snapshot, all) = (store.snapshot(), Filter::new());
    let episode = |id| snapshot.details(id).unwrap().episode.unwrap();
    let episodes: Vec<_> = snapshot.list(&all).unwrap().map(|memory| episode(memory.id)).collect();
    assert_eq!(episodes, [0, 1, 2, 3, 4, 5, 6, 7]);
}

#[test]
fn falling_asleep_saves_even_when_periodic_checkpoints_have_spent_the_write_budget() {
    let mut config = config();
    (config.checkpoint_period, config.checkpoint_bytes_per_day) = (Default::default(), 1000);
    let mut brain = Brain::open(&support::store(), config).unwrap();
    live(&mut brain, 20);
    assert_eq!(brain.status().ticks_saved, Some(1));
    brain.fall_asleep().unwrap();
    assert_eq!(brain.status().ticks_saved, Some(20));
}

#[test]
fn no_truncated_or_altered_checkpoint_causes_a_panic() {
    let store = support::store();
    let mut brain = Brain::open(&store, config()).unwrap();
    live(&mut brain, 40);
    brain.close().unwrap();
    let whole = store.snapshot().state("brain").unwrap().unwrap();
    let put = |bytes: &[u8]| {
        let store = support::store();
        put_checkpoint(&store, bytes);
        store
    };
    for length in (0..whole.len()).step_by(997) {
        assert!(matches!(Brain::open(&put(&whole[..length]), config()), Err(Error::Checkpoint(_))));
    }
    let header = 10 + u32::from_le_bytes(whole[6..10].try_into().unwrap()) as usize;
    for (at, bits) in (0..10).chain(header - 400..header).flat_map(|at| [(at, 0x01), (at, 0x11)]) {
        let mut altered = whole.clone();
        altered[at] ^= bits;
        if let Ok(mut brain) = Brain::open(&put(&altered), support::frozen()) {
            _ = (0..12).try_for_each(|_| support::tick(&mut brain).map(drop));
        }
    }
    let later = Brain::open(&put(b"brain\x03"), config()).err().unwrap();
    assert!(later.to_string().contains("upgrade"), "{later}");
}

#[test]
fn a_brain_of_format_1_goes_on_living() {
    let store = support::store();
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/brain-1");
    put_checkpoint(&store, fs::read(path).unwrap());

    let mut config = config();
    config.hidden = 2;
    let mut brain = Brain::open(&store, config).unwrap();
    let status = brain.status();
    assert_eq!((status.ticks, status.updates, status.fallback), (70, 8, None));
    live(&mut brain, 64);
    assert!(brain.status().updates > 8);
    brain.close().unwrap();
}

#[test]
fn a_checkpoint_of_another_shape_is_refused_and_kept() {
    let store = support::store();
    Brain::open(&store, config()).unwrap().close().unwrap();
    let before = store.snapshot().stats().revision;

    let mut wider = config();
    wider.hidden = 32;
    let error = Brain::open(&store, wider.clone()).err().unwrap().to_string();
    assert!(error.contains("1 × 16 cells") && error.contains("1 × 32 cells"), "{error}");
    let imported = Checkpoint::import(&store, Weights::random(wider.shape(), 8, 0));
    assert!(matches!(imported, Err(Error::OtherShape { .. })));

    let mut other = config();
    other.senses[2] = Sense::new("battery", 1);
    assert!(matches!(Brain::open(&store, other), Err(Error::OtherInputs { .. })));
    assert_eq!(store.snapshot().stats().revision, before);

    Checkpoint::discard(&store).unwrap();
    Brain::open(&store, wider).unwrap();
}
