use anyhow::Result;
use dormouse::Transaction;

use crate::options::MemoryIds;
use crate::terminal::Output;

/// Raise the scores of memories that were useful, so that they last longer
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dormouse reinforce robot.mem 42 43")]
pub struct Args {
    #[command(flatten)]
    memories: MemoryIds,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    args.memories.change(Transaction::reinforce, "Reinforced", output)
}
