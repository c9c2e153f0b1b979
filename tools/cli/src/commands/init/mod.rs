pub(super) mod merging;

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use dormouse::{
    Dreams, Error, Filter, Modality, Removals, Schema, Settings, SettingsPatch, Snapshot, Store,
    Transaction,
};
use serde_json::json;

use crate::open;
use crate::terminal::{Output, count, note};

/// Make a store, or change its modalities and settings
///
/// It never wipes a store, and what is not named stays as it is. `stats` shows the settings.
/// Settings that would remove memories, dreams or steps at once are refused without --force.
/// Modalities are dropped first, then renamed, and then added, all in one transaction.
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
    /// A modality to add; METRIC is cosine, l2 or dot, and ENCODER names what makes its vectors
    #[arg(long, value_name = "NAME:WIDTH:METRIC[:ENCODER]", value_parser = modality)]
    modality: Vec<Modality>,
    /// Remove a modality and all its vectors, for good; the memories stay
    #[arg(long, value_name = "NAME")]
    drop_modality: Vec<String>,
    /// Give a modality another name
    #[arg(long, value_name = "OLD=NEW", value_parser = renaming)]
    rename_modality: Vec<(String, String)>,
    /// What its files may take, such as 200MB or 2GiB, or `none`; the least needed memories make way
    #[arg(long, value_name = "SIZE", value_parser = budget)]
    max_size: Option<Budget>,
    /// Go ahead even if the new settings remove memories, dreams or steps at once
    #[arg(long)]
    force: bool,
    /// Tell what would be removed or merged, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    rules: Rules,
}

#[derive(Clone, Copy)]
struct Budget(Option<u64>);

#[derive(clap::Args)]
#[command(next_help_heading = "Rules of memory")]
struct Rules {
    /// The score of a new memory [at first: 1]
    #[arg(long, value_name = "X")]
    score_initial: Option<f64>,
    /// The score that reinforcement stops at [at first: 10]
    #[arg(long, value_name = "X")]
    score_max: Option<f64>,
    /// What `reinforce` adds [at first: 0.1]
    #[arg(long, value_name = "X")]
    reinforcement: Option<f64>,
    /// What each sleep takes from every unpinned score [at first: 0.01]
    #[arg(long, value_name = "X")]
    decay: Option<f64>,
    /// What a memory gains from the first dream about it [at first: 0.05]
    #[arg(long, value_name = "X")]
    dream_boost: Option<f64>,
    /// The cap on dreams, as a share of the memories [at first: 0.1]
    #[arg(long, value_name = "X")]
    dream_share: Option<f64>,
    /// The least that the cap on dreams can be [at first: 100]
    #[arg(long, value_name = "N")]
    dream_cap_min: Option<u64>,
    /// How many of the newest steps are kept [at first: 100000]
    #[arg(long, value_name = "N")]
    steps_max: Option<u64>,
    /// Let each sleep merge memories of the same thing that are this near, or `none`; --dry-run
    /// shows what each of a few distances would merge, and needs only the modality
    #[arg(long, value_name = "MODALITY=DISTANCE", value_parser = merging::choice)]
    merge_within: Vec<merging::Choice>,
    /// How far apart the places of memories that merge may be [at first: 0.25]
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
            let trials = merging::trials(&store.snapshot(), choices, &args.numbers())?;
            return report_dry_run(removals, &dropped, &trials, output);
        }
        args.commit(store)?;
        if !args.drop_modality.is_empty() {
            note(format_args!("dropped {dropped}; `dormouse compact` or a sleep frees the space"));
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
            committed => return Ok(committed.map(drop)?),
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
        let merge_within = Some(merging::apply(&self.rules.merge_within, distances));
        SettingsPatch { merge_within, ..self.numbers() }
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

/// What goes with the modalities that are dropped.
#[derive(Default)]
struct Dropped {
    /// Of memories, as `stats` counts them.
    vectors: usize,
    /// Those that have no other vector.
    dreams: usize,
}

impl Dropped {
    fn count(snapshot: &Snapshot, names: &[String]) -> Result<Self> {
        let mut dropped = Self::default();
        for name in names {
            dropped.vectors += snapshot.count(&Filter::new().modality(name))?;
        }
        let modalities = snapshot.modalities().iter().enumerate();
        let kept = modalities.filter(|(_, modality)| !names.contains(&modality.name));
        for dream in snapshot.list(&Filter::new().dreams(Dreams::Only))? {
            let stays = kept.clone().any(|(position, _)| dream.has_modality(position));
            dropped.dreams += usize::from(!stays && !names.is_empty());
        }
        Ok(dropped)
    }
}

impl fmt::Display for Dropped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&count(self.vectors, "vector"))?;
        if self.dreams > 0 {
            write!(f, " and {}", count(self.dreams, "dream"))?;
        }
        Ok(())
    }
}

fn report_dry_run(
    removals: Removals,
    dropped: &Dropped,
    trials: &[merging::Trial],
    output: &mut Output,
) -> Result<()> {
    let text = if dropped.vectors + dropped.dreams == 0 {
        format!("Would remove {removals}.")
    } else if removals == Removals::default() {
        format!("Would drop {dropped}.")
    } else {
        format!("Would drop {dropped}, and remove up to {removals}.")
    };
    let json = json!({
        "evicted": removals.memories, "evicted_dreams": removals.dreams,
        "evicted_steps": removals.steps, "dropped_vectors": dropped.vectors,
        "dropped_dreams": dropped.dreams, "merge_trials": trials, "dry_run": true,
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
