use std::path::PathBuf;
use std::time::Duration;

use dormouse_files::sources::Clock;

use crate::options::duration;

/// Remember what is new in a live ROS 2 graph, until you stop it
///
/// It finds cameras, laser scanners, IMUs, range sensors and poses by itself, and needs no ROS
/// installed. It obeys ROS_DOMAIN_ID, ROS_LOCALHOST_ONLY and ROS_AUTOMATIC_DISCOVERY_RANGE, and
/// follows the simulated time on /clock.
///
/// It offers the service /dormouse/sleep, and publishes markers for RViz on /dormouse/memories. It
/// needs a build with the Cargo feature `ros`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse record robot.mem
  dormouse record robot.mem --topic /scan --topic /camera/image_raw --every 500ms")]
pub struct Args {
    /// The store's folder, which is made if it is missing
    store: PathBuf,
    /// Remember only this sensor topic. Repeat it for several
    #[arg(long, value_name = "NAME")]
    topic: Vec<String>,
    /// Look at no more than one message from each topic in this time [default: 90ms]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    every: Option<Duration>,
    /// Take the robot's poses from this topic [default: /tf, or else a localiser's topic, or else
    /// odometry]
    #[arg(long, value_name = "TOPIC")]
    pose: Option<String>,
    /// Take all times from the messages' headers (stamp), or from when they arrive (log) [default:
    /// the stamps, unless they are wrong]
    #[arg(long, value_name = "CLOCK")]
    clock: Option<Clock>,
    /// The pretrained model to use for pictures, as a hub name or a folder [default: the store's
    /// encoder, or else the built-in one]
    #[arg(long, value_name = "NAME")]
    encoder: Option<String>,
}

pub use linked::run;

#[cfg(not(feature = "ros"))]
mod linked {
    pub fn run(_: super::Args, _: &mut crate::terminal::Output) -> anyhow::Result<()> {
        anyhow::bail!("record is not in this build; build Dormouse with --features ros")
    }
}

#[cfg(feature = "ros")]
mod linked {
    use std::io::{self, IsTerminal};
    use std::sync::Arc;
    use std::sync::atomic::AtomicBool;

    use anyhow::Result;
    use dormouse::Store;
    use dormouse_record::{Counts, Options, Selection, Summary};
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    use super::Args;
    use crate::commands::sleep;
    use crate::open;
    use crate::terminal::{Align, Output, Table, count, escaped, show_notes};

    /// What may wait for a slow disk, which is about 1,500 pictures with their thumbnails.
    const BACKLOG_BYTES_MAX: usize = 8 << 20;

    pub fn run(args: Args, output: &mut Output) -> Result<()> {
        let Args { store, topic, every, pose, clock, encoder } = args;
        let options =
            Options { selection: Selection { topics: topic, pose, clock }, every, encoder };
        show_notes();
        let stop = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            // A second signal ends the program at once, in case the disk or a download hangs.
            signal_hook::flag::register_conditional_default(signal, stop.clone())?;
            signal_hook::flag::register(signal, stop.clone())?;
        }
        // Closing the terminal stops it too. Under `nohup` there is no terminal, so it keeps
        // running.
        if io::stdin().is_terminal() || io::stderr().is_terminal() {
            signal_hook::flag::register(SIGHUP, stop.clone())?;
        }
        // The store's own threads commit what is queued and keep its indexes up. One core for an
        // index leaves the others to the robot.
        let store = Store::builder().backlog_bytes_max(BACKLOG_BYTES_MAX).threads(1).open(store)?;
        let summary = open::closing(store, |store| {
            Ok(dormouse_record::record(store, options, &sleep::once, &stop)?)
        })?;
        if output.is_json { output.json(&summary) } else { print(&summary, output) }
    }

    fn print(summary: &Summary, output: &mut Output) -> Result<()> {
        let mut table = Table::new([
            ("topic", Align::Left),
            ("received", Align::Right),
            ("remembered", Align::Right),
            ("known", Align::Right),
            ("skipped", Align::Right),
            ("dropped", Align::Right),
            ("bad", Align::Right),
            ("lost", Align::Right),
        ]);
        for (name, counts) in &summary.topics {
            let Counts { received, remembered, known, skipped, dropped, bad, lost, .. } = *counts;
            let [received, remembered, known, skipped, dropped, bad, lost] =
                [received, remembered, known, skipped, dropped, bad, lost]
                    .map(|number| number.to_string());
            let name = escaped(name).into_owned();
            table.row([name, received, remembered, known, skipped, dropped, bad, lost], output)?;
        }
        table.print(output)?;
        let Counts { received, remembered, without_pose, .. } = summary.total;
        let unplaced =
            (without_pose > 0).then(|| format!(", {without_pose} of them without a pose"));
        output.line(format!(
            "Made {} from {}{}.",
            count(remembered as usize, "memory"),
            count(received as usize, "message"),
            unplaced.unwrap_or_default(),
        ))
    }
}
