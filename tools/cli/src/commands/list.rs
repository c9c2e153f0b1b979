use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use dormouse::{Details, Dreams, Filter, Follower, Listing, MemoryId, Snapshot, if_sound};
use dormouse_files::export::write_in_order;
use dormouse_files::json::write_line;
use serde_json::json;

use crate::open;
use crate::options::Filters;
use crate::terminal::memories::{HitColumns, MemoryTable, WithDistance, literal};
use crate::terminal::{Align, Output, Table, note};

/// A core turns this many memories into JSON at a time.
const BATCH_MEMORIES: usize = 128;

/// List memories in any order, or count them by the value of a field
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  dormouse list robot.mem --tag kitchen --since 10m
  dormouse list robot.mem --where "objects has 'cup'" --order time --descending --limit 1
  dormouse list robot.mem --near -2,1.5 --order distance --limit 5 --json
  dormouse list robot.mem --count-by room
  dormouse list robot.mem --follow --limit 0 --where "room = 'kitchen'""#)]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// List dreams, and no memories
    #[arg(long)]
    dreams: bool,
    /// Sort by time, by score, by a field, or by distance from --near. Memories that lack the value
    /// come last [default: id]
    #[arg(long, value_name = "NAME")]
    order: Option<String>,
    /// Put the greatest value first
    #[arg(long)]
    descending: bool,
    /// Print at most this many rows
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Skip this many rows first
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: usize,
    /// Count the memories for each value of a field, or of a part such as tags, frame or episode.
    /// The most common value comes first
    #[arg(long, value_name = "NAME", conflicts_with_all = ["order", "descending"])]
    count_by: Option<String>,
    /// Keep running, and print each memory that is added or updated. The options --order, --limit
    /// and --offset apply only to the first listing
    #[arg(long, short, conflicts_with = "count_by")]
    follow: bool,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    let dreams = if args.dreams { Dreams::Only } else { Dreams::Without };
    let filter = if args.is_by_distance() {
        args.filters.filter_at_any_distance(dreams)?
    } else {
        args.filters.filter(dreams)?
    };
    let store = open::reader(&args.store)?;
    if args.follow {
        return args.follow(store.follow(), &filter, output);
    }
    let snapshot = store.snapshot();
    let rows = match &args.count_by {
        Some(name) => args.print_counts(&snapshot, &filter, name, output)?,
        None => args.print_listing(&snapshot, &filter, &mut MemoryTable::new(), output)?,
    };
    if rows == 0 && !output.is_json {
        note("there is nothing to list");
    }
    Ok(())
}

impl Args {
    fn is_by_distance(&self) -> bool {
        self.order.as_ref().is_some_and(|name| name.eq_ignore_ascii_case("distance"))
    }

    fn follow(&self, mut follower: Follower, filter: &Filter, output: &mut Output) -> Result<()> {
        let mut table = MemoryTable::new();
        self.print_listing(follower.snapshot(), filter, &mut table, output)?;
        loop {
            output.flush()?;
            let shown = follower.snapshot().stats().revision;
            let Some(changes) = follower.wait(Duration::MAX)? else { continue };
            let snapshot = follower.snapshot();
            // A memory that was only reinforced or pinned is not printed again.
            let is_updated =
                |id: &MemoryId| snapshot.summary(*id).is_ok_and(|memory| memory.revision > shown);
            let ids: Vec<_> =
                changes.changed.into_iter().filter(is_updated).chain(changes.added).collect();
            self.print_memories(
                snapshot,
                &snapshot.passing(filter, &ids)?,
                filter,
                &mut table,
                output,
            )?;
        }
    }

    /// Returns the number of rows.
    fn print_listing(
        &self,
        snapshot: &Snapshot,
        filter: &Filter,
        table: &mut MemoryTable,
        output: &mut Output,
    ) -> Result<usize> {
        let Self { descending, limit, offset, .. } = *self;
        let order = self.order.clone();
        let ids =
            snapshot.ids(&Listing { filter: filter.clone(), order, descending, limit, offset })?;
        self.print_memories(snapshot, &ids, filter, table, output)?;
        Ok(ids.len())
    }

    fn print_memories(
        &self,
        snapshot: &Snapshot,
        ids: &[MemoryId],
        filter: &Filter,
        table: &mut MemoryTable,
        output: &mut Output,
    ) -> Result<()> {
        let centre = filter.near.filter(|_| self.is_by_distance()).map(|near| near.place);
        let distance = |memory: &Details| Some(memory.place?.distance(centre?));
        if output.is_json {
            let lines = |batch: &&[MemoryId]| -> Result<Vec<u8>> {
                let mut text = Vec::new();
                for memory in snapshot.details_many(batch) {
                    let Some(memory) = if_sound(memory)? else { continue };
                    let distance = distance(&memory);
                    write_line(&mut text, &WithDistance::new(memory, distance))?;
                }
                Ok(text)
            };
            let batches: Vec<_> = ids.chunks(BATCH_MEMORIES).collect();
            return write_in_order(&batches, |_, _| {}, lines, |_, text| output.bytes(text));
        }
        for memory in snapshot.details_many(ids) {
            let Some(memory) = if_sound(memory)? else { continue };
            let columns = HitColumns { distance: distance(&memory), ..HitColumns::default() };
            table.row(memory, columns, output)?;
        }
        table.print(output)
    }

    /// Returns the number of rows.
    fn print_counts(
        &self,
        snapshot: &Snapshot,
        filter: &Filter,
        name: &str,
        output: &mut Output,
    ) -> Result<usize> {
        let counts = snapshot.count_by(filter, name)?;
        let counts = counts.iter().skip(self.offset).take(self.limit.unwrap_or(usize::MAX));
        let rows = counts.len();
        let mut table = Table::new([("value", Align::Left), ("count", Align::Right)]);
        for (value, count) in counts {
            if output.is_json {
                output.json(&json!({ "value": value, "count": count }))?;
            } else {
                let value = value.as_ref().map_or_else(|| "(none)".into(), literal);
                table.row([value, count.to_string()], output)?;
            }
        }
        table.print(output).map(|()| rows)
    }
}
