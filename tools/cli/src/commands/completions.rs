use anyhow::Result;
use clap::CommandFactory;

use crate::Cli;
use crate::terminal::Output;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Example:
  dormouse completions bash > ~/.local/share/bash-completion/completions/dormouse")]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "dormouse", &mut script);
    output.bytes(&script)
}
