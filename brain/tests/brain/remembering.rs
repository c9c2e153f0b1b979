//! What one experience does before the weights have learned anything.

use dormouse::{EMOTION, End, Filter, MemoryId, Value};
use dormouse_brain::{Brain, Dread, Hormones};

use crate::support::{self, HAZARD, frozen, hurt_once, look};

#[test]
fn a_scene_like_one_that_hurt_raises_cortisol_and_changes_the_choice() {
    let (_store, mut brain, favourite) = hurt_once(frozen());
    let mut similar = [0.1; 8];
    similar[HAZARD] = 0.9;
    let decision = brain.think(&[&similar, &[0.0], &[0.6]]).unwrap();
    assert_ne!(decision.action, favourite);
    assert!(brain.hormones().cortisol > 0.5 && brain.association().outcomes[favourite] < -1.5);
    assert_eq!(brain.status().updates, 0);
}

#[test]
fn an_unrelated_scene_changes_no_hormone_and_recalls_no_outcome() {
    let (_store, mut brain, _) = hurt_once(frozen());
    look(&mut brain, 2);
    assert_eq!(brain.hormones().cortisol, Hormones::BASELINE.cortisol);
    assert_eq!(
        (brain.association().familiarity, &brain.association().outcomes[..]),
        (0.0, &[0.0; 3][..])
    );
}

#[test]
fn without_recall_the_brain_repeats_the_action_that_hurt() {
    let mut config = frozen();
    config.recall.enabled = false;
    let (_store, mut brain, favourite) = hurt_once(config);
    assert_eq!(look(&mut brain, HAZARD).action, favourite);
    assert_eq!(brain.hormones().cortisol, Hormones::BASELINE.cortisol);
}

#[test]
fn exploration_leaves_out_what_hurt() {
    let mut config = frozen();
    (config.exploration.chance_first, config.exploration.chance_last) = (1.0, 1.0);
    let (_store, mut brain, favourite) = hurt_once(config);
    let decisions: Vec<_> = (0..100).map(|_| look(&mut brain, HAZARD)).collect();
    assert!(decisions.iter().any(|decision| decision.exploring));
    assert!(decisions.iter().all(|decision| decision.action != favourite));
}

#[test]
fn the_dread_rule_vetoes_the_action_that_hurt_and_says_why() {
    let mut config = frozen();
    config.recall.steering = 0.0;
    let (_store, mut brain, favourite) = hurt_once(config);
    brain.add_rule(Dread { outcome_min: -1.0 });
    let decision = look(&mut brain, HAZARD);
    assert_eq!(decision.vetoes[0].action, favourite);
    assert_eq!(decision.vetoes[0].reason, "this ended badly before (-2.2)");
}

#[test]
fn a_memory_holds_the_scene_the_action_and_the_hormones_that_followed() {
    let (store, _brain, favourite) = hurt_once(frozen());
    let memory = store.snapshot().memory(MemoryId(1)).unwrap();
    assert_eq!(memory.note, None);
    assert_eq!(memory.fields.get("action"), Some(&Value::Integer(favourite as i64)));
    assert_eq!(memory.fields.get("outcome"), Some(&Value::Float(-2.187)));
    let cortisol = memory.fields.get("cortisol").unwrap().as_f64().unwrap();
    assert_eq!(cortisol as f32, memory.values(EMOTION).unwrap()[1]);
    assert!((memory.orientation.unwrap().yaw() - 0.5).abs() < 1e-9);
    assert_eq!(memory.place.unwrap().x, 2.0);
    assert_eq!(memory.values("visual").unwrap()[HAZARD], 1.0);
    assert!(memory.values(EMOTION).unwrap()[1] > 0.7);
    assert_eq!(memory.values("audio"), None, "silence has no direction");
}

#[test]
fn a_memory_that_is_used_is_reinforced_once_for_each_encounter() {
    let (store, mut brain, _) = hurt_once(frozen());
    let score = |id| store.snapshot().summary(MemoryId(id)).unwrap().score;
    for _ in 0..8 {
        look(&mut brain, HAZARD);
    }
    brain.close().unwrap();
    assert_eq!((score(1), score(2)), (1.09, 0.99));
}

#[test]
fn known_rooms_add_no_memories_without_rewards_and_few_with_erratic_ones() {
    let store = support::store();
    let mut brain = Brain::open(&store, frozen()).unwrap();
    let mut memories_after = |ticks: usize, reward: fn(usize) -> f32| {
        for tick in 0..ticks {
            look(&mut brain, tick / 20 % 8);
            brain.outcome(reward(tick), None).unwrap();
        }
        store.snapshot().list(&Filter::new()).unwrap().count()
    };
    assert_eq!([memories_after(200, |_| 0.0), memories_after(1000, |_| 0.0)], [8, 8]);
    let erratic = memories_after(2000, |tick| (tick * tick % 17) as f32 - 8.0);
    assert!((100..=8 + 100 + 400).contains(&erratic), "{erratic}");
}

#[test]
fn only_a_moment_with_a_strong_outcome_is_tagged_as_striking() {
    for (reward, striking) in [(-0.5, 1), (-0.4, 0), (0.0, 0), (0.4, 0), (0.5, 1)] {
        let store = support::store();
        let mut brain = Brain::open(&store, frozen()).unwrap();
        look(&mut brain, HAZARD);
        brain.outcome(reward, Some(End::Terminal)).unwrap();
        brain.close().unwrap();
        let count = |filter| store.snapshot().count(&filter).unwrap();
        let counts = (count(Filter::new()), count(Filter::new().tag("striking")));
        assert_eq!(counts, (1, striking), "{reward}");
    }
}
