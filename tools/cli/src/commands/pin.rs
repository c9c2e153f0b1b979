use anyhow::Result;
use dormouse::Transaction;

use crate::options::Chosen;
use crate::terminal::Output;

/// Keep memories from fading, and from giving way to a budget
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dormouse pin robot.mem 42 43")]
pub struct Args {
    #[command(flatten)]
    chosen: Chosen,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    args.chosen.change(Transaction::pin, "Pinned", output)
}
