use anyhow::Result;
use dormouse::Transaction;

use crate::options::MemoryIds;
use crate::terminal::Output;

/// Protect memories, so that they neither fade in sleep nor are removed when the budget is full
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dormouse pin robot.mem 42 43")]
pub struct Args {
    #[command(flatten)]
    memories: MemoryIds,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    args.memories.change(Transaction::pin, "Pinned", output)
}
