//! The `dormouse` command line.
//!
//! Each command is a file in `commands`. Files come in and go out through `dormouse_files`, and all
//! that is printed goes through `terminal`.

mod allocator;
mod commands;
mod error;
mod open;
mod options;
mod save;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
use clap::error::{ContextKind, ContextValue};
use commands::Command;
use error::WrongUsage;
use terminal::{Output, PipeClosed};

/// A memory database for robots: durable, quick to recall, and able to sleep, forget and dream.
#[derive(Parser)]
#[command(name = "dormouse", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON Lines, for programs to read
    #[arg(long, global = true, display_order = 900)]
    json: bool,
}

const EXAMPLES: &str = "\
Examples:
  dormouse demo
  dormouse import robot.mem photos/ drive.mcap log.csv
  dormouse recall robot.mem --file door.jpg
  dormouse recall robot.mem --text \"the sink\"
  dormouse recall robot.mem --like 42 -k 5
  dormouse list robot.mem --where \"room = 'hall'\" --order time --descending --limit 5
  dormouse sleep robot.mem --dreams 10

The exit code is 0 on success, 1 on failure, and 2 for a mistake in the arguments.";

fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|error| without_urls(error).exit());
    terminal::show_warnings();
    tune_allocator(&cli.command);
    let mut output = Output::new(cli.json);
    let result = cli.command.run(&mut output);
    terminal::progress::clear();
    match result.and(output.flush()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<PipeClosed>() => ExitCode::SUCCESS,
        Err(error) => {
            let usage = error.downcast_ref().map(WrongUsage::cause);
            terminal::show_error(usage.unwrap_or(&error));
            if usage.is_some() { ExitCode::from(2) } else { ExitCode::FAILURE }
        }
    }
}

fn tune_allocator(command: &Command) {
    use Command::{
        Backup, Compact, Export, Forget, List, Pin, Recall, Record, Reinforce, Remember, Run, Show,
        Sleep, Stats, Unpin, Update, Verify,
    };
    match command {
        Run(_) | Sleep(_) | Compact(_) => allocator::return_freed_ram(),
        Record(_) => allocator::keep_freed_ram(),
        Backup(_) | Export(_) | Forget(_) | List(_) | Pin(_) | Recall(_) | Reinforce(_)
        | Remember(_) | Show(_) | Stats(_) | Unpin(_) | Update(_) | Verify(_) => {
            allocator::use_huge_pages()
        }
        _ => {}
    }
}

/// Hides any URL that the error would quote, since a URL may hold a password.
fn without_urls(mut error: clap::Error) -> clap::Error {
    for kind in [ContextKind::InvalidArg, ContextKind::InvalidSubcommand, ContextKind::InvalidValue]
    {
        if let Some(ContextValue::String(given)) = error.get(kind)
            && let Some((scheme, _)) = given.split_once("://")
        {
            error.insert(kind, ContextValue::String(format!("{scheme}://…")));
        }
    }
    error
}
