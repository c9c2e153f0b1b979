use std::path::PathBuf;

use anyhow::Result;
use dormouse::{Details, Dream, Dreams, Place};

use crate::options::Filters;
use crate::terminal::{Align, Output, Table, note};
use crate::open;

/// List memories, by rising id
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse list robot.mem --tag kitchen --since 2026-01-31
  dormouse list robot.mem --near -2,1.5 --within 3 --json")]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// List dreams instead
    #[arg(long)]
    dreams: bool,
    /// Stop after so many
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    let snapshot = open::reader(&args.store)?.snapshot();
    let filter = args.filters.filter(if args.dreams { Dreams::Only } else { Dreams::Without });
    let mut summaries = snapshot.list(&filter)?.take(args.limit.unwrap_or(usize::MAX)).peekable();
    if summaries.peek().is_none() && !output.is_json {
        note("there is nothing to list");
    }
    let mut table = Listing::new();
    for summary in summaries {
        let Some(details) = open::if_sound(snapshot.details(summary.id))? else { continue };
        match output.is_json {
            true => output.json(&details)?,
            false => table.row(None, details, output)?,
        }
    }
    table.print(output)
}

/// A table of memories.
pub(super) struct Listing(Table<12>);

impl Listing {
    pub fn new() -> Self {
        Self(Table::new([
            ("query", Align::Right),
            ("id", Align::Right),
            ("distance", Align::Right),
            ("key", Align::Left),
            ("time", Align::Left),
            ("score", Align::Right),
            ("pin", Align::Left),
            ("place", Align::Left),
            ("tags", Align::Left),
            ("dream", Align::Left),
            ("note", Align::Left),
            ("source", Align::Left),
        ]))
    }

    /// A hit has a distance, and the number of its query if there are several.
    pub fn row(
        &mut self,
        hit: Option<(Option<usize>, f32)>,
        memory: Details,
        output: &mut Output,
    ) -> Result<()> {
        let place = |Place { x, y, z }| match z {
            Some(z) => format!("{x:.2}, {y:.2}, {z:.2}"),
            None => format!("{x:.2}, {y:.2}"),
        };
        let cells = [
            hit.and_then(|(query, _)| query).map(|query| query.to_string()).unwrap_or_default(),
            memory.id.to_string(),
            hit.map(|(_, distance)| format!("{distance:.4}")).unwrap_or_default(),
            memory.key.unwrap_or_default(),
            format!("{:.0}", memory.time),
            format!("{:.2}", memory.score),
            if memory.pinned { "yes".into() } else { String::new() },
            memory.place.map(place).unwrap_or_default(),
            memory.tags.join(", "),
            memory.dream.as_ref().map(describe).unwrap_or_default(),
            memory.note.unwrap_or_default(),
            memory.source.unwrap_or_default(),
        ];
        self.0.row(cells, output)
    }

    pub fn print(&mut self, output: &mut Output) -> Result<()> {
        self.0.print(output)
    }
}

pub(super) fn describe(dream: &Dream) -> String {
    let sources: Vec<_> =
        dream.sources.iter().map(|(name, id)| format!("{name} of {id}")).collect();
    format!("{}; reaction {:.2}", sources.join(", "), dream.reaction)
}
