//! Windows of steps, and their priorities.

use dormouse::{End, Replay, Sampling, Step, Store};

use crate::support::{assert_refused, store_of_steps};

/// Adds an episode whose steps carry its number as their action.
fn play(store: &Store, episode: u32, steps: usize, end: Option<End>) {
    let mut transaction = store.transaction();
    for step in 1..=steps {
        transaction.push_step(Step {
            action: episode.into(),
            end: end.filter(|_| step == steps),
            ..Step::default()
        });
    }
    transaction.commit().unwrap();
}

fn following(store: &Store) -> Replay {
    let mut replay = Replay::new();
    replay.follow(&store.snapshot());
    replay
}

#[test]
fn no_window_spans_two_episodes_or_holds_a_step_that_has_left_the_log() {
    // Priorities lie in a ring whose size is a power of two. 16 steps fill it, and 21 do not.
    for steps_max in [16, 21] {
        let (store, mut replay, mut steps) = (store_of_steps(steps_max), Replay::new(), Vec::new());
        let mut rng = fastrand::Rng::with_seed(steps_max);
        let mut episodes = Vec::new();
        for episode in 0..200 {
            let first = store.snapshot().step_range().end;
            let end = rng.choice([Some(End::Terminal), Some(End::Truncated), None]).unwrap();
            play(&store, episode, rng.usize(1..=4), end);
            let snapshot = store.snapshot();
            episodes.push(first..snapshot.step_range().end);
            replay.follow(&snapshot);

            let mut unseen: Vec<u64> = snapshot.step_range().collect();
            for window in replay.sample(&Sampling::new(64, 3).context(2), rng.u64(..)) {
                window.read(&snapshot, &mut steps).unwrap();
                assert!(steps.iter().all(|step| step.action == steps[0].action), "{window:?}");
                let whole = &episodes[steps[0].action.integer().unwrap() as usize];
                let kept = whole.start.max(snapshot.step_range().start)..whole.end;
                assert_eq!(window.steps.clone().count(), kept.clone().count().min(3));
                assert_eq!(window.context as u64, window.steps.start - kept.start);
                unseen.retain(|step| !window.steps.contains(step));
            }
            assert!(unseen.is_empty(), "episode {episode}: {unseen:?}");
            // An open episode is ended afterwards, as after a restart.
            let mut transaction = store.transaction();
            transaction.end_episode();
            transaction.commit().unwrap();
        }
    }
}

#[test]
fn priorities_do_not_drift_in_millions_of_updates() {
    let (store, mut replay) = (store_of_steps(300), Replay::new());
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..100 {
        play(&store, round, rng.usize(1..60), None);
        replay.follow(&store.snapshot());
        let kept = store.snapshot().step_range();
        for _ in 0..5000 {
            let priorities = [0.0, rng.f32() * 1e-6, rng.f32(), rng.f32() * Replay::PRIORITY_MAX];
            replay
                .update(rng.u64(kept.start.saturating_sub(9)..kept.end + 9), &priorities)
                .unwrap();
        }
        for window in replay.sample(&Sampling::new(500, 1), rng.u64(..)) {
            assert!(replay.priority(window.steps.start).unwrap() > 0.0);
        }
    }
    // Any error in the sums would now be all that there is to draw.
    let kept = store.snapshot().step_range();
    replay.update(kept.start, &vec![0.0; kept.clone().count()]).unwrap();
    assert_eq!(replay.sample(&Sampling::new(500, 1), 0), []);
}

#[test]
fn windows_are_drawn_by_priority_and_the_weights_undo_that() {
    let store = store_of_steps(1000);
    play(&store, 0, 40, None);
    let mut replay = following(&store);
    let priorities: Vec<f32> = (0..40).map(|step| (1 + step * step % 11) as f32).collect();
    replay.update(0, &priorities).unwrap();

    let (mut drawn, mut weighed) = ([0.0; 40], [0.0; 40]);
    for window in replay.sample(&Sampling::new(400_000, 4).correction(1.0), 1) {
        drawn[window.steps.start as usize] += 1.0;
        weighed[window.steps.start as usize] += f64::from(window.weight);
    }
    for start in 1..36 {
        let share =
            priorities[start..][..4].iter().sum::<f32>() / 4.0 / priorities.iter().sum::<f32>();
        assert!((drawn[start] / 400_000.0 / share - 1.0).abs() < 0.05, "{start}");
        assert!((weighed[start] / weighed[20] - 1.0).abs() < 0.07, "{start}");
    }
}

#[test]
fn every_step_is_trained_equally_in_episodes_of_any_length() {
    let store = store_of_steps(1000);
    for steps in [1, 2, 5, 8, 9, 12, 15, 16, 17, 40] {
        play(&store, 0, steps, Some(End::Terminal));
    }
    let (mut replay, steps) = (following(&store), store.snapshot().stats().steps);
    let sampling = Sampling::new(300_000, 8);
    // Equal priorities need no correction, and unequal ones need all of it.
    for (spread, sampling) in [(1, sampling), (11, sampling.correction(1.0))] {
        let priorities: Vec<f32> = (0..steps).map(|at| (1 + at * at % spread) as f32).collect();
        replay.update(0, &priorities).unwrap();
        for sampling in [sampling, sampling.bootstrap().context(20)] {
            let mut trained = vec![0.0; steps];
            for window in replay.sample(&sampling, 1) {
                for (step, weight) in window.steps.clone().zip(window.step_weights()) {
                    trained[step as usize] += f64::from(weight);
                }
            }
            let mean = trained.iter().sum::<f64>() / steps as f64;
            for (step, trained) in trained.iter().enumerate() {
                assert!((trained / mean - 1.0).abs() < 0.04, "{step}: {trained} of {mean}");
            }
        }
    }
}

#[test]
fn new_steps_get_the_greatest_priority_so_far() {
    let store = store_of_steps(1000);
    play(&store, 0, 3, None);
    let mut replay = following(&store);
    replay.update(1, &[7.0, 0.5]).unwrap();
    play(&store, 0, 2, None);
    replay.follow(&store.snapshot());
    let priorities: Vec<_> = (0..6).map_while(|step| replay.priority(step)).collect();
    assert_eq!(priorities, [1.0, 7.0, 0.5, 7.0, 7.0]);
}

#[test]
fn an_empty_log_or_zero_priorities_give_no_window_and_bad_priorities_are_refused() {
    let store = store_of_steps(1000);
    assert_eq!(following(&store).sample(&Sampling::new(4, 3), 0), []);
    play(&store, 0, 2, None);
    let mut replay = following(&store);
    for bad in [f32::NAN, -1.0, f32::INFINITY] {
        assert!(replay.update(0, &[0.25, bad]).unwrap_err().to_string().contains("priority"));
    }
    assert_eq!(replay.priority(0), Some(1.0));
    assert_eq!(replay.sample(&Sampling::new(1, usize::MAX).context(usize::MAX), 0)[0].steps, 0..2);
    replay.update(0, &[0.0; 2]).unwrap();
    assert_eq!(replay.sample(&Sampling::new(4, 3), 0), []);
}

#[test]
fn a_loaded_replay_draws_what_the_saved_one_would() {
    let (store, mut replay) = (store_of_steps(50), Replay::new());
    for round in 0..30 {
        play(&store, round, 7, Some(End::Terminal));
        replay.follow(&store.snapshot());
        replay.update(u64::from(round) * 7, &[0.1, 3.0, round as f32]).unwrap();
        let mut transaction = store.transaction();
        replay.save(&mut transaction, "priorities");
        transaction.put_state("other", [1, 2, 3]);
        transaction.commit().unwrap();

        play(&store, round, round as usize % 3, None);
        replay.follow(&store.snapshot());
        let loaded = Replay::load(&store.snapshot(), "priorities").unwrap();
        assert_eq!(
            loaded.sample(&Sampling::new(20, 3), 5),
            replay.sample(&Sampling::new(20, 3), 5)
        );
    }
    assert_refused(Replay::load(&store.snapshot(), "other"), "holds no priorities");
}
