//! Ten days, as `dormouse run --sim` lives them.

use dormouse_robot::sim::{Plan, Simulator, Tally};
use dormouse_robot::{Figures, Options, Report, Robot};

use crate::pose::Errors;
use crate::{Change, Result, open};

pub const TICKS: u64 = 30_000;
/// The days before it has mostly stopped acting at random.
const YOUTH_DAYS: usize = 5;
pub const YOUTH_TICKS: u64 = 15_000;

pub struct Life {
    days: Vec<Figures>,
    pub whole: Figures,
    pub tally: Tally,
    /// Of its pose, once it is grown.
    pub errors: Errors,
}

impl Life {
    pub fn live(seed: u64, change: Change) -> Result<Self> {
        let (folder, mut options, mut days) = (tempfile::tempdir()?, Options::default(), vec![]);
        options.seed = seed;
        change(&mut options);
        let world = Simulator::new(Plan::generate(seed), seed);
        let mut robot = Robot::open(&open(folder.path())?, world.body()?, options)?;
        let (start, mut errors) = (world.pose(), Errors::default());
        let whole = robot.live(TICKS, |robot, report| match report {
            Report::Tick { .. } if days.len() >= YOUTH_DAYS => errors.add(start, robot),
            Report::Day { figures, .. } => days.push(figures.clone()),
            _ => {}
        })?;
        Ok(Self { days, whole, tally: world.tally(), errors })
    }

    /// Of a day, once it is grown.
    pub fn reward(&self) -> f64 {
        let days = &self.days[YOUTH_DAYS..];
        days.iter().map(|day| day.reward).sum::<f64>() / days.len() as f64
    }

    /// From the first day to the last.
    pub fn change(&self, figure: impl Fn(&Figures) -> f64) -> String {
        let [first, last] = [0, self.days.len() - 1].map(|day| figure(&self.days[day]));
        format!("{first:.0} → {last:.0}")
    }
}
