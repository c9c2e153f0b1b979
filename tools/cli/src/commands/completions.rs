use anyhow::Result;
use clap::CommandFactory;

use crate::Cli;
use crate::terminal::Output;

/// Print a script that lets a shell complete the commands and options
#[derive(clap::Args)]
#[command(after_help = "Example:
  dormouse completions bash > ~/.local/share/bash-completion/completions/dormouse")]
pub struct Args {
    /// The shell that the script is for
    shell: clap_complete::Shell,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "dormouse", &mut script);
    output.bytes(&script)
}
