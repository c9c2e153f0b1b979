//! One hit for each visit, instead of ten frames of the same moment.
//!
//! A visit is a stretch of time in which the robot kept seeing the same scene. Matches are taken
//! best first. Each joins a visit if it shows the same scene as one of that visit's memories and is
//! within two seconds of it. Otherwise it is the hit of a new visit.
//!
//! ```text
//! second   0     1     2     3     4    …   600   601
//! scene    sink  sink  sink  door  door     sink  sink
//! rank     3     1     2     6     7        4     5
//! hit            1st         3rd            2nd
//! ```
//!
//! A robot that stands still for an hour has its best matches scattered over that hour, and
//! thousands more behind them. So each new hit's scene is followed through time until the robot
//! looks away. If it stays in view for a minute, that whole stay is the visit, and later searches
//! leave it out.

use std::cell::Cell;
use std::collections::{BTreeMap, HashSet};

use dormouse::{
    Condition, Explanation, Filter, Hit, MemoryId, Metric, Query, Result, Snapshot, Summary, Time,
    if_sound,
};

const SECOND_NS: i64 = 1_000_000_000;
/// A scene that is out of view for longer than this is visited anew.
const GAP_NS_MAX: i64 = 2 * SECOND_NS;
/// A scene is followed across this much time if nothing else was seen, or during a stay.
const STEP_NS_MAX: i64 = 10 * SECOND_NS;
/// Memories that are closer in time than this are not a camera's frames. They are more likely
/// photos that were dated as they were copied, so they never share a visit.
const GAP_NS_MIN: u64 = 5_000_000;
/// Everything within a stay of this length belongs to it.
const STAY_NS_MIN: i64 = 60 * SECOND_NS;
/// Two views of the same scene have vectors with at least this cosine.
const SIMILARITY_MIN: f32 = 0.9;
/// They were also taken within this many metres of each other, if both have a place.
const METRES_MAX: f64 = 1.0;
/// And they faced the same way within this angle, if both have an orientation.
const RADIANS_MAX: f64 = 30_f64.to_radians();
/// This many memories of each step are looked at while a scene is followed.
const PROBES: usize = 10;
/// The first search asks for this many matches for each visit that is wanted.
const MATCHES_PER_VISIT: usize = 64;
/// Each further search asks for this many times more.
const GROWTH: usize = 4;
/// A filter holds only this many tests. Further stays are skipped match by match.
const STAYS_FILTERED_MAX: usize = 256;

/// A stretch of time in which the robot kept seeing the same scene.
#[derive(Clone, Copy, Debug)]
pub struct Visit {
    /// Its best match.
    pub hit: Hit,
    /// The time of the first memory that was found to belong to it.
    pub since: Time,
    /// The time of the last.
    pub until: Time,
}

/// Groups the matches of one query into visits.
///
/// ```
/// # use dormouse::{Filter, Metric, Query, Store};
/// # let folder = tempfile::tempdir().unwrap();
/// # let store = Store::builder().modality("visual", 2, Metric::Cosine).open(folder.path())?;
/// let (snapshot, filter) = (store.snapshot(), Filter::new().tag("kitchen"));
/// let query = Query::new("visual", &[0.6, 0.8]);
/// let (visits, _cost) = dormouse_ask::Visits::new(&snapshot, "visual", &filter).recall(&query, 5)?;
/// # Ok::<(), dormouse::Error>(())
/// ```
pub struct Visits<'a> {
    snapshot: &'a Snapshot,
    modality: &'a str,
    filter: &'a Filter,
    visits: Vec<Visit>,
    /// The memories that belong to a visit so far, each with that visit's position.
    members: BTreeMap<(Time, MemoryId), (View<'a>, usize)>,
    /// The first and last time of each long stay.
    stays: Vec<(Time, Time)>,
    /// How many vectors were read to compare scenes.
    reads: Cell<usize>,
}

impl<'a> Visits<'a> {
    /// Scenes are compared in `modality`, and only memories that pass the filter take part.
    pub fn new(snapshot: &'a Snapshot, modality: &'a str, filter: &'a Filter) -> Self {
        Self {
            snapshot,
            modality,
            filter,
            visits: Vec::new(),
            members: BTreeMap::new(),
            stays: Vec::new(),
            reads: Cell::new(0),
        }
    }

    /// The best `limit` visits, best first, and what all their searches cost. There are fewer only
    /// if the matches run out. The query's own limit and filter are replaced.
    ///
    /// # Errors
    /// As [`Snapshot::recall`].
    pub fn recall(mut self, query: &Query<'_>, limit: usize) -> Result<(Vec<Visit>, Explanation)> {
        let mut wanted = limit.saturating_mul(MATCHES_PER_VISIT);
        let mut seen = HashSet::new();
        let mut earlier_cost: Option<Explanation> = None;
        loop {
            let search = query.clone().limit(wanted).filter(self.filter_without_stays()?);
            let (matches, mut cost) = self.snapshot.explain(search)?;
            if let Some(earlier) = earlier_cost {
                cost.scanned += earlier.scanned;
                cost.measured += earlier.measured;
                cost.reads += earlier.reads;
            }
            for &hit in &matches {
                if self.visits.len() < limit && seen.insert(hit.id) {
                    self.add(hit)?;
                }
            }
            if self.visits.len() == limit || matches.len() < wanted {
                cost.reads += self.reads.get();
                return Ok((self.visits, cost));
            }
            wanted = wanted.saturating_mul(GROWTH);
            earlier_cost = Some(cost);
        }
    }

    fn filter_without_stays(&self) -> Result<Filter> {
        let mut filter = self.filter.clone();
        for (since, until) in self.stays.iter().take(STAYS_FILTERED_MAX) {
            let times = [("since", since.to_string()), ("until", until.to_string())];
            filter = filter.condition(Condition::new("time not between :since and :until", times)?);
        }
        Ok(filter)
    }

    /// Puts a match into the visit that it belongs to, or starts one.
    fn add(&mut self, hit: Hit) -> Result<()> {
        let memory = self.snapshot.summary(hit.id)?;
        let alone = Visit { hit, since: memory.time, until: memory.time };
        if memory.is_dream {
            // A dream was not seen at its time, so it is no part of any visit.
            self.visits.push(alone);
            return Ok(());
        }
        if self.stays.iter().any(|&(since, until)| (since..=until).contains(&memory.time)) {
            return Ok(());
        }
        let Some(view) = self.view(memory)? else { return Ok(()) };
        if let Some(position) = self.visit_of(&view) {
            self.join(view, position);
            return Ok(());
        }
        let position = self.visits.len();
        self.visits.push(alone);
        let since = self.follow(&view, -1, position)?;
        let until = self.follow(&view, 1, position)?;
        if until.0.saturating_sub(since.0) >= STAY_NS_MIN {
            self.stays.push((since, until));
        }
        self.join(view, position);
        Ok(())
    }

    /// The position of the visit that has a view of the same scene at about the same time.
    fn visit_of(&self, view: &View<'_>) -> Option<usize> {
        let Summary { time, id, .. } = view.memory;
        let first = (shifted(time, -GAP_NS_MAX), MemoryId(0));
        let last = (shifted(time, GAP_NS_MAX), MemoryId(u64::MAX));
        // The nearest in time are the likeliest, so each side is searched from the view outwards.
        let mut earlier = self.members.range(first..(time, id)).rev();
        let mut later = self.members.range((time, id)..=last);
        loop {
            let pair = [earlier.next(), later.next()];
            if pair.iter().all(Option::is_none) {
                return None;
            }
            for (_, (member, position)) in pair.into_iter().flatten() {
                if member.memory.id == id || member.shows_scene_of(view) {
                    return Some(*position);
                }
            }
        }
    }

    fn join(&mut self, view: View<'a>, position: usize) {
        let (visit, time) = (&mut self.visits[position], view.memory.time);
        (visit.since, visit.until) = (visit.since.min(time), visit.until.max(time));
        self.members.insert((time, view.memory.id), (view, position));
    }

    /// Follows a hit's scene back (-1) or forth (1) in time, and returns when it was last in view.
    fn follow(&mut self, hit: &View<'_>, direction: i64, position: usize) -> Result<Time> {
        let mut edge = hit.memory.time;
        while let Some(view) = self.next_view(hit, edge, direction)? {
            edge = view.memory.time;
            self.join(view, position);
        }
        Ok(edge)
    }

    /// A view of the hit's scene that is one step beyond `edge`, and as far as a sample can find.
    fn next_view(&self, hit: &View<'_>, edge: Time, direction: i64) -> Result<Option<View<'a>>> {
        let end = shifted(edge, direction * STEP_NS_MAX);
        let since = edge.min(end).max(self.filter.since.unwrap_or(Time(i64::MIN)));
        let until = edge.max(end).min(self.filter.until.unwrap_or(Time(i64::MAX)));
        let window = self.filter.clone().since(since).until(until).modality(self.modality);
        let memories = self.snapshot.list(&window)?.filter(|memory| !memory.is_dream);
        let gaps: Vec<_> =
            memories.map(|memory| ((memory.time.0 - edge.0).abs(), memory.id)).collect();

        // For a fast camera the step is `GAP_NS_MAX`. For a slow one it reaches just past the next
        // frame.
        let half = GAP_NS_MAX / 2;
        let next = gaps.iter().map(|(gap, _)| *gap).filter(|gap| *gap > half).min();
        let is_staying = edge.0.abs_diff(hit.memory.time.0) >= STAY_NS_MIN as u64;
        let step = if is_staying { STEP_NS_MAX } else { next.unwrap_or(half) + half };

        // The farthest memory of each part of the step, so that a fast camera costs no more reads.
        let mut probes = [None; PROBES];
        for (gap, id) in gaps.into_iter().filter(|(gap, _)| (1..=step).contains(gap)) {
            let probe = &mut probes[(gap - 1) as usize * PROBES / step as usize];
            *probe = Some((gap, id)).max(*probe);
        }
        for (_, id) in probes.into_iter().rev().flatten() {
            let view = self.view(self.snapshot.summary(id)?)?;
            if view.as_ref().is_some_and(|view| view.shows_scene_of(hit)) {
                return Ok(view);
            }
        }
        Ok(None)
    }

    /// Returns `None` if the memory is damaged, since recall leaves such memories out.
    fn view(&self, memory: Summary<'a>) -> Result<Option<View<'a>>> {
        self.reads.update(|reads| reads + 1);
        let vector = if_sound(self.snapshot.vector(memory.id, self.modality))?.flatten();
        let Some(mut vector) = vector else { return Ok(None) };
        if self.snapshot.modality(self.modality)?.metric == Metric::Cosine {
            let scale = dot(&vector, &vector).sqrt().recip();
            for value in &mut vector {
                *value *= scale;
            }
        }
        Ok(Some(View { memory, squared_length: dot(&vector, &vector), vector }))
    }
}

/// A memory with its vector, which has length 1 if the modality ignores lengths.
struct View<'a> {
    memory: Summary<'a>,
    vector: Vec<f32>,
    squared_length: f32,
}

impl View<'_> {
    fn shows_scene_of(&self, other: &View<'_>) -> bool {
        // This is the cosine for vectors of equal length, and less for others. So a short scan is
        // not taken for a long one of the same shape.
        let mean_squared_length = self.squared_length.midpoint(other.squared_length);
        self.memory.time.0.abs_diff(other.memory.time.0) >= GAP_NS_MIN
            && are_near(&self.memory, &other.memory)
            && dot(&self.vector, &other.vector) >= SIMILARITY_MIN * mean_squared_length
    }
}

/// Whether their poses, as far as both have one, allow them to show the same scene.
fn are_near(a: &Summary<'_>, b: &Summary<'_>) -> bool {
    let places = a.place.zip(b.place);
    let orientations = a.orientation.zip(b.orientation);
    places.is_none_or(|(here, there)| a.frame == b.frame && here.distance(there) <= METRES_MAX)
        && orientations.is_none_or(|(one, other)| one.angle_to(other) <= RADIANS_MAX)
}

fn shifted(time: Time, offset_ns: i64) -> Time {
    Time(time.0.saturating_add(offset_ns))
}

/// It keeps several sums, so that the compiler can use vector instructions.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    const LANES: usize = 16;
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}
