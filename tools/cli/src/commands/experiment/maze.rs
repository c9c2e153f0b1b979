use std::path::PathBuf;

use anyhow::Result;
use dormouse::Store;
use dormouse_brain::experiments::maze::{Actor, Maze};
use dormouse_brain::learners::Learner;
use serde_json::json;

use super::chart;
use crate::commands::run::read_drawing;
use crate::terminal::{Output, count};

/// A larger maze is not drawn.
const DRAWN_BYTES_MAX: usize = 2 * 41 * 41;

#[derive(clap::Args)]
pub struct Args {
    /// Read the maze from this file: a grid of w (wall), p (path), a (the actor, facing south) and
    /// r (reward), up to 200 by 200
    #[arg(long, value_name = "FILE")]
    maze: Option<PathBuf>,
    /// Make a maze from the seed, with this many cells on each side
    #[arg(long, value_name = "SIDE", conflicts_with = "maze")]
    generate: Option<usize>,
    /// The number of runs from the start to the reward, at most 10000
    #[arg(long, value_name = "N", default_value_t = 100)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=10_000))]
    runs: u32,
    /// Let the actor go by sight alone, so that it confuses places that look alike
    #[arg(long)]
    no_context: bool,
}

impl Args {
    pub fn maze(&self, seed: u64) -> Result<Maze> {
        match (&self.maze, self.generate) {
            (Some(path), _) => read_drawing(path, Maze::BYTES_MAX),
            (None, Some(side)) => Ok(Maze::generate(side, seed)?),
            (None, None) => Ok(Maze::default()),
        }
    }

    pub fn run(
        &self,
        maze: &Maze,
        seed: u64,
        store: Option<&Store>,
        output: &mut Output,
    ) -> Result<()> {
        let mut actor = Actor::for_maze(maze, !self.no_context, seed);
        if let Some(store) = store {
            actor.habits().restore(&store.snapshot())?;
        }
        let runs: Vec<_> = (0..self.runs).map(|_| actor.run(maze)).collect();
        if let Some(store) = store {
            actor.habits().commit(store)?;
        }

        let (shortest, limit) = (maze.shortest(), actor.steps_max(maze));
        let steps: Vec<_> = runs.iter().map(|steps| steps.unwrap_or(limit)).collect();
        let gave_up = runs.iter().filter(|steps| steps.is_none()).count();
        let settled = steps.iter().rposition(|&steps| steps != shortest).map_or(0, |last| last + 1);
        let drawing = maze.to_string();
        let mut text =
            if drawing.len() <= DRAWN_BYTES_MAX { drawing + "\n" } else { String::new() };
        let curve: Vec<_> = steps.iter().map(|&steps| steps as f64).collect();
        text += "Actions to the reward\n";
        text += &chart::curve(&curve, "run", |steps| steps.to_string());
        text += &format!("\n\nThe shortest way is {}. ", count(shortest, "action"));
        text += &if settled < steps.len() {
            format!("The actor takes it from run {} on.", settled + 1)
        } else {
            format!("The actor's last run took {}.", steps[steps.len() - 1])
        };
        if gave_up > 0 {
            text +=
                &format!(" It gave up {} after {}.", count(gave_up, "run"), count(limit, "action"));
        }
        output.report(&json!({ "steps": steps, "shortest": shortest, "gave_up": gave_up }), text)
    }
}
