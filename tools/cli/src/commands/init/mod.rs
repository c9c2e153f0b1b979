mod merging;

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use dormouse::{Error, Modality, Removals, Schema, Settings, SettingsPatch, Store, Transaction};
use dormouse_ask::forecast::{Dropped, MergeChoice, MergeTrial, merge_trials};
use serde_json::json;

use crate::open;
use crate::terminal::{Output, count, note};

/// Make a store, or change its modalities and settings
///
/// It never wipes a store, and changes only what you name. `stats` shows the current settings.
/// Settings that would remove memories, dreams or steps at once are refused unless you pass
/// --force.
///
/// Modalities are first dropped, then renamed, and then added, all in one transaction.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse init robot.mem --modality visual:512:cosine --modality laser:180:l2
  dormouse init robot.mem --max-size 200MB --decay 0.02
  dormouse init robot.mem --max-size 50MB --dry-run
  dormouse init robot.mem --merge-within visual --dry-run
  dormouse init robot.mem --merge-within visual=0.05
  dormouse init robot.mem --drop-modality visual --rename-modality siglip=visual")]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// Add a modality, which is one kind of vector. METRIC is cosine, l2 or dot. ENCODER names what
    /// makes its vectors
    #[arg(long, value_name = "NAME:WIDTH:METRIC[:ENCODER]", value_parser = modality)]
    modality: Vec<Modality>,
    /// Remove a modality and all its vectors for good. The memories stay
    #[arg(long, value_name = "NAME")]
    drop_modality: Vec<String>,
    /// Give a modality another name
    #[arg(long, value_name = "OLD=NEW", value_parser = renaming)]
    rename_modality: Vec<(String, String)>,
    /// Set the budget, which limits the store's size on disk. Write a size such as 200MB or 2GiB,
    /// or `none`. When the budget is full, the least needed memories are removed
    #[arg(long, value_name = "SIZE", value_parser = budget)]
    max_size: Option<Budget>,
    /// Go ahead even if the new settings remove memories, dreams or steps at once
    #[arg(long)]
    force: bool,
    /// Show what would be removed or merged, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    rules: Rules,
}

#[derive(Clone, Copy)]
struct Budget(Option<u64>);

#[derive(clap::Args)]
#[command(next_help_heading = "Scores, dreams and merging")]
struct Rules {
    /// The score of a new memory [a new store has 1]
    #[arg(long, value_name = "X")]
    score_initial: Option<f64>,
    /// The highest score that a memory can reach [a new store has 10]
    #[arg(long, value_name = "X")]
    score_max: Option<f64>,
    /// How much reinforcing a memory adds to its score [a new store has 0.1]
    #[arg(long, value_name = "X")]
    reinforcement: Option<f64>,
    /// How much each sleep takes from the score of every unpinned memory [a new store has 0.01]
    #[arg(long, value_name = "X")]
    decay: Option<f64>,
    /// How much the first dream about a memory adds to its score [a new store has 0.05]
    #[arg(long, value_name = "X")]
    dream_boost: Option<f64>,
    /// The most dreams to keep, as a share of the number of memories [a new store has 0.1]
    #[arg(long, value_name = "X")]
    dream_share: Option<f64>,
    /// The number of dreams that may always be kept, however few memories there are [a new store
    /// has 100]
    #[arg(long, value_name = "N")]
    dream_cap_min: Option<u64>,
    /// The number of newest steps that the replay log keeps [a new store has 100000]
    #[arg(long, value_name = "N")]
    steps_max: Option<u64>,
    /// Let each sleep merge memories whose vectors are within this distance, or write `none` to
    /// stop that. To choose a distance, give only the modality and add --dry-run
    #[arg(long, value_name = "MODALITY=DISTANCE", value_parser = merging::choice)]
    merge_within: Vec<MergeChoice>,
    /// Merge memories only if their places are within this distance [a new store has 0.25]
    #[arg(long, value_name = "METRES")]
    merge_radius: Option<f64>,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    let needs_store = !args.drop_modality.is_empty() || !args.rename_modality.is_empty();
    let choices = &args.rules.merge_within;
    if !args.dry_run {
        merging::require_distances(choices)?;
    }
    let searches = args.dry_run && !choices.is_empty();
    let store = match open::builder().read_only(args.dry_run).indexes(searches).open(&args.store) {
        Err(Error::NotAStore { .. }) if !needs_store => return args.create(output),
        opened => opened?,
    };
    open::closing(store, |store| {
        args.transaction(store, false).check()?;
        let dropped = Dropped::count(&store.snapshot(), &args.drop_modality)?;
        if args.dry_run {
            let removals = store.forecast_settings(args.numbers())?;
            let trials = merge_trials(&store.snapshot(), choices, &args.numbers())?;
            return report_dry_run(removals, &dropped, &trials, output);
        }
        args.commit(store)?;
        if !args.drop_modality.is_empty() {
            note(format_args!(
                "dropped {}; the next `dormouse sleep` or `dormouse compact` frees the space",
                describe(&dropped)
            ));
        }
        super::stats::report(store, output)
    })
}

impl Args {
    fn create(&self, output: &mut Output) -> Result<()> {
        // Checked first, so that a mistake leaves no empty store behind.
        let mut schema = Schema::default();
        let patch = self.patch(&schema.settings);
        schema.settings = patch.applied_to(&schema.settings);
        let mut builder = open::builder().create(true).settings(patch);
        for modality in &self.modality {
            schema.define(modality)?;
            builder = builder.define(modality.clone());
        }
        schema.check()?;
        if self.dry_run {
            note("there is no store yet");
            return report_dry_run(Removals::default(), &Dropped::default(), &[], output);
        }
        open::closing(builder.open(&self.store)?, |store| super::stats::report(store, output))
    }

    /// The first try is never forced, because its refusal tells how much would go.
    fn commit(&self, store: &Store) -> Result<()> {
        let removals = match self.transaction(store, false).commit() {
            Err(Error::WouldRemove { removals }) => removals,
            Err(error) => return Err(error.into()),
            Ok(_) => return Ok(()),
        };
        if !self.force {
            bail!("these settings would remove {removals} at once; pass --force to go ahead");
        }
        self.transaction(store, true).commit()?;
        note(format_args!("removed {removals} to fit the new settings"));
        Ok(())
    }

    fn transaction(&self, store: &Store, is_forced: bool) -> Transaction {
        let mut transaction = store.transaction();
        for name in &self.drop_modality {
            transaction.drop_modality(name);
        }
        for (old, new) in &self.rename_modality {
            transaction.rename_modality(old, new);
        }
        for modality in &self.modality {
            transaction.define(modality.clone());
        }
        let patch = self.patch(store.snapshot().settings());
        if is_forced {
            transaction.force_configure(patch);
        } else {
            transaction.configure(patch);
        }
        transaction
    }

    fn patch(&self, before: &Settings) -> SettingsPatch {
        let mut distances = before.merge_within.clone();
        distances.retain(|name, _| !self.drop_modality.contains(name));
        for (old, new) in &self.rename_modality {
            let moved = distances.remove(old).map(|distance| (new.clone(), distance));
            distances.extend(moved);
        }
        for choice in &self.rules.merge_within {
            choice.apply(&mut distances);
        }
        SettingsPatch { merge_within: Some(distances), ..self.numbers() }
    }

    /// The settings that name no modality.
    fn numbers(&self) -> SettingsPatch {
        let rules = &self.rules;
        SettingsPatch {
            score_initial: rules.score_initial,
            score_max: rules.score_max,
            reinforcement: rules.reinforcement,
            decay: rules.decay,
            dream_boost: rules.dream_boost,
            dream_share: rules.dream_share,
            dream_cap_min: rules.dream_cap_min,
            steps_max: rules.steps_max,
            bytes_max: self.max_size.map(|Budget(bytes_max)| bytes_max),
            merge_within: None,
            merge_radius: rules.merge_radius,
        }
    }
}

/// Such as "120 vectors and 3 dreams".
fn describe(dropped: &Dropped) -> String {
    let vectors = count(dropped.vectors, "vector");
    if dropped.dreams == 0 {
        vectors
    } else {
        format!("{vectors} and {}", count(dropped.dreams, "dream"))
    }
}

fn report_dry_run(
    removals: Removals,
    dropped: &Dropped,
    trials: &[MergeTrial],
    output: &mut Output,
) -> Result<()> {
    let text = if dropped.vectors + dropped.dreams == 0 {
        format!("Would remove {removals}.")
    } else if removals == Removals::default() {
        format!("Would drop {}.", describe(dropped))
    } else {
        format!("Would drop {}, and remove up to {removals}.", describe(dropped))
    };
    let trials_json: Vec<_> = trials.iter().map(merging::to_json).collect();
    let json = json!({
        "evicted": removals.memories, "evicted_dreams": removals.dreams,
        "evicted_steps": removals.steps, "dropped_vectors": dropped.vectors,
        "dropped_dreams": dropped.dreams, "merge_trials": trials_json, "dry_run": true,
    });
    output.report(&json, text)?;
    if output.is_json { Ok(()) } else { merging::print(trials, output) }
}

fn renaming(text: &str) -> Result<(String, String)> {
    let (old, new) = text.split_once('=').context("write it as OLD=NEW, such as visual=front")?;
    Ok((old.into(), new.into()))
}

fn modality(text: &str) -> Result<Modality> {
    let parts: Vec<_> = text.splitn(4, ':').collect();
    let [name, width, metric, ref encoder @ ..] = parts[..] else {
        bail!("write it as NAME:WIDTH:METRIC, such as visual:512:cosine");
    };
    let width = width.parse().map_err(|_| anyhow!("the width {width:?} is not a whole number"))?;
    Ok(Modality::new(name, width, metric.parse()?).encoder(encoder.concat()))
}

fn budget(text: &str) -> Result<Budget> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(Budget(None));
    }
    let size: bytesize::ByteSize =
        text.parse().map_err(|_| anyhow!("write a size such as 200MB or 2GiB, or `none`"))?;
    Ok(Budget(Some(size.0)))
}
