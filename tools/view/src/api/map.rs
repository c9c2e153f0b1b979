//! Where memories were made, or else how alike they are, in a grid of cells.

use std::collections::BTreeMap;

use dormouse::Summary;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::cell::{Cell, Leader, Mark};
use super::selection::{Wanted, position, sample};
use super::{Answer, Asked, cards};
use crate::http::Refusal;

const CELLS_ACROSS_MAX: usize = 200;
const LEADERS_SHOWN: usize = 18;
/// A layout by similarity reads each vector from the disk, so it shows a sample of this many values.
const SAMPLE_VALUES: usize = 1 << 22;
const SAMPLE_MEMORIES: (usize, usize) = (1000, 20_000);

type Point = Leader<[f64; 2]>;

#[derive(Deserialize)]
pub(crate) struct Window {
    /// The modality to lay out by. Without one, places.
    layout: Option<String>,
    columns: usize,
    rows: usize,
    /// What is in sight. Without these, everything.
    left: Option<f64>,
    bottom: Option<f64>,
    right: Option<f64>,
    top: Option<f64>,
}

#[derive(Serialize)]
pub(crate) struct Map {
    /// How many memories pass the filters, and how many of those have a spot.
    matches: usize,
    laid_out: usize,
    is_sample: bool,
    /// The one frame that the places are in. The empty name stands for none.
    frame: Option<String>,
    /// If none has a spot, a modality in which some would.
    other_layout: Option<String>,
    /// Of all spots: left, bottom, right and top.
    bounds: Option<[f64; 4]>,
    dots: Vec<Mark<[f64; 2]>>,
    strongest: Vec<Value>,
}

pub(crate) fn map(asked: &Asked<'_>, wanted: &Wanted, window: &Window) -> Answer<Map> {
    if ![window.columns, window.rows].iter().all(|cells| (1..=CELLS_ACROSS_MAX).contains(cells)) {
        return Err(Refusal::invalid(format!("a map has 1 to {CELLS_ACROSS_MAX} cells each way")));
    }
    let (snapshot, filter) = (&asked.snapshot, wanted.filter(asked)?);
    let (mut matches, mut points, mut is_sample) = (0, Vec::new(), false);
    let mut frame = None;
    let point = |memory: Summary<'_>, spot| Point { id: memory.id, score: memory.score, spot };
    if let Some(name) = &window.layout {
        let modality = position(snapshot, name)?;
        let (plane, with_vector) = (asked.plane(modality)?, filter.clone().modality(name));
        let candidates = snapshot.count(&with_vector)?;
        matches = snapshot.count(&filter)?;
        let most = SAMPLE_VALUES / snapshot.modalities()[modality].width;
        let most = most.clamp(SAMPLE_MEMORIES.0, SAMPLE_MEMORIES.1);
        let is_picked = sample(most, candidates);
        is_sample = candidates > most;
        snapshot.list(&with_vector)?.filter(|memory| is_picked(memory.id)).for_each(|memory| {
            // A damaged vector has no spot, and its close-up says why.
            let vector = snapshot.vector(memory.id, name).ok().flatten();
            points.extend(vector.map(|vector| point(memory, plane.project(&vector))));
        });
    } else {
        let mut by_frame = BTreeMap::<&str, Vec<Point>>::new();
        snapshot.list(&filter)?.for_each(|memory| {
            matches += 1;
            if let Some(place) = memory.place {
                let points = by_frame.entry(memory.frame.unwrap_or_default()).or_default();
                points.push(point(memory, [place.x, place.y]));
            }
        });
        // Two frames' coordinates have nothing in common, so only the most common frame is drawn.
        if let Some(most) = by_frame.into_iter().rev().max_by_key(|(_, points)| points.len()) {
            (frame, points) = (Some(most.0.into()), most.1);
        }
    }

    let mut other_layout = None;
    if points.is_empty() {
        other_layout = snapshot.list(&filter)?.find_map(|memory| {
            let mut modalities = snapshot.modalities().iter().enumerate();
            let (_, modality) = modalities.find(|&(at, _)| memory.has_modality(at))?;
            Some(modality.name.clone())
        });
    }

    let bounds = bounds(&points);
    let cells = bounds.map(|bounds| window.cells(&points, bounds)).unwrap_or_default();
    let mut leaders: Vec<_> = cells.iter().filter_map(|cell| cell.leader).collect();
    leaders.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(b.id.cmp(&a.id)));
    let strongest = leaders.iter().take(LEADERS_SHOWN).map(|leader| leader.id);
    Ok(Map {
        matches,
        laid_out: points.len(),
        is_sample,
        frame,
        other_layout,
        bounds,
        dots: cells.iter().filter_map(|cell| cell.mark(snapshot, wanted.feelings)).collect(),
        strongest: cards(snapshot, strongest, wanted.modality.as_ref().or(window.layout.as_ref())),
    })
}

fn bounds(points: &[Point]) -> Option<[f64; 4]> {
    let each = points.iter().map(|&Point { spot: [x, y], .. }| [x, y, x, y]);
    each.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])
}

impl Window {
    fn cells(&self, points: &[Point], bounds: [f64; 4]) -> Vec<Cell<[f64; 2]>> {
        let sides = [self.left, self.bottom, self.right, self.top];
        let [left, bottom, right, top] = std::array::from_fn(|at| sides[at].unwrap_or(bounds[at]));
        let side = ((right - left) / self.columns as f64).max((top - bottom) / self.rows as f64);
        let step = |distance: f64, cells: usize| ((distance / side) as usize).min(cells - 1);
        let mut cells = vec![Cell::default(); self.columns * self.rows];
        for &point @ Point { spot: [x, y], .. } in points {
            if (left..=right).contains(&x) && (bottom..=top).contains(&y) {
                let (column, row) = (step(x - left, self.columns), step(y - bottom, self.rows));
                cells[row * self.columns + column].add(point);
            }
        }
        cells
    }
}
