use std::path::PathBuf;

use anyhow::Result;

use crate::terminal::Output;

/// Serve a store to an AI agent, through the Model Context Protocol on standard input and output
///
/// The agent gets the tools recall, list, show and describe, which change nothing. It works while a
/// robot writes to the store. It needs a build with the Cargo feature `mcp`.
#[derive(clap::Args)]
#[command(after_help = r#"Example, for an agent's settings:
  {"mcpServers": {"robot": {"command": "dormouse", "args": ["mcp", "/data/robot.mem"]}}}"#)]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// Also offer the tools note, pin and forget, which change the store
    #[arg(long)]
    write: bool,
}

#[cfg(not(feature = "mcp"))]
pub fn run(_: Args, _: &mut Output) -> Result<()> {
    anyhow::bail!("mcp is not in this build; build Dormouse with --features mcp")
}

#[cfg(feature = "mcp")]
pub fn run(args: Args, _: &mut Output) -> Result<()> {
    use dormouse_mcp::Access;

    let access = if args.write { Access::Write } else { Access::Read };
    // One core for an index leaves the others to the robot.
    let builder = dormouse::Store::builder().create(false).read_only(!args.write).threads(1);
    crate::open::closing(builder.open(&args.store)?, |store| {
        Ok(dormouse_mcp::serve(store, access)?)
    })
}
