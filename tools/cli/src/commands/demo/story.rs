//! The demo's chapters.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use console::style;
use dormouse::{Dreams, Filter, MemoryId, Query, Snapshot, Store, VISUAL};
use dormouse_brain::Checkpoint;
use dormouse_robot::sim::{Plan, Simulator};
use dormouse_robot::{Figures, Options, Robot, open_store, store_builder};
use indicatif::HumanCount;
use serde_json::{Value, json};

use super::album::{Album, TICKS_PER_SNAPSHOT};
use super::crash::HalfWritten;
use crate::commands::run::days::{Journal, Turnover};
use crate::open;
use crate::terminal::{Output, count, escaped, progress, size};

const DAYS_BEFORE_THE_CRASH: u64 = 8;

pub struct Story<'a> {
    pub path: &'a Path,
    pub is_kept: bool,
    pub options: Options,
    pub output: &'a mut Output,
}

/// What the robot knew when it was last saved.
struct Knowledge {
    first_day: Figures,
    checksum: u64,
    memories: Vec<MemoryId>,
}

impl Story<'_> {
    pub fn tell(&mut self) -> Result<()> {
        let knew = open::closing(open_store(self.path, false)?, |store| {
            let (first_day, turnover) = self.first_days(store)?;
            let snapshot = store.snapshot();
            let memories: Vec<_> = snapshot.list(&Filter::new())?.map(|memory| memory.id).collect();
            self.nights(&snapshot, &memories, turnover)?;
            Ok(Knowledge { first_day, checksum: checksum(&snapshot)?, memories })
        })?;
        self.crash()?;
        self.morning(&knew)
    }

    fn chapter(&mut self, title: &str, text: String, mut figures: Value) -> Result<()> {
        figures["chapter"] = json!(title.to_lowercase());
        let text = text.replace('\n', "\n  ");
        self.output.report(&figures, format!("\n{}\n  {text}", style(title).cyan().bold()))?;
        self.output.flush()
    }

    /// Returns the first day's figures, and what came and went in all the days.
    fn first_days(&mut self, store: &Store) -> Result<(Figures, Turnover)> {
        let world = Simulator::new(Plan::generate(self.options.seed), self.options.seed);
        let (album, mut journal) = (Album::open(store)?, Journal::new(store, Some(&world)));
        let mut robot = Robot::open(store, world.body()?, self.options.clone())?;
        let parameters = robot.brain().config().shape().parameters();
        let text = format!(
            "A robot wakes in a simulated flat, with {} that know nothing.\n\
             Balls (o) earn praise. Furniture (=) hurts, and so do cats (x), which no sonar hears.\n\n{}\n\
             Each line below is a day. Reflex, lesson, plan and habit count the ticks that each of\n\
             those decided; the network had most of the rest. The memories kept are those of the day\n\
             before, plus the new, less those that the night merged into others or forgot.\n",
            count(parameters, "weight"),
            paint(&world.draw()),
        );
        self.chapter("Birth", text, json!({ "parameters": parameters }))?;

        let ticks = DAYS_BEFORE_THE_CRASH * self.options.day_ticks;
        let run = journal
            .live(&mut robot, ticks, self.output, |robot, report| album.observe(robot, report))?;
        let (updates, area) = (robot.brain().status().updates, robot.whereabouts().map.area());
        robot.close()?;
        let (first, last) =
            journal.days.first().zip(journal.days.last()).context("no day passed")?;
        let text = format!(
            "In {}, its collisions went from {} a day to {}, and its balls from {} to {}.\n\
             It ran into a cat {}. For {}, a memory of pain turned it away.\n\
             It has mapped {area:.0} m², and its network reacts in {}.",
            count(updates, "update"),
            style(first.collisions).bold(),
            style(last.collisions).bold(),
            style(first.good).bold(),
            style(last.good).bold(),
            count(run.bad, "time"),
            count(run.vetoes, "tick"),
            span(run.reaction_median().as_secs_f64()),
        );
        let figures = json!({
            "updates": updates, "collisions_first": first.collisions, "collisions_last": last.collisions,
            "hazards": run.bad, "vetoes": run.vetoes, "mapped_m2": area,
        });
        self.chapter("Learning", text, figures)?;
        Ok((first.clone(), journal.turnover))
    }

    fn nights(
        &mut self,
        snapshot: &Snapshot,
        memories: &[MemoryId],
        turnover: Turnover,
    ) -> Result<()> {
        let views =
            memories.iter().filter_map(|&id| snapshot.vector(id, VISUAL).transpose()).take(200);
        let views = views.collect::<dormouse::Result<Vec<_>>>()?;
        let queries: Vec<_> = views.iter().map(|view| Query::new(VISUAL, view)).collect();
        let started = Instant::now();
        snapshot.recall_many(&queries, 1)?;
        let seconds = started.elapsed().as_secs_f64() / queries.len().max(1) as f64;

        let mut dreams = Vec::new();
        for dream in snapshot.list(&Filter::new().dreams(Dreams::Only))? {
            dreams.extend(snapshot.details(dream.id)?.dream);
        }
        let mut text = format!(
            "It made {}: what was new or stirring, its habits and its map, and a weak\n\
             snapshot from its camera every {TICKS_PER_SNAPSHOT} ticks. NREM merged {} into others of the\n\
             same thing, and forgot {} that nothing had strengthened. That leaves {}.\n\
             Asking \"have I seen this?\" takes {}.",
            count(turnover.new, "memory"),
            count(turnover.merged, "snapshot"),
            HumanCount(turnover.forgotten as u64),
            HumanCount(memories.len() as u64),
            span(seconds),
        );
        if let Some(worst) = dreams.iter().min_by(|a, b| a.reaction.total_cmp(&b.reaction)) {
            let source = |name: &str| {
                worst.sources.iter().find(|(modality, _)| modality == name).map(|(_, id)| *id)
            };
            let [view, sound] =
                [VISUAL, dormouse::AUDIO].map(|name| source(name).map_or(0, |id| id.0));
            text += &format!(
                "\nIn REM it dreamt, and {} remain. The worst ({:+.2}) joined the view of\n\
                 moment {view} to the sound of moment {sound}.",
                count(dreams.len(), "dream"),
                worst.reaction,
            );
        }
        let figures = json!({
            "new": turnover.new, "merged": turnover.merged, "forgotten": turnover.forgotten,
            "memories": memories.len(), "recall_seconds": seconds, "dreams": dreams.len(),
        });
        self.chapter("Nights", text, figures)
    }

    fn crash(&mut self) -> Result<()> {
        progress::status("another process lives the next day…".into());
        let mut command = Command::new(std::env::current_exe()?);
        command.args([
            "demo",
            "--second-process",
            "--day",
            &self.options.day_ticks.to_string(),
            "--",
        ]);
        let mut child =
            command.arg(self.path).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let line = child.stdout.take().and_then(|pipe| BufReader::new(pipe).lines().next());
        child.kill()?;
        let end = child.wait()?;
        let HalfWritten { written, of } = serde_json::from_str(
            &line.context("the demo's second process ended before it saved the brain")??,
        )?;
        let text = format!(
            "It lives a ninth day in process {}, and at bedtime begins to save its brain.\n\
             {} into a write of {}, the process is killed ({end}).",
            child.id(),
            size(written as u64),
            size(of as u64),
        );
        self.chapter("Cut", text, json!({ "bytes_written": written, "bytes_due": of }))
    }

    fn morning(&mut self, knew: &Knowledge) -> Result<()> {
        let started = Instant::now();
        let day = open::closing(store_builder(false).open(self.path)?, |store| {
            let (snapshot, world) = (store.snapshot(), super::world::resume(store)?);
            let mut robot = Robot::open(store, world.body()?, self.options.clone())?;
            let seconds = started.elapsed().as_secs_f64();
            let kept = knew.memories.iter().filter(|&&id| snapshot.contains(id)).count();
            let (memories, sum) = (snapshot.stats().memories, checksum(&snapshot)?);
            ensure!(sum == knew.checksum, "the brain came back changed");
            let area = robot.whereabouts().map.area();
            let text = format!(
                "It is awake again in {}, with its brain of the last whole save ({sum:016x}),\n\
                 {kept} of its {} older memories, {} from its last day, and a map of {area:.0} m².\n",
                span(seconds),
                knew.memories.len(),
                memories - kept,
            );
            let figures = json!({
                "open_seconds": seconds, "memories_before": knew.memories.len(), "memories_kept": kept,
                "memories": memories, "mapped_m2": area,
            });
            self.chapter("Morning", text, figures)?;
            let (album, mut journal) = (Album::open(store)?, Journal::new(store, Some(&world)));
            let ticks = self.options.day_ticks;
            let day = journal.live(&mut robot, ticks, self.output, |robot, report| {
                album.observe(robot, report)
            })?;
            robot.close()?;
            Ok(day)
        })?;

        let found = open::builder().verify(self.path)?;
        ensure!(found.damage.is_empty(), "the store came back damaged");
        let next = if self.is_kept {
            format!(
                "dormouse view {0}\n      dormouse run {0} --sim --view",
                escaped(&self.path.to_string_lossy())
            )
        } else {
            "dormouse run robot.mem --sim --view".into()
        };
        let text = format!(
            "That day it had {} and a reward of {:.0}. As a newborn it had {} and {:.0}.\n\
             All {} of its store pass their checksums.\n\nNext: {}",
            style(count(day.collisions, "collision")).bold(),
            style(day.reward).bold(),
            knew.first_day.collisions,
            knew.first_day.reward,
            size(found.bytes),
            style(next).bold(),
        );
        let figures =
            json!({ "collisions": day.collisions, "reward": day.reward, "bytes": found.bytes });
        self.chapter("After", text, figures)
    }
}

fn checksum(snapshot: &Snapshot) -> Result<u64> {
    Ok(Checkpoint::read(snapshot)?.context("the store holds no brain")?.weights().checksum())
}

/// Two characters for each cell, which makes them about square.
fn paint(plan: &str) -> String {
    let cell = |letter: char| match letter {
        '\n' => "\n".into(),
        '.' => style(". ").dim().to_string(),
        '#' | '=' => format!("{letter}{letter}"),
        'o' => style("o ").green().bold().to_string(),
        'x' => style("x ").red().bold().to_string(),
        _ => style(format!("{letter} ")).cyan().bold().to_string(),
    };
    plan.chars().map(cell).collect()
}

fn span(seconds: f64) -> impl std::fmt::Display {
    let text = match seconds {
        ..1e-5 => format!("{:.1} µs", seconds * 1e6),
        ..1e-3 => format!("{:.0} µs", seconds * 1e6),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        _ => format!("{seconds:.1} s"),
    };
    style(text).bold()
}
