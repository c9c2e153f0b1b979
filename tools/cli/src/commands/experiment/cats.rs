use anyhow::Result;
use dormouse::Store;
use dormouse_brain::experiments::cats::{self, Stage};
use dormouse_brain::learners::planning::Power;
use dormouse_robot::experiments::resumed;
use serde_json::Value;

use super::chart::percent;
use crate::terminal::{Align, Output, Table, fields};

const CHASES: u32 = 200;

pub fn run(seed: u64, store: Option<&Store>, output: &mut Output) -> Result<()> {
    // Rounded, so that 0.1 + 0.2 prints as 0.3.
    let tidy = |sums: &[f64]| sums.iter().map(|sum| (sum * 1e9).round() / 1e9).collect::<Vec<_>>();
    let sums = [
        ("plans", tidy(&cats::plans())),
        ("expected", tidy(&cats::expectations())),
        ("belief", tidy(&cats::beliefs(4, seed))),
    ];
    let mut json: Value = sums.iter().cloned().collect();
    let mut table = Table::<6>::new(std::array::from_fn(|at| match at.checked_sub(1) {
        None => ("mouse", Align::Left),
        Some(cat) => (Power::ALL[cat].1, Align::Right),
    }));
    let mut searches = [0; Power::ALL.len()];
    for (stage, stage_name) in Stage::ALL {
        let mut row = [const { String::new() }; 6];
        row[0] = stage_name.replace('_', " ");
        for (at, (power, name)) in Power::ALL.into_iter().enumerate() {
            let mut cat = stage.cat(power, seed);
            let rate = resumed(&mut cat, store, |cat| Ok(stage.catch_rate(cat, CHASES, seed)))?;
            searches[at] += cat.searches();
            json["catch_rate"][stage_name][name] = rate.into();
            row[at + 1] = percent(rate);
            json["searches"][name] = searches[at].into();
        }
        table.row(row, output)?;
    }
    if output.is_json {
        return output.json(&json);
    }
    let list = |sums: Vec<f64>| sums.iter().map(f64::to_string).collect::<Vec<_>>().join(", ");
    output.line(fields(sums.map(|(name, sums)| (name, list(sums)))))?;
    output.line(format_args!("\nCatches by each cat, in {CHASES} chases"))?;
    table.print(output)?;
    let [.., utility, learning] = searches;
    output.line(format_args!(
        "\nThe utility cat looked ahead {utility} times. With shortcuts, the learning cat did {learning} times."
    ))
}
