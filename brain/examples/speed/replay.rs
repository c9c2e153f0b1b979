//! Sampling a batch and updating its priorities, at a million steps.

use std::hint::black_box;
use std::time::Instant;

use dormouse::{End, Replay, Sampling, Settings, Step, Store};

use crate::{BATCH, Result, SHAPE, WINDOW, random, report};

const STEPS: u64 = 1_000_000;
const EPISODE: u64 = 1000;
const BURN_IN: usize = 16;

/// Fills the store if it is new, so that later rounds can use it again.
pub fn run(path: &str) -> Result {
    let mut settings = Settings::default();
    settings.steps_max = STEPS;
    let store = Store::builder().settings(settings).background(false).open(path)?;
    let observation = random(SHAPE.inputs);
    while store.snapshot().step_range().end < STEPS {
        let mut transaction = store.transaction();
        for step in 1..=20 * EPISODE {
            let end = step.is_multiple_of(EPISODE).then_some(End::Terminal);
            transaction.push_step(Step {
                observation: observation.clone().into(),
                action: 1.into(),
                stream: 0,
                final_observation: None,
                reward: 0.5,
                end,
            });
        }
        transaction.commit()?;
    }

    let (snapshot, mut replay, mut steps) = (store.snapshot(), Replay::new(), Vec::new());
    replay.follow(&snapshot);
    for first in (0..STEPS).step_by(EPISODE as usize) {
        replay.update(first, &[(); EPISODE as usize].map(|()| priority(fastrand::f32())))?;
    }
    let jobs = [
        ("windows", Sampling::new(BATCH, WINDOW).context(BURN_IN), WINDOW, true),
        ("steps", Sampling::new(BATCH * WINDOW, 1), 1, true),
        ("steps_unread", Sampling::new(BATCH * WINDOW, 1), 1, false),
    ];
    for (name, sampling, length, reads) in jobs {
        let mut times = Vec::new();
        for seed in 0..1000 {
            let mut errors = random(BATCH * WINDOW);
            let started = Instant::now();
            for (window, errors) in
                replay.sample(&sampling, seed).iter().zip(errors.chunks_mut(length))
            {
                if reads {
                    window.read(&snapshot, &mut steps)?;
                    black_box(&steps);
                }
                errors.iter_mut().for_each(|error| *error = priority(*error));
                replay.update(window.steps.start, errors)?;
            }
            times.push(started.elapsed());
        }
        report(name, times);
    }
    Ok(())
}

/// cpprb does this itself, so it is timed here too.
fn priority(error: f32) -> f32 {
    (error.abs() + 1e-4).powf(0.6)
}
