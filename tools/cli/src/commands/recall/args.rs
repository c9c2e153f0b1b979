//! The arguments of `recall`, and the query that they make of a cue.
//!
//! A *cue* is a memory that holds the vectors to search for.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use clap::ArgGroup;
use dormouse::{Dreams, Memory, Query, Snapshot};
use dormouse_files::sources::{Options, modality_for};

use crate::options::{Filters, Reading, duration, numbers};

/// Find the memories nearest to some words, to a vector, to a memory, or to what a file holds
///
/// A smaller distance is a better match. The cosine distance is 1 - cos, the L2 distance is not
/// squared, and the dot distance is minus the dot product. Recall changes nothing unless you pass
/// --reinforce.
///
/// A visit is a stretch of time in which the robot kept seeing the same scene. A search with --text
/// gives one hit for each visit. Other searches do so if you pass --visits.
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
    pub store: PathBuf,
    /// The modality to search [default: the only one that fits]
    #[arg(long, value_name = "NAME")]
    pub modality: Option<String>,
    /// Search for the pictures that these words describe. The store needs an encoder that reads
    /// words, which `encode` can add
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    pub text: Option<String>,
    /// Search for this vector
    #[arg(long, value_name = "1,2,3", value_parser = numbers::<f32>, allow_hyphen_values = true)]
    pub vector: Option<Values>,
    /// Search for the vector of this memory. The memory itself can be a hit
    #[arg(long, value_name = "ID")]
    pub like: Option<u64>,
    /// Search for what this file holds. It can be anything that `import` reads, and each picture,
    /// row or message is one query
    #[arg(long)]
    pub file: Option<PathBuf>,
    /// Give at most this many hits for each query
    #[arg(short, long = "limit", value_name = "N", default_value_t = 10)]
    pub k: usize,
    /// Give only the best hit of each visit. This is the default with --text
    #[arg(long, overrides_with = "no_visits")]
    pub visits: bool,
    /// Give every hit, even if many are from the same visit
    #[arg(long)]
    pub no_visits: bool,
    /// Save each hit's picture in this folder, named by the memory's id
    #[arg(long, value_name = "FOLDER")]
    pub save_pictures: Option<PathBuf>,
    /// The share of the true nearest memories that the search should find. Less is faster [default:
    /// 0.99, or 1 for --text in a store of up to 50,000 memories]
    #[arg(long, value_name = "SHARE")]
    pub recall: Option<f32>,
    /// Find exactly the nearest memories, which is slower
    #[arg(long, conflicts_with = "recall")]
    pub exact: bool,
    /// Show how each query was answered, and what it cost
    #[arg(long)]
    pub explain: bool,
    /// Raise the score of each hit
    #[arg(long)]
    pub reinforce: bool,
    /// The number of threads that answer a file's queries [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZero<usize>>,
    #[command(flatten)]
    pub filters: Filters,
    /// Give only hits within this distance of the query. With the metric dot, -3 asks for a product
    /// of at least 3
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    pub max_distance: Option<f32>,
    /// Search dreams as well as memories
    #[arg(long)]
    pub dreams: bool,
    /// Search dreams, and no memories
    #[arg(long)]
    pub only_dreams: bool,
    #[command(flatten)]
    pub rank: Rank,
    #[command(flatten)]
    pub reading: Reading,
}

/// Clap would take a `Vec` for a repeated option. Under another name it is one value.
type Values = Vec<f32>;

#[derive(clap::Args)]
#[command(next_help_heading = "Ranking")]
pub struct Rank {
    /// Also compare this modality of the query, with this weight. The first modality has weight 1
    #[arg(long, value_name = "NAME[=WEIGHT]", value_parser = weighted, conflicts_with_all = ["text", "vector"])]
    pub and: Vec<(String, f32)>,
    /// Favour memories with high scores. Hits are ranked by distance - X × score / score-max
    #[arg(long, value_name = "X", default_value_t = 0.0)]
    pub score_weight: f32,
    /// Favour recent memories. Hits are ranked by distance - X / (1 + age / half-life)
    #[arg(long, value_name = "X", default_value_t = 0.0)]
    pub recency_weight: f32,
    /// The age at which --recency-weight has half its effect, such as 90s or 12h. Age is counted
    /// back from the newest memory
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = duration)]
    pub half_life: Duration,
}

impl Args {
    pub fn dreams(&self) -> Dreams {
        if self.only_dreams {
            Dreams::Only
        } else if self.dreams {
            Dreams::With
        } else {
            Dreams::Without
        }
    }

    pub fn wants_visits(&self) -> bool {
        self.visits || (self.text.is_some() && !self.no_visits)
    }

    pub fn source_options(&self, snapshot: &Snapshot) -> Options {
        let known = snapshot.modalities();
        // Naming the only modality makes a vector of the wrong width fail with a message that says
        // so.
        let only = known.first().filter(|_| known.len() == 1).map(|only| only.name.clone());
        Options { modality: self.modality.clone().or(only), ..self.reading.options() }
    }

    pub fn modality_of_bare(&self, values: &[f32], snapshot: &Snapshot) -> Result<String> {
        let named = self.source_options(snapshot).modality;
        Ok(modality_for(values.len(), named.as_deref(), snapshot.modalities())?)
    }

    /// The modality that a cue searches first.
    pub fn modality_of<'a>(&'a self, cue: &'a Memory) -> Result<&'a str> {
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
    pub fn query<'a>(&'a self, cue: &'a Memory) -> Result<Query<'a>> {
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
