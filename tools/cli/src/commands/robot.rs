use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use console::style;
use dormouse_robot::sim::Plan;
use dormouse_robot::{Board, Body};
use serde_json::json;

use crate::terminal::{Output, count, escaped, note};

/// Set up a real robot, test its parts, or stop its motors
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse robot config > robot.toml
  dormouse robot check robot.toml
  dormouse robot map --seed 7 > flat.txt")]
pub struct Args {
    #[command(subcommand)]
    task: Task,
}

#[derive(clap::Subcommand)]
enum Task {
    /// Test each part, and name those that fail. The robot turns on the spot for a second
    Check {
        /// The robot's configuration file
        config: PathBuf,
    },
    /// Stop the motors of a robot that was killed together with its watchdog process
    Stop {
        /// The robot's configuration file
        config: PathBuf,
    },
    /// Print the configuration file of the reference robot, to edit for your own
    Config,
    /// Print a systemd unit that starts the robot at boot, and restarts it if it fails
    Service,
    /// Print which learner decided the robot's recent ticks, with one line for each stretch
    Decisions {
        /// The robot's store
        store: PathBuf,
    },
    /// Print a floor plan for the simulator, to edit and pass to `run --map`
    Map {
        /// The random seed that chooses the floor plan
        #[arg(long, value_name = "N", default_value_t = 0)]
        seed: u64,
    },
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    match args.task {
        Task::Check { config } => check(body(&config)?, output),
        Task::Stop { config } => stop(&config),
        Task::Config => output.bytes(dormouse_robot::EXAMPLE_CONFIG.as_bytes()),
        Task::Service => output.bytes(dormouse_robot::SYSTEMD_UNIT.as_bytes()),
        Task::Decisions { store } => decisions(&store, output),
        Task::Map { seed } => output.bytes(Plan::generate(seed).to_string().as_bytes()),
    }
}

fn decisions(store: &Path, output: &mut Output) -> Result<()> {
    let ticks = dormouse_robot::decisions(&crate::open::reader(store)?.snapshot())?;
    if ticks.is_empty() {
        note("the store has no record of a robot's ticks");
    }
    for stretch in ticks.chunk_by(|a, b| a.1 == b.1 && a.0 + 1 == b.0) {
        let ((tick, decider), ticks) = (stretch[0], stretch.len());
        let text = format!("{tick:>9}  {decider:<9}  {}", count(ticks, "tick"));
        output.report(&json!({ "tick": tick, "ticks": ticks, "decider": decider }), text)?;
    }
    Ok(())
}

fn check(mut body: Body<impl Board>, output: &mut Output) -> Result<()> {
    body.brake().pull_on_signal_or_panic()?;
    note("the robot will turn on the spot in five seconds; do not press any bumper or button");
    // The findings say all that the warnings would.
    log::set_max_level(log::LevelFilter::Error);
    let mut failed = Vec::new();
    for finding in body.check() {
        let (part, ok) = (finding.part.to_string(), finding.result.is_ok());
        let detail = finding.result.unwrap_or_else(|fault| fault.to_string());
        let verdict = if ok { style("ok").green() } else { style("FAILED").red() };
        let text = format!("{part:<15} {verdict:<6}  {}", escaped(&detail));
        output.report(&json!({ "part": part, "ok": ok, "detail": detail }), text)?;
        if !ok {
            failed.push(part);
        }
    }
    output.flush()?;
    ensure!(failed.is_empty(), "these parts failed: {}", failed.join(", "));
    Ok(())
}

#[cfg(target_os = "linux")]
pub fn body(path: &Path) -> Result<Body<impl Board + use<>>> {
    use anyhow::Context;
    use dormouse_robot::linux::{Config, Linux};
    let body = Linux::open(Config::read(path)?).and_then(Linux::body);
    body.with_context(|| path.display().to_string())
}

#[cfg(target_os = "linux")]
fn stop(path: &Path) -> Result<()> {
    Ok(dormouse_robot::linux::Linux::stop_motors(path)?)
}

#[cfg(not(target_os = "linux"))]
pub fn body(_: &Path) -> Result<Body<dormouse_robot::sim::Simulator>> {
    anyhow::bail!("a real robot needs Linux; on this system only the simulator runs")
}

#[cfg(not(target_os = "linux"))]
fn stop(path: &Path) -> Result<()> {
    body(path).map(drop)
}
