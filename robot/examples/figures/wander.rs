//! The rule to beat: go straight, and turn to the more open side when something is near.

use dormouse_robot::sim::{Plan, Simulator};
use dormouse_robot::{Action, reward};

use crate::Result;

const TICKS: u32 = 15_000;

/// Its reward per tick, at the distance that suits this flat best.
pub fn best_reward(seed: u64) -> Result<f64> {
    [0.2, 0.3, 0.4].into_iter().try_fold(f64::MIN, |best, near| Ok(best.max(wander(seed, near)?)))
}

fn wander(seed: u64, near: f32) -> Result<f64> {
    let mut body = Simulator::new(Plan::generate(seed), seed).body()?;
    let mut rng = fastrand::Rng::with_seed(seed);
    let (mut turn, mut turning_ticks, mut sum) = (Action::Left, 0u32, 0.0);
    for _ in 0..TICKS {
        let readings = body.sense(false);
        let ranges @ [left, _, right] = readings.ranges;
        if turning_ticks == 0
            && (readings.blocked_ahead() || ranges.iter().any(|&range| range < near))
        {
            turn = if left > right { Action::Left } else { Action::Right };
            turning_ticks = rng.u32(3..12);
        }
        sum += f64::from(reward(&body));
        body.drive(if turning_ticks > 0 { turn } else { Action::Forward });
        turning_ticks = turning_ticks.saturating_sub(1);
    }
    Ok(sum / f64::from(TICKS))
}
