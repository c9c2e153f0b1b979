//! The options for reading files, which `import` and `recall --file` share.

use std::time::Duration;

use anyhow::{Context, Result};

use crate::options::duration;
use crate::sources::{Clock, Options, Role, Selection};

#[derive(clap::Args)]
#[command(next_help_heading = "Reading files")]
pub struct Reading {
    /// For pictures, a pretrained model's hub name or folder [default: the store's, or else the
    /// built-in encoder]. For bare vectors, what made them
    #[arg(long, value_name = "NAME")]
    encoder: Option<String>,
    /// Read a table's column, given by name or by number from 1, as: vector, time, clock, x, y, z,
    /// qx, qy, qz, qw, yaw, frame, episode, key, tags, note, source, score, pinned, field or ignore
    #[arg(long, value_name = "NAME=ROLE", value_parser = column)]
    column: Vec<(String, Role)>,
    /// Take a table's missing number from the row above, or from below if there is none above
    #[arg(long)]
    fill: bool,
    /// Read only this topic of a recording; can be repeated
    #[arg(long, value_name = "NAME")]
    topic: Vec<String>,
    /// The topic that gives poses [default: /tf, or else a localiser's, or else odometry]
    #[arg(long, value_name = "TOPIC")]
    pose: Option<String>,
    /// Take all times from the messages' stamps (stamp) or from the recorder's clock (log)
    /// [default: the stamps, where they are sound]
    #[arg(long, value_name = "CLOCK")]
    clock: Option<Clock>,
    /// The least time between two messages that are taken from one topic, such as 500ms
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    every: Option<Duration>,
    /// Name and leave out each file, row of a table or message that cannot be read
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
