//! Goals, and habits as memories.

use dormouse::{Filter, Memory};
use dormouse_brain::experiments::maze::{Actor, Maze};
use dormouse_brain::learners::Learner;
use dormouse_brain::learners::habits::{Habits, Percept, Temper};

use crate::support::store;

#[test]
fn a_habit_leads_towards_the_ideal_from_either_side() {
    // Action 0 cools and action 1 warms, and each episode is one step.
    let mut habits = Habits::new("thermostat", 2, [20.0], Temper::default());
    for degrees in [15, 25].repeat(2) {
        let action = habits.step(Percept { cue: Some([degrees]), levels: [degrees.into()] });
        let after = f32::from(degrees) + if action == Some(1) { 1.0 } else { -1.0 };
        habits.step(Percept { cue: None, levels: [after] });
    }
    assert_eq!([15, 25, 99].map(|cue| habits.habit([cue])), [Some(1), Some(0), None]);
}

#[test]
fn variety_lets_a_better_action_win_after_an_unlucky_first_try() {
    for (variety, habit) in [(0.0, 0), (0.25, 1)] {
        let mut habits = Habits::new("luck", 2, [0.0], Temper { variety, ..Temper::default() });
        let mut is_first_try = true;
        for _ in 0..100 {
            let left = match habits.step(Percept { cue: Some([0]), levels: [1.0] }) {
                Some(1) => f32::from(std::mem::take(&mut is_first_try)),
                _ => 0.8,
            };
            habits.step(Percept { cue: None, levels: [left] });
        }
        assert_eq!(habits.habit([0]), Some(habit));
    }
}

#[test]
fn habits_that_are_used_stay_and_the_rest_fade() {
    let (store, maze, mut actor) = (store(), Maze::default(), Actor::new("maze", true, 1));
    let memories = || store.snapshot().list(&Filter::new().tag("maze")).unwrap().count();
    let night = |actor: &mut Actor| {
        actor.habits().commit(&store).unwrap();
        store.nrem_with_decay(0.1).unwrap();
        actor.habits().restore(&store.snapshot()).unwrap();
    };
    (0..5).for_each(|_| _ = actor.run(&maze));
    night(&mut actor);
    assert_eq!(memories(), 9 * 4, "one for each cell and heading");

    for _ in 0..15 {
        assert_eq!(actor.run(&maze), Some(11));
        night(&mut actor);
    }
    assert_eq!(memories(), 11, "those of the shortest way");

    (0..15).for_each(|_| night(&mut actor));
    assert_eq!(memories(), 0);
    assert!(actor.run(&maze) > Some(11));
}

#[test]
fn habits_of_another_size_are_refused() {
    let (store, mut actor) = (store(), Actor::new("maze", true, 1));
    actor.run(&Maze::default());
    actor.habits().commit(&store).unwrap();
    let mut other = Habits::<2, 1>::new("maze", 3, [0.0], Temper::default());
    let error = other.restore(&store.snapshot()).unwrap_err().to_string();
    assert!(error.contains("not a habit with a cue of 2"), "{error}");
}

#[test]
fn a_robots_own_habit_counts_before_an_older_one_from_another_robot() {
    let teach = |good: usize, store| {
        let mut habits = Habits::new("choice", 2, [0.0], Temper::default());
        for _ in 0..4 {
            let action = habits.step(Percept { cue: Some([0]), levels: [1.0] });
            habits.step(Percept { cue: None, levels: [f32::from(action != Some(good))] });
        }
        habits.commit(store).unwrap();
        habits
    };
    let store = store();
    teach(0, &store);
    store.update("choice/0", Memory::new().key("dormouse.fleet/other/choice/0")).unwrap();
    let mut habits = teach(1, &store);
    habits.restore(&store.snapshot()).unwrap();
    let habit = habits.habit([0]);

    habits.step(Percept { cue: Some([0]), levels: [1.0] });
    habits.step(Percept { cue: None, levels: [0.0] });
    habits.commit(&store).unwrap();
    assert_eq!((habit, store.snapshot().stats().memories), (Some(1), 2));
}
