pub mod days;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result};
use dormouse::Store;
use dormouse_robot::sim::{Plan, Simulator};
use dormouse_robot::{Board, Body, Options, Robot, Size, open_store};
use dormouse_view::View;

use crate::open;
use crate::terminal::{Output, note};

/// Start or resume a robot's life, in the simulator or on real motors
///
/// The robot decides ten times a second, sleeps after each day, and goes on where it left off.
/// Ctrl-C stops the motors at once and saves the brain.
///
/// The simulator runs as fast as it can, and the same seed gives the same run. With --realtime it
/// does neither.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("board").required(true))]
#[command(after_help = "Examples:
  dormouse run robot.mem --sim --ticks 30000 --seed 7
  dormouse run robot.mem --sim --view
  dormouse run robot.mem --sim --map flat.txt --realtime
  dormouse run robot.mem --robot robot.toml")]
pub struct Args {
    /// The store's folder, which is made if it is missing
    store: PathBuf,
    /// Run in the simulator
    #[arg(long, group = "board")]
    sim: bool,
    /// Run on this computer's pins, wired as this file says. `dormouse robot config` prints an
    /// example
    #[arg(long, value_name = "CONFIG", group = "board")]
    robot: Option<PathBuf>,
    /// Stop after this many waking ticks [default: run until Ctrl-C]
    #[arg(long, value_name = "N")]
    ticks: Option<u64>,
    /// The random seed for the simulated world and for a new brain [default: that of the store's
    /// world, or else 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Use your own floor plan. `dormouse robot map` prints an example
    #[arg(long, value_name = "FILE", conflicts_with = "robot")]
    map: Option<PathBuf>,
    /// Run the simulator at the speed of a real robot
    #[arg(long)]
    realtime: bool,
    /// Watch the robot on a web page, which also sets the simulator's speed
    #[arg(long)]
    view: bool,
    /// The web page's port, or 0 for any free one [default: 7878, or any if that is taken]
    #[arg(long, value_name = "N", requires = "view")]
    port: Option<u16>,
    /// The number of waking ticks between two nights [default: 3000 in the simulator, and otherwise
    /// 36000, which is an hour]
    #[arg(long, value_name = "TICKS", value_parser = clap::value_parser!(u64).range(1..))]
    day: Option<u64>,
    /// The size of a new brain [default: full in real time, and otherwise small]
    #[arg(long, value_name = "SIZE", value_parser = ["small", "full"])]
    brain: Option<String>,
    /// Make memories, but do not let them steer
    #[arg(long)]
    no_recall: bool,
    /// Sleep without dreams
    #[arg(long)]
    no_dreams: bool,
    /// Do not react to bumps and near obstacles by reflex
    #[arg(long)]
    no_reflexes: bool,
    /// Do not learn from the good and bad buttons
    #[arg(long)]
    no_lessons: bool,
    /// Do not plan a way to the charger
    #[arg(long)]
    no_plans: bool,
    /// Do not form or follow habits
    #[arg(long)]
    no_habits: bool,
    /// Do not let the network drive. The robot goes straight on unless another learner decides
    #[arg(long)]
    no_network: bool,
    /// Do not train the network
    #[arg(long)]
    no_learning: bool,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    if let Some(config) = &args.robot {
        // Wiring comes first, so that a mistake in it leaves no store behind.
        let body = super::robot::body(config)?;
        let store = open_store(&args.store, true)?;
        return open::closing(store, |store| args.live(store, body, None, output));
    }
    let plan = args.map.as_deref().map(|path| read_drawing(path, Plan::BYTES_MAX)).transpose()?;
    open::closing(open_store(&args.store, args.realtime)?, |store| {
        let (world, has_moved) = Simulator::for_store(&store.snapshot(), plan, args.seed)?;
        if has_moved {
            note(
                "this is a different world, so the robot uses a different map; it keeps its brain \
                 and its memories",
            );
        }
        let world = if args.realtime { world.realtime() } else { world };
        args.live(store, world.body()?, Some(&world), output)
    })
}

impl Args {
    fn live<B: Board>(
        &self,
        store: &Store,
        body: Body<B>,
        world: Option<&Simulator>,
        output: &mut Output,
    ) -> Result<()> {
        body.brake().pull_on_signal_or_panic()?;
        if body.board().is_realtime() {
            log::set_max_level(log::LevelFilter::Info);
        }
        let mut options = Options::default();
        options.seed = self.seed.unwrap_or(0);
        options.size =
            self.brain.as_ref().map(|size| if size == "full" { Size::Full } else { Size::Small });
        options.day_ticks = self.day.unwrap_or(if self.sim { options.day_ticks } else { 36_000 });
        options.recall = !self.no_recall;
        options.dreams = !self.no_dreams;
        options.reflexes = !self.no_reflexes;
        options.learning = !self.no_learning;
        options.lessons = !self.no_lessons;
        options.plans = !self.no_plans;
        options.habits = !self.no_habits;
        options.network = !self.no_network;

        let (view, mut watcher) = self.view.then(|| View::live(store, &body, world)).unzip();
        let server = view.map(|view| view.serve(self.port)).transpose()?;
        let mut robot = Robot::open(store, body, options)?;
        if let Some(server) = &server {
            note(format!("watch it at {}", server.url()));
        }
        let mut journal = days::Journal::new(store, world);
        // A run of a set length is wanted for its result, so the page does not slow it down.
        if let Some(watcher) = &watcher
            && self.ticks.is_some()
        {
            watcher.hurry();
        }
        let lived =
            journal.live(&mut robot, self.ticks.unwrap_or(u64::MAX), output, |robot, report| {
                if let Some(watcher) = &mut watcher {
                    watcher.observe(robot, report);
                }
                Ok(())
            });
        // Whatever ended the run, what it learned is worth saving.
        let closed = robot.close();
        let figures = lived?;
        closed?;
        journal.sum_up(&figures, output)
    }
}

/// A floor plan or a maze, in any encoding that a byte-order mark names.
pub fn read_drawing<T: FromStr<Err: std::error::Error + Send + Sync + 'static>>(
    path: &Path,
    bytes_max: usize,
) -> Result<T> {
    let read = || -> Result<T> {
        let mut bytes = Vec::new();
        let file = encoding_rs_io::DecodeReaderBytes::new(std::fs::File::open(path)?);
        file.take(bytes_max as u64 + 1).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).parse()?)
    };
    read().with_context(|| path.display().to_string())
}
