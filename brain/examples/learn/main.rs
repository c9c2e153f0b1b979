//! Learns Bakker's T-maze and CartPole without velocities, from five seeds each.
//!
//! ```text
//! cargo run --release -p dormouse-brain --example learn -- [t-maze | cart-pole] [FIRST_SEED]
//! ```

mod tasks;

use std::error::Error;
use std::time::Instant;

use dormouse::Store;
use dormouse::disk::SimulatedDisk;
use dormouse_brain::Brain;
use tasks::{CartPole, TMaze, Task, Trial, practise};

const TICKS_MAX: u64 = 500_000;

fn main() -> Result<(), Box<dyn Error>> {
    let only = std::env::args().nth(1);
    let first_seed: u64 = std::env::args().nth(2).map_or(Ok(1001), |seed| seed.parse())?;
    // Each with the score that ends the practice, and the one that counts as solved.
    let mut tasks: Vec<(&str, Box<dyn Task>, f32, f32)> = vec![
        ("t-maze", Box::new(TMaze::new(70)), 1.0, 1.0),
        ("cart-pole", Box::new(CartPole::default()), 490.0, 475.0),
    ];
    tasks.retain(|(name, ..)| only.as_ref().is_none_or(|only| only == name));
    if tasks.is_empty() {
        return Err("the tasks are t-maze and cart-pole".into());
    }

    println!("task       seed  episodes    ticks  seconds   score  with state cleared");
    let mut unsolved = 0;
    for (name, mut task, enough, solved) in tasks {
        for seed in (first_seed..).take(5) {
            let store =
                Store::builder().disk(SimulatedDisk::new(0)).background(false).open("/task.mem")?;
            let mut config = task.config();
            config.seed = seed;
            let (mut brain, started) = (Brain::open(&store, config)?, Instant::now());
            let Trial { episodes, score, score_without_state } =
                practise(&mut *task, &mut brain, enough, TICKS_MAX)?;
            let (ticks, seconds) = (brain.status().ticks, started.elapsed().as_secs());
            println!(
                "{name:9} {seed:5} {episodes:9} {ticks:8} {seconds:8} {score:7.2} {score_without_state:19.2}"
            );
            unsolved += usize::from(score < solved || score_without_state >= solved);
        }
    }
    if unsolved > 0 { Err(format!("{unsolved} runs fell short").into()) } else { Ok(()) }
}
