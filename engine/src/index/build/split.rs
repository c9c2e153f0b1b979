//! Cuts a group of points, which fits in RAM, into cells.
//!
//! A group that is too large is halved, again and again. A cell may then still hide a *knot*: a
//! few near-copies that are far closer to each other than to its centre. Codes about that centre
//! could not tell them apart, so a knot gets a cell of its own.

use super::encode::CellEncoder;
use super::points::Points;
use crate::index::kernel::{Floats, Simd, ZEROS};

/// A group is tight when it is this many times smaller than its distance from the origin. The
/// query's rounded tables then blur its rows.
pub const TIGHTNESS: f32 = 8.0;

/// When a group is this many times smaller than that distance, the rounding error of its centre is
/// as large as the group itself.
const EXTREME_TIGHTNESS: f32 = 100.0;

/// A knot has at least this many rows.
const KNOT_ROWS_MIN: usize = 10;
/// It is this many times smaller than its cell.
const KNOT_TIGHTNESS: f32 = 5.0;

/// A knot this tight is taken out before a group is halved, so that the cut does not go through it.
const LARGE_KNOT_TIGHTNESS: f32 = 20.0;

/// The most random pairs of members that are compared.
const PAIRS_MAX: usize = 128;
/// The most members that are tried as the middle of a knot.
const PIVOTS_MAX: usize = 6;

/// A straggler is this many times as far from the middle of its group as the median member.
const STRAGGLING: f32 = 3.0;

/// A straggler is also at least this share of the group's distance from the origin away from the
/// middle. A nearer row does no harm, and only the nested region's codes could tell it from the
/// group.
const STRAGGLING_MIN: f32 = 1.0 / 30.0;

/// A region costs as much RAM as several rows, so fewer than this do not get one.
const NESTED_ROWS_MIN: usize = 16;

/// The direction of a cut is found from this many rows.
const CUT_SAMPLE_ROWS: usize = 16;

/// Some points that belong together.
pub struct Piece {
    pub members: Vec<u32>,
    pub mean: Vec<Floats>,
    /// Whether they should have a region of their own.
    pub is_nested: bool,
    /// The typical cosine between the offsets of two members from the mean.
    pub alignment: f32,
}

pub fn split(points: &Points, encoder: &CellEncoder<'_>) -> Vec<Piece> {
    let (mut pieces, mut waiting) = (Vec::new(), Vec::new());
    if !points.rows.is_empty() {
        waiting.push((0..points.rows.len() as u32).collect());
    }
    while let Some(members) = waiting.pop() {
        match decide(Simd::best(), points, encoder, members) {
            Outcome::Whole(piece) => pieces.push(piece),
            Outcome::Halves(first, second) => waiting.extend([second, first]),
        }
    }
    pieces
}

enum Outcome {
    Whole(Piece),
    Halves(Vec<u32>, Vec<u32>),
}

/// Decides whether some points are one cell, or how to split them in two.
fn decide(simd: Simd, points: &Points, encoder: &CellEncoder<'_>, members: Vec<u32>) -> Outcome {
    let (mut mean, len) = (Vec::new(), members.len());
    points.mean(simd, &members, &mut mean);
    let mut squares = Vec::with_capacity(len);
    for &member in &members {
        squares.push(simd.squared_distance(points.get(member), &mean));
    }
    let variance = squares.iter().sum::<f32>() / len as f32;
    let away = simd.dot(&mean, &mean);
    let is_large = len > encoder.cell_rows_max;
    let tightness = if is_large { TIGHTNESS } else { EXTREME_TIGHTNESS };
    let is_copy = |member: &u32| {
        points.fingerprints[*member as usize] == points.fingerprints[members[0] as usize]
    };
    let are_copies = members.iter().all(is_copy);
    // With `<=`, this also catches a group whose squares are too small for an `f32`.
    let is_tight = tightness.powi(2) * variance <= away;
    // Exact copies need no finer codes, so a few of them are as well off in a plain cell.
    let is_worth_a_region = is_large || len >= NESTED_ROWS_MIN && !are_copies;
    let is_nested = is_tight && is_worth_a_region && encoder.may_nest(len);
    if is_nested && let Some((core, stragglers)) = without_stragglers(&members, &squares, away) {
        return Outcome::Halves(core, stragglers);
    }
    if is_nested || are_copies {
        return Outcome::Whole(Piece { members, mean, is_nested, alignment: 1.0 });
    }

    let knot_tightness = if is_large { LARGE_KNOT_TIGHTNESS } else { KNOT_TIGHTNESS };
    let knot_square = squares.iter().copied().fold(0.0, f32::max) / knot_tightness.powi(2);
    let Pairs { alignment, close } = Pairs::compare(simd, points, &members, &squares, knot_square);
    if let Some((knot, rest)) = find_knot(simd, points, &members, close, knot_square) {
        Outcome::Halves(knot, rest)
    } else if is_large {
        halve(simd, points, &members)
    } else {
        Outcome::Whole(Piece { members, mean, is_nested: false, alignment })
    }
}

/// The core of a tight group and its stragglers, if it has any. `squares` are the members' squared
/// distances from its middle, and `away` that of the middle from the origin. A few stragglers
/// would widen a nested region so much that most queries had to visit it.
pub fn without_stragglers(
    members: &[u32],
    squares: &[f32],
    away: f32,
) -> Option<(Vec<u32>, Vec<u32>)> {
    let mut sorted: Vec<u64> = squares.iter().map(|square| square.to_bits().into()).collect();
    let median = f32::from_bits(*sorted.select_nth_unstable(members.len() / 2).1 as u32);
    let square_max = (STRAGGLING.powi(2) * median).max(STRAGGLING_MIN.powi(2) * away);
    let mut sides = [Vec::new(), Vec::new()];
    for (&member, &square) in members.iter().zip(squares) {
        sides[usize::from(square > square_max)].push(member);
    }
    let [core, stragglers] = sides;
    (!stragglers.is_empty()).then_some((core, stragglers))
}

/// The members within `knot_square` of one of the `pivots`, if they are enough, and the others.
fn find_knot(
    simd: Simd,
    points: &Points,
    members: &[u32],
    mut pivots: Vec<u32>,
    knot_square: f32,
) -> Option<(Vec<u32>, Vec<u32>)> {
    for _ in 0..PIVOTS_MAX {
        let pivot = points.get(pivots.pop()?);
        let mut knot = Vec::new();
        let mut rest = Vec::new();
        for &member in members {
            let is_near = simd.squared_distance(points.get(member), pivot) < knot_square;
            if is_near {
                knot.push(member);
            } else {
                rest.push(member);
            }
        }
        if knot.len() >= KNOT_ROWS_MIN && !rest.is_empty() {
            return Some((knot, rest));
        }
        pivots.retain(|pivot| !knot.contains(pivot));
    }
    None
}

/// Cuts between the two means that 2-means finds in a sample.
fn halve(simd: Simd, points: &Points, members: &[u32]) -> Outcome {
    let every = members.len() / CUT_SAMPLE_ROWS;
    let sample: Vec<u32> = members.iter().copied().step_by(every).collect();
    let mut ends = [sample[0]; 2];
    for end in [0, 1] {
        let (from, mut farthest) = (points.get(ends[1 - end]), 0.0);
        for &member in &sample {
            let square = simd.squared_distance(points.get(member), from);
            if square > farthest {
                (ends[end], farthest) = (member, square);
            }
        }
    }
    let mut sides = ends.map(|end| vec![end]);
    let mut normal = vec![ZEROS; points.chunks];
    let mut other = Vec::new();
    for candidates in [&sample[..], &sample, members] {
        points.mean(simd, &sides[0], &mut normal);
        points.mean(simd, &sides[1], &mut other);
        let border = (simd.dot(&normal, &normal) - simd.dot(&other, &other)) / 2.0;
        simd.add_scaled(&mut normal, -1.0, &other);
        sides = [Vec::new(), Vec::new()];
        for &member in candidates {
            sides[usize::from(simd.dot(points.get(member), &normal) < border)].push(member);
        }
        if sides.iter().any(Vec::is_empty) {
            // The points are too close for any cut, so any half is as good as another.
            let (first, second) = members.split_at(members.len() / 2);
            return Outcome::Halves(first.to_vec(), second.to_vec());
        }
    }
    let [first, second] = sides;
    Outcome::Halves(first, second)
}

/// What some pairs of members show of a cell.
struct Pairs {
    alignment: f32,
    /// One member of each pair that is closer than a knot is wide.
    close: Vec<u32>,
}

impl Pairs {
    /// `squares` are the members' squared distances from their mean.
    fn compare(
        simd: Simd,
        points: &Points,
        members: &[u32],
        squares: &[f32],
        knot_square: f32,
    ) -> Self {
        let len = members.len();
        let mut rng = fastrand::Rng::with_seed(0);
        let mut close = Vec::new();
        let point = |place: usize| points.get(members[place]);
        let pairs = PAIRS_MAX.min(2 * len);
        let mut products = 0.0;
        let mut lengths = 0.0;
        for first in (0..pairs).map(|pair| pair * len / pairs) {
            let second = (first + rng.usize(1..len)) % len;
            let between = simd.squared_distance(point(first), point(second));
            if between < knot_square {
                close.push(members[first]);
            }
            let [a, b, c] = [squares[first], squares[second], between].map(f64::from);
            products += ((a + b - c) / 2.0).powi(2);
            lengths += a * b;
        }
        // Near-copies mostly follow each other in time. Comparing rows half a knot apart finds
        // every such run.
        const STEP: usize = KNOT_ROWS_MIN / 2;
        for first in (STEP..len).step_by(STEP) {
            let between = simd.squared_distance(point(first - STEP), point(first));
            if between < knot_square {
                close.push(members[first]);
            }
        }
        // Zero over zero is NaN, which `min` turns into 1.
        Self { alignment: ((products / lengths).sqrt() as f32).min(1.0), close }
    }
}
