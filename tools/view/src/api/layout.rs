//! A spot for each memory: where it was made, or else how alike it is to the others.

use std::collections::BTreeMap;
use std::sync::Arc;

use dormouse::{Filter, MemoryId, Snapshot, Stats, Summary};

use super::selection::{position, sample};
use super::{Answer, Context};

/// A layout by similarity reads each vector from the disk, so it shows a sample of this many values.
const SAMPLE_VALUES: usize = 1 << 22;
const SAMPLE_MEMORIES: (usize, usize) = (1000, 20_000);

#[derive(Clone, Copy)]
pub(super) struct Point {
    pub id: MemoryId,
    pub score: f64,
    pub spot: [f64; 2],
}

#[derive(Default)]
pub(super) struct Layout {
    /// The modality that it is laid out by. Without one, places.
    pub modality: Option<String>,
    /// The one frame that the places are in. The empty name stands for none.
    pub frame: Option<String>,
    /// How many memories pass the filter.
    pub matches: usize,
    /// Those of them that have a spot, by rising id.
    pub points: Vec<Point>,
    pub is_sample: bool,
}

/// All that a layout depends on.
#[derive(PartialEq)]
pub(super) struct LayoutKey {
    revision: u64,
    damaged: usize,
    filter: Filter,
    wanted: Option<String>,
    hits: Vec<MemoryId>,
}

impl Layout {
    /// By the wanted modality or by places. If no memory has a spot in that layout, it is one in
    /// which some have. The `hits` of a search are never left out of a sample.
    ///
    /// The last one is kept, since zooming and paging ask for it again and again.
    pub fn get(
        context: &Context<'_>,
        filter: &Filter,
        wanted: Option<&str>,
        hits: &[MemoryId],
    ) -> Answer<Arc<Self>> {
        let Stats { revision, damaged, .. } = context.snapshot.stats();
        let key = LayoutKey {
            revision,
            damaged,
            filter: filter.clone(),
            wanted: wanted.map(Into::into),
            hits: hits.into(),
        };
        let mut kept = context.opened.caches.layout.lock();
        let layout = match kept.take().filter(|(old, _)| *old == key) {
            Some((_, layout)) => layout,
            None => Self::new(context, filter, wanted, hits)?.into(),
        };
        *kept = Some((key, Arc::clone(&layout)));
        Ok(layout)
    }

    fn new(
        context: &Context<'_>,
        filter: &Filter,
        wanted: Option<&str>,
        hits: &[MemoryId],
    ) -> Answer<Self> {
        let snapshot = &context.snapshot;
        let lay_out = |modality| match modality {
            Some(name) => Self::by_similarity(context, filter, name, hits),
            None => Self::by_place(snapshot, filter, hits),
        };
        let layout = lay_out(wanted)?;
        if !layout.points.is_empty() {
            return Ok(layout);
        }
        let other = snapshot.list(filter)?.find_map(|memory| {
            if memory.place.is_some() {
                return Some(None);
            }
            let mut modalities = snapshot.modalities().iter().enumerate();
            let (_, modality) = modalities.find(|&(at, _)| memory.has_modality(at))?;
            Some(Some(modality.name.as_str()))
        });
        other.map_or(Ok(layout), lay_out)
    }

    /// Two frames' coordinates have nothing in common, so only one is drawn: that of the best hit,
    /// or else the most common.
    fn by_place(snapshot: &Snapshot, filter: &Filter, hits: &[MemoryId]) -> Answer<Self> {
        // No frame is `None` and not "", since glibc's AVX-512 `memcmp` is very slow on empty strings.
        let (mut matches, mut by_frame) = (0, BTreeMap::<Option<&str>, Vec<Point>>::new());
        // Most stores have one frame, whose list then never has to grow.
        let mut room = Vec::with_capacity(snapshot.stats().memories);
        snapshot.list(filter)?.for_each(|memory| {
            matches += 1;
            if let Some(place) = memory.place {
                let points =
                    by_frame.entry(memory.frame).or_insert_with(|| std::mem::take(&mut room));
                points.push(Point::new(memory, [place.x, place.y]));
            }
        });
        let mut hits = hits.iter().filter_map(|&id| snapshot.summary(id).ok());
        let best = hits.find(|hit| hit.place.is_some()).map(|hit| hit.frame);
        let frames = by_frame.into_iter().rev();
        let chosen = frames.max_by_key(|(frame, points)| (Some(*frame) == best, points.len()));
        let (frame, points) =
            chosen.map(|(frame, points)| (frame.unwrap_or_default().into(), points)).unzip();
        Ok(Self { frame, matches, points: points.unwrap_or_default(), ..Self::default() })
    }

    fn by_similarity(
        context: &Context<'_>,
        filter: &Filter,
        name: &str,
        hits: &[MemoryId],
    ) -> Answer<Self> {
        let snapshot = &context.snapshot;
        let modality = position(snapshot, name)?;
        let (plane, with_vector) = (context.plane(modality)?, filter.clone().modality(name));
        let candidates = snapshot.count(&with_vector)?;
        let most = SAMPLE_VALUES / snapshot.modalities()[modality].width;
        let most = most.clamp(SAMPLE_MEMORIES.0, SAMPLE_MEMORIES.1);
        let (is_picked, mut points) = (sample(most, candidates), Vec::new());
        let picked = snapshot.list(&with_vector)?;
        picked.filter(|memory| is_picked(memory.id) || hits.contains(&memory.id)).for_each(
            |memory| {
                // A damaged vector has no spot, and its close-up says why.
                let vector = snapshot.vector(memory.id, name).ok().flatten();
                points.extend(vector.map(|vector| Point::new(memory, plane.project(&vector))));
            },
        );
        let (matches, is_sample) = (snapshot.count(filter)?, candidates > most);
        Ok(Self { modality: Some(name.into()), frame: None, matches, points, is_sample })
    }

    /// Names its coordinates. A zoom means something only in those that it was made in.
    pub fn space(&self) -> String {
        match &self.modality {
            Some(name) => format!("similar:{name}"),
            None => format!("places:{}", self.frame.as_deref().unwrap_or_default()),
        }
    }

    pub fn spot(&self, id: MemoryId) -> Option<[f64; 2]> {
        let at = self.points.binary_search_by_key(&id, |point| point.id).ok()?;
        Some(self.points[at].spot)
    }

    /// Of all spots: left, bottom, right and top.
    pub fn bounds(&self) -> Option<[f64; 4]> {
        let each = self.points.iter().map(|&Point { spot: [x, y], .. }| [x, y, x, y]);
        each.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])
    }
}

impl Point {
    fn new(memory: Summary<'_>, spot: [f64; 2]) -> Self {
        Self { id: memory.id, score: memory.score, spot }
    }
}
