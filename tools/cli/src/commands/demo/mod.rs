mod album;
mod crash;
mod story;
mod world;

use std::io::{IsTerminal, stdin, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use console::style;
use dormouse_robot::Options;
use dormouse_view::View;

use crate::terminal::Output;

/// Watch a simulated robot learn, dream, get killed in the middle of a write, and recover
///
/// It needs no setup. The robot's flat is simulated, and every figure is measured as the demo runs.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse demo
  dormouse demo robot.mem --seed 7 && dormouse view robot.mem")]
pub struct Args {
    /// Keep the store in this folder, which must be new or empty [default: a temporary folder]
    store: Option<PathBuf>,
    /// The random seed for the flat and for the robot's first brain
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The number of waking ticks in each of the robot's ten days
    #[arg(long, value_name = "TICKS", default_value_t = 3000)]
    #[arg(value_parser = clap::value_parser!(u64).range(50..=100_000))]
    day: u64,
    /// Run as the second process, which the demo kills
    #[arg(long, hide = true, requires = "store")]
    second_process: bool,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    let mut options = Options::default();
    options.seed = args.seed;
    options.day_ticks = args.day;
    options.rem_ticks = (args.day / 30).min(100);
    let temporary = args.store.is_none().then(tempfile::tempdir).transpose()?;
    let path =
        args.store.clone().or(temporary.as_ref().map(|folder| folder.path().join("demo.mem")));
    let path = &path.context("there is no folder for the store")?;
    if args.second_process {
        return crash::live_and_hang(path, options);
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
    stdin().read_line(&mut String::new())?;
    Ok(())
}
