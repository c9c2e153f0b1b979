mod cats;
mod chart;
mod collide;
mod dreams;
mod maze;
mod teach;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use dormouse::Store;

use crate::open;
use crate::terminal::Output;

/// Watch one of the robot's four small learners learn, or test what dreams teach
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse experiment maze --maze mine.txt
  dormouse experiment maze --generate 15 --no-context
  dormouse experiment collide --seed 7 --json
  dormouse experiment dreams --seed 7")]
pub struct Args {
    #[command(subcommand)]
    experiment: Experiment,
    /// The random seed
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Start from what this store has learned, and save the result there. The store is made if it
    /// is missing
    #[arg(long, global = true, value_name = "STORE")]
    store: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Experiment {
    /// Habits: an actor that sees only its surroundings learns the shortest way through a maze
    Maze(maze::Args),
    /// Teaching: a network learns to drive from the good and bad buttons alone
    Teach,
    /// Planning: five cats, each with one more ability than the last, chase five mice
    Cats,
    /// Reflexes: the robot learns what to do after a bump, and at which distance a bump is coming
    Collide {
        /// The number of collisions to learn from, at most 100000
        #[arg(long, value_name = "N", default_value_t = 1000)]
        #[arg(value_parser = clap::value_parser!(u32).range(..=100_000))]
        events: u32,
    },
    /// Dreams: a robot that dreams and one that does not both meet a cat again, after their replay
    /// logs have lost the first meeting
    ///
    /// It takes about a minute, and keeps two stores of 100 MB in a temporary folder.
    Dreams {
        /// The number of steps that the replay log keeps. Fewer make the experiment quicker
        /// [default: the same as in a new store]
        #[arg(long, value_name = "N")]
        steps_max: Option<u64>,
    },
}

pub fn run(Args { experiment, seed, store }: Args, output: &mut Output) -> Result<()> {
    match experiment {
        Experiment::Maze(args) => {
            // A mistake in the file leaves no store behind.
            let maze = args.maze(seed)?;
            with_store(store, |store| args.run(&maze, seed, store, output))
        }
        Experiment::Teach => with_store(store, |store| teach::run(seed, store, output)),
        Experiment::Cats => with_store(store, |store| cats::run(seed, store, output)),
        Experiment::Collide { events } => {
            with_store(store, |store| collide::run(events, seed, store, output))
        }
        Experiment::Dreams { steps_max } => {
            ensure!(store.is_none(), "this experiment raises a new robot, so it takes no --store");
            dreams::run(seed, steps_max, output)
        }
    }
}

fn with_store(path: Option<PathBuf>, job: impl FnOnce(Option<&Store>) -> Result<()>) -> Result<()> {
    let Some(path) = path else { return job(None) };
    open::closing(open::builder().create(true).open(path)?, |store| job(Some(store)))
}
