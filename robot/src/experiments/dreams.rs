//! Do dreams teach the network what the replay log has lost?
//!
//! A robot grows up without cats, and then meets one a few times. Two copies of it live on without
//! cats until those steps have left the log, and a few days more. One copy dreams and the other does
//! not. Then each has a cat put in its way with recall, lessons and learning off, so that only its
//! network can know.

use std::path::Path;
use std::thread;

use dormouse::{Builder, SettingsPatch, Store};

use crate::sim::{Plan, Simulator};
use crate::{Action, Options, Result, Robot};

const DAYS_BEFORE_CATS: u64 = 4;
/// It meets the cat at least this often, and then until it has run into it, up to the maximum.
const MEETINGS_MIN: usize = 5;
const MEETINGS_MAX: usize = 40;
/// Dreams rehearse what the log lacks, so they need some days in which it lacks the cat.
const DAYS_AFTER_LOSS: u64 = 3;
const TRIALS: usize = 50;

const CAT_METRES: f32 = 0.7;
/// Driving straight on reaches the cat in 13 ticks.
const MEETING_TICKS: u64 = 30;
/// Ticks between two meetings, so that one does not run into the next.
const PAUSE_TICKS: u64 = 20;
/// A robot that has not crossed open floor in so many ticks is stuck, and can meet no cat.
const WAIT_TICKS_MAX: u64 = 3000;

/// What the two copies of one robot came to.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DreamTrials {
    /// For each meeting before it was copied, whether it ran into the cat.
    pub meetings: Vec<bool>,
    /// The copy that dreamt.
    pub with_dreams: Arm,
    /// The copy that did not.
    pub without: Arm,
}

/// One copy's life after the meetings, and its trials.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Arm {
    /// The days between the meetings and the trials.
    pub days: u64,
    /// The mean reward of those days.
    pub reward_per_day: f64,
    /// The updates of its network in its whole life.
    pub updates: u64,
    /// For each trial, whether it ran into the cat. Both copies have as many: if one got stuck,
    /// the other's later trials are left out too.
    pub trials: Vec<bool>,
}

/// Runs the experiment on two threads, with its stores in the empty directory `folder`. The robot
/// and its store have their defaults, unless `steps_max` gives the log another length.
///
/// # Errors
/// The store's, as for a `steps_max` that it does not allow.
pub fn dreams(seed: u64, steps_max: Option<u64>, folder: &Path) -> Result<DreamTrials> {
    let settings = SettingsPatch { steps_max, ..SettingsPatch::default() };
    let dreamer = builder().settings(settings).open(folder.join("with-dreams"))?;
    let meetings = grow_up(&dreamer, seed)?;
    dreamer.backup(folder.join("without"))?;
    let control = builder().open(folder.join("without"))?;

    let (with_dreams, without) = thread::scope(|scope| {
        let without = scope.spawn(|| live_on(&control, false));
        (live_on(&dreamer, true), without.join().expect("the other copy does not panic"))
    });
    let (mut with_dreams, mut without) = (with_dreams?, without?);
    with_dreams.trials.truncate(without.trials.len());
    without.trials.truncate(with_dreams.trials.len());
    Ok(DreamTrials { meetings, with_dreams, without })
}

/// Without background threads, a seed repeats a run.
fn builder() -> Builder {
    Store::builder().background(false).threads(1)
}

/// Lives the first days and the meetings that both copies share. No night follows the meetings.
fn grow_up(store: &Store, seed: u64) -> Result<Vec<bool>> {
    let world = Simulator::new(Plan::generate(seed), seed).without_bangs();
    world.remove_cats();
    let options = Options { seed, ..Options::default() };
    let mut robot = Robot::open(store, world.body()?, options.clone())?;
    robot.live(DAYS_BEFORE_CATS * options.day_ticks, |_, _| {})?;

    let mut meetings = Vec::new();
    for _ in 0..MEETINGS_MAX {
        let Some(hit) = meet_cat(&mut robot, &world)? else { break };
        meetings.push(hit);
        if meetings.len() >= MEETINGS_MIN && meetings.contains(&true) {
            break;
        }
    }
    // What followed the last meeting must be known before it can be remembered.
    robot.live(PAUSE_TICKS, |_, _| {})?;
    robot.close()?;
    Ok(meetings)
}

/// Lives until the log holds no step from before, and a few days more. Then it takes the trials.
fn live_on(store: &Store, dreams: bool) -> Result<Arm> {
    // A slammed door would cut one copy's night short, and cost it updates.
    let world =
        Simulator::resume(&store.snapshot())?.expect("`grow_up` saved its world").without_bangs();
    let options = Options { dreams, ..Options::default() };
    let mut robot = Robot::open(store, world.body()?, options.clone())?;
    let first_new_step = store.snapshot().step_range().end;
    let (mut days, mut reward) = (0, 0.0);
    while store.snapshot().step_range().start < first_new_step {
        reward += robot.live(options.day_ticks, |_, _| {})?.reward;
        days += 1;
    }
    reward += robot.live(DAYS_AFTER_LOSS * options.day_ticks, |_, _| {})?.reward;
    days += DAYS_AFTER_LOSS;
    let updates = robot.brain().status().updates;
    robot.close()?;

    let network_alone = Options { recall: false, lessons: false, learning: false, ..options };
    let mut robot = Robot::open(store, world.body()?, network_alone)?;
    let mut trials = Vec::new();
    while trials.len() < TRIALS
        && let Some(hit) = meet_cat(&mut robot, &world)?
    {
        trials.push(hit);
    }
    Ok(Arm { days, reward_per_day: reward / days as f64, updates, trials })
}

/// Waits until the robot drives straight across open floor, and puts a cat ahead for three seconds.
/// Returns whether it ran into the cat, or `None` if it is stuck.
fn meet_cat(robot: &mut Robot<Simulator>, world: &Simulator) -> Result<Option<bool>> {
    // A low battery would hand the motors to the plan.
    world.set_charge(1.0);
    for waited in 0..WAIT_TICKS_MAX {
        let is_straight = robot.tick()?.action == Action::Forward;
        if waited >= PAUSE_TICKS && is_straight && world.put_cat_ahead(CAT_METRES) {
            let before = world.tally().hazards;
            for _ in (0..MEETING_TICKS).take_while(|_| world.tally().hazards == before) {
                robot.tick()?;
            }
            world.remove_cats();
            return Ok(Some(world.tally().hazards > before));
        }
    }
    Ok(None)
}
