//! What is shown of a life: a status line, a line for each day, and one for the run.

use std::time::{Duration, Instant};

use anyhow::Result;
use console::style;
use dormouse::{MemoryId, Store};
use dormouse_robot::sim::{Simulator, Tally};
use dormouse_robot::{Board, Decider, Figures, Report, Robot, Sleep};
use serde_json::{Value, json};

use crate::terminal::{Output, count, progress};

const STATUS_PERIOD: Duration = Duration::from_millis(90);
/// The deciders whose ticks have a column.
const LEARNERS: [Decider; 4] = [Decider::Reflex, Decider::Lesson, Decider::Plan, Decider::Habit];

/// What came and went in a day, or in several. Dreams are left out.
#[derive(Clone, Copy, Default)]
pub struct Turnover {
    pub new: usize,
    pub merged: usize,
    pub forgotten: usize,
}

/// Lets a robot live, and prints what happens.
pub struct Journal<'a> {
    store: &'a Store,
    /// The last id that had been given when the day began.
    last_id: MemoryId,
    world: Option<&'a Simulator>,
    /// The world's tally when the run began.
    run_start: Tally,
    /// The world's tally when the day began.
    day_start: Tally,
    shown: Instant,
    /// The days so far.
    pub days: Vec<Figures>,
    pub turnover: Turnover,
}

impl<'a> Journal<'a> {
    pub fn new(store: &'a Store, world: Option<&'a Simulator>) -> Self {
        let tally = world.map(Simulator::tally).unwrap_or_default();
        Self {
            store,
            last_id: store.snapshot().stats().last_id,
            world,
            run_start: tally,
            day_start: tally,
            shown: Instant::now(),
            days: Vec::new(),
            turnover: Turnover::default(),
        }
    }

    /// `observe` hears of everything too. If it or the output fails, the robot stops.
    pub fn live<B: Board>(
        &mut self,
        robot: &mut Robot<B>,
        ticks: u64,
        output: &mut Output,
        mut observe: impl FnMut(&Robot<B>, Report<'_>) -> Result<()>,
    ) -> Result<Figures> {
        let mut outcome = Ok(());
        let figures = robot.live(ticks, |robot, report| {
            if outcome.is_ok() {
                outcome = observe(robot, report).and_then(|()| self.show(robot, report, output));
                if outcome.is_err() {
                    robot.body().brake().pull();
                }
            }
        })?;
        outcome.and(Ok(figures))
    }

    fn show<B: Board>(
        &mut self,
        robot: &Robot<B>,
        report: Report<'_>,
        output: &mut Output,
    ) -> Result<()> {
        match report {
            Report::Day { number, figures, sleep } => self.day(number, figures, sleep, output)?,
            Report::Tick { .. } | Report::Rem { .. } if self.shown.elapsed() < STATUS_PERIOD => {}
            _ => {
                self.shown = Instant::now();
                progress::status(status(robot, report));
            }
        }
        Ok(())
    }

    pub fn sum_up(&self, run: &Figures, output: &mut Output) -> Result<()> {
        let deciders = run.decided().filter(|&(_, ticks)| ticks > 0);
        let deciders: Vec<_> = deciders.map(|(name, ticks)| format!("{name} {ticks}")).collect();
        let mut text = format!(
            "Lived {} and {}: reward {:.1}, {}, {}. The network reacts in {:.0} µs.",
            count(run.ticks, "tick"),
            count(run.sleeps, "night"),
            run.reward,
            count(run.collisions, "collision"),
            count(run.late_ticks, "late tick"),
            run.reaction_median().as_secs_f64() * 1e6,
        );
        if run.evicted > 0 {
            text += &format!(" The budget evicted {}.", count(run.evicted, "memory"));
        }
        if run.ticks > 0 {
            text += &format!("\nTicks decided by: {}.", deciders.join(", "));
        }
        output.report(&self.json(run, self.run_start), text)
    }

    fn day(
        &mut self,
        number: u64,
        day: &Figures,
        sleep: Option<Sleep>,
        output: &mut Output,
    ) -> Result<()> {
        if self.days.is_empty() && !output.is_json {
            let [good, bad] =
                if self.world.is_some() { ["balls", "cats"] } else { ["good", "bad"] };
            let learners = LEARNERS.map(|learner| format!("{:>6}  ", learner.name())).concat();
            let night = "  new  merged  forgot    kept  dreams";
            let header = format!(
                "  day   ticks   reward  collisions  {good:>5}  {bad:>4}  {learners}{night}"
            );
            output.line(style(header).bold())?;
        }
        let Sleep { consolidated, merged, forgotten, dreams, grouchy, .. } =
            sleep.unwrap_or_default();
        let stats = self.store.snapshot().stats();
        let ids = stats.last_id.0 - std::mem::replace(&mut self.last_id, stats.last_id).0;
        let (new, kept) = (ids.saturating_sub(dreams) as usize, stats.memories);
        self.turnover.new += new;
        self.turnover.merged += merged;
        self.turnover.forgotten += forgotten;
        let mut night = String::new();
        if sleep.is_some() {
            night = format!("{new:>5}  {merged:>6}  {forgotten:>6}  {kept:>6}  {dreams:>6}");
        }
        if grouchy {
            night += "  woken grouchy";
        }
        if day.evicted > 0 {
            night += &format!("  the budget evicted {}", day.evicted);
        }
        let Figures { ticks, reward, collisions, good, bad, .. } = day;
        let own = day
            .decided()
            .filter(|(name, _)| LEARNERS.iter().any(|learner| learner.name() == *name));
        let learners: String = own.map(|(_, ticks)| format!("{ticks:>6}  ")).collect();
        let text = format!(
            "{number:>5}  {ticks:>6}  {reward:>7.1}  {collisions:>10}  {good:>5}  {bad:>4}  {learners}{night}"
        );
        let mut json = self.json(day, self.day_start);
        json["day"] = number.into();
        json["new"] = new.into();
        json["merged"] = merged.into();
        json["kept"] = kept.into();
        json["consolidated"] = consolidated.into();
        json["forgotten"] = forgotten.into();
        json["dreams"] = dreams.into();
        json["grouchy"] = grouchy.into();

        self.day_start = self.world.map(Simulator::tally).unwrap_or_default();
        self.days.push(day.clone());
        output.report(&json, text.trim_end())?;
        output.flush()
    }

    fn json(&self, figures: &Figures, since: Tally) -> Value {
        let Figures { ticks, reward, collisions, sleeps, late_ticks, good, bad, vetoes, .. } =
            figures;
        let mut line = json!({
            "ticks": ticks, "reward": reward, "collisions": collisions, "sleeps": sleeps,
            "late_ticks": late_ticks, "evicted": figures.evicted,
            "reaction_us_p50": figures.reaction_median().as_nanos() as f64 / 1e3,
            "lag_ms_max": figures.lag_max.as_micros() as f64 / 1e3,
            "good": good, "bad": bad, "vetoes": vetoes,
            "decided": figures.decided().collect::<Value>(),
        });
        if let Some(tally) = self.world.map(Simulator::tally) {
            line["treats"] = json!(tally.treats - since.treats);
            line["hazards"] = json!(tally.hazards - since.hazards);
        }
        line
    }
}

fn status<B: Board>(robot: &Robot<B>, report: Report<'_>) -> String {
    let doing = match report {
        Report::Tick { tick, today } => {
            let doing = match tick.decider {
                Decider::Emergency(why) => style(format!("halted: {why}")).red(),
                decider => style(format!("{:?} ({decider})", tick.action)),
            };
            let Figures { ticks, reward, collisions, .. } = today;
            format!(
                "day {}  tick {ticks}  reward {reward:.1}  bumps {collisions}  {doing:<22}",
                robot.day()
            )
        }
        Report::Rem { reaction: Some(reaction) } => format!("REM  a dream of {reaction:+.2}"),
        Report::Rem { reaction: None } => "REM".into(),
        _ => "NREM".into(),
    };
    let bar = |level: f32| ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][(level * 7.99) as usize];
    let mood: String = robot.brain().hormones().levels().map(bar).iter().collect();
    let battery = 100.0 * robot.body().readings().battery;
    let faults: String = robot.body().faults().map(|(part, _)| format!("  no {part}")).collect();
    format!("{doing}  battery {battery:.0}%  mood {mood}{}", style(faults).red())
}
