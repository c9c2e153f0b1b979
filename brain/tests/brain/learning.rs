//! Quick versions of the tasks in `examples/learn`.

use dormouse_brain::Brain;

use crate::support;
use crate::tasks::{CartPole, TMaze, Task, Trial, practise};

fn trial(task: &mut dyn Task, seed: u64, score: f32, ticks_max: u64) -> Trial {
    let mut config = task.config();
    (config.seed, config.hidden) = (seed, 32);
    let mut brain = Brain::open(&support::store(), config).unwrap();
    practise(task, &mut brain, score, ticks_max).unwrap()
}

#[test]
fn a_short_t_maze_is_solved_but_not_if_the_lstm_state_is_cleared() {
    for seed in 0..2 {
        let trial = trial(&mut TMaze::new(10), seed, 1.0, 40_000);
        assert!(trial.episodes < 4000, "seed {seed}: {trial:?}");
        assert!(trial.score == 1.0 && trial.score_without_state < 0.7, "seed {seed}: {trial:?}");
    }
}

#[test]
fn a_pole_is_balanced_without_seeing_velocities() {
    let trial = trial(&mut CartPole::default(), 0, 200.0, 40_000);
    assert!(trial.score >= 200.0 && trial.score_without_state < 70.0, "{trial:?}");
}
