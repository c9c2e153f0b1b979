//! `--merge-within`, and the dry run that helps to choose its distances.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use dormouse::{MemoryId, SettingsPatch, Snapshot};
use indicatif::HumanCount;
use serde::Serialize;

use crate::terminal::{Align, Output, Table};

/// A dry run tries so many times the distances that it is given.
const FACTORS: [f64; 5] = [0.25, 0.5, 1.0, 2.0, 4.0];

pub type Distances = BTreeMap<String, f64>;

/// One `--merge-within`.
#[derive(Clone)]
pub struct Choice {
    modality: String,
    distance: Distance,
}

#[derive(Clone, Copy, PartialEq)]
enum Distance {
    Given(f64),
    None,
    /// The dry run suggests some.
    Open,
}

pub fn choice(text: &str) -> Result<Choice> {
    let (modality, distance) = match text.rsplit_once('=') {
        None => (text, Distance::Open),
        Some((name, none)) if none.trim().eq_ignore_ascii_case("none") => (name, Distance::None),
        Some((name, number)) => {
            let wrong = |_| anyhow!("write it as MODALITY=DISTANCE, such as visual=0.05");
            (name, Distance::Given(number.trim().parse().map_err(wrong)?))
        }
    };
    Ok(Choice { modality: modality.trim().into(), distance })
}

/// Only a dry run may leave a distance open.
pub fn require_distances(choices: &[Choice]) -> Result<()> {
    if let Some(Choice { modality, .. }) = choices.iter().find(|it| it.distance == Distance::Open) {
        bail!(
            "give a distance, as in --merge-within {modality}=0.05, or add --dry-run to see what \
             each of a few would merge"
        );
    }
    Ok(())
}

/// The store's distances, as the choices leave them. An open one counts as 0.
pub fn apply(choices: &[Choice], mut distances: Distances) -> Distances {
    for Choice { modality, distance } in choices.iter().cloned() {
        match distance {
            Distance::Given(distance) => distances.insert(modality, distance),
            Distance::Open => distances.insert(modality, 0.0),
            Distance::None => distances.remove(&modality),
        };
    }
    distances
}

/// What the next night would merge under some distances.
#[derive(Serialize)]
pub struct Trial {
    merge_within: Distances,
    merged: usize,
    left: usize,
    largest_group: usize,
    /// A survivor and the memory that is least like it. If these two are of the same thing, the
    /// other pairs will be too.
    farthest_pair: Option<[MemoryId; 2]>,
}

/// Tries five sets of distances. Those left open rise through the engine's suggestions, or if there
/// are none such, the given ones rise from a quarter to four times.
pub fn trials(
    snapshot: &Snapshot,
    choices: &[Choice],
    patch: &SettingsPatch,
) -> Result<Vec<Trial>> {
    // A modality that the same command adds or renames has no vectors under its new name yet.
    let stored = choices.iter().filter(|choice| snapshot.modality(&choice.modality).is_ok());
    let choices: Vec<_> = stored.cloned().collect();
    let has_open = choices.iter().any(|choice| choice.distance == Distance::Open);
    let mut ladders = Vec::new();
    for Choice { modality, distance } in &choices {
        match *distance {
            Distance::Open => ladders.push((modality, snapshot.merge_distances_to_try(modality)?)),
            Distance::Given(distance) if !has_open => {
                ladders.push((modality, FACTORS.map(|factor| factor * distance).into()));
            }
            Distance::Given(_) | Distance::None => {}
        }
    }
    let fixed = apply(&choices, snapshot.settings().merge_within.clone());
    let at_rung = |rung: usize| {
        let mut distances = fixed.clone();
        distances.extend(ladders.iter().map(|(name, ladder)| (name.to_string(), ladder[rung])));
        distances
    };
    let mut sets: Vec<_> =
        (0..if ladders.is_empty() { 0 } else { FACTORS.len() }).map(at_rung).collect();
    sets.dedup();
    sets.into_iter().map(|distances| Trial::run(snapshot, distances, patch)).collect()
}

impl Trial {
    fn run(snapshot: &Snapshot, merge_within: Distances, patch: &SettingsPatch) -> Result<Self> {
        let patch = SettingsPatch { merge_within: Some(merge_within.clone()), ..patch.clone() };
        let merges = snapshot.forecast_merges(patch)?;
        let groups = merges.iter().map(|merge| merge.absorbed.len());
        let merged = groups.clone().sum();
        let ends = merges.iter().filter_map(|it| Some((it.survivor, *it.absorbed.last()?)));
        let farthest = ends.max_by(|(_, (_, a)), (_, (_, b))| a.total_cmp(b));
        Ok(Self {
            merge_within,
            merged,
            left: snapshot.stats().memories - merged,
            largest_group: groups.max().map_or(1, |absorbed| absorbed + 1),
            farthest_pair: farthest.map(|(survivor, (absorbed, _))| [survivor, absorbed]),
        })
    }
}

/// As they are typed: `visual=0.05 laser=0.3`.
pub fn describe(distances: &Distances) -> String {
    let each: Vec<_> = distances.iter().map(|(name, within)| format!("{name}={within}")).collect();
    if each.is_empty() { "none".into() } else { each.join(" ") }
}

pub fn print(trials: &[Trial], output: &mut Output) -> Result<()> {
    let mut table = Table::new([
        ("merge within", Align::Left),
        ("merged", Align::Right),
        ("left", Align::Right),
        ("largest group", Align::Right),
        ("farthest pair", Align::Left),
    ]);
    for trial in trials {
        let [merged, left, largest] = [trial.merged, trial.left, trial.largest_group]
            .map(|count| HumanCount(count as u64).to_string());
        let pair = trial.farthest_pair.map_or("none".into(), |[a, b]| format!("{a} and {b}"));
        table.row([describe(&trial.merge_within), merged, left, largest, pair], output)?;
    }
    table.print_apart(output)?;
    if trials.iter().any(|trial| trial.merged > 0) {
        output.line("\nChoose the largest distance whose farthest pair still shows the same thing.")
    } else if trials.is_empty() {
        Ok(())
    } else {
        output.line(
            "\nMemories merge only if they are also at one place, have the same tags, fields and \
             note, and have\nequal vectors in each modality that is given no distance.",
        )
    }
}
