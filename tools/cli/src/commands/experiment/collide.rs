use anyhow::Result;
use dormouse::Store;
use dormouse_robot::experiments::{Collisions, collide};
use serde_json::{Value, json};

use super::chart::bars;
use crate::terminal::{Output, count};

pub fn run(events: u32, seed: u64, store: Option<&Store>, output: &mut Output) -> Result<()> {
    let Collisions { chances, bumped, distance, chances_near, .. } = collide(events, seed, store)?;
    let (approaches, bumps) = (bumped.len(), bumped.iter().filter(|&&bumped| bumped).count());
    let mut text = format!(
        "Its answer to a bump, after {}\n{}\n\nWith sonars too, {bumps} of {approaches} drives at a wall ended in a bump.",
        count(events, "collision"),
        bars(&chances),
    );
    if let Some(metres) = distance {
        let (centimetres, bars) = (100.0 * metres, bars(&chances_near));
        text += &format!(
            "\nIt has learned that {centimetres:.0} cm foretells one. Its answer there\n{bars}"
        );
    }
    let object = |chances: Vec<(String, f64)>| chances.into_iter().collect::<Value>();
    let sonar = json!({
        "distance": distance.map(|metres| (f64::from(metres) * 1e3).round() / 1e3),
        "approaches": approaches, "bumps": bumps, "probabilities": object(chances_near),
    });
    output.report(
        &json!({ "probabilities": object(chances), "events": events, "sonar": sonar }),
        text,
    )
}
