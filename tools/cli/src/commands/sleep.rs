use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use dormouse::{Eviction, Filter, Forecast, Metric, Modality, Night, Scene, Snapshot, Store};
use serde_json::{Value, json};

use crate::open;
use crate::terminal::{Align, Output, Table, count, note, progress};

/// Sleep once: merge, fade, forget and index in NREM, and then dream
///
/// Memories of the same thing become one, if `init --merge-within` has said how near they must be.
/// Every unpinned score falls, and what reaches zero is forgotten. A dream joins one memory of each
/// modality, drawn by score. With no brain to ask, its reaction is how strange the scene is: from 0
/// for the most ordinary of the store's memories to 1 for the most unusual.
///
/// In a store with a budget, a dry run also lists what a full budget would remove first, and why.
#[derive(clap::Args, Default)]
#[command(after_help = "Examples:
  dormouse sleep robot.mem --dreams 20 --seed 7
  dormouse sleep robot.mem --decay 0.5 --dry-run")]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// What this night takes from each score [default: the store's decay]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    decay: Option<f64>,
    /// How many dreams follow
    #[arg(long, value_name = "N", default_value_t = 0)]
    dreams: usize,
    /// Seeds the dreams [default: from the store's history]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Tell what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
}

const EVICTIONS_SHOWN: usize = 10;

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    if args.dry_run {
        let snapshot = open::reader(&args.store)?.snapshot();
        let nrem = snapshot.forecast(args.decay)?;
        let can_dream = keeps_a_vector(&snapshot, &nrem)?;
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

/// What `dormouse sleep` does with no options, in a store that is open. Returns what it would print.
#[cfg(feature = "ros")]
pub(super) fn once(store: &Store) -> Result<String> {
    Ok(Args::default().sleep(store)?.1)
}

fn print_evictions(snapshot: &Snapshot, evictions: &[Eviction], output: &mut Output) -> Result<()> {
    let mut table =
        Table::new([("id", Align::Right), ("score", Align::Right), ("why", Align::Left)]);
    for &Eviction { id, score, stand_in, novelty, .. } in evictions {
        let why = match stand_in {
            Some(other) => format!("memory {other} stands in for it (novelty {novelty:.2})"),
            None if snapshot.details(id)?.dream.is_some() => "it is a dream".into(),
            None => "none is like it, but its score is the lowest".into(),
        };
        table.row([id.to_string(), format!("{score:.2}"), why], output)?;
    }
    if !evictions.is_empty() {
        output.line("\nA full budget would remove these first:")?;
    }
    table.print(output)
}

/// Whether a memory with a vector outlasts the night, so that there is something to dream of.
fn keeps_a_vector(snapshot: &Snapshot, nrem: &Forecast) -> Result<bool> {
    let forgotten: HashSet<_> = nrem.forgotten.iter().collect();
    for modality in snapshot.modalities() {
        let members = Filter::new().modality(&modality.name);
        if snapshot.list(&members)?.any(|memory| !forgotten.contains(&memory.id)) {
            return Ok(true);
        }
    }
    Ok(false)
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
                "the night counts, so do not repeat it; once the cause is mended, `dormouse compact` finishes the tidying",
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
pub(super) fn dream(night: &mut Night, snapshot: Snapshot, dreams: usize) -> Result<usize> {
    if dreams == 0 {
        return Ok(0);
    }
    let usual = snapshot.modalities().iter().map(|modality| Usual::new(&snapshot, modality));
    let usual = usual.collect::<Result<Vec<_>>>()?;
    // It would keep the space of whatever makes way for the dreams.
    drop(snapshot);
    let react = |scene: &Scene| {
        let parts =
            usual.iter().filter_map(|usual| Some(usual.strangeness(scene.vector(&usual.of.name)?)));
        parts.sum::<f32>() / scene.sources().len() as f32
    };
    for done in 0..dreams {
        progress::show("dreaming", done as f32 / dreams as f32);
        let Some(scene) = night.draw()? else { return Ok(done) };
        let reaction = react(&scene);
        night.keep(scene.tag(dormouse_ask::STRANGENESS_TAG), reaction)?;
    }
    Ok(dreams)
}

/// What a modality's vectors are usually like, from an even sample of them.
struct Usual {
    of: Modality,
    centre: Vec<f64>,
    /// The sample's squared distances from the centre, rising.
    spread: Vec<f64>,
}

const SAMPLE_MAX: usize = 512;

impl Usual {
    fn new(snapshot: &Snapshot, of: &Modality) -> Result<Self> {
        let ids = snapshot.ids(&Filter::new().modality(&of.name).into())?;
        let mut sample = Vec::new();
        for id in ids.iter().step_by(ids.len().div_ceil(SAMPLE_MAX).max(1)) {
            sample.extend(open::if_sound(snapshot.vector(*id, &of.name))?.flatten());
        }
        let mut usual = Self { of: of.clone(), centre: vec![0.0; of.width], spread: Vec::new() };
        for vector in &sample {
            let values = usual.centre.iter_mut().zip(point(of.metric, vector));
            values.for_each(|(mean, value)| *mean += value / sample.len() as f64);
        }
        usual.spread = sample.iter().map(|vector| usual.remoteness(vector)).collect();
        usual.spread.sort_by(f64::total_cmp);
        Ok(usual)
    }

    fn remoteness(&self, vector: &[f32]) -> f64 {
        point(self.of.metric, vector).zip(&self.centre).map(|(a, b)| (a - b).powi(2)).sum()
    }

    /// The share of the sample that lies nearer to the centre.
    fn strangeness(&self, vector: &[f32]) -> f32 {
        let remoteness = self.remoteness(vector);
        self.spread.partition_point(|other| *other < remoteness) as f32
            / self.spread.len().max(1) as f32
    }
}

/// Under cosine, only the direction counts. Under the dot product the length counts too, as in L2.
fn point(metric: Metric, vector: &[f32]) -> impl Iterator<Item = f64> {
    let values = vector.iter().copied().map(f64::from);
    let length = match metric {
        Metric::Cosine => values.clone().map(|value| value * value).sum::<f64>().sqrt(),
        Metric::L2 | Metric::Dot => 1.0,
    };
    values.map(move |value| value / length)
}
