use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use dormouse::{Error, Modality, Removals, Schema, Settings};
use serde_json::json;

use crate::open;
use crate::terminal::{Output, count, note};

/// Make a store, or add modalities to one and change its settings
///
/// It never wipes a store, and what is not named stays as it is. `stats` shows the settings.
/// Settings that would remove memories, dreams or steps at once are refused without --force.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse init robot.mem --modality visual:512:cosine --modality laser:180:l2
  dormouse init robot.mem --max-size 200MB --decay 0.02
  dormouse init robot.mem --max-size 50MB --dry-run")]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// A modality to add; METRIC is cosine, l2 or dot, and ENCODER names what makes its vectors
    #[arg(long, value_name = "NAME:WIDTH:METRIC[:ENCODER]", value_parser = modality)]
    modality: Vec<Modality>,
    /// What its files may take, such as 200MB or 2GiB, or `none`; the lowest scores make way
    #[arg(long, value_name = "SIZE", value_parser = budget)]
    max_size: Option<Budget>,
    /// Go ahead even if the new settings remove memories, dreams or steps at once
    #[arg(long)]
    force: bool,
    /// Tell what the new settings would remove, and change nothing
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
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    if args.dry_run {
        return dry_run(&args, output);
    }
    let store = match open::builder().open(&args.store) {
        Err(Error::NotAStore { .. }) => {
            let Schema { modalities, settings } = args.applied_to(Schema::default())?;
            let builder = open::builder().create(true).settings(settings);
            modalities.into_iter().fold(builder, |all, one| all.define(one)).open(&args.store)?
        }
        opened => opened?,
    };
    open::closing(store, |store| {
        let Schema { modalities, settings } = args.applied_to(store.snapshot().schema().clone())?;
        let removals = store.forecast_settings(settings.clone())?;
        let mut transaction = store.transaction();
        modalities.into_iter().fold(&mut transaction, |all, one| all.define(one));
        if args.force {
            transaction.force_configure(settings);
        } else {
            transaction.configure(settings);
        }
        transaction.commit().map_err(|error| match error {
            Error::WouldRemove { removals } => anyhow!(
                "these settings would remove {} at once; pass --force to go ahead",
                describe(removals)
            ),
            error => error.into(),
        })?;
        if removals != Removals::default() {
            note(format_args!("removed {} to fit the new settings", describe(removals)));
        }
        super::stats::report(store, output)
    })
}

fn dry_run(args: &Args, output: &mut Output) -> Result<()> {
    let (removals, text) = match open::builder().read_only(true).open(&args.store) {
        Err(Error::NotAStore { .. }) => {
            args.applied_to(Schema::default())?;
            (Removals::default(), "There is no store yet, so nothing would be removed.".into())
        }
        opened => {
            let store = opened?;
            let schema = args.applied_to(store.snapshot().schema().clone())?;
            let removals = store.forecast_settings(schema.settings)?;
            (removals, format!("Would remove {}.", describe(removals)))
        }
    };
    let Removals { memories, dreams, steps, .. } = removals;
    let json = json!({
        "evicted": memories, "evicted_dreams": dreams, "evicted_steps": steps, "dry_run": true,
    });
    output.report(&json, text)
}

fn describe(Removals { memories, dreams, steps, .. }: Removals) -> String {
    format!(
        "{}, {} and {}",
        count(memories, "memory"),
        count(dreams, "dream"),
        count(steps, "step")
    )
}

impl Args {
    fn applied_to(&self, mut schema: Schema) -> Result<Schema> {
        self.modality.iter().try_for_each(|modality| schema.define(modality))?;
        self.rules.apply(&mut schema.settings);
        if let Some(Budget(bytes_max)) = self.max_size {
            schema.settings.bytes_max = bytes_max;
        }
        schema.check()?;
        Ok(schema)
    }
}

impl Rules {
    fn apply(&self, settings: &mut Settings) {
        settings.score_initial = self.score_initial.unwrap_or(settings.score_initial);
        settings.score_max = self.score_max.unwrap_or(settings.score_max);
        settings.reinforcement = self.reinforcement.unwrap_or(settings.reinforcement);
        settings.decay = self.decay.unwrap_or(settings.decay);
        settings.dream_boost = self.dream_boost.unwrap_or(settings.dream_boost);
        settings.dream_share = self.dream_share.unwrap_or(settings.dream_share);
        settings.dream_cap_min = self.dream_cap_min.unwrap_or(settings.dream_cap_min);
        settings.steps_max = self.steps_max.unwrap_or(settings.steps_max);
    }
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
