use anyhow::Result;
use dormouse::Transaction;

use crate::options::Chosen;
use crate::terminal::Output;

/// Let memories fade again
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dormouse unpin robot.mem 42 43")]
pub struct Args {
    #[command(flatten)]
    chosen: Chosen,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    args.chosen.change(Transaction::unpin, "Unpinned", output)
}
