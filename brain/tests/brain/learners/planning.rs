//! Planning, through the experiment in which five ever abler cats chase five kinds of mouse.

use dormouse_brain::experiments::cats::{self, Stage};
use dormouse_brain::learners::planning::Power;

#[test]
fn plans_expectations_and_beliefs_have_the_values_worked_out_by_hand() {
    let found = [&cats::plans()[..], &cats::expectations(), &cats::beliefs(4, 0)].concat();
    let by_hand = [95.0, 10.0, 94.0, 79.0, 58.0, 44.0, 0.7, 0.56, 0.448, 0.3584, 0.28672];
    assert_eq!(found.len(), by_hand.len());
    assert!(found.iter().zip(by_hand).all(|(a, b)| (a - b).abs() < 1e-9), "{found:?}");
}

#[test]
fn each_cat_catches_the_mouse_that_escapes_the_cat_before_and_none_catches_a_faster_one() {
    for seed in 0..5 {
        for (last_beaten, (stage, _)) in Stage::ALL.into_iter().enumerate() {
            for (at, (power, _)) in Power::ALL.into_iter().enumerate() {
                let rate = stage.catch_rate(&mut stage.cat(power, seed), 100, seed);
                let holds = if at <= last_beaten { rate < 0.4 } else { rate > 0.75 };
                assert!(holds, "seed {seed}: {power:?} at {stage:?} catches {rate}");
            }
        }
    }
}

#[test]
fn shortcuts_spare_the_learning_cat_most_of_its_thinking() {
    let [utility, learning] = [Power::Utility, Power::Learning].map(|power| {
        let mut cat = Stage::Trap.cat(power, 0);
        Stage::Trap.catch_rate(&mut cat, 100, 0);
        cat.searches()
    });
    assert!(learning > 0 && 10 * learning < utility, "{learning} and {utility}");
}
