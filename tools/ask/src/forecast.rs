//! What a change to a store would do, worked out without making it.

use std::collections::{BTreeMap, HashSet};

use dormouse::{Dreams, Filter, Forecast, MemoryId, Result, SettingsPatch, Snapshot};

/// The multiples of a given distance that [`merge_trials`] tries.
const FACTORS: [f64; 5] = [0.25, 0.5, 1.0, 2.0, 4.0];

/// The setting `merge_within`: a distance for each modality that has one.
pub type MergeDistances = BTreeMap<String, f64>;

/// What the user wants one modality's merge distance to be.
#[derive(Clone)]
pub struct MergeChoice {
    /// The modality's name.
    pub modality: String,
    /// Its new distance.
    pub distance: MergeDistance,
}

/// A modality's new merge distance.
#[derive(Clone, Copy, PartialEq)]
pub enum MergeDistance {
    /// Memories merge within this distance.
    Given(f64),
    /// The modality has no distance any more.
    Unset,
    /// The user wants suggestions.
    Undecided,
}

impl MergeChoice {
    /// Changes a store's distances. An undecided distance counts as 0.
    pub fn apply(&self, distances: &mut MergeDistances) {
        match self.distance {
            MergeDistance::Given(distance) => distances.insert(self.modality.clone(), distance),
            MergeDistance::Undecided => distances.insert(self.modality.clone(), 0.0),
            MergeDistance::Unset => distances.remove(&self.modality),
        };
    }
}

/// What the next night would merge under some distances.
pub struct MergeTrial {
    /// The distances.
    pub merge_within: MergeDistances,
    /// How many memories would be merged into others.
    pub merged: usize,
    /// How many would be left.
    pub left: usize,
    /// The most memories that would become one.
    pub largest_group: usize,
    /// A survivor and the memory that is least like it. If these two show the same thing, the other
    /// pairs will too.
    pub farthest_pair: Option<[MemoryId; 2]>,
}

/// Tries up to five sets of distances, from small to large, under the other settings in `patch`.
///
/// Undecided distances go through the engine's suggestions, while the given ones stay fixed. If
/// none is undecided, the given ones go from a quarter to four times their value.
pub fn merge_trials(
    snapshot: &Snapshot,
    choices: &[MergeChoice],
    patch: &SettingsPatch,
) -> Result<Vec<MergeTrial>> {
    // A modality that is about to be added or renamed has no vectors under its new name yet.
    let choices = choices.iter().filter(|choice| snapshot.modality(&choice.modality).is_ok());
    let has_undecided = choices.clone().any(|choice| choice.distance == MergeDistance::Undecided);
    let mut fixed = snapshot.settings().merge_within.clone();
    let mut varied = Vec::new();
    for choice in choices {
        choice.apply(&mut fixed);
        let candidates = match choice.distance {
            MergeDistance::Undecided => snapshot.merge_distances_to_try(&choice.modality)?,
            MergeDistance::Given(distance) if !has_undecided => {
                FACTORS.map(|factor| factor * distance).into()
            }
            MergeDistance::Given(_) | MergeDistance::Unset => continue,
        };
        varied.push((&choice.modality, candidates));
    }
    if varied.is_empty() {
        return Ok(Vec::new());
    }
    let mut sets = vec![fixed; FACTORS.len()];
    for (modality, candidates) in varied {
        for (distances, candidate) in sets.iter_mut().zip(candidates) {
            distances.insert(modality.clone(), candidate);
        }
    }
    sets.dedup();
    sets.into_iter().map(|distances| MergeTrial::run(snapshot, distances, patch)).collect()
}

impl MergeTrial {
    fn run(
        snapshot: &Snapshot,
        merge_within: MergeDistances,
        patch: &SettingsPatch,
    ) -> Result<Self> {
        let patch = SettingsPatch { merge_within: Some(merge_within.clone()), ..patch.clone() };
        let merges = snapshot.forecast_merges(patch)?;
        let absorbed_counts = merges.iter().map(|merge| merge.absorbed.len());
        let merged = absorbed_counts.clone().sum();
        // Each merge lists what it absorbs from near to far.
        let pairs = merges.iter().filter_map(|merge| {
            let &(absorbed, distance) = merge.absorbed.last()?;
            Some(([merge.survivor, absorbed], distance))
        });
        Ok(Self {
            merge_within,
            merged,
            left: snapshot.stats().memories - merged,
            largest_group: absorbed_counts.max().map_or(1, |absorbed| absorbed + 1),
            farthest_pair: pairs.max_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(pair, _)| pair),
        })
    }
}

/// What is lost when some modalities are dropped.
#[derive(Default)]
pub struct Dropped {
    /// The vectors of memories. Those of dreams are not counted.
    pub vectors: usize,
    /// The dreams that have no other vector.
    pub dreams: usize,
}

impl Dropped {
    /// Counts what would go with the modalities of these names.
    pub fn count(snapshot: &Snapshot, names: &[String]) -> Result<Self> {
        let mut dropped = Self::default();
        if names.is_empty() {
            return Ok(dropped);
        }
        for name in names {
            dropped.vectors += snapshot.count(&Filter::new().modality(name))?;
        }
        let modalities = snapshot.modalities().iter().enumerate();
        let kept = modalities.filter(|(_, modality)| !names.contains(&modality.name));
        for dream in snapshot.list(&Filter::new().dreams(Dreams::Only))? {
            let stays = kept.clone().any(|(position, _)| dream.has_modality(position));
            dropped.dreams += usize::from(!stays);
        }
        Ok(dropped)
    }
}

/// Whether a memory with a vector outlasts this NREM, so that there is something to dream of.
pub fn can_dream_after(snapshot: &Snapshot, nrem: &Forecast) -> Result<bool> {
    let forgotten: HashSet<_> = nrem.forgotten.iter().collect();
    for modality in snapshot.modalities() {
        let members = Filter::new().modality(&modality.name);
        if snapshot.list(&members)?.any(|memory| !forgotten.contains(&memory.id)) {
            return Ok(true);
        }
    }
    Ok(false)
}
