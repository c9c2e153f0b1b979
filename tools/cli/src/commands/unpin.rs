use anyhow::Result;
use dormouse::Transaction;

use crate::options::MemoryIds;
use crate::terminal::Output;

/// Undo `pin`, so that memories can fade and be removed again
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dormouse unpin robot.mem 42 43")]
pub struct Args {
    #[command(flatten)]
    memories: MemoryIds,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    args.memories.change(Transaction::unpin, "Unpinned", output)
}
