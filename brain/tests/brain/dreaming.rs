//! Reacting to scenes, and learning from them what the replay log has lost.

use dormouse::disk::SimulatedDisk;
use dormouse::{End, Filter, Memory, Settings, Store};
use dormouse_brain::{Brain, Config, Hormones, RememberedOutcome, Situation};

use crate::support::{self, ACTIONS, ROOMS, look, sleep};

const STEPS_MAX: u64 = 100;
/// The room that daily life never enters.
const ATTIC: usize = ROOMS - 1;

/// A brain whose one memory is of action 1 earning `reward`.
fn after_one_event(reward: f32) -> (Store, Brain) {
    let store = support::store();
    let mut brain = Brain::open(&store, support::frozen()).unwrap();
    look(&mut brain, ATTIC);
    brain.acted(1).unwrap();
    brain.outcome(reward, Some(End::Truncated)).unwrap();
    (store, brain)
}

fn store_with_a_short_log(disk: &SimulatedDisk) -> Store {
    let mut settings = Settings::default();
    settings.steps_max = STEPS_MAX;
    let builder = Store::builder().disk(disk.clone()).background(false).settings(settings);
    builder.open("/robot.mem").unwrap()
}

/// A brain that only its network can guide, and that learns quickly.
fn learner() -> Config {
    let mut config = support::config();
    (config.learning.batch, config.learning.rate) = (16, 0.01);
    config.recall.enabled = false;
    config
}

/// Tries random actions in the other rooms, and earns nothing.
fn wander(brain: &mut Brain, ticks: usize) {
    let mut rng = fastrand::Rng::with_seed(0);
    for _ in 0..ticks {
        look(brain, rng.usize(..ATTIC));
        brain.acted(rng.usize(..ACTIONS)).unwrap();
        brain.outcome(0.0, None).unwrap();
    }
}

/// Action 1 once earned `reward` in the attic. The network never learned from that step, which has
/// left the log. The brain has just dreamt, and not yet rehearsed.
fn dreaming_of_the_attic(store: &Store, reward: f32, config: Config) -> Brain {
    let mut brain = Brain::open(store, support::frozen()).unwrap();
    look(&mut brain, ATTIC);
    brain.acted(1).unwrap();
    brain.outcome(reward, Some(End::Terminal)).unwrap();
    wander(&mut brain, 2 * STEPS_MAX as usize);
    brain.close().unwrap();
    assert!(store.snapshot().step_range().start > 0);

    let mut brain = Brain::open(store, config).unwrap();
    brain.fall_asleep().unwrap();
    let mut night = store.nrem().unwrap();
    for _ in 0..30 {
        night.dream(|scene| brain.react(scene)).unwrap();
    }
    brain
}

/// How far action 1 stands out after rehearsing: in an everyday room, and in the attic.
fn advantages_after_rehearsing(mut brain: Brain) -> [f32; 2] {
    brain.rehearse(400).unwrap();
    brain.wake(false);
    wander(&mut brain, 5);
    [0, ATTIC].map(|room| {
        look(&mut brain, room);
        let values = brain.values();
        values[1] - (values[0] + values[2]) / 2.0
    })
}

#[test]
fn dreams_teach_what_the_log_has_lost_and_leave_the_rest() {
    for reward in [-2.0, 2.0] {
        let after_a_night = |dream_weight| {
            let (store, mut config) = (store_with_a_short_log(&SimulatedDisk::new(0)), learner());
            config.learning.dream_weight = dream_weight;
            advantages_after_rehearsing(dreaming_of_the_attic(&store, reward, config))
        };
        let ([everyday, attic], [_, attic_without]) = (after_a_night(0.5), after_a_night(0.0));
        assert!(attic / reward > 0.4, "{attic}");
        assert!(everyday.abs() < 0.3 && attic_without.abs() < 0.3, "{everyday} {attic_without}");
    }
}

#[test]
fn dreams_that_are_not_yet_rehearsed_outlive_a_power_cut() {
    let disk = SimulatedDisk::new(0);
    let store = store_with_a_short_log(&disk);
    let mut brain = dreaming_of_the_attic(&store, -2.0, learner());
    brain.save().unwrap();
    disk.cut_power();
    drop((brain, store));
    disk.restart();

    let brain = Brain::open(&store_with_a_short_log(&disk), learner()).unwrap();
    let [_, attic] = advantages_after_rehearsing(brain);
    assert!(attic < -0.8, "{attic}");
}

#[test]
fn dreams_teach_nothing_once_their_source_is_forgotten_or_its_outcome_is_zeroed() {
    for forget in [true, false] {
        let store = store_with_a_short_log(&SimulatedDisk::new(0));
        let brain = dreaming_of_the_attic(&store, -2.0, learner());
        let (snapshot, all) = (store.snapshot(), Filter::new());
        let mut transaction = store.transaction();
        if forget {
            snapshot.list(&all).unwrap().for_each(|memory| _ = transaction.forget(memory.id));
        } else {
            transaction.update(Filter::new(), Memory::new().field("outcome", 0));
        }
        transaction.commit().unwrap();
        let [_, attic] = advantages_after_rehearsing(brain);
        assert!(attic.abs() < 0.3, "{attic}");
    }
}

#[test]
fn a_brain_that_stands_still_rehearses_only_what_its_log_lacks() {
    let weights_after_dreaming_of = |room: usize, dream_weight: f32| {
        let (store, mut config) = (support::store(), learner());
        config.learning.dream_weight = dream_weight;
        let mut brain = Brain::open(&store, config).unwrap();
        (0..64).for_each(|_| _ = look(&mut brain, 0));
        let taught =
            Memory::new().vector("visual", support::view(room)).tag(RememberedOutcome::TAG);
        store.remember(taught.field("action", 1).field("outcome", -2)).unwrap();
        sleep(&mut brain, &store, 30);
        brain.close().unwrap();
        support::checkpoint(&store).weights().to_safetensors()
    };
    assert!(weights_after_dreaming_of(0, 0.5) == weights_after_dreaming_of(0, 0.0));
    assert!(weights_after_dreaming_of(ATTIC, 0.5) != weights_after_dreaming_of(ATTIC, 0.0));
}

#[test]
fn the_reaction_follows_the_outcome_and_is_stored() {
    for reward in [-2.0, 2.0] {
        let (store, mut brain) = after_one_event(reward);
        for reaction in sleep(&mut brain, &store, 16) {
            assert!((0.5..=1.0).contains(&(reaction * reward.signum())), "{reaction}");
        }
    }
}

#[test]
fn the_inner_voice_is_silent_in_dreams() {
    let (store, mut brain) = after_one_event(-2.0);
    brain.add_rule(|_: &Situation, _| panic!("asked in a dream"));
    assert_eq!(sleep(&mut brain, &store, 5).len(), 5);
}

#[test]
fn sleep_resets_cortisol_and_being_woken_early_lowers_the_mood() {
    let (_store, mut brain) = after_one_event(-2.0);
    assert!(brain.hormones().cortisol > 0.5);
    brain.fall_asleep().unwrap();
    brain.wake(false);
    assert_eq!(brain.hormones().cortisol, Hormones::BASELINE.cortisol);
    brain.fall_asleep().unwrap();
    brain.wake(true);
    assert!(brain.hormones().valence() < -0.4);
}

#[test]
fn falling_asleep_ends_the_episode_and_saves() {
    let store = support::store();
    let mut brain = Brain::open(&store, support::config()).unwrap();
    support::live(&mut brain, 7);
    brain.fall_asleep().unwrap();
    assert_eq!(store.snapshot().step_end(6), Some(End::Truncated));
    assert_eq!(support::checkpoint(&store).ticks(), 7);
}
