mod album;
mod cut;
mod story;

use std::io::{IsTerminal, stdin, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use console::style;
use dormouse::Store;
use dormouse_robot::Options;
use dormouse_robot::sim::Simulator;
use dormouse_view::View;

use crate::terminal::Output;

/// Watch a robot blunder, learn, dream, die in mid-write and come back, with nothing to set up
///
/// The robot's flat is simulated; every figure is measured here and now.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse demo
  dormouse demo robot.mem --seed 7 && dormouse view robot.mem")]
pub struct Args {
    /// A new or empty folder to keep the store in [default: a temporary one]
    store: Option<PathBuf>,
    /// Makes the flat and the newborn brain
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Waking ticks in each of its ten days
    #[arg(long, value_name = "TICKS", default_value_t = 3000)]
    #[arg(value_parser = clap::value_parser!(u64).range(50..=100_000))]
    day: u64,
    /// Be the process that the demo kills
    #[arg(long, hide = true, requires = "store")]
    doomed: bool,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    let mut options = Options::default();
    (options.seed, options.day_ticks, options.rem_ticks) =
        (args.seed, args.day, (args.day / 30).min(100));
    let temporary = args.store.is_none().then(tempfile::tempdir).transpose()?;
    let path = args.store.clone().or(temporary.as_ref().map(|it| it.path().join("demo.mem")));
    let path = &path.context("there is no folder for the store")?;
    if args.doomed {
        return cut::live_and_hang(path, options);
    }
    ensure!(
        !path.read_dir().is_ok_and(|mut entries| entries.next().is_some()),
        "{} is not empty; the demo makes a store of its own",
        path.display(),
    );
    story::Story { path, is_kept: args.store.is_some(), options, output }.tell()?;
    let is_attended = stdin().is_terminal() && stdout().is_terminal() && !output.is_json;
    if is_attended { offer_page(path, output) } else { Ok(()) }
}

fn offer_page(path: &Path, output: &mut Output) -> Result<()> {
    let server = View::follow(path)?.serve(None)?;
    let url = style(server.url()).bold();
    output.line(format_args!("\n  Its memories and dreams are at {url} until you press Enter."))?;
    output.flush()?;
    Ok(stdin().read_line(&mut String::new()).map(drop)?)
}

fn resume(store: &Store) -> Result<Simulator> {
    Simulator::resume(&store.snapshot())?.context("the store holds no simulated world")
}
