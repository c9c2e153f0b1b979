//! The part of a layout that is in sight, as a grid of dots and as a list.

use dormouse::{Filter, MemoryId, Snapshot};
use dormouse_ask::heading;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::cell::{Cell, Tally};
use super::layout::{Layout, Point};
use super::ranking::Ranking;
use super::selection::FilterQuery;
use super::{Answer, Context};
use crate::http::HttpError;

const CELLS_ACROSS_MAX: usize = 200;
/// Among more dots than this, their headings could not be told apart.
const HEADINGS_MAX: usize = 1500;
const HITS_MAX: usize = 64;

#[derive(Deserialize)]
pub(crate) struct Window {
    /// The modality to lay out by. Without one, places.
    layout: Option<String>,
    columns: usize,
    rows: usize,
    /// What is in sight. Without these, or if they belong to another `space`, everything.
    left: Option<f64>,
    bottom: Option<f64>,
    right: Option<f64>,
    top: Option<f64>,
    space: Option<String>,
    /// The ids that a search has found, best first and parted by commas.
    #[serde(default)]
    hits: String,
    /// A memory that the user points at. It leads its dot, so that no zoom takes it away.
    aimed: Option<u64>,
    /// Lists the dot that holds this memory, in place of all that is in sight. The list is empty
    /// if the memory is gone or out of sight.
    dot: Option<u64>,
    /// Lists the memories that have no spot.
    #[serde(default)]
    unplaced: bool,
    #[serde(default)]
    page: usize,
}

#[derive(Serialize)]
pub(crate) struct Map {
    /// How many memories pass the filters, and how many of those have a spot.
    matches: usize,
    laid_out: usize,
    is_sample: bool,
    layout: Option<String>,
    frame: Option<String>,
    space: String,
    bounds: Option<[f64; 4]>,
    dots: Vec<Dot>,
    /// The spot of each hit.
    hits: Vec<Option<[f64; 2]>>,
    list: Value,
}

/// The id, spot and heading of the memory that leads a cell, and the cell's tally.
#[derive(Serialize)]
struct Dot(String, [f64; 2], Option<f32>, Tally);

pub(crate) fn map(context: &Context<'_>, filters: &FilterQuery, window: &Window) -> Answer<Map> {
    if ![window.columns, window.rows].iter().all(|cells| (1..=CELLS_ACROSS_MAX).contains(cells)) {
        return Err(HttpError::invalid(format!(
            "a map has 1 to {CELLS_ACROSS_MAX} cells each way"
        )));
    }
    let (snapshot, filter) = (&context.snapshot, filters.filter(context)?);
    let hits = window.hits.split(',').filter_map(|id| id.parse().ok()).map(MemoryId);
    let hits: Vec<_> = hits.take(HITS_MAX).collect();
    let layout = Layout::get(context, &filter, window.layout.as_deref(), &hits)?;
    let (bounds, space) = (layout.bounds(), layout.space());
    let grid = Grid::new(window, bounds.unwrap_or_default(), &space);

    let opened = window.dot.and_then(|id| grid.cell_of(layout.spot(MemoryId(id))?));
    let mut ranking = Ranking::new(window.page);
    let mut cells = vec![None::<(Point, Cell)>; window.columns * window.rows];
    let mut in_sight = 0;
    let is_held = |point: Point| [window.aimed, window.dot].contains(&Some(point.id.0));
    // The strongest leads, and among equals the newest.
    for &point in layout.points.iter().rev() {
        let Some(at) = grid.cell_of(point.spot) else { continue };
        let (leader, cell) = cells[at].get_or_insert_with(|| (point, Cell::default()));
        if (is_held(point), point.score) > (is_held(*leader), leader.score) {
            *leader = point;
        }
        cell.add(point.id, point.score, filters.feelings);
        in_sight += 1;
        if window.dot.is_none() || opened == Some(at) {
            ranking.add(point.id, point.score);
        }
    }

    let sketched = filters.modality.as_ref().or(layout.modality.as_ref());
    let list = if window.unplaced || (layout.points.is_empty() && window.dot.is_none()) {
        unplaced(snapshot, &filter, &layout, window.page)?.show("unplaced", snapshot, sketched)
    } else {
        ranking.show(if window.dot.is_some() { "dot" } else { "sight" }, snapshot, sketched)
    };
    let has_headings = layout.frame.is_some() && cells.iter().flatten().count() <= HEADINGS_MAX;
    let dots = cells.iter().flatten().map(|(Point { id, spot, .. }, cell)| {
        let orientation = has_headings.then(|| snapshot.summary(*id).ok()?.orientation).flatten();
        let heading = orientation.map(|orientation| heading(orientation) as f32);
        Dot(id.to_string(), *spot, heading, cell.tally(snapshot, in_sight))
    });
    Ok(Map {
        matches: layout.matches,
        laid_out: layout.points.len(),
        is_sample: layout.is_sample,
        hits: hits.iter().map(|&id| layout.spot(id)).collect(),
        layout: layout.modality.clone(),
        frame: layout.frame.clone(),
        space,
        bounds,
        dots: dots.collect(),
        list,
    })
}

fn unplaced(snapshot: &Snapshot, filter: &Filter, layout: &Layout, page: usize) -> Answer<Ranking> {
    let (mut ranking, mut points) = (Ranking::new(page), layout.points.iter().peekable());
    // Both come by rising id.
    for memory in snapshot.list(filter)? {
        if points.next_if(|point| point.id == memory.id).is_none() {
            ranking.add(memory.id, memory.score);
        }
    }
    Ok(ranking)
}

/// Square cells over what is in sight.
struct Grid {
    sides: [f64; 4],
    cell_side: f64,
    columns: usize,
    rows: usize,
}

impl Grid {
    fn new(window: &Window, bounds: [f64; 4], space: &str) -> Self {
        let &Window { left, bottom, right, top, columns, rows, .. } = window;
        let is_in_force = window.space.as_ref().is_none_or(|zoomed| zoomed == space);
        let chosen = if is_in_force { [left, bottom, right, top] } else { [None; 4] };
        let sides @ [left, bottom, right, top] =
            std::array::from_fn(|at| chosen[at].unwrap_or(bounds[at]));
        let cell_side = ((right - left) / columns as f64).max((top - bottom) / rows as f64);
        Self { sides, cell_side, columns, rows }
    }

    /// `None` if the spot is out of sight.
    fn cell_of(&self, [x, y]: [f64; 2]) -> Option<usize> {
        let [left, bottom, right, top] = self.sides;
        let step =
            |distance: f64, cells: usize| ((distance / self.cell_side) as usize).min(cells - 1);
        let is_in_sight = (left..=right).contains(&x) && (bottom..=top).contains(&y);
        is_in_sight
            .then(|| step(y - bottom, self.rows) * self.columns + step(x - left, self.columns))
    }
}
