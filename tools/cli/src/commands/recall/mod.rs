mod answers;
mod explain;
mod hit;
mod words;

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use answers::Answers;
use anyhow::{Context, Result, anyhow, bail};
use clap::ArgGroup;
use dormouse::{Dreams, Memory, MemoryId, Query, Snapshot};

use crate::open;
use crate::options::{Filters, duration, numbers};
use crate::reading::Reading;
use crate::sources::{Options, modality_for};
use crate::terminal::Output;

/// Find the memories nearest to some words, to a vector, to a memory, or to what a file holds
///
/// Cosine distance is 1 - cos, L2 distance is not squared, and dot distance is minus the dot
/// product. Recall changes nothing, unless it is to --reinforce.
///
/// A visit is a stretch of time in which the robot kept seeing the same scene. Words get one hit for
/// each visit, and other queries do with --visits.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse recall robot.mem --text \"the sink\" --since 2h --save-pictures hits/
  dormouse recall robot.mem --file door.jpg
  dormouse recall robot.mem --modality visual --vector 0.6,-0.8 -k 5
  dormouse recall robot.mem --like 42 --near -2,1.5 --within 3 --tag kitchen
  dormouse recall robot.mem --file door.jpg --where \"room = :room\" --param room=hall
  dormouse recall robot.mem --like 42 --modality visual --and audio=0.5 --recency-weight 0.1
  dormouse recall robot.mem --file queries.npy --recall 0.95 --explain --json")]
#[command(group(ArgGroup::new("cue").required(true).args(["text", "vector", "like", "file"])))]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// The modality to search [default: the only one that fits]
    #[arg(long, value_name = "NAME")]
    modality: Option<String>,
    /// Search for the pictures that these words describe; it needs an encoder that reads words
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    text: Option<String>,
    /// Search for these values
    #[arg(long, value_name = "1,2,3", value_parser = numbers::<f32>, allow_hyphen_values = true)]
    vector: Option<Values>,
    /// Search for the vector of this memory, which can itself be a hit
    #[arg(long, value_name = "ID")]
    like: Option<u64>,
    /// Search for a picture or a sound, or for each row or message: anything that `import` reads
    #[arg(long)]
    file: Option<PathBuf>,
    /// The most hits for each query
    #[arg(short, long = "limit", value_name = "N", default_value_t = 10)]
    k: usize,
    /// Give only the best hit of each visit [default: for --text]
    #[arg(long, overrides_with = "no_visits")]
    visits: bool,
    /// Give every hit, even many of one visit
    #[arg(long)]
    no_visits: bool,
    /// Save each hit's picture in this folder, named by its id
    #[arg(long, value_name = "FOLDER")]
    save_pictures: Option<PathBuf>,
    /// The share of the true nearest memories to find [default: 0.99, and 1 for --text among up to
    /// 50,000 memories]
    #[arg(long, value_name = "SHARE")]
    recall: Option<f32>,
    /// Find the true nearest memories
    #[arg(long, conflicts_with = "recall")]
    exact: bool,
    /// Say how each query was answered, and what it cost
    #[arg(long)]
    explain: bool,
    /// Raise the score of each hit, because it was of use
    #[arg(long)]
    reinforce: bool,
    /// How many threads answer a file's queries [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
    #[command(flatten)]
    filters: Filters,
    /// No farther than this from the query; under dot, -3 asks for a product of at least 3
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    max_distance: Option<f32>,
    /// Dreams too
    #[arg(long)]
    dreams: bool,
    /// Dreams alone
    #[arg(long)]
    only_dreams: bool,
    #[command(flatten)]
    rank: Rank,
    #[command(flatten)]
    reading: Reading,
}

/// Under this name, clap takes it for one value.
type Values = Vec<f32>;

#[derive(clap::Args)]
#[command(next_help_heading = "Rank")]
struct Rank {
    /// Compare another of the query's modalities too; the first has weight 1
    #[arg(long, value_name = "NAME[=WEIGHT]", value_parser = weighted, conflicts_with_all = ["text", "vector"])]
    and: Vec<(String, f32)>,
    /// Rank by distance - X × score / score-max
    #[arg(long, value_name = "X", default_value_t = 0.0)]
    score_weight: f32,
    /// Rank by distance - X / (1 + age / half-life)
    #[arg(long, value_name = "X", default_value_t = 0.0)]
    recency_weight: f32,
    /// The age, from the newest memory, at which recency has halved; such as 90s or 12h
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = duration)]
    half_life: Duration,
}

pub fn run(mut args: Args, output: &mut Output) -> Result<()> {
    let filter = args.filters.filter(args.dreams())?;
    let store = open::builder().indexes(true).read_only(!args.reinforce).open(&args.store)?;
    open::closing(store, |store| {
        let snapshot = store.snapshot();
        args.modality.iter().try_for_each(|name| snapshot.modality(name).map(drop))?;
        if args.text.is_some() {
            args.recall.get_or_insert(dormouse_ask::words_recall(&snapshot));
        }
        let mut answers = Answers::new(&args, filter, &snapshot, output);
        if let Some(text) = &args.text {
            answers.ask(words::cue(text, &args, &snapshot)?)?;
        } else if let Some(values) = &args.vector {
            let name = args.modality_of_bare(values, &snapshot)?;
            answers.ask(Memory::new().vector(name, values))?;
        } else if let Some(id) = args.like {
            answers.ask(snapshot.memory(MemoryId(id))?).context(format!("memory {id}"))?;
        } else if let Some(path) = &args.file {
            answers.ask_each_in(path)?;
        }
        let mut transaction = store.transaction();
        for id in answers.finish()? {
            transaction.skip_missing().reinforce(id);
        }
        if !transaction.is_empty() {
            transaction.commit()?;
        }
        Ok(())
    })
}

impl Args {
    fn dreams(&self) -> Dreams {
        if self.only_dreams {
            Dreams::Only
        } else if self.dreams {
            Dreams::With
        } else {
            Dreams::Without
        }
    }

    fn wants_visits(&self) -> bool {
        self.visits || (self.text.is_some() && !self.no_visits)
    }

    fn source_options(&self, snapshot: &Snapshot) -> Options {
        let known = snapshot.modalities();
        // With one modality, a wrong width is then reported as that.
        let only = known.first().filter(|_| known.len() == 1).map(|only| only.name.clone());
        Options { modality: self.modality.clone().or(only), ..self.reading.options() }
    }

    fn modality_of_bare(&self, values: &[f32], snapshot: &Snapshot) -> Result<String> {
        let named = self.source_options(snapshot).modality;
        modality_for(values.len(), named.as_deref(), snapshot.modalities())
    }

    /// The modality that a cue searches first.
    fn modality_of<'a>(&'a self, cue: &'a Memory) -> Result<&'a str> {
        match (&self.modality, &cue.vectors[..]) {
            (Some(name), _) => Ok(name),
            (None, [only]) => Ok(&only.modality),
            (None, []) => bail!("it has no vector to search for"),
            (None, all) => {
                let names: Vec<_> = all.iter().map(|vector| &vector.modality).collect();
                bail!("it has {} vectors, in {names:?}; choose one with --modality", all.len())
            }
        }
    }

    /// The query that a cue stands for, without its filter.
    fn query<'a>(&'a self, cue: &'a Memory) -> Result<Query<'a>> {
        let values =
            |name: &str| cue.values(name).with_context(|| format!("it has no {name:?} vector"));
        let name = self.modality_of(cue)?;
        let mut query = Query::new(name, values(name)?);
        for (name, weight) in &self.rank.and {
            query = query.and(name, values(name)?, *weight);
        }
        Ok(query
            .limit(self.k)
            .recall(if self.exact { 1.0 } else { self.recall.unwrap_or(0.99) })
            .max_distance(self.max_distance.unwrap_or(f32::INFINITY))
            .score_weight(self.rank.score_weight)
            .recency_weight(self.rank.recency_weight)
            .half_life(self.rank.half_life))
    }
}

fn weighted(text: &str) -> Result<(String, f32)> {
    let (name, weight) = text.rsplit_once('=').unwrap_or((text, "1"));
    Ok((name.into(), weight.parse().map_err(|_| anyhow!("{weight:?} is not a number"))?))
}
