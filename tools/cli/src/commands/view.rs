use std::path::PathBuf;

use anyhow::Result;
use console::style;
use dormouse_view::View;
use serde_json::json;

use crate::terminal::{Output, note, show_notes};

/// Search what a store remembers, and see what it dreams and forgets, on a web page
///
/// It listens on 127.0.0.1 alone, works beside a running robot, and never changes the store.
/// The printed address holds a secret, without which nobody is let in.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse view robot.mem
  ssh -t -L 7878:127.0.0.1:7878 pi@robot dormouse view robot.mem --port 7878")]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// The port, or 0 for any [default: 7878, or any if that is taken]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    // A search may have to download its model.
    show_notes();
    let server = View::follow(&args.store)?.serve(args.port)?;
    output.report(&json!({ "url": server.url() }), style(server.url()).bold())?;
    output.flush()?;
    note("open that in a browser; Ctrl-C ends it");
    loop {
        std::thread::park();
    }
}
