//! Memories that are drawn as one: a dot on the map, or a bar on the timeline.

use dormouse::{MemoryId, Snapshot};
use serde::Serialize;

use super::card::feeling;

/// Feelings are read from the disk, so of more memories than this an even sample is read.
const FEELINGS_READ_MAX: usize = 20_000;

#[derive(Clone, Default)]
pub(super) struct Cell {
    count: usize,
    score_sum: f64,
    /// All its memories, but only if their feelings are to be drawn.
    members: Vec<MemoryId>,
}

/// How many memories a cell has, their mean score, and the most intense of their feelings.
#[derive(Serialize)]
pub(super) struct Tally(usize, f32, Option<f32>);

impl Cell {
    pub fn add(&mut self, id: MemoryId, score: f64, with_feeling: bool) {
        self.count += 1;
        self.score_sum += score;
        if with_feeling {
            self.members.push(id);
        }
    }

    /// `drawn` is how many memories all the cells have together.
    pub fn tally(&self, snapshot: &Snapshot, drawn: usize) -> Tally {
        // A run's first feeling is read, so a cell lacks one only if all its memories do.
        let runs = self.members.chunks(drawn.div_ceil(FEELINGS_READ_MAX).max(1));
        let feelings = runs.filter_map(|run| run.iter().find_map(|&id| feeling(snapshot, id)));
        let feeling = feelings.max_by(|a, b| a.abs().total_cmp(&b.abs()));
        Tally(self.count, (self.score_sum / self.count as f64) as f32, feeling)
    }
}
