//! Reacting to scenes, and learning a little from them.

use dormouse::{End, Store};
use dormouse_brain::{Brain, Checkpoint, Hormones, Situation};

use crate::world::{self, look, sleep};

/// A brain whose one memory is of action 1 earning `reward`. It has no step to learn from.
fn after_one_event(reward: f32, dream_weight: f32) -> (Store, Brain) {
    let store = world::store();
    let mut brain = Brain::open(&store, world::frozen()).unwrap();
    look(&mut brain, 3);
    brain.acted(1).unwrap();
    brain.outcome(reward, Some(End::Truncated)).unwrap();
    brain.close().unwrap();

    let mut config = world::frozen();
    (config.learning.updates_per_tick, config.learning.steps_min) = (1e-6, 0);
    (config.learning.dream_weight, config.learning.rate) = (dream_weight, 0.01);
    config.recall.enabled = false;
    let brain = Brain::open(&store, config).unwrap();
    (store, brain)
}

fn advantage(brain: &mut Brain) -> f32 {
    look(brain, 3);
    brain.values()[1] - brain.values().iter().sum::<f32>() / 3.0
}

#[test]
fn the_reaction_is_stored_and_moves_the_dreamt_action_its_way() {
    for reward in [-2.0, 2.0] {
        let after_a_night = |dream_weight| {
            let (store, mut brain) = after_one_event(reward, dream_weight);
            let reactions = sleep(&mut brain, &store, 16);
            assert!(
                reactions
                    .iter()
                    .all(|reaction| (0.5..=1.0).contains(&(reaction * reward.signum())))
            );
            advantage(&mut brain)
        };
        let change = after_a_night(0.5) - after_a_night(0.0);
        assert!(change * reward.signum() > 0.05, "{change}");
    }
}

#[test]
fn a_dream_is_learned_from_only_a_few_times() {
    let (store, mut brain) = after_one_event(-2.0, 1.0);
    sleep(&mut brain, &store, 1);
    brain.rehearse(100).unwrap();
    brain.close().unwrap();
    assert_eq!(Checkpoint::read(&store.snapshot()).unwrap().unwrap().updates(), 4);
}

#[test]
fn the_inner_voice_is_silent_in_dreams() {
    let (store, mut brain) = after_one_event(-2.0, 0.5);
    brain.add_rule(|_: &Situation, _| panic!("asked in a dream"));
    assert_eq!(sleep(&mut brain, &store, 5).len(), 5);
}

#[test]
fn rest_calms_and_a_rude_awakening_does_not() {
    let (_store, mut brain) = after_one_event(-2.0, 0.5);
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
    let store = world::store();
    let mut brain = Brain::open(&store, world::config()).unwrap();
    world::live(&mut brain, 7);
    brain.fall_asleep().unwrap();
    assert_eq!(store.snapshot().step_end(6), Some(End::Truncated));
    assert_eq!(Checkpoint::read(&store.snapshot()).unwrap().unwrap().ticks(), 7);
}
