//! What is shown of a life: a status line, a line for each day, and one for the run.

use std::time::{Duration, Instant};

use anyhow::Result;
use console::style;
use dormouse_robot::sim::{Simulator, Tally};
use dormouse_robot::{Board, Decider, Figures, Report, Robot, Sleep};
use dormouse_view::Watcher;
use serde_json::{Value, json};

use crate::terminal::{Output, count, progress};

const STATUS_PERIOD: Duration = Duration::from_millis(90);
/// Those whose ticks have a column.
const LEARNERS: [Decider; 4] = [Decider::Reflex, Decider::Lesson, Decider::Plan, Decider::Habit];

pub struct Journal<'a> {
    world: Option<&'a Simulator>,
    /// The world's tally when the run began, and when the day did.
    tallies: [Tally; 2],
    shown: Instant,
    /// The days so far.
    pub days: Vec<Figures>,
    /// Hears of everything too.
    pub watcher: Option<Watcher>,
}

impl<'a> Journal<'a> {
    pub fn new(world: Option<&'a Simulator>) -> Self {
        let tally = world.map(Simulator::tally).unwrap_or_default();
        Self { world, tallies: [tally; 2], shown: Instant::now(), days: Vec::new(), watcher: None }
    }

    /// Output that fails stops the robot.
    pub fn live<B: Board>(
        &mut self,
        robot: &mut Robot<B>,
        ticks: u64,
        output: &mut Output,
    ) -> Result<Figures> {
        let mut printed = Ok(());
        let figures = robot.live(ticks, |robot, report| {
            self.watcher.iter_mut().for_each(|watcher| watcher.observe(robot, report));
            match report {
                Report::Day { number, figures, sleep } if printed.is_ok() => {
                    printed = self.day(number, figures, sleep, output);
                    if printed.is_err() {
                        robot.body().brake().pull();
                    }
                }
                Report::Tick { .. } | Report::Rem { .. }
                    if self.shown.elapsed() < STATUS_PERIOD => {}
                _ => {
                    self.shown = Instant::now();
                    progress::status(status(robot, report));
                }
            }
        })?;
        printed.and(Ok(figures))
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
        output.report(&self.json(run, self.tallies[0]), text)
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
            let header =
                format!("  day   ticks   reward  collisions  {good:>5}  {bad:>4}  {learners}night");
            output.line(style(header).bold())?;
        }
        let mut night = sleep.map_or(String::new(), |it| {
            let mood = if it.grouchy { ", woken grouchy" } else { "" };
            format!(
                "kept {}, forgot {}, {}{mood}",
                it.consolidated,
                it.forgotten,
                count(it.dreams, "dream")
            )
        });
        if day.evicted > 0 {
            let separator = if night.is_empty() { "" } else { "; " };
            night += &format!("{separator}the budget evicted {}", day.evicted);
        }
        let Figures { ticks, reward, collisions, good, bad, .. } = day;
        let own = day.decided().filter(|(name, _)| LEARNERS.iter().any(|it| it.name() == *name));
        let learners: String = own.map(|(_, ticks)| format!("{ticks:>6}  ")).collect();
        let text = format!(
            "{number:>5}  {ticks:>6}  {reward:>7.1}  {collisions:>10}  {good:>5}  {bad:>4}  {learners}{night}"
        );
        let mut json = self.json(day, self.tallies[1]);
        json["day"] = number.into();
        let Sleep { consolidated, forgotten, dreams, grouchy, .. } = sleep.unwrap_or_default();
        (json["consolidated"], json["forgotten"]) = (consolidated.into(), forgotten.into());
        (json["dreams"], json["grouchy"]) = (dreams.into(), grouchy.into());
        self.tallies[1] = self.world.map(Simulator::tally).unwrap_or_default();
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
