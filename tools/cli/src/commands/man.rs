use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;

use crate::Cli;
use crate::terminal::Output;

/// Print the man page, or write one for each command into a folder
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse man | man -l -
  dormouse man ~/.local/share/man/man1")]
pub struct Args {
    /// The folder to write the pages into
    folder: Option<PathBuf>,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    if let Some(folder) = args.folder {
        return std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
            .with_context(|| folder.display().to_string());
    }
    let mut page = Vec::new();
    clap_mangen::Man::new(Cli::command()).render(&mut page)?;
    output.bytes(&page)
}
