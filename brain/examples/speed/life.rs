//! A whole full-size brain at 10 Hz: restored, recalling, learning flat out, sleeping and saving.

use std::time::{Duration, Instant};

use dormouse::{Metric, Modality, Store};
use dormouse_brain::{Brain, Config, Pace, Sense};

use crate::{Result, TICK, random, report};

pub fn run(ticks: usize) -> Result {
    let remembered = |name, width| Sense::remembered(Modality::new(name, width, Metric::Cosine));
    let senses = [
        remembered("visual", 64).cue(0.8),
        remembered("sensory", 16),
        remembered("audio", 16),
        Sense::new("map", 32),
    ];
    let mut config = Config::new(senses, 7);
    config.pace = Pace::Background { cpu_share: 1.0 };
    config.learning.updates_per_tick = 0.0;

    // An unpaced past to recall and to learn from.
    let folder = tempfile::tempdir()?;
    let store = Store::builder().open(folder.path().join("robot.mem"))?;
    let mut brain = Brain::open(&store, config.clone())?;
    for _ in 0..5000 {
        tick(&mut brain)?;
    }
    brain.close()?;

    config.learning.updates_per_tick = 2.0;
    let mut brain = Brain::open(&store, config)?;
    brain.rehearse(1000)?;
    let (mut decisions, mut whole, started) = (Vec::new(), Vec::new(), Instant::now());
    for at in 1..=ticks {
        std::thread::sleep(TICK);
        let (decision, tick) = tick(&mut brain)?;
        decisions.push(decision);
        whole.push(tick);
        if at % 50 == 0 {
            brain.fall_asleep()?;
            let mut night = store.nrem()?;
            (0..10).try_for_each(|_| night.dream(|scene| brain.react(scene)).map(drop))?;
            brain.wake(false);
        }
    }
    println!(
        "updates_per_second {:.2}",
        brain.status().updates as f64 / started.elapsed().as_secs_f64()
    );
    brain.close()?;
    println!("tick_max {}", whole.iter().max().ok_or("no ticks")?.as_micros());
    report("decision", decisions);
    report("tick", whole);

    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    println!("peak_mb {:.1}", peak.ok_or("no peak of RAM")?.trim().parse::<f64>()? * 1024.0 / 1e6);
    Ok(())
}

/// The time to the decision, and that of the whole tick.
fn tick(brain: &mut Brain) -> Result<(Duration, Duration)> {
    let [view, touch, sound, map] = [64, 16, 16, 32].map(random);
    let started = Instant::now();
    let action = brain.think(&[&view, &touch, &sound, &map])?.action;
    let decided = started.elapsed();
    brain.acted(action)?;
    brain.outcome(view[action].powi(9), None)?;
    Ok((decided, started.elapsed()))
}
