//! What a run has been through, in a fixed amount of room.

use std::collections::VecDeque;

use dormouse_brain::senses::Pose;
use dormouse_robot::{Action, Figures, Report, Tick, Today};
use serde::{Serialize, Serializer};
use serde_json::json;

const TRAIL_TICKS: usize = 200;
const VETOES_MAX: usize = 5;
/// When the curve has this many points, each two become one.
const CURVE_POINTS_MAX: usize = 120;
const CURVE_TICKS_FIRST: u64 = 10;

#[derive(Clone, Default, Serialize)]
pub(super) struct History {
    /// Waking ticks in this run.
    ticks: u64,
    /// The whole day, with the runs before this one.
    #[serde(serialize_with = "serialize_today")]
    today: Today,
    /// Who decided last, with an emergency's cause.
    decider: String,
    /// The latest first.
    vetoes: VecDeque<Veto>,
    trail: VecDeque<[f32; 2]>,
    curve: Curve,
    /// Whether something woke it from its last REM.
    grouchy: bool,
}

#[derive(Clone, Serialize)]
struct Veto {
    reason: String,
    action: String,
    /// The last tick of the run that it was given in.
    tick: u64,
}

#[derive(Clone, Serialize)]
struct Curve {
    ticks_per_point: u64,
    /// The mean reward of a tick.
    points: Vec<f32>,
    /// Of the point to come.
    #[serde(skip)]
    sum: f32,
}

impl History {
    pub fn add(&mut self, report: Report<'_>, today: &Today, pose: Pose) {
        match report {
            Report::Tick { tick, .. } => {
                self.today.clone_from(today);
                self.add_tick(tick, pose);
            }
            // A run may begin with the night. The page shows the day's sums until the morning.
            Report::Nrem => self.today.clone_from(today),
            Report::Day { sleep: Some(sleep), .. } => self.grouchy = sleep.grouchy,
            _ => {}
        }
    }

    fn add_tick(&mut self, tick: &Tick, pose: Pose) {
        self.ticks += 1;
        self.decider = tick.decider.to_string();
        self.trail.push_front([pose.x, pose.y]);
        self.trail.truncate(TRAIL_TICKS);
        self.curve.add(self.ticks, tick.reward);
        // The first veto is that of the action which the brain preferred.
        if let Some(veto) = tick.vetoes.first() {
            let action = format!("{:?}", Action::ALL[veto.action]);
            self.vetoes.retain(|older| older.reason != veto.reason);
            self.vetoes.push_front(Veto { reason: veto.reason.clone(), action, tick: self.ticks });
            self.vetoes.truncate(VETOES_MAX);
        }
    }
}

fn serialize_today<S: Serializer>(today: &Today, serializer: S) -> Result<S::Ok, S::Error> {
    let Figures { ticks, reward, collisions, good, bad, .. } = today.figures;
    let deciders: Vec<_> = today.figures.decided().collect();
    let json = json!({
        "ticks": ticks, "reward": reward, "collisions": collisions, "good": good, "bad": bad,
        "deciders": deciders, "is_partial": today.is_partial,
    });
    json.serialize(serializer)
}

impl Default for Curve {
    fn default() -> Self {
        Self { ticks_per_point: CURVE_TICKS_FIRST, points: Vec::new(), sum: 0.0 }
    }
}

impl Curve {
    fn add(&mut self, ticks: u64, reward: f32) {
        self.sum += reward;
        if ticks.is_multiple_of(self.ticks_per_point) {
            self.points.push(std::mem::take(&mut self.sum) / self.ticks_per_point as f32);
        }
        if self.points.len() == CURVE_POINTS_MAX {
            self.points = self.points.chunks(2).map(|pair| (pair[0] + pair[1]) / 2.0).collect();
            self.ticks_per_point *= 2;
        }
    }
}
