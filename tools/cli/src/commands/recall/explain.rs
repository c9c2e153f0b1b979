//! What `--explain` tells of how queries were answered.

use dormouse::{Explanation, SearchPath};
use serde::Serialize;

use crate::terminal::count;

/// One query's explanation, as `--json` prints it.
#[derive(Serialize)]
pub struct ShownExplanation {
    path: String,
    vectors: usize,
    cells: usize,
    scanned: usize,
    measured: usize,
    reads: usize,
}

impl From<Explanation> for ShownExplanation {
    fn from(explanation: Explanation) -> Self {
        let Explanation { path, vectors, cells, scanned, measured, reads, .. } = explanation;
        Self { path: path.to_string(), vectors, cells, scanned, measured, reads }
    }
}

/// The costs of all queries so far, summed for each path that they took.
#[derive(Default)]
pub struct Costs(Vec<PathCost>);

struct PathCost {
    queries: usize,
    sum: Explanation,
}

impl Costs {
    pub fn add(&mut self, explanation: Explanation) {
        let Some(cost) = self.0.iter_mut().find(|cost| cost.sum.path == explanation.path) else {
            return self.0.push(PathCost { queries: 1, sum: explanation });
        };
        cost.queries += 1;
        cost.sum.vectors += explanation.vectors;
        cost.sum.scanned += explanation.scanned;
        cost.sum.measured += explanation.measured;
        cost.sum.reads += explanation.reads;
    }

    /// Two sentences for each path, the second on a line of its own.
    pub fn describe(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(PathCost::describe)
    }
}

impl PathCost {
    fn describe(&self) -> String {
        let Self { queries, sum } = *self;
        let (verb, subject) =
            if queries == 1 { ("was", "It") } else { ("were", "On average each") };
        // Reads are often far rarer than one a query, so a mean keeps two decimals.
        let mean = |total: usize| (total as f64 / queries as f64 * 100.0).round() / 100.0;
        format!(
            "{} {verb} answered {}.\n{subject} estimated {:.0} of {:.0} distances, took {:.0} fine \
             measurements in RAM, and read {} of the vectors from disk.",
            count(queries, "query"),
            in_words(sum.path),
            mean(sum.scanned),
            mean(sum.vectors),
            mean(sum.measured),
            mean(sum.reads),
        )
    }
}

fn in_words(path: SearchPath) -> String {
    match path {
        SearchPath::NearCells => "from the near cells of the index".into(),
        SearchPath::Scan => "by a scan of most of the vectors in RAM".into(),
        SearchPath::Exact => "by exact search".into(),
        SearchPath::Blend => "by a blend of modalities, score or recency".into(),
        SearchPath::Originals => "from the originals on disk, with no index".into(),
        other => format!("by the path \"{other}\""),
    }
}
