//! The two halves of a power-cut test. `live` learns and saves until it is cut off, and prints each
//! checkpoint that was acknowledged. `check` then holds the store to those lines.
//!
//! ```text
//! survive live STORE > ACKNOWLEDGED
//! survive check STORE ACKNOWLEDGED
//! ```

use std::error::Error;

use dormouse::{Metric, Modality, Replay, Store};
use dormouse_brain::{Brain, Checkpoint, Config, Pace, Sense};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const TICKS_PER_SAVE: u64 = 64;

fn main() -> Result {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["live", store] => live(&Store::builder().open(store)?),
        ["check", store, lines] => {
            check(&Store::builder().open(store)?, &std::fs::read_to_string(lines)?)
        }
        _ => Err("usage: survive live STORE | survive check STORE ACKNOWLEDGED".into()),
    }
}

fn config() -> Config {
    let sight = Sense::remembered(Modality::new("visual", 8, Metric::L2)).cue(0.5);
    let mut config = Config::new([sight], 4).small();
    // Large enough for a checkpoint to be a file of its own.
    (config.hidden, config.pace) = (160, Pace::Background { cpu_share: 1.0 });
    (config.learning.steps_min, config.learning.batch) = (32, 4);
    config
}

fn live(store: &Store) -> Result {
    let mut brain = Brain::open(store, config())?;
    loop {
        for _ in 0..TICKS_PER_SAVE {
            let view = [(); 8].map(|()| fastrand::f32());
            let action = brain.think(&[&view])?.action;
            brain.outcome(view[action] - 0.5, None)?;
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        brain.save()?;
        let saved = Checkpoint::read(&store.snapshot())?.ok_or("nothing was saved")?;
        println!("{} {} {}", saved.ticks(), saved.updates(), saved.weights().checksum());
    }
}

fn check(store: &Store, acknowledged: &str) -> Result {
    let last = acknowledged.lines().last().unwrap_or("0 0 0");
    let last = last.split(' ').map(str::parse).collect::<std::result::Result<Vec<u64>, _>>()?;
    let snapshot = store.snapshot();
    let found = match Checkpoint::read(&snapshot)? {
        Some(saved) if saved.fallback().is_some() => {
            return Err("the newest checkpoint is damaged".into());
        }
        Some(saved) => [saved.ticks(), saved.updates(), saved.weights().checksum()],
        None => [0; 3],
    };
    let newer =
        found[0] > last[0] && found[0].is_multiple_of(TICKS_PER_SAVE) && found[1] >= last[1];
    if !newer && found[..] != last {
        return Err(format!("restored {found:?}, but {last:?} was acknowledged").into());
    }
    if snapshot.step_range().end < found[0] {
        return Err("steps from before the checkpoint are missing".into());
    }
    Replay::load(&snapshot, "brain.priorities")?;
    let mut brain = Brain::open(store, config())?;
    brain.think(&[&[0.5; 8]])?;
    Ok(brain.close()?)
}
