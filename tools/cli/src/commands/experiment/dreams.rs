use anyhow::{Context, Result};
use dormouse_robot::experiments::{Arm, DreamTrials, dreams};
use serde_json::json;

use crate::terminal::{Align, Output, Table, count};

pub fn run(seed: u64, steps_max: Option<u64>, output: &mut Output) -> Result<()> {
    let folder = tempfile::tempdir().context("cannot make a directory for the robots' stores")?;
    if !output.is_json {
        output
            .line("A robot grows up, meets a cat, and lives on until its log has lost that...")?;
    }
    let DreamTrials { meetings, with_dreams, without, .. } =
        dreams(seed, steps_max, folder.path())?;
    let hits = |meetings: &[bool]| meetings.iter().filter(|&&hit| hit).count();
    let reward = |arm: &Arm| arm.reward_per_day.round() as i64;
    if output.is_json {
        return output.json(&json!({
            "trials": with_dreams.trials.len(),
            "hits_with_dreams": hits(&with_dreams.trials), "hits_without": hits(&without.trials),
            "meetings": meetings.len(), "hits_in_meetings": hits(&meetings),
            "days": with_dreams.days,
            "reward_with_dreams": reward(&with_dreams), "reward_without": reward(&without),
            "updates_with_dreams": with_dreams.updates, "updates_without": without.updates,
        }));
    }

    output.line(format_args!(
        "It ran into the cat in {} of {}. Two copies then lived {} without one.\n\
         Each had a cat put in its way in {}, with recall, lessons and learning off.\n",
        hits(&meetings),
        count(meetings.len(), "meeting"),
        count(with_dreams.days, "day"),
        count(with_dreams.trials.len(), "trial"),
    ))?;
    let mut table = Table::new([
        ("copy", Align::Left),
        ("ran into the cat", Align::Right),
        ("reward a day", Align::Right),
        ("updates", Align::Right),
    ]);
    for (name, arm) in [("with dreams", &with_dreams), ("without", &without)] {
        let (hits, reward, updates) = (hits(&arm.trials), reward(arm), arm.updates);
        table.row(
            [name.into(), hits.to_string(), reward.to_string(), updates.to_string()],
            output,
        )?;
    }
    table.print(output)
}
