use std::path::PathBuf;

use anyhow::{Context, Result};
use dormouse::{Eviction, Forecast, Night, Snapshot, Store};
use dormouse_ask::forecast::can_dream_after;
use dormouse_ask::{STRANGENESS_TAG, Strangeness};
use serde_json::{Value, json};

use crate::open;
use crate::terminal::{Align, Output, Table, count, note, progress};

/// Sleep once: merge, fade and forget memories, rebuild the indexes, and then dream
///
/// First, memories of the same thing merge, if `init --merge-within` has said how near they must
/// be. Then the score of every unpinned memory falls, and those that reach zero are forgotten.
///
/// With --dreams, each dream joins one memory of each modality, and favours high scores. This
/// command has no brain to react to a dream. So the reaction is how strange the scene is, from 0
/// for the most ordinary to 1 for the most unusual.
///
/// If the store has a budget, a dry run also lists the memories that would be removed first
/// when it is full, and why.
#[derive(clap::Args, Default)]
#[command(after_help = "Examples:
  dormouse sleep robot.mem --dreams 20 --seed 7
  dormouse sleep robot.mem --decay 0.5 --dry-run")]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// How much this sleep takes from each score [default: the store's setting]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    decay: Option<f64>,
    /// The number of dreams to have
    #[arg(long, value_name = "N", default_value_t = 0)]
    dreams: usize,
    /// The random seed for the dreams [default: one that is made from the store's history]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Show what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
}

const EVICTIONS_SHOWN: usize = 10;

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    if args.dry_run {
        let snapshot = open::reader(&args.store)?.snapshot();
        let nrem = snapshot.forecast(args.decay)?;
        let can_dream = can_dream_after(&snapshot, &nrem)?;
        let (mut json, text) = args.summary(&nrem, if can_dream { args.dreams } else { 0 }, None);
        let has_budget = snapshot.settings().bytes_max.is_some();
        let evictions =
            snapshot.forecast_evictions(if has_budget { EVICTIONS_SHOWN } else { 0 })?;
        json["next_evictions"] = json!(evictions);
        output.report(&json, text)?;
        return if output.is_json {
            Ok(())
        } else {
            print_evictions(&snapshot, &evictions, output)
        };
    }
    let (json, text) = open::writing(&args.store, |store| args.sleep(store))?;
    output.report(&json, text)
}

/// What `dormouse sleep` does with no options, in a store that is open. Returns what it would
/// print, as a result or as an error.
#[cfg(feature = "ros")]
pub(super) fn once(store: &Store) -> Result<String, String> {
    let slept = Args::default().sleep(store);
    slept.map(|(_, text)| text).map_err(|error| format!("{error:#}"))
}

fn print_evictions(snapshot: &Snapshot, evictions: &[Eviction], output: &mut Output) -> Result<()> {
    let mut table =
        Table::new([("id", Align::Right), ("score", Align::Right), ("why", Align::Left)]);
    for &Eviction { id, score, stand_in, novelty, .. } in evictions {
        let why = match stand_in {
            Some(other) => format!("memory {other} stands in for it (novelty {novelty:.2})"),
            None if snapshot.details(id)?.dream.is_some() => "it is a dream".into(),
            None => "no other memory is like it, but its score is the lowest".into(),
        };
        table.row([id.to_string(), format!("{score:.2}"), why], output)?;
    }
    if !evictions.is_empty() {
        output.line("\nA full budget would remove these first:")?;
    }
    table.print(output)
}

impl Args {
    fn sleep(&self, store: &Store) -> Result<(Value, String)> {
        let mut night =
            self.decay.map_or_else(|| store.nrem(), |decay| store.nrem_with_decay(decay))?;
        if let Some(seed) = self.seed {
            night.seed(seed);
        }
        let dreams = dream(&mut night, store.snapshot(), self.dreams)
            .context("the NREM is committed, but dreaming stopped")?;
        if night.unfinished().is_some() {
            note(
                "the sleep is committed, so do not repeat it; fix the cause, and then run \
                 `dormouse compact` to free the space and build the indexes",
            );
        }
        Ok(self.summary(night.nrem(), dreams, night.unfinished().map(ToString::to_string)))
    }

    fn summary(
        &self,
        nrem: &Forecast,
        dreams: usize,
        unfinished: Option<String>,
    ) -> (Value, String) {
        let (forgotten, faded) = (nrem.forgotten.len(), nrem.forgotten_dreams.len());
        let json = json!({
            "consolidated": nrem.consolidated, "forgotten": forgotten, "dreams": dreams,
            "forgotten_dreams": faded, "unfinished": unfinished, "dry_run": self.dry_run,
            "merged": nrem.merged(), "evicted": nrem.evicted,
        });
        let [consolidated, merged, forgot, had] = if self.dry_run {
            ["Would consolidate", "merge", "forget", "have"]
        } else {
            ["Consolidated", "merged", "forgot", "had"]
        };
        let faded = (faded > 0).then(|| format!(" and {}", count(faded, "old dream")));
        let merged = (!nrem.merges.is_empty()).then(|| {
            format!(
                "{merged} {} into {}, ",
                count(nrem.merged(), "memory"),
                count(nrem.merges.len(), "other")
            )
        });
        let mut text = format!(
            "{consolidated} {}, {}{forgot} {}{}, and {had} {}.",
            count(nrem.consolidated, "memory"),
            merged.unwrap_or_default(),
            count(forgotten, "memory"),
            faded.unwrap_or_default(),
            count(dreams, "dream"),
        );
        if nrem.evicted > 0 {
            text += &format!(" The budget has evicted {} so far.", count(nrem.evicted, "memory"));
        }
        (json, text)
    }
}

/// Returns how many dreams there were: none if there is nothing to dream of.
fn dream(night: &mut Night, snapshot: Snapshot, dreams: usize) -> Result<usize> {
    if dreams == 0 {
        return Ok(0);
    }
    let strangeness = Strangeness::new(&snapshot)?;
    // An old snapshot would hold the space of the memories that the dreams evict.
    drop(snapshot);
    for done in 0..dreams {
        progress::show("dreaming", done as f32 / dreams as f32);
        let Some(scene) = night.draw()? else { return Ok(done) };
        let reaction = strangeness.of(&scene);
        night.keep(scene.tag(STRANGENESS_TAG), reaction)?;
    }
    Ok(dreams)
}
