//! `--merge-within`, and the dry run that helps to choose its distances.

use anyhow::{Result, anyhow, bail};
use dormouse_ask::forecast::{MergeChoice, MergeDistance, MergeTrial};
use indicatif::HumanCount;
use serde_json::{Value, json};

use crate::terminal::{Align, Output, Table, merge_distances};

/// Reads `MODALITY=DISTANCE`, `MODALITY=none`, or a modality alone.
pub fn choice(text: &str) -> Result<MergeChoice> {
    let (modality, distance) = match text.rsplit_once('=') {
        None => (text, MergeDistance::Undecided),
        Some((name, word)) if word.trim().eq_ignore_ascii_case("none") => {
            (name, MergeDistance::Unset)
        }
        Some((name, number)) => {
            let wrong = |_| anyhow!("write it as MODALITY=DISTANCE, such as visual=0.05");
            (name, MergeDistance::Given(number.trim().parse().map_err(wrong)?))
        }
    };
    Ok(MergeChoice { modality: modality.trim().into(), distance })
}

/// Only a dry run may leave a distance undecided.
pub fn require_distances(choices: &[MergeChoice]) -> Result<()> {
    for MergeChoice { modality, distance } in choices {
        if *distance == MergeDistance::Undecided {
            bail!(
                "give a distance, as in --merge-within {modality}=0.05, or add --dry-run to see \
                 what a few different distances would merge"
            );
        }
    }
    Ok(())
}

pub fn to_json(trial: &MergeTrial) -> Value {
    let MergeTrial { merge_within, merged, left, largest_group, farthest_pair } = trial;
    json!({
        "merge_within": merge_within, "merged": merged, "left": left,
        "largest_group": largest_group, "farthest_pair": farthest_pair,
    })
}

pub fn print(trials: &[MergeTrial], output: &mut Output) -> Result<()> {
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
        table.row([merge_distances(&trial.merge_within), merged, left, largest, pair], output)?;
    }
    table.print_apart(output)?;
    if trials.iter().any(|trial| trial.merged > 0) {
        output.line("\nChoose the largest distance whose farthest pair still shows the same thing.")
    } else if trials.is_empty() {
        Ok(())
    } else {
        output.line(
            "\nNothing would merge. Besides being near, memories must be at the same place and have \
             the same tags,\nfields and note. Their vectors must be equal in each modality that has no distance.",
        )
    }
}
