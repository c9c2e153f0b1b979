//! Measures how well the simulated robot learns, and prints the tables of `docs/robot.md`.
//!
//! `cargo run --release -p dormouse-robot --example figures [lives | pose] [SEED…]`
//!
//! `lives` holds twenty lives against wandering. `pose` measures the pose alone, with no learning.

mod cat;
mod life;
mod pose;
mod wander;

use std::ops::RangeInclusive;

use dormouse::Store;
use dormouse_robot::{Decider, Options};

use life::Life;
use pose::Hardship;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Change = fn(&mut Options);

/// No setting was chosen on these.
const LEARNING_SEEDS: RangeInclusive<u64> = 71..=75;
const LIVES_SEEDS: RangeInclusive<u64> = 401..=420;
const POSE_SEEDS: RangeInclusive<u64> = 401..=410;

/// What the whole robot is compared with.
const VARIANTS: [(&str, Change); 4] = [
    ("No small learners", without_small_learners),
    ("No recall", |options| options.recall = false),
    ("No dreams", |options| options.dreams = false),
    ("The LSTM alone", |options| {
        without_small_learners(options);
        options.recall = false;
    }),
];

fn without_small_learners(options: &mut Options) {
    [options.reflexes, options.lessons, options.plans, options.habits] = [false; 4];
}

fn open(path: &std::path::Path) -> Result<Store> {
    Ok(Store::builder().background(false).threads(1).open(path)?)
}

fn print_header(columns: &[&str]) {
    println!("\n| {} |\n{}|", columns.join(" | "), "| --- ".repeat(columns.len()));
}

fn print_variant(name: &str, lives: &[Life]) {
    let rewards: Vec<_> = lives.iter().map(|life| format!("{:.0}", life.reward())).collect();
    let mean =
        |figure: fn(&Life) -> f64| lives.iter().map(figure).sum::<f64>() / lives.len() as f64;
    println!(
        "| {name} | {} | {:.0} | {:.0} | {:.0} | {:.1} | {:.1} |",
        rewards.join(", "),
        mean(Life::reward),
        mean(|life| life.whole.collisions as f64),
        mean(|life| life.tally.treats as f64),
        mean(|life| life.tally.hazards as f64),
        mean(|life| life.tally.rescues as f64),
    );
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1).peekable();
    let part = arguments.next_if(|word| word == "lives" || word == "pose");
    let given = arguments.map(|seed| seed.parse()).collect::<std::result::Result<Vec<u64>, _>>()?;
    let seeds = |default: RangeInclusive<u64>| {
        if given.is_empty() { default.collect() } else { given.clone() }
    };
    match part.as_deref() {
        Some("lives") => print_lives(&seeds(LIVES_SEEDS)),
        Some(_) => print_pose(&seeds(POSE_SEEDS)),
        None => print_learning(&seeds(LEARNING_SEEDS)),
    }
}

fn print_lives(seeds: &[u64]) -> Result<()> {
    print_header(&[
        "Seed",
        "Reward",
        "Wandering's",
        "Rescues",
        "Plan's ticks",
        "Metres",
        "Degrees",
    ]);
    for &seed in seeds {
        let life = Life::live(seed, |_| {})?;
        let (_, planned) = life.whole.decided().nth(Decider::Plan.rank()).unwrap_or_default();
        let [metres, degrees] = life.errors.means();
        println!(
            "| {seed} | {:.0} | {:.0} | {} | {planned} | {metres:.2} | {degrees:.1} |",
            life.reward(),
            wander::best_reward(seed)? * Options::default().day_ticks as f64,
            life.tally.rescues,
        );
    }
    Ok(())
}

/// Two cells of a table: the mean errors of all seeds, and the greatest of any tick.
fn drift(seeds: &[u64], hardship: Hardship, has_camera: bool) -> Result<String> {
    let lives = seeds.iter().map(|&seed| pose::drift(seed, hardship, has_camera));
    let lives = lives.collect::<Result<Vec<_>>>()?;
    let [metres, degrees] = [0, 1].map(|unit| {
        lives.iter().map(|errors| errors.means()[unit]).sum::<f32>() / lives.len() as f32
    });
    let worst = lives.iter().map(|errors| errors.metres_max).fold(0.0, f32::max);
    Ok(format!("{metres:.2} m, {degrees:.0}° | {worst:.1} m"))
}

fn print_pose(seeds: &[u64]) -> Result<()> {
    print_header(&["Hardship", "With landmarks", "At worst", "Without a camera", "At worst"]);
    for (name, hardship) in [
        ("None", Hardship::None),
        ("The wheel base is 3% off", Hardship::WheelBase),
        ("The camera's angle is a quarter off", Hardship::CameraAngle),
        ("All walls have one colour", Hardship::Whitewash),
        ("A power cut every 2,000 ticks", Hardship::PowerCuts),
    ] {
        let (with, without) = (drift(seeds, hardship, true)?, drift(seeds, hardship, false)?);
        println!("| {name} | {with} | {without} |");
    }

    print_header(&["Carried off", "Found itself", "Median ticks", "Most ticks"]);
    for (name, is_restarted) in [("While running", false), ("While switched off", true)] {
        let lives = seeds.iter().map(|&seed| pose::recoveries(seed, is_restarted));
        let carries = lives.collect::<Result<Vec<_>>>()?.concat();
        let mut ticks: Vec<u64> = carries.iter().flatten().copied().collect();
        ticks.sort_unstable();
        let [median, most] =
            [ticks.get(ticks.len() / 2), ticks.last()].map(|ticks| ticks.unwrap_or(&0));
        println!("| {name} | {} of {} | {median} | {most} |", ticks.len(), carries.len());
    }
    Ok(())
}

fn print_learning(seeds: &[u64]) -> Result<()> {
    let live = |change: Change| -> Result<Vec<Life>> {
        seeds.iter().map(|&seed| Life::live(seed, change)).collect()
    };

    let lives = live(|_| {})?;
    print_header(&["Seed", "Collisions", "Reward", "Wandering's reward"]);
    for (&seed, life) in seeds.iter().zip(&lives) {
        println!(
            "| {seed} | {} | {} | {:.0} |",
            life.change(|day| day.collisions as f64),
            life.change(|day| day.reward),
            wander::best_reward(seed)? * Options::default().day_ticks as f64,
        );
    }

    print_header(&[&["Seed"][..], &Decider::NAMES].concat());
    for (seed, life) in seeds.iter().zip(&lives) {
        let ticks: Vec<_> = life.whole.decided().map(|(_, ticks)| ticks.to_string()).collect();
        println!("| {seed} | {} |", ticks.join(" | "));
    }

    print_header(&["Robot", "Reward by seed", "Mean", "Collisions", "Balls", "Cats", "Rescues"]);
    print_variant("Whole", &lives);
    for (name, change) in VARIANTS {
        print_variant(name, &live(change)?);
    }

    print_header(&["Seed", "At first sight", "Again, with recall", "Again, without"]);
    for &seed in seeds {
        let [first, with, without] = cat::second_meetings(seed)?;
        println!("| {seed} | {first} | {with} | {without} |");
    }
    Ok(())
}
