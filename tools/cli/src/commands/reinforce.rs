use anyhow::Result;
use dormouse::Transaction;

use crate::options::Chosen;
use crate::terminal::Output;

/// Raise the scores of memories that were of use
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dormouse reinforce robot.mem 42 43")]
pub struct Args {
    #[command(flatten)]
    chosen: Chosen,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    args.chosen.change(Transaction::reinforce, "Reinforced", output)
}
