//! The options for reading files, which `import` and `recall --file` share.

use std::time::Duration;

use anyhow::{Context, Result};
use dormouse_ask::times::duration;
use dormouse_files::sources::{Clock, Options, Role, Selection};

#[derive(clap::Args)]
#[command(next_help_heading = "Reading files")]
pub struct Reading {
    /// For pictures, the pretrained model to use, as a hub name or a folder. For ready-made
    /// vectors, the name of the encoder that made them [default: the store's encoder, or else the
    /// built-in one]
    #[arg(long, value_name = "NAME")]
    encoder: Option<String>,
    /// Say what a table's column holds. NAME is its header or its number from 1. ROLE is vector,
    /// time, clock, x, y, z, qx, qy, qz, qw, yaw, frame, episode, key, tags, note, source, score,
    /// pinned, field or ignore
    #[arg(long, value_name = "NAME=ROLE", value_parser = column)]
    column: Vec<(String, Role)>,
    /// Fill each missing number in a table from the row above, or from below if there is none above
    #[arg(long)]
    fill: bool,
    /// Read only this topic of a ROS recording. Repeat it for several
    #[arg(long, value_name = "NAME")]
    topic: Vec<String>,
    /// Take the robot's poses from this topic [default: /tf, or else a localiser's topic, or else
    /// odometry]
    #[arg(long, value_name = "TOPIC")]
    pose: Option<String>,
    /// Take all times from the messages' headers (stamp), or from when they were recorded (log)
    /// [default: the stamps, unless they are wrong]
    #[arg(long, value_name = "CLOCK")]
    clock: Option<Clock>,
    /// Take at most one message from each topic in this time, such as 500ms
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    every: Option<Duration>,
    /// Leave out each file, row or message that cannot be read, and print a warning. Without this,
    /// the command fails
    #[arg(long)]
    skip_bad: bool,
}

impl Reading {
    pub fn options(&self) -> Options {
        Options {
            encoder: self.encoder.clone(),
            columns: self.column.clone(),
            fill: self.fill,
            selection: Selection {
                topics: self.topic.clone(),
                pose: self.pose.clone(),
                clock: self.clock,
            },
            every: self.every,
            skip_bad: self.skip_bad,
            ..Options::default()
        }
    }
}

fn column(text: &str) -> Result<(String, Role)> {
    let (name, role) = text.rsplit_once('=').context("write it as NAME=ROLE, such as room=tags")?;
    Ok((name.trim().into(), role.trim().parse()?))
}
